"""A folder with one `.npy` or `.h5` file a bag, and a table of labels."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from mil.datasets._dataset import Dataset
from mil.datasets._readers.assemble import Membership, check_finite, numbered
from mil.datasets._readers.cells import encode, listing, to_text
from mil.datasets._readers.files import check_memory, check_size, decoding, naming, need, signature
from mil.datasets._readers.options import LABEL_NAMES, Options
from mil.datasets._readers.table import Table

BAG_SUFFIXES = (".npy", ".h5", ".hdf5")
TABLE_SUFFIXES = (".csv", ".tsv", ".gz", ".xlsx", ".parquet")
HDF5 = b"\x89HDF"
NUMPY = b"\x93NUMPY"
_SUFFIX = re.compile(r"\.[A-Za-z][A-Za-z0-9]{0,4}$")


def files_in(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """The files with such a suffix, without those that macOS and Excel leave about."""
    paths = (path for path in folder.iterdir() if not path.name.startswith((".", "~$")))
    return sorted(path for path in paths if path.suffix.lower() in suffixes)


def bag_files(folder: Path) -> dict[str, Path]:
    """Each bag's file by its id, which is the file's name without the suffix."""
    files: dict[str, Path] = {}
    for path in files_in(folder, BAG_SUFFIXES):
        if (other := files.setdefault(to_text(path.stem), path)) != path:
            raise ValueError(f"{other.name} and {path.name} have the same id. Remove one.")
    if not files:
        raise ValueError("it holds neither .npy or .h5 files, nor data.csv with bagids.csv.")
    return files


def match(name: str, files: dict[str, Path]) -> str:
    """An id without any suffixes, such as ".ome.tif", that the name of its file lacks."""
    stem = name
    while stem not in files and _SUFFIX.search(stem):
        stem = stem.rpartition(".")[0]
    return stem if stem in files else name


def read_labels(table: Table, files: dict[str, Path], options: Options) -> Dataset:
    """The bags' ids, labels and groups in the table's order, as yet without the bags."""
    bag, label, group = map(table.find, (options.bag, options.label, options.group))
    taken = {label, group, *map(table.find, options.ignore)}
    free = [j for j in range(len(table.columns)) if j not in taken]
    if bag is None:
        known = {j: {match(t, files) for t in encode(table.columns[j])[1]} for j in free}
        hits = {j: len(files.keys() & names) for j, names in known.items()}
        best = [j for j in free if hits[j] == max(hits.values()) > 0]
        if len(best) != 1:
            raise ValueError(f"pass bag= to say which column names the files. {table.overview()}")
        bag = best[0]
    if label is None and options.labelled:
        others = [j for j in free if j != bag and j not in table.spare]
        found = [j for j in table.called(LABEL_NAMES) if j in others]
        if len(found) != 1 and others:
            if len(table.columns) > 2:
                raise ValueError(
                    f"pass label= to name the labels' column, or label=False. {table.overview()}"
                )
            found = others
        label = found[0] if found else None
    codes, texts = encode(table.columns[bag])
    members = Membership(np.array([match(t, files) for t in texts], object)[codes], table.place)
    for row in (row for row in members.first if members.ids[members.codes[row]] not in files):
        absent = [name for name in members.ids if name not in files]
        raise ValueError(
            f"ids have no file, from {table.place(row)} on: {listing(absent)}. "
            f"The files' ids are {listing(files, 3)}."
        )
    if unlisted := sorted(files.keys() - set(members.ids)):
        raise ValueError(
            f"files have no row, and so no label: {listing(files[i].name for i in unlisted)}. "
            "Add their rows, or move them."
        )
    return Dataset(
        [],
        members.labels(None if label is None else table.columns[label], options),
        members.ids.astype(str),
        None if group is None else members.groups(table.columns[group]),
    )


def read_bag_files(files: dict[str, Path], labels: Dataset | None, key: str | None) -> Dataset:
    """Read into memory: a map holds its file open, and a process may open only so many."""
    data = labels or Dataset([], None, np.array(list(files)))
    paths = [files[name] for name in data.bag_ids]
    check_memory(sum(path.stat().st_size for path in paths if path.suffix == ".npy"))
    bags: list[np.ndarray] = []
    for path in paths:
        with naming(path.name):
            bags.append(
                _read_h5(path, key) if signature(path).startswith(HDF5) else _read_npy(path)
            )
            check_finite(bags[-1], numbered)
            if bags[-1].shape[1] != bags[0].shape[1]:
                raise ValueError(
                    f"it has {bags[-1].shape[1]} features, but {paths[0].name} has "
                    f"{bags[0].shape[1]}. Save each bag with one row an instance."
                )
    return replace(data, bags=bags)


def _float_type(shape: tuple[int, ...] | None, dtype: np.dtype) -> type:
    """Check what a file claims to hold, and choose the type to hold it in."""
    if shape is None or len(shape) != 2 or 0 in shape or dtype.kind not in "fiub":
        raise ValueError(
            f"it holds {dtype} values of shape {shape}, but a bag is a matrix of numbers with "
            "one row an instance, and at least one."
        )
    single = dtype.kind == "f" and dtype.itemsize <= 4
    check_size(shape[0], shape[1], bytes_each=5 if single else 9)
    return np.float32 if single else np.float64


def _read_npy(path: Path) -> np.ndarray:
    # Mapping allocates nothing, checks the header against the file's size, and refuses pickles.
    with decoding("a .npy or .h5 file of plain numbers"):
        mapped = np.lib.format.open_memmap(path, mode="r")
    return np.array(mapped, dtype=_float_type(mapped.shape, mapped.dtype), order="C")


def _read_h5(path: Path, key: str | None) -> np.ndarray:
    h5py = need("h5py")
    with decoding("HDF5"):
        file = h5py.File(path, "r")
    with file:
        wanted = ["features", "feats"] if key is None else [key]
        with decoding("HDF5"):
            found = [file[name] for name in wanted if isinstance(file.get(name), h5py.Dataset)]
            claims, held = [(item.shape, item.dtype) for item in found], listing(file)
        if len(found) != 1:
            raise ValueError(
                f"it needs one data set called {' or '.join(map(repr, wanted))}, but holds "
                f"{held or 'nothing'}. Pass key= to name the features."
            )
        dtype = _float_type(*claims[0])
        with decoding("HDF5"):
            return found[0][()].astype(dtype, copy=False)
