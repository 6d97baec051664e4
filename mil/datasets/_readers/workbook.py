"""Excel workbooks (xlsx)."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from mil.datasets._readers.cells import UNCALCULATED, listing, to_text
from mil.datasets._readers.delimited import from_rows
from mil.datasets._readers.files import check_memory, check_size, import_optional, library_errors
from mil.datasets._readers.options import Options
from mil.datasets._readers.table import Table

_WORKBOOK = "an xlsx workbook"
_SUFFIXES = (".xlsx", ".xlsm")
# What in a workbook's XML calls for more than one quick pass.
_MARKS = {
    "merged": rb"<(\w+:)?mergeCell ",
    "formulas": rb"<(\w+:)?f[ >]",
    "stale": rb'fullCalcOnLoad="(1|true)"',
}


def from_workbook(path: Path, options: Options) -> Table:
    """The table on a sheet, which may have a title and blank rows as a CSV may."""
    with library_errors(_WORKBOOK), zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
    check_memory(2 * unpacked)
    with library_errors(_WORKBOOK), zipfile.ZipFile(path) as archive:
        parts = (archive.read(name) for name in archive.namelist() if name.endswith(".xml"))
        marks = {mark for part in parts for mark in _MARKS if re.search(_MARKS[mark], part)}
    if "merged" in marks:
        check_memory(10 * unpacked)
    # Only a workbook that is loaded whole, which is slower, knows its merged cells.
    with _sheets(path, read_only="merged" not in marks, data_only=True) as sheets:
        filled = [name for name, sheet in sheets.items() if any(map(any, _rows(sheet)))]
        if not filled:
            raise ValueError("it is empty.")
        chosen = filled if options.key is None else [n for n in filled if n == str(options.key)]
        if len(chosen) != 1:
            raise ValueError(f"pass key= to choose one of its sheets: {listing(filled)}.")
        sheet = sheets[chosen[0]]
        replaced = _uncalculated(path, sheet, "stale" in marks) if "formulas" in marks else {}
        for merged in sheet.merged_cells.ranges if "merged" in marks else ():
            top, column = merged.min_row, merged.min_col
            text = replaced.get(
                (top, column), _text(sheet.cell(top, column), options.decimal or ".")
            )
            replaced |= {(row, column): text for row in range(top, merged.max_row + 1)}
        rows = (
            [replaced.get((i, j), text) for j, text in enumerate(row, 1)] if replaced else row
            for i, row in enumerate(_rows(sheet, options.decimal or "."), 1)
        )
        return from_rows(rows, options, lambda row: f"row {row + 1}")


def has_sheet(source: Any, name: str | None) -> bool:
    """Whether a source is a workbook with a sheet of this name."""
    if name is None or not (isinstance(source, Path) and source.suffix.lower() in _SUFFIXES):
        return False
    with _sheets(source, read_only=True) as sheets:
        return str(name) in sheets


@contextmanager
def _sheets(path: Path, **how: bool) -> Iterator[dict[str, Any]]:
    openpyxl = import_optional("openpyxl")
    # openpyxl warns of styles that it skips, and judges a path by its suffix.
    with warnings.catch_warnings(action="ignore", category=UserWarning), path.open("rb") as file:
        with library_errors(_WORKBOOK):
            book = openpyxl.load_workbook(file, **how)
        with closing(book):
            yield {sheet.title: sheet for sheet in book.worksheets}


def _uncalculated(path: Path, sheet: Any, stale: bool) -> dict[tuple[int, int], str]:
    """The formulas without a result, by row and column. Scripts store nothing for it, or 0."""
    with _sheets(path, read_only=True, data_only=False) as sheets:
        formulas = {
            (cell.row, cell.column)
            for row in _cells(sheets[sheet.title])
            for cell in row
            if cell.data_type == "f"
        }
    results = {
        (i, j): cell.value
        for i, row in enumerate(_cells(sheet), 1)
        for j, cell in enumerate(row, 1)
        if (i, j) in formulas and cell.data_type != "str"  # which marks an empty text as result
    }
    zeros = stale and not any(results.values())
    return {at: UNCALCULATED for at, value in results.items() if value is None or zeros}


def _cells(sheet: Any) -> Iterator[tuple[Any, ...]]:
    if sheet.parent.read_only:
        sheet.reset_dimensions()  # some programs state a wrong size
    else:
        check_size(sheet.max_row, sheet.max_column, bytes_each=300)
    with library_errors(_WORKBOOK):
        yield from sheet.iter_rows()


def _rows(sheet: Any, decimal: str = ".") -> Iterator[list[str]]:
    return ([_text(cell, decimal) for cell in row] for row in _cells(sheet))


def _text(cell: Any, decimal: str) -> str:
    """A cell in full, with the leading zeros that its format shows."""
    text = to_text(cell.value)
    if text.isdigit() and re.fullmatch("00+", cell.number_format or ""):
        return text.zfill(len(cell.number_format))
    return text.replace(".", decimal) if isinstance(cell.value, float) else text
