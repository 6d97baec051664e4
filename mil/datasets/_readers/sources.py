"""From what the caller passes to a table or to text."""

import errno
import os
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from mil.datasets._readers import foreign, frames
from mil.datasets._readers.delimited import from_text
from mil.datasets._readers.files import library_errors, signature
from mil.datasets._readers.options import Options
from mil.datasets._readers.table import Table
from mil.datasets._readers.text import TextFile
from mil.datasets._readers.workbook import from_workbook, has_sheet

Source: TypeAlias = Path | pd.DataFrame

_EXPORTS = {
    "anndata": foreign.FROM_ANNDATA,
    "dask": ".compute()",
    "pyspark": ".toPandas()",
    "polars": ".to_pandas(), after .collect() if it is lazy",
    "numpy": "pandas.DataFrame(array), with a column of bag ids",
}


def as_source(given: Any) -> Source:
    """A DataFrame, or a path that exists."""
    if isinstance(given, pd.DataFrame):
        return given
    if not isinstance(given, str | os.PathLike):
        library = type(given).__module__.partition(".")[0]
        export = _EXPORTS.get(library, ".to_pandas()" if hasattr(given, "to_pandas") else None)
        raise TypeError(
            f"Pass a path or a DataFrame of pandas; got {library}'s {type(given).__name__}."
            + (f" Convert it with {export}." if export else "")
        )
    path = Path(given).expanduser()
    if not path.exists():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(path))
    if path.suffix == ".names" and path.with_suffix(".data").is_file():
        return path.with_suffix(".data")
    return path


def name_of(source: Source) -> str:
    """A source as messages call it."""
    return str(source) if isinstance(source, Path) else "The DataFrame"


def open_source(source: Source, options: Options) -> Table | TextFile:
    """A table if the cells have types, and otherwise text, whose layout is yet to be told."""
    if not isinstance(source, Path):
        return frames.from_frame(source)
    if not source.is_file():
        raise ValueError("it is not a regular file. Save the table to one.")
    start = signature(source)
    if start.startswith(b"PAR1") and not start[4:5].decode("latin-1").isprintable():
        return frames.from_parquet(source)
    if start.startswith(b"PK\x03\x04"):
        with (
            library_errors("a zip archive or an xlsx workbook"),
            zipfile.ZipFile(source) as archive,
        ):
            members = archive.namelist()
        if any(name.startswith("xl/workbook") and name.endswith(".xml") for name in members):
            return from_workbook(source, options)
    return TextFile(source, options.encoding)


def open_table(source: Source, options: Options) -> Table:
    """The table in a source that can hold no other layout."""
    opened = open_source(source, options)
    return opened if isinstance(opened, Table) else from_text(opened, options)


def open_labels(source: Source, options: Options, header: bool) -> Table:
    """A table of labels, all as text."""
    sheet = options.key if has_sheet(source, options.key) else None
    stated = replace(options, header=header, key=sheet, ignore=(), keep=(), all_text=True)
    return open_table(source, stated)
