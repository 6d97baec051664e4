"""Telling the layouts apart, by content."""

from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mil._named import with_names
from mil.datasets._dataset import Dataset
from mil.datasets._readers import columns, folder, foreign, joined, svm, three_files
from mil.datasets._readers.arff import read_arff, read_header
from mil.datasets._readers.bag_files import HDF5, NUMPY
from mil.datasets._readers.c45 import read_c45, schema_of
from mil.datasets._readers.cells import to_number
from mil.datasets._readers.cohort import stem
from mil.datasets._readers.delimited import from_text
from mil.datasets._readers.files import errors_about, signature
from mil.datasets._readers.lj import read_lj
from mil.datasets._readers.long_table import read_table
from mil.datasets._readers.matlab import read_matlab
from mil.datasets._readers.options import Options
from mil.datasets._readers.sources import Source, as_source, name_of, open_source
from mil.datasets._readers.table import Table
from mil.datasets._readers.text import TextFile

_MATLAB = b"MATLAB "


def read(path: Any, table: Any, options: Options) -> Dataset:
    """The bags in a source, each with the names of its features if the source has any."""
    source = as_source(path)
    data = _read_source(source, None if table is None else as_source(table), options)
    with errors_about(name_of(source)):
        columns.refuse_labels_as_features(data)
    if options.as_frame:
        return replace(data, bags=[pd.DataFrame(bag, copy=False) for bag in data.bags])
    return replace(data, bags=[with_names(bag, data.feature_names) for bag in data.bags])


def column_names(path: Any, table: Any, options: Options) -> list[str] | None:
    """The names among which bag= and label= are looked up, or None if there are none."""
    source = as_source(path)
    if _three_files(source) or _starts_with(source, HDF5, NUMPY, _MATLAB):
        return None
    if isinstance(source, Path) and source.is_dir():
        return folder.column_names(source, None if table is None else as_source(table), options)
    if table is not None:
        source = as_source(table)
    with errors_about(name_of(source)):
        opened = open_source(source, options)
        if isinstance(opened, Table):
            return opened.names
        layout = _text_layout(opened, options)
        if layout == "c45":
            return [*(name for name, _ in schema_of(opened.path, options.encoding) or ()), "class"]
        if layout == "arff":
            return read_header(opened.lines("%")).names
        return from_text(opened, options).names if layout == "table" else None


def _starts_with(source: Source, *starts: bytes) -> bool:
    return isinstance(source, Path) and source.is_file() and signature(source).startswith(starts)


def _three_files(source: Source) -> list[Path]:
    """The files of that layout, if the source is their folder or one of them."""
    if not isinstance(source, Path):
        return []
    home = source.parent if source.name in three_files.NAMES else source
    paths = [home / name for name in three_files.NAMES]
    return paths if paths[0].is_file() and paths[1].is_file() else []


def _read_source(source: Source, table: Source | None, options: Options) -> Dataset:
    if table is None and (paths := _three_files(source)):
        data, ids, labels = paths
        with errors_about(data.parent):
            return three_files.read_three_files(data, ids, labels, _no_columns(options))
    if isinstance(source, Path) and source.is_dir():
        return folder.read_folder(source, table, options)
    if table is not None:
        if options.one_bag or options.file is not None or _starts_with(source, HDF5, NUMPY):
            raise ValueError(f"{name_of(source)}: table= goes with a folder, or a table of bags.")
        return joined.read_joined(source, table, options)
    if isinstance(source, Path) and _starts_with(source, HDF5, NUMPY):
        return folder.read_single(source, options)
    if options.file is not None:
        return folder.read_listed(source, options)
    with errors_about(name_of(source)):
        dataset = _read_file(source, options)
    if options.one_bag and isinstance(source, Path):
        return replace(dataset, bag_ids=np.array([stem(source)]))
    return dataset


def _no_columns(options: Options) -> Options:
    if options.columns or options.one_bag:
        raise ValueError(
            "its layout fixes what is what, so leave out bag=, label=, group=, ignore= and keep=."
        )
    return options


def _read_file(source: Source, options: Options) -> Dataset:
    if isinstance(source, Path) and _starts_with(source, _MATLAB):
        return read_matlab(source, _no_columns(options))
    opened = open_source(source, options)
    if isinstance(opened, Table):
        return read_table(opened, options)
    layout = _text_layout(opened, options)
    if layout == "c45":
        return read_c45(opened, options)
    if layout == "arff":
        return read_arff(opened, options)
    if layout == "svm":
        return svm.read_svm(opened, _no_columns(options))
    if layout == "lj":
        return read_lj(opened, _no_columns(options))
    try:
        return read_table(from_text(opened, options), options)
    except ValueError:
        foreign.refuse_text(_first_lines(opened, 2))
        raise


def _first_lines(file: TextFile, count: int) -> str:
    return "\n".join(line for _, line in islice(file.lines(("%", "#")), count))


def _text_layout(file: TextFile, options: Options) -> str:
    if schema_of(file.path, options.encoding):
        return "c45"
    if _first_lines(file, 1).lower().startswith(("@relation", "@attribute")):
        return "arff"
    lines = [line for _, line in islice(file.lines("#"), 2)]
    if lines and svm.LINE.fullmatch(" ".join(lines[0].partition("#")[0].split()[:2])):
        return "svm"
    if lines and not options.one_bag and all(to_number(line) is not None for line in lines):
        return "lj"
    return "table"
