"""One file per bag, with a table of labels."""

from contextlib import suppress
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mil._warn import warn
from mil.datasets._dataset import Dataset
from mil.datasets._readers import cohort
from mil.datasets._readers.assemble import cut
from mil.datasets._readers.bag_files import HDF5, NUMPY, BagFile, read_array
from mil.datasets._readers.cells import listing, to_categories
from mil.datasets._readers.cohort import ARRAY_SUFFIXES, PACKED_SUFFIXES, TABLE_SUFFIXES, BagFiles
from mil.datasets._readers.files import check_memory, errors_about, signature
from mil.datasets._readers.long_table import read_table
from mil.datasets._readers.options import BAG_NAMES, LABEL_NAMES, Options, fold
from mil.datasets._readers.sources import Source, name_of, open_labels, open_table
from mil.datasets._readers.table import Table
from mil.datasets._readers.workbook import has_sheet

_FOREIGN_SUFFIXES = (".pt", ".pth", ".npz", ".pkl", ".h5ad", ".rds", ".safetensors", ".feather")


def read_folder(folder: Path, labels: Source | None, options: Options) -> Dataset:
    """The bags below a folder, which may hold their table of labels too."""
    with errors_about(folder):
        paths, tables = _contents(folder, labels)
        files = BagFiles(folder, paths, _homes(labels))
        if labels is None and (options.labelled or options.group is not None):
            if len(tables) > 1 or (not tables and (options.roles or _are_tables(paths))):
                raise ValueError(
                    "pass table= to name the table of labels, or label=False. It holds "
                    f"{listing(table.name for table in tables) or 'no such table'}."
                )
            labels = tables[0] if tables else None
        elif labels is None and len(tables) == 1 and _joins_files(tables[0], files, options):
            labels = tables[0]
    return _read(files, labels, options)


def read_listed(labels: Source, options: Options) -> Dataset:
    """The bags whose paths a table lists."""
    homes = _homes(labels)
    return _read(BagFiles(homes[0], [], homes[1:]), labels, options)


def read_single(path: Path, options: Options) -> Dataset:
    """One `.npy` or `.h5` file as one unlabelled bag."""
    data = _read(BagFiles(path.parent, [path], []), None, options)
    if options.label is not None or options.group is not None:
        raise ValueError(f"{path}: it is one bag, without a label. Pass the folder of such files.")
    return data


def column_names(folder: Path, labels: Source | None, options: Options) -> list[str] | None:
    """The header of a folder's table of labels."""
    with errors_about(folder):
        paths, tables = _contents(folder, labels)
        if labels is None and len(tables) != 1:
            return None
        files = BagFiles(folder, paths, _homes(labels))
        return _label_table(tables[0] if labels is None else labels, files, options).names


def _homes(labels: Source | None) -> list[Path]:
    return [labels.parent, Path()] if isinstance(labels, Path) else [Path()]


def _are_tables(paths: list[Path]) -> bool:
    return paths[0].suffix.lower() not in ARRAY_SUFFIXES


def _contents(folder: Path, labels: Source | None) -> tuple[list[Path], list[Path]]:
    """The bag files, which are arrays if there are any, and the tables that may label them."""
    paths = cohort.files_below(folder)
    if isinstance(labels, Path):
        paths = [path for path in paths if not (path.exists() and path.samefile(labels))]

    def ending_in(*suffixes: str) -> list[Path]:
        return [path for path in paths if path.suffix.lower() in suffixes]

    tables = ending_in(*TABLE_SUFFIXES)
    packed = [path for path in ending_in(*PACKED_SUFFIXES) if cohort.stem(path) != path.stem]
    on_top = [path for path in tables or packed if path.parent == folder]
    if arrays := ending_in(*ARRAY_SUFFIXES):
        return arrays, on_top
    partitioned = any(path.name.startswith("part-") or "=" in path.parent.name for path in tables)
    if folder.suffix == ".parquet" or partitioned:
        raise ValueError("it holds the parts of one table. Join them with pandas, and pass that.")
    tables = sorted(tables + packed)
    if len(on_top) != 1 or (labels is not None and len(tables) == 1):
        on_top = [path for path in on_top if fold(cohort.stem(path)) in LABEL_NAMES]
    bags = [path for path in tables if path not in on_top] or ending_in(".txt")
    if len(others := ending_in(*_FOREIGN_SUFFIXES)) > len(bags):
        with errors_about(others[0].name):
            _read_file(others[0], Options(), set())  # raises, and says what the file is
    if not bags:
        raise ValueError(
            "it holds neither one .npy, .h5 or CSV file per bag, nor data.csv with bagids.csv. "
            f"It holds {listing((path.name for path in paths), 3) or 'nothing'}."
        )
    return bags, on_top


def _joins_files(source: Path, files: BagFiles, options: Options) -> bool:
    """Whether bags without labels still need the table, to tell whose files they are."""
    if options.file is not None:
        return True
    with suppress(ValueError):  # `bag` may be left over from reading the training bags
        if options.bag is not None:
            table = _label_table(source, files, options)
            bag = table.find(options.bag)
            return bag is None or not cohort.count_files(table, bag, files)
    return False


def _label_table(source: Source, files: BagFiles, options: Options) -> Table:
    """Such a table may hold no number, so its header is the row that names no file."""
    if any(isinstance(column, str) for column in options.roles):
        return open_labels(source, options, True)
    if options.header is not None and not (files.expected and _are_tables(files.expected)):
        return open_labels(source, options, options.header)
    table = open_labels(source, options, True)
    return open_labels(source, options, False) if any(map(files.find, table.names or ())) else table


def _read(files: BagFiles, labels: Source | None, options: Options) -> Dataset:
    roles = {fold(column) for column in options.roles if isinstance(column, str)}
    if labels is None:
        within = cohort.for_instances(options)
        return _read_bags(cohort.unlabelled(files), files, pd.DataFrame(), within, roles)
    with errors_about(name_of(labels)):
        table = _label_table(labels, files, options)
        options, within = cohort.divide(table, options)
        listed = cohort.from_labels(table, files, options)
        first = next(iter(listed.files[0].values()))
        if has_sheet(labels, options.key) and not has_sheet(first, options.key):
            within = replace(within, key=None)
    roles |= set(map(fold, listed.column_names))
    within = replace(within, labels_apart=listed.y is not None)
    return _read_bags(listed, files, table.describe(options), within, roles)


def _read_bags(
    listed: cohort.Cohort,
    files: BagFiles,
    kept: pd.DataFrame,
    options: Options,
    roles: set[str],
) -> Dataset:
    """Read every file, and join those of one bag. `kept` has a row for each of the table's."""
    paths = [path for of_bag in listed.files for path in of_bag.values()]
    with errors_about(paths[0].parent):
        check_memory(sum(path.stat().st_size for path in paths if path.suffix == ".npy"))
    joined = len(paths) > len(listed.ids)
    names, width, columns = options.features, 0, frozenset[str]()
    extractors: dict[str, str] = {}
    bags, infos = [], []
    for of_bag in listed.files:
        parts, described = [], []
        for row, path in of_bag.items():
            with errors_about(path):
                bag, info, names, found, extractor = _read_file(
                    path, replace(options, features=names, one_bag=True), roles
                )
                extractors.setdefault(extractor, path.name)
                if path == paths[0]:
                    width, columns = bag.shape[1], found
                if bag.shape[1] != width:
                    raise ValueError(
                        f"it has {bag.shape[1]} features, but {paths[0].name} has {width}. "
                        "Save each bag with one row per instance."
                    )
                if found != columns:
                    raise ValueError(f"only it or {paths[0].name} has {listing(found ^ columns)}.")
            if joined:
                info["file"] = files.ids([path])[0]
            parts.append(bag)
            described.append(info.assign(**{name: column[row] for name, column in kept.items()}))
        bags.append(parts[0] if len(parts) == 1 else _stack(parts))
        infos.append(pd.concat(described, ignore_index=True))
    if len(named := [f"{name} in {file}" for name, file in extractors.items() if name]) > 1:
        warn(
            f"The files' features come from different extractors, and may not be comparable: "
            f"{listing(named, 3)}. Compute them all with one."
        )
    if names is None and _are_tables(paths):
        _check_first_rows(bags, paths[0].parent, options.header)
    if isinstance(bags[0], pd.DataFrame):
        bags = cut(_stack(bags), [0, *accumulate(map(len, bags[:-1]))])
    has_info = any(len(info.columns) for info in infos)
    return Dataset(
        bags, listed.y, listed.ids, listed.groups, names, instance_info=infos if has_info else None
    )


def _stack(parts: list[Any]) -> Any:
    """The rows of several files. A column that is text in one of them is text in all."""
    if not isinstance(parts[0], pd.DataFrame):
        return np.vstack(parts)
    text = {name for part in parts for name in part.select_dtypes("category")}
    rows = pd.concat([part.astype(dict.fromkeys(text, object)) for part in parts])
    for name in text:
        rows[name] = to_categories(rows[name])
    return rows


def _check_first_rows(bags: list[Any], folder: Path, header: bool | None) -> None:
    """One file alone may not show that its first row is a header of numbers."""
    first, *others = (np.asarray(bag[:1])[0] for bag in bags)
    if not others or len(set(first)) < len(first) or any((row != first).any() for row in others):
        return
    doubt = f"{folder}: every file starts with the same row, which may be a header."
    if header is None:
        raise ValueError(f"{doubt} Pass header=True or header=False.")
    if first.tolist() == list(range(len(first))):
        warn(f"{doubt} It is 0, 1, ..., as pandas writes one. If so, pass header=True.")


def _read_file(path: Path, options: Options, roles: set[str]) -> BagFile:
    if path.suffix.lower() in ARRAY_SUFFIXES or signature(path).startswith((HDF5, NUMPY)):
        return read_array(path, options)
    table = open_table(path, options)
    # A bag's file may repeat its id, label and group in every row.
    repeated = table.called([*roles, *BAG_NAMES])
    if varying := [j for j in repeated if table.columns[j].nunique() > 1]:
        raise ValueError(
            f"column {table.title(varying[0])} has several values, so this is not one bag. "
            "Join such tables with pandas.concat, and pass the DataFrame."
        )
    data = read_table(replace(table, spare=table.spare | set(repeated)), options)
    read = {*map(fold, (*(data.feature_names or ()), *map(str, options.columns)))}
    for j in table.called([name for name in LABEL_NAMES if name not in read]):
        if table.columns[j].nunique() > 2 and not options.take_max:
            raise ValueError(
                f"column {table.title(j)} varies here, so it is no label. List it in features= "
                "or in ignore=."
            )
    (bag,) = data.bags
    info = data.instance_info[0] if data.instance_info else pd.DataFrame(index=range(len(bag)))
    return BagFile(bag, info, data.feature_names, frozenset(table.names or ()) - {""})
