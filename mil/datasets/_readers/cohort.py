"""Which files hold bags, and which rows of a table of labels name them."""

import os
import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mil._warn import warn
from mil.datasets._readers.assemble import Membership
from mil.datasets._readers.cells import encode, listing, to_text
from mil.datasets._readers.options import LABEL_NAMES, Column, Options, as_tuple
from mil.datasets._readers.table import Table, filled_rows

ARRAY_SUFFIXES = (".npy", ".h5", ".hdf5")
TABLE_SUFFIXES = (".csv", ".tsv", ".gz", ".xlsx", ".parquet")
PACKED_SUFFIXES = (".bz2", ".xz", ".zst", ".zip", ".tar")
_BAG_SUFFIXES = (*ARRAY_SUFFIXES, *TABLE_SUFFIXES, *PACKED_SUFFIXES, ".txt")
_SUFFIX = re.compile(r"\.[A-Za-z][A-Za-z0-9]{0,4}$")
_TABLE_SUFFIX = re.compile(r"\.(csv|tsv|txt)(\.tar)?$", re.IGNORECASE)


def files_below(folder: Path) -> list[Path]:
    """The files at any depth, without those that macOS, Excel and Jupyter leave about."""
    paths = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith(".")]
        paths += [Path(parent, name) for name in names if not name.startswith((".", "~$"))]
    return sorted(paths)


def stem(path: Path) -> str:
    """A file's name without its suffix, or both suffixes of a compressed table."""
    packed = path.suffix.lower() in (".gz", *PACKED_SUFFIXES)
    return to_text(_TABLE_SUFFIX.sub("", path.stem) if packed else path.stem)


class BagFiles:
    """The bag files below a folder. `homes` are where else a relative path may start."""

    def __init__(self, folder: Path, paths: list[Path], homes: list[Path]) -> None:
        self.homes = [folder, *homes]
        on_top = [path for path in paths if path.parent == folder]
        self.expected = on_top or paths  # subfolders beside bag files may hold other versions
        self.by_id: dict[str, Path] = {}
        counts = Counter(map(stem, paths))
        for path in paths:
            within = to_text(path.parent.relative_to(folder).as_posix())
            if path.parent == folder or counts[stem(path)] == 1:
                name = stem(path)
            else:  # such as slide/features.h5, or site/001.h5
                name = within if len(counts) == 1 else f"{within}/{stem(path)}"
            if (other := self.by_id.setdefault(name, path)) != path:
                raise ValueError(f"{other.name} and {path.name} have the same id. Remove one.")
        self._subfolders = {path.parent.name for path in paths if path.parent != folder}
        self._ids = {_absolute(path): name for name, path in self.by_id.items()}

    def find(self, entry: str) -> Path | None:
        """The file that an entry of the table names, by its path or by its id."""
        entry = entry.replace("\\", "/")
        if ("/" in entry or not self.by_id) and entry.lower().endswith(_BAG_SUFFIXES):
            for home in self.homes:
                if os.path.isfile(path := home / os.path.expanduser(entry)):
                    return _absolute(path)
        parts = entry.split("/")
        for start in range(len(parts)):
            name = "/".join(parts[start:])
            while name not in self.by_id and _SUFFIX.search(name):  # such as ".ome.tif"
                name = name.rpartition(".")[0]
            if name in self.by_id:
                # A path from another machine may start anywhere, but not in a sibling folder.
                path, parent = self.by_id[name], "".join(parts[-2:-1])
                is_elsewhere = parent in self._subfolders and parent not in path.parent.parts
                return None if is_elsewhere and path.parent != self.homes[0] else _absolute(path)
        return None

    def ids(self, paths: list[Path]) -> list[str]:
        """The files' ids. Those outside the folder go by name, or by path if names repeat."""
        names = [self._ids.get(_absolute(path), stem(path)) for path in paths]
        distinct = len(set(names)) == len(set(paths))
        return names if distinct else [path.as_posix() for path in paths]


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))  # not resolved: a link's name is its id


@dataclass(frozen=True)
class Cohort:
    """For each bag its id, label and group, and its files by their rows in the table."""

    ids: np.ndarray
    files: list[dict[int, Path]]
    y: np.ndarray | None = None
    groups: np.ndarray | None = None
    column_names: tuple[str, ...] = ()  # of the table's columns that gave all these


def unlabelled(files: BagFiles) -> Cohort:
    """Each file as a bag."""
    if below := sorted(set(files.by_id.values()) - set(files.expected)):
        names = listing((path.relative_to(files.homes[0]).as_posix() for path in below), 3)
        warn(
            f"Files in subfolders were not read: {names}. To read them too, move the other files "
            "into a subfolder, or list them all in a table."
        )
    return Cohort(
        np.array(files.ids(files.expected)),
        [{row: path} for row, path in enumerate(files.expected)],
    )


def from_labels(table: Table, files: BagFiles, options: Options) -> Cohort:
    """The bags in the table's order."""
    bag, label, group = map(table.find, (options.bag, options.label, options.group))
    file = table.find(options.file)
    if file is None:
        file = _guess_file(table, files, options)
    label = find_label(table, replace(options, file=file))
    roles = [*map(table.find, as_tuple(options.bag)), label, group, file]
    # Other columns may be longer, as where each split has its own.
    rows = filled_rows([table.columns[j] for j in roles if j is not None])
    table = table.take(rows)
    paths = _paths(table, file, files)
    if not options.skip_unlisted:
        listed = set(paths)
        if unlisted := [path for path in files.expected if _absolute(path) not in listed]:
            raise ValueError(
                f"files have no row, and so no label: {listing(path.name for path in unlisted)}. "
                "Add their rows, or pass unlisted='skip' to read only the table's files."
            )
    ids = files.ids(paths) if options.bag is None or bag == file else table.column(options.bag)
    members = Membership(ids, table.place)
    members.check_ids()
    owners: dict[Path, int] = {}
    by_bag: list[dict[int, Path]] = [{} for _ in members.ids]
    for row, (path, code) in enumerate(zip(paths, members.codes, strict=True)):
        if path not in owners:
            owners[path], by_bag[code][rows[row]] = code, path
        elif owners[path] != code:
            raise ValueError(f"{table.place(row)} puts {path.name} into a second bag.")
    return Cohort(
        members.ids.astype(str),
        by_bag,
        members.labels(None if label is None else table.columns[label], options),
        None if group is None else members.groups(table.columns[group]),
        role_names(table, roles),
    )


def role_names(table: Table, roles: list[int | None]) -> tuple[str, ...]:
    """The names under which the instances' table may repeat these columns. pandas' 0 is none."""
    names = (table.names[j] for j in roles if table.names and j is not None)
    return tuple(name for name in names if name and not name.isdigit())


def divide(table: Table, options: Options) -> tuple[Options, Options]:
    """The options for a table of labels, and those for the instances that it labels."""

    def part(columns: tuple[Column, ...], in_table: bool) -> tuple[Column, ...]:
        return tuple(column for column in columns if table.has(column) == in_table)

    inner = replace(for_instances(options), ignore=part(options.ignore, False))
    outer = replace(options, ignore=part(options.ignore, True), keep=part(options.keep, True))
    return outer, replace(inner, keep=part(options.keep, False))


def for_instances(options: Options) -> Options:
    """The options without those that refer to a table of labels."""
    return replace(options, bag=None, label=None, group=None, file=None, labelled=False)


def count_files(table: Table, j: int, files: BagFiles) -> int:
    """How many files a column names."""
    return len(set(map(files.find, encode(table.columns[j])[1])) - {None})


def _guess_file(table: Table, files: BagFiles, options: Options) -> int:
    """The column that names the most files. The bag column may instead name their patients."""
    bag = table.find(options.bag)
    taken = set(map(table.find, (options.label, options.group, *options.ignore))) - {bag}
    counts = {j: count_files(table, j, files) for j in range(len(table.columns)) if j not in taken}
    best = [j for j in counts if counts[j] == max(counts.values()) > 0]
    if bag is not None and (counts[bag] or not best):
        if best and bag not in best and encode(table.columns[bag])[1].size == counts[bag]:
            raise ValueError(f"pass file= to say which column names the files. {table.overview()}")
        return bag
    if len(best) > 1:  # such as a slide's name and its path
        same = {tuple(map(files.find, map(to_text, table.columns[j]))) for j in best}
        best = best[:1] if len(same) == 1 else best
    # An unnamed index may match numbered files by chance.
    if len(best) != 1 or (bag is not None and table.names and not table.names[best[0]]):
        argument = "bag=" if bag is None else "file="
        raise ValueError(
            f"pass {argument} to say which column names the files, whose ids are "
            f"{listing(files.by_id, 3)}. {table.overview()}"
        )
    return best[0]


def find_label(table: Table, options: Options) -> int | None:
    """The column of labels: as given, or by its name, or the only one beside the ids."""
    if options.label is not None or not options.labelled:
        return table.find(options.label)
    taken = {*map(table.find, options.columns), *table.spare}
    others = [j for j in range(len(table.columns)) if j not in taken]
    found = [j for j in table.called(LABEL_NAMES) if j in others]
    if len(found) != 1 and others:
        if len(table.columns) > max(2, len(as_tuple(options.bag)) + 1):
            raise ValueError(
                f"pass label= to name the labels' column, or label=False. {table.overview()}"
            )
        found = others
    return found[0] if found else None


def _paths(table: Table, file: int, files: BagFiles) -> list[Path]:
    """The file of each row."""
    entries = Membership(table.columns[file], table.place)
    found = {entry: path for entry in entries.ids if (path := files.find(entry))}
    if absent := [code for code, entry in enumerate(entries.ids) if entry not in found]:
        known = f" The files' ids are {listing(files.by_id, 3)}." if files.by_id else ""
        raise ValueError(
            f"ids have no file, from {table.place(entries.first[absent[0]])} on: "
            f"{listing(entries.ids[absent])}. Correct or remove these rows.{known}"
        )
    folders: dict[Path, str] = {}
    for entry, path in found.items():
        folder = entry.replace("\\", "/").rpartition("/")[0]
        if folders.setdefault(path, folder) != folder:
            raise ValueError(f"{entry!r} and a path in another folder both lead to {path}.")
    return [found[entry] for entry in entries.ids[entries.codes]]
