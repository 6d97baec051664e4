"""Telling the layouts apart, by content."""

import errno
import os
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from mil.datasets._dataset import Dataset
from mil.datasets._readers import folder, frames, svm, three_files
from mil.datasets._readers.arff import read_arff
from mil.datasets._readers.c45 import read_c45, schema_of
from mil.datasets._readers.cells import listing, to_number
from mil.datasets._readers.delimited import from_text
from mil.datasets._readers.files import TextFile, naming, signature
from mil.datasets._readers.lj import read_lj
from mil.datasets._readers.matlab import read_matlab
from mil.datasets._readers.options import Options
from mil.datasets._readers.table import Table, read_table

Source: TypeAlias = Path | pd.DataFrame

_REFUSED = {
    (folder.NUMPY, folder.HDF5): "it holds at most one bag. Pass the folder of such files.",
    (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"): (
        "it is a pickle, which could run code and is never read. Save it as CSV or Parquet."
    ),
    (b"\xd0\xcf\x11\xe0",): "it is an old or encrypted Excel file. Save it as xlsx or CSV.",
}


def read(path: Any, table: Any, options: Options) -> Dataset:
    """Send a source to the reader of its layout."""
    source = _source(path)
    if isinstance(source, Path):
        home = source.parent if source.name in three_files.NAMES else source
        data, ids, labels = (home / name for name in three_files.NAMES)
        if data.is_file() and ids.is_file() and table is None:
            with naming(home):
                return three_files.read_three_files(data, ids, labels, _no_columns(options))
        if source.is_dir():
            return _read_folder(source, None if table is None else _source(table), options)
    with naming(_name(source)):
        if table is not None:
            raise ValueError("table= goes with a folder of one file a bag, which this is not.")
        if isinstance(source, Path) and signature(source).startswith(b"MATLAB "):
            return read_matlab(source, _no_columns(options))
        opened = _open(source, options)
        if isinstance(opened, Table):
            return read_table(opened, options)
        return _read_text(opened, options)


def _source(given: Any) -> Source:
    if isinstance(given, pd.DataFrame):
        return given
    if not isinstance(given, str | os.PathLike):
        raise TypeError(f"Pass a path or a DataFrame; got {type(given).__name__}.")
    path = Path(given).expanduser()
    if not path.exists():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(path))
    if path.suffix == ".names" and path.with_suffix(".data").is_file():
        return path.with_suffix(".data")
    return path


def _name(source: Source) -> str:
    return str(source) if isinstance(source, Path) else "The DataFrame"


def _no_columns(options: Options) -> Options:
    if options.columns:
        raise ValueError(
            "its layout fixes what is what, so leave out bag=, label=, group= and ignore=."
        )
    return options


def _open(source: Source, options: Options, *, all_text: bool = False) -> Table | TextFile:
    if not isinstance(source, Path):
        return frames.from_frame(source)
    if not source.is_file():
        raise ValueError("it is not a regular file. Save the table to one.")
    start = signature(source)
    if start.startswith(b"PAR1") and not start[4:5].decode("latin-1").isprintable():
        return frames.from_parquet(source)
    if start.startswith(b"PK\x03\x04"):
        return frames.from_workbook(source, options, all_text=all_text)
    for signatures, reason in _REFUSED.items():
        if start.startswith(signatures):
            raise ValueError(reason)
    return TextFile(source)


def _read_text(file: TextFile, options: Options) -> Dataset:
    if schema := schema_of(file.path):
        return read_c45(file, schema, options)
    first = next((line for _, line in file.lines("%")), "")
    if first.lower().startswith(("@relation", "@attribute")):
        return read_arff(file, options)
    lines = [line for _, line in islice(file.lines("#"), 2)]
    if lines and svm.LINE.fullmatch(" ".join(lines[0].partition("#")[0].split()[:2])):
        return svm.read_svm(file, _no_columns(options))
    if lines and all(to_number(line) is not None for line in lines):
        return read_lj(file, _no_columns(options))
    return read_table(from_text(file, options), options)


def _read_folder(path: Path, table: Source | None, options: Options) -> Dataset:
    with naming(path):
        files = folder.bag_files(path)
        if table is None and (options.labelled or options.group is not None):
            tables = folder.files_in(path, folder.TABLE_SUFFIXES)
            if len(tables) > 1 or (not tables and options.columns):
                found = listing(table.name for table in tables) or "no table"
                raise ValueError(f"pass table= to name the table of labels. It holds {found}.")
            table = tables[0] if tables else None
    labels = None
    if table is not None:
        with naming(_name(table)):
            labels = folder.read_labels(_label_table(table, files, options), files, options)
    with naming(path):
        return folder.read_bag_files(files, labels, options.key)


def _label_table(source: Source, files: dict[str, Path], options: Options) -> Table:
    """Such a table may hold no number, so its header is the row that names no file."""

    def parse(header: bool | None) -> Table:
        stated = replace(options, header=header, key=None)
        opened = _open(source, stated, all_text=True)
        return opened if isinstance(opened, Table) else from_text(opened, stated, all_text=True)

    if options.header is not None or any(isinstance(c, str) for c in options.columns):
        return parse(options.header)
    table = parse(True)
    return (
        parse(False) if any(folder.match(n, files) in files for n in table.names or ()) else table
    )
