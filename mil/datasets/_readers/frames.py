"""Tables whose cells have types: DataFrames, Parquet files and workbooks."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mil.datasets._readers.cells import listing, to_text
from mil.datasets._readers.delimited import from_rows
from mil.datasets._readers.files import check_memory, check_size, decoding, need
from mil.datasets._readers.options import Options
from mil.datasets._readers.table import Table


def from_frame(frame: pd.DataFrame) -> Table:
    """The table in a DataFrame. Named levels of its index can serve as columns."""
    if frame.empty:
        raise ValueError("it is empty.")
    kept = np.flatnonzero(frame.notna().any(axis=1))
    if len(kept) < len(frame):
        frame = frame.iloc[kept]
    columns = [frame.iloc[:, j] for j in range(frame.shape[1])]
    names = [to_text(name) for name in frame.columns]
    levels = [name for name in frame.index.names if name is not None and name not in frame]
    index = [frame.index.get_level_values(name).to_series() for name in levels]
    headerless = not levels and list(frame.columns) == list(range(len(names)))
    return Table(
        [_plain(column) for column in index + columns],
        None if headerless else [*map(to_text, levels), *names],
        lambda row: f"row {kept[row]} (from 0)",
        spare=frozenset(range(len(levels))),
    )


def _plain(column: pd.Series) -> pd.Series:
    """Nullable and Arrow numbers as NumPy's, which need no conversion cell by cell."""
    if isinstance(column.dtype, np.dtype) or column.dtype.kind not in "fiu" or column.hasnans:
        return column
    return pd.Series(column.to_numpy())


def from_parquet(path: Path) -> Table:
    """The table in a Parquet file."""
    parquet = need("pyarrow.parquet")
    with decoding("Parquet"):
        about = parquet.read_metadata(path)
    check_size(about.num_rows, about.num_columns, bytes_each=16)
    with decoding("Parquet"), parquet.ParquetFile(path) as file:
        frame = file.read().to_pandas()
    return from_frame(frame)


def from_workbook(path: Path, options: Options, *, all_text: bool = False) -> Table:
    """The table on a sheet, which may have a title and blank rows as a CSV may."""
    openpyxl = need("openpyxl")
    with decoding("an xlsx workbook"), zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
    check_memory(2 * unpacked)
    # openpyxl warns of styles that it skips, and judges a path by its suffix.
    with warnings.catch_warnings(action="ignore", category=UserWarning), path.open("rb") as file:
        with decoding("an xlsx workbook"):
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        with closing(book):
            sheets = {sheet.title: sheet for sheet in book.worksheets}
            filled = [name for name, sheet in sheets.items() if any(map(any, _rows(sheet)))]
            if not filled:
                raise ValueError("it is empty.")
            chosen = filled if options.key is None else [n for n in filled if n == options.key]
            if len(chosen) != 1:
                raise ValueError(f"pass key= to choose one of its sheets: {listing(filled)}.")
            rows = _rows(sheets[chosen[0]], options.decimal or ".")
            return from_rows(rows, options, lambda row: f"row {row}", all_text=all_text)


def _rows(sheet: Any, decimal: str = ".") -> Iterator[list[str]]:
    with decoding("an xlsx workbook"):
        sheet.reset_dimensions()  # some programs state a wrong size
        for row in sheet.iter_rows():
            yield [_text(cell, decimal) for cell in row]


def _text(cell: Any, decimal: str) -> str:
    """A cell in full, with the leading zeros that its format shows."""
    text = to_text(cell.value)
    if text.isdigit() and re.fullmatch("00+", cell.number_format or ""):
        return text.zfill(len(cell.number_format))
    return text.replace(".", decimal) if isinstance(cell.value, float) else text
