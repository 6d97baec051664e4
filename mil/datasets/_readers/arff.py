"""Weka's ARFF: relational, with one line a bag, or flat, with one line an instance.

SciPy's reader fails on indented headers and on string attributes, and names no lines.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from mil.datasets._dataset import Dataset
from mil.datasets._readers.delimited import from_rows
from mil.datasets._readers.files import TextFile
from mil.datasets._readers.options import Options
from mil.datasets._readers.table import locate, read_table

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]++)\s*(\S+)", re.IGNORECASE)
_VALUE = re.compile(rf"""\s*+({_QUOTED}|[^,'"%]*+)\s*+(,|%.*|$)""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


def _unquote(value: str) -> str:
    if not value.startswith(("'", '"')):
        return value.strip()
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), value[1:-1])


def _values(text: str, count: int, number: int) -> list[str]:
    values = text.split(",")
    if re.search("['\"%]", text):
        values, at = [], 0
        while found := _VALUE.match(text, at):
            values.append(_unquote(found[1]))
            at = found.end()
            if found[2] != ",":
                break
        else:
            raise ValueError(f"line {number} has an unmatched quote. Is the file truncated?")
    if text.lstrip().startswith("{"):
        raise ValueError(f"line {number} is sparse ARFF. Apply Weka's SparseToNonSparse filter.")
    if len(values) != count:
        raise ValueError(
            f"line {number} has {len(values)} values where the header declares {count}. "
            "Is the bag empty, or the file truncated?"
        )
    return values


def _header(lines: Iterator[tuple[int, str]]) -> tuple[list[str], slice]:
    """All attributes' names, and which of them lie within the relational attribute."""
    names: list[str] = []
    bounds: list[int] = []
    for number, line in lines:
        keyword = line.split()[0].lower()
        found = _ATTRIBUTE.match(line)
        if found and found[2].lower() != "relational":
            names.append(_unquote(found[1]))
        elif (found and not bounds) or (keyword == "@end" and len(bounds) == 1):
            bounds.append(len(names))
        elif keyword == "@data" and names and len(bounds) == len(set(bounds)) != 1:
            return names, slice(*bounds or (0, 0))
        elif keyword != "@relation":
            raise ValueError(
                f"line {number}, {line[:40]!r}, is out of place. The header lists attributes, "
                "at most one of them relational and closed by @end, and then @data."
            )
    raise ValueError("it has no @data line. Is it truncated?")


def read_arff(file: TextFile, options: Options) -> Dataset:
    """The first attribute is the bag, and the last the class unless it is within the bag."""
    lines = file.lines("%")
    names, inner = _header(lines)
    width = inner.stop - inner.start
    bag = options.bag
    if bag is None and (inner.start or not width):
        bag = 0
    label = -1 if options.label is None and 0 < inner.stop < len(names) else options.label
    options = replace(options, bag=bag, label=label)
    numbers = [0]

    def rows() -> Iterator[list[str]]:
        yield names
        seen: dict[str, int] = {}
        id_at = None if bag is None else locate(bag, names, len(names))
        for number, line in lines:
            if not width:
                numbers.append(number)
                yield _values(line, len(names), number)
                continue
            outer = _values(line, len(names) - width + 1, number)
            for instance in outer[inner.start].strip().split("\n"):
                row = outer.copy()
                row[inner.start : inner.start + 1] = _values(instance, width, number)
                if id_at is not None and seen.setdefault(row[id_at].strip(), number) != number:
                    raise ValueError(f"line {number} repeats the bag id {row[id_at]!r}.")
                numbers.append(number)
                yield row

    table = from_rows(rows(), options, lambda row: f"line {numbers[row - 1]}", known_header=True)
    return read_table(table, options)
