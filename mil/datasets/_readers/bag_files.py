"""One file that holds one bag: `.npy`, `.h5` or a table."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mil.datasets._readers import foreign
from mil.datasets._readers.assemble import check_finite, numbered
from mil.datasets._readers.cells import listing, to_text
from mil.datasets._readers.files import check_size, import_optional, library_errors, signature
from mil.datasets._readers.options import Column, Options, fold

HDF5 = b"\x89HDF"
NUMPY = b"\x93NUMPY"
_EXTRACTOR = re.compile(r"(\w+ )?(extractor|encoder|backbone|model|network)( (name|id))?")
_BAG_IDS = re.compile(r"(bag|slide|patient)s?( ?(id|name)s?)?")


class BagFile(NamedTuple):
    """What one file holds."""

    bag: Any
    info: pd.DataFrame  # what describes each instance
    feature_names: tuple[str, ...] | None = None
    columns: frozenset[str] = frozenset()
    extractor: str = ""  # the network that computed the features, if the file names it


def read_array(path: Path, options: Options) -> BagFile:
    """A `.npy` or `.h5` file."""
    foreign.refuse_binary(start := signature(path))
    if start.startswith(HDF5):
        bag, info, extractor = _read_h5(path, options.key, options.keep)
    else:
        bag, info, extractor = _read_npy(path), {}, ""
    if absent := [name for name in options.keep if name not in info]:
        raise ValueError(f"it has no {listing(absent)} to keep, with one value per instance.")
    check_finite(bag, numbered, options)
    return BagFile(bag, pd.DataFrame(info, index=range(len(bag))), extractor=extractor)


def _matrix_type(shape: tuple[int, ...] | None, dtype: np.dtype) -> type:
    """Check what a file claims to hold, and choose the type to hold it in."""
    if (
        not shape
        or len(shape) < 2
        or set(shape[:-2]) - {1}
        or 0 in shape
        or dtype.kind not in "fiub"
    ):
        raise ValueError(
            f"it holds {dtype} values of shape {shape}, but a bag is a matrix of numbers with "
            "one row per instance, and at least one. Save each bag in a file of its own."
        )
    single = dtype.kind == "f" and dtype.itemsize <= 4
    check_size(shape[-2], shape[-1], bytes_each=5 if single else 9)
    return np.float32 if single else np.float64


def _read_npy(path: Path) -> np.ndarray:
    # Mapping allocates nothing, checks the header against the file's size, and refuses pickles.
    with library_errors("a .npy or .h5 file of plain numbers"):
        mapped = np.lib.format.open_memmap(path, mode="r")
    dtype = _matrix_type(mapped.shape, mapped.dtype)
    # A copy, since a map holds its file open and a process may open only so many.
    return np.array(mapped.reshape(mapped.shape[-2:]), dtype=dtype, order="C")


def _read_h5(
    path: Path, key: str | None, keep: Sequence[Column]
) -> tuple[np.ndarray, dict[str, Any], str]:
    h5py = import_optional("h5py")
    with library_errors("HDF5"):
        file = h5py.File(path, "r")
    with file:
        wanted = ["features", "feats"] if key is None else [key]
        with library_errors("HDF5"):
            items = {name: file.get(name) for name in [*file, *wanted]}
            arrays = {name: item for name, item in items.items() if isinstance(item, h5py.Dataset)}
        found = [arrays[name] for name in wanted if name in arrays]
        if len(found) != 1:
            raise ValueError(_why_no_features(file, wanted))
        features = found[0]
        dtype = _matrix_type(features.shape, features.dtype)
        if not all(map(h5py.h5z.filter_avail, features.filter_ids)):
            raise ValueError("it is compressed with a plug-in of HDF5. Import hdf5plugin first.")
        with library_errors("HDF5"):
            bag = features[()].reshape(features.shape[-2:]).astype(dtype, copy=False)
            info = _coordinates(arrays.get("coords"), len(bag))
            extractor = " ".join(
                to_text(attrs[name])
                for attrs in (file.attrs, features.attrs)
                for name in attrs
                if _EXTRACTOR.fullmatch(fold(name))
            )
            columns = {
                name: array[()].ravel()
                for name, array in arrays.items()
                if array.size == len(bag) and (name in keep or _BAG_IDS.fullmatch(fold(name)))
            }
    for name, values in columns.items():
        if name in keep:
            info[name] = values if values.dtype.kind in "fiub" else list(map(to_text, values))
        elif len(set(values.tolist())) > 1:
            raise ValueError(
                f"its {name!r} names several bags, but an .h5 file is read as one. "
                "Pass a DataFrame with one row per instance."
            )
    return bag, info, extractor


def _coordinates(coords: Any, n_instances: int) -> dict[str, Any]:
    """The columns x and y, and z if there is a third."""
    if coords is None or (coords.shape or ())[-2:] not in ((n_instances, 2), (n_instances, 3)):
        return {}
    return dict(zip("xyz", coords[()].reshape(n_instances, -1).T, strict=False))


def _why_no_features(file: Any, wanted: list[str]) -> str:
    if "obs" in file and "var" in file:
        return f"it is {foreign.ANNDATA}."
    if "PYTABLES_FORMAT_VERSION" in file.attrs:
        return "it is a store of pandas or PyTables. Pass pandas.read_hdf(path)."
    return (
        f"it needs one data set called {' or '.join(map(repr, wanted))}, but holds "
        f"{listing(file) or 'nothing'}. Pass key= to name the features."
    )
