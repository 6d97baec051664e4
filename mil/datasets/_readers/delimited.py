"""CSV and its kin. The first rows show the separator, the header and the decimal mark."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice, pairwise
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd

from mil.datasets._readers.assemble import Place
from mil.datasets._readers.cells import (
    decimal_mark,
    first_true,
    is_missing,
    is_monotonic,
    is_number,
    to_number,
    to_text,
)
from mil.datasets._readers.files import check_memory, check_size
from mil.datasets._readers.options import BAG_NAMES, LABEL_NAMES, Options, fold
from mil.datasets._readers.table import Table, filled_rows, locate
from mil.datasets._readers.text import TextFile, open_text

Row = list[str]

_ID_NAME = re.compile(r"id|name|(slide|patient|sample|subject|case|image|molecule) ?(id|name)?")
_SAMPLE_ROWS = 100
_SAMPLE_LINE = 2**12
_SAMPLE_CHARACTERS = 2**16


def from_text(file: TextFile, options: Options) -> Table:
    """The table in a text file."""
    check_memory(len(file.content))
    separator = _separator(file, options)

    def place(at: int) -> str:
        records = _records(open_text(file.content), separator)  # quoted cells may span lines
        return f"line {next(islice(records, at, None), (at + 1,))[0]}"

    if b'"' in file.content:
        _refuse_stray_quotes(file, separator)
    path = file.path if _is_plain(file) else None
    table = _parse(file.content, separator, options, place, path=path)
    return replace(table, ends_within_line=not file.content.endswith((b"\n", b"\r")))


def _is_plain(file: TextFile) -> bool:
    """Whether the file itself is UTF-8 with line feeds, and no cell can start with a space."""
    content = file.content
    padded = b" " in content and (
        content.startswith(b" ") or re.search(rb" (?<=[,;|\t\n] )", content)
    )
    return file.is_as_stored and not (padded or b"\r" in content)


def _refuse_stray_quotes(file: TextFile, separator: str) -> None:
    """Two ditto or inch marks make one cell of all the rows between them."""

    def split(line: str) -> Row:
        return line.split(None if separator == " " else separator)

    if not any(line.count('"') % 2 for line in open_text(file.content)):
        return
    lines = open_text(file.content).readlines()
    for start, end in pairwise([*(line for line, _ in _records(lines, separator)), len(lines) + 1]):
        first, *later = map(split, lines[start - 1 : end - 1])
        width = len(next(_records(lines[start - 1 : end - 1], separator))[1]) if later else 0
        rows = [row for row in later if len(row) >= min(width, len(first)) > 1]
        numeric = [j for j, cell in enumerate(first) if is_number(cell)] if rows else []
        alike = (2 * sum(_holds_number(row, j) for j in numeric) >= len(numeric) for row in rows)
        if len(first) >= width and any(alike):
            raise ValueError(
                f"line {start} opens a quote that takes in the rows down to line {end - 1}. "
                'Remove it, or write a quote within a cell as """".'
            )


def from_rows(
    rows: Iterable[Sequence[object]], options: Options, place: Place, *, known_header: bool = False
) -> Table:
    """The table in rows of cells. `place` names a row by its position."""
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(rows)
    return _parse(buffer.getvalue().encode(), ",", options, place, known_header)


def _records(file: Iterable[str], separator: str) -> Iterator[tuple[int, Row]]:
    """Each row, blank or not, and the line where it starts."""
    lines = (line.replace("\t", " ") for line in file) if separator == " " else file
    reader, line = csv.reader(lines, delimiter=separator, skipinitialspace=True), 1
    try:
        for row in reader:
            yield line, [cell.strip() for cell in row]
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"line {line} opens a quote that never closes ({error}).") from None


def _sample(file: Iterable[str], separator: str) -> dict[int, Row]:
    """The first rows that are not blank, by position."""
    rows: dict[int, Row] = {}
    size = 0
    for at, (_, row) in enumerate(_records(file, separator)):
        if any(row):
            rows[at] = row
            size += sum(map(len, row))
        if len(rows) >= (_SAMPLE_ROWS if size < _SAMPLE_CHARACTERS else _SAMPLE_ROWS // 5):
            break
    return rows


def _extent(row: Row) -> int:
    return max(j for j, cell in enumerate(row, 1) if cell)


def _separator(file: TextFile, options: Options) -> str:
    """The separator that yields a known column name, then the most numbers, then even rows."""
    filled = filter(str.strip, open_text(file.content))
    lines = [line[:_SAMPLE_LINE] for line in islice(filled, _SAMPLE_ROWS)]
    scores = {}
    for separator in "\t;,|":
        rows = [next(csv.reader([line], delimiter=separator)) for line in lines]
        parted = [row for row in rows if len(row) > 1]
        named = any(options.names.intersection(map(fold, row)) for row in parted[:10])
        # A comma in the title alone does not make a CSV.
        if named or 2 * len(parted) >= len(rows) > 0 or any(len(row) > 1 for row in rows[-2:]):
            numbers = sum(is_number(cell) for row in parted for cell in row[:20] + row[-1:])
            scores[separator] = (named, numbers, max(Counter(map(len, parted)).values()))
    return max(scores, key=scores.__getitem__, default=" ")


def _header(rows: dict[int, Row], options: Options) -> int | None:
    """The position of the header. Only a header may have a title above it."""
    if options.header is False:
        return None
    extents = Counter(_extent(row) for row in rows.values() if any(map(is_number, row)))
    extents = extents or Counter(map(_extent, rows.values()))
    width = max(extents, key=lambda extent: (extents[extent], extent))
    wanted, hits = options.names, {}
    for at, row in rows.items():
        wide = _extent(row) >= width
        hits[at] = len(wanted.intersection(map(fold, row))) * (2 * _extent(row) > width)
        if wide and any(map(is_number, row)):
            break
    if any(hits.values()):
        return max(reversed(hits), key=hits.__getitem__)
    at = next(at for at, row in rows.items() if _extent(row) >= width)
    row, below = rows[at], [row for later, row in rows.items() if later > at]
    above = [earlier for earlier in rows if earlier < at][-1:]
    for earlier in above:  # R leaves out the name of its first column
        if _extent(rows[earlier]) == width - 1 > 1 and not any(map(is_number, rows[earlier])):
            return earlier if any(map(is_number, row)) else at
    if options.header or any(isinstance(column, str) for column in options.columns):
        return at
    numeric = [
        cell
        for j, cell in enumerate(row)
        if not is_missing(cell) and below and all(_holds_number(r, j) for r in below[:3])
    ]
    numbers = [cell for cell in numeric if is_number(cell)]
    if not numbers and (numeric or not any(is_number(c) or is_missing(c) for c in row if c)):
        return at
    counting = [cell for cell in row if is_number(cell)] == [*map(str, range(len(numbers)))]
    if (
        len(numbers) < len(numeric)
        or (counting and len(numbers) > (0 if options.one_bag else 2))
        or _is_scale(row, below)
    ):
        raise ValueError(
            f"its first row, {', '.join(row[:6])}..., may be a header or data. "
            "Pass header=True or header=False."
        )
    return None


def _is_scale(row: Row, below: list[Row]) -> bool:
    """Whether a row's numbers rise or fall as names such as wavelengths do, unlike those below."""

    def numbers(cells: Row) -> np.ndarray:
        found = (to_number(cell.replace(",", ".")) for cell in cells)
        return np.array([number for number in found if number is not None])

    first, others = numbers(row), [numbers(other) for other in below]
    ids = {(j, cell) for j, cell in enumerate(row) if not is_number(cell)}
    if not is_monotonic(first) or any(ids & set(enumerate(other)) for other in below):
        return False
    if any(_ID_NAME.fullmatch(fold(cell)) for _, cell in ids):
        return True
    if len(others) < 3:
        return False
    if (first % 1 == 0).all() and all((other % 1).any() for other in others):
        return True
    evenly = len(first) > 2 and np.allclose(np.diff(first), first[1] - first[0])
    return (evenly or len(first) > 5) and 2 * sum(map(is_monotonic, others)) < len(others)


def _holds_number(row: Row, j: int) -> bool:
    return j < len(row) and is_number(row[j])


def _names(header: Row, body: list[Row], width: int) -> Row:
    names = [to_text(name) for name in header]
    names[0] = re.sub(r"^#\s*(?=\S)", "", names[0])  # as numpy.savetxt writes it
    if all(_extent(row) == len(names) + 1 for row in body):  # R's row names
        if len({row[0] for row in body}) < len(body):
            raise ValueError(f"its header has {len(names)} names, but its rows have one more cell.")
        names.insert(0, "")
    return (names + [""] * width)[:width]


def _text_columns(names: Row | None, width: int, options: Options) -> set[int]:
    """The columns that may hold ids or labels, which pandas must not turn into numbers."""
    text = {locate(column, names, width) for column in (*options.columns, *options.text_features)}
    if names is not None:
        return text | {j for j, name in enumerate(names) if fold(name) in BAG_NAMES + LABEL_NAMES}
    return text | ({0, 1} if options.bag is None and not options.one_bag else set())


def _parse(
    content: bytes,
    separator: str,
    options: Options,
    place: Place,
    known_header: bool = False,
    path: Path | None = None,
) -> Table:
    rows = _sample(open_text(content), separator)
    if not rows:
        raise ValueError("it is empty.")
    header = min(rows) if known_header else _header(rows, options)
    if header is None:
        body = {at: row for at, row in rows.items() if not _is_comment(row)}
    else:
        body = {at: row for at, row in rows.items() if at > header}
    if not body:
        raise ValueError("it has a header but no rows.")
    start = min(body)
    sample = [row for at, row in rows.items() if at >= start]
    longest = max(map(len, sample))
    width = max(map(_extent, sample if header is None else [*sample, rows[header]]))
    check_size(1, width)
    names = None if header is None else _names(rows[header], sample, width)
    text = set(range(width)) if options.all_text else _text_columns(names, width, options)
    # pandas would take a later "1.234" between semicolons for a fraction, without a word.
    every_row = (row for _, row in islice(_records(open_text(content), separator), start, None))
    evidence = every_row if separator == ";" else sample
    decimal = options.decimal or decimal_mark(
        (cell for row in evidence for j, cell in enumerate(row) if j not in text),
        doubtful=",." if separator == ";" else ",",
    )
    if header is None:
        usual = Counter(map(_extent, sample)).most_common(1)[0][0]
        if (at := next((at for at, row in body.items() if _extent(row) > usual), None)) is not None:
            raise ValueError(f"{place(at)} has {_extent(body[at])} cells, but others have {usual}.")
    layout = (separator, max(width, longest), text, decimal)
    frame = None
    if path and start == (header is not None) and "\n" not in "".join(rows[0]):
        with suppress(pd.errors.ParserError):  # the slower way below names the line
            frame = _read_csv(path, *layout, skip=start)  # given a path, pandas uses all cores
    if frame is None:
        file = open_text(content)
        for _ in islice(_records(iter(file.readline, ""), separator), start):
            pass
        try:
            frame = _read_csv(file, *layout)
        except pd.errors.ParserError as error:
            raise ValueError(_explain(error, lambda at: place(start + at))) from None
    columns = [frame[j] for j in frame.columns]
    for extra in columns[width:]:
        if (at := first_true(extra.notna())) is not None:
            raise ValueError(f"{place(start + at)} has more than {width} cells.")
    kept = filled_rows(columns)
    if options.as_frame:  # pandas fills a short row with gaps, which arrays refuse anyway
        ends_empty = kept[columns[width - 1].iloc[kept].isna().to_numpy()]
        _refuse_short_rows(content, separator, start + ends_empty, width, place)
    table = Table(
        columns[:width], names, lambda at: place(start + at), decimal, header_guessed=True
    )
    return table.take(kept) if len(kept) < len(frame) else table


def _refuse_short_rows(
    content: bytes, separator: str, suspects: np.ndarray, width: int, place: Place
) -> None:
    """A row that lacks a cell has the later ones in the wrong columns, or was cut off."""
    wanted = set(suspects.tolist())
    records = islice(_records(open_text(content), separator), max(wanted, default=-1) + 1)
    for at, (_, row) in enumerate(records):
        if at in wanted and len(row) < width:
            raise ValueError(
                f"{place(at)} has {len(row)} cells, but others have {width}. "
                "Is a separator missing, or the file truncated?"
            )


def _is_comment(row: Row) -> bool:
    return row[0].startswith(("#", "sep=")) and not any(map(is_number, row[1:]))


def _read_csv(
    file: TextIO | Path,
    separator: str,
    width: int,
    text: set[int],
    decimal: str | None,
    skip: int = 0,
) -> pd.DataFrame:
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        return pd.read_csv(
            file,
            sep=r"\s+" if separator == " " else separator,
            header=None,
            names=range(width),
            dtype=dict.fromkeys(text, object),
            decimal=decimal or ".",
            skipinitialspace=not isinstance(file, Path),  # slow, and a plain file has none
            skiprows=skip,
            compression=None,
            skip_blank_lines=False,  # so that rows can be traced to lines
            keep_default_na=False,
            na_values=[""],
        )


def _explain(error: Exception, place: Place) -> str:
    if found := re.search(r"Expected (\d+) fields in line (\d+), saw (\d+)", str(error)):
        return f"{place(int(found[2]) - 1)} has {found[3]} cells, but others have {found[1]}."
    if found := re.search(r"EOF inside string starting at row (\d+)", str(error)):
        return f"{place(int(found[1]))} opens a quote that never closes. Is the file truncated?"
    return f"it is not a sound table ({str(error).strip()})."
