"""Tables whose cells have types: DataFrames and Parquet files."""

from pathlib import Path

import numpy as np
import pandas as pd

from mil.datasets._readers.cells import to_text
from mil.datasets._readers.files import check_size, import_optional, library_errors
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
        categories=frozenset(
            j for j, column in enumerate(columns, len(levels)) if column.dtype == "category"
        ),
    )


def _plain(column: pd.Series) -> pd.Series:
    """Bands of `pandas.cut` as text, as in a file; nullable and Arrow numbers as NumPy's."""
    if column.dtype == "category" and isinstance(column.cat.categories, pd.IntervalIndex):
        return column.cat.rename_categories(str).cat.as_unordered()
    if isinstance(column.dtype, np.dtype) or column.dtype.kind not in "fiu" or column.hasnans:
        return column
    return pd.Series(column.to_numpy())


def from_parquet(path: Path) -> Table:
    """The table in a Parquet file."""
    parquet = import_optional("pyarrow.parquet")
    with library_errors("Parquet"):
        about = parquet.read_metadata(path)
    check_size(about.num_rows, about.num_columns, bytes_each=16)
    with library_errors("Parquet"), parquet.ParquetFile(path) as file:
        frame = file.read().to_pandas(integer_object_nulls=True)  # floats would round long ids
        declared = (file.schema_arrow.pandas_metadata or {}).get("columns", ())
    # Arrow restores categories of text, but gives those of numbers back as plain numbers.
    categories = [column["name"] for column in declared if column["pandas_type"] == "categorical"]
    return from_frame(frame.astype({name: "category" for name in categories if name in frame}))
