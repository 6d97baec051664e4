"""Which bags are copies of one another. A split that parts two copies tests on what it taught."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from mil._checks import check_groups

# Values hashed at once, so that a large bag needs little memory beside itself.
_BLOCK = 2**16


def copy_groups(bags: Iterable[Any], groups: Any = None) -> np.ndarray:
    """A group for each bag, shared by identical bags and by the bags of each given group.

    The order of a bag's rows does not matter. Groups are numbered from 0 as they first occur,
    so bags without copies or groups get `arange(n_bags)`.
    """
    arrays = as_numbers(bags)[0]
    # A few columns tell most bags apart, and only the others are read in full.
    hashes = bag_hashes([row_hashes(array[:, :8]) for array in arrays])
    alike = np.flatnonzero(pd.Series(hashes).duplicated(keep=False))
    hashes[alike] = bag_hashes([row_hashes(arrays[i]) for i in alike])
    copies = pd.factorize(hashes)[0]
    given = check_groups(groups, len(arrays))
    return copies if given is None else merged(copies, given)


def as_numbers(bags: Iterable[Any]) -> tuple[list[np.ndarray], dict[int, np.ndarray], list[Any]]:
    """Each bag as a numeric matrix, the words behind each text column's codes, and any names.

    Gaps become NaN, and dates their ticks. DataFrames are matched by column name. Bags that are
    numeric matrices already are not copied.
    """
    given = [bag if isinstance(bag, pd.DataFrame) else _matrix(bag) for bag in bags]
    if all(isinstance(bag, np.ndarray) and bag.dtype.kind in "fiub" for bag in given):
        return given, {}, []
    names = next((bag.columns for bag in given if isinstance(bag, pd.DataFrame)), None)
    frames = [
        bag if isinstance(bag, pd.DataFrame) else pd.DataFrame(bag, columns=names) for bag in given
    ]
    table = pd.concat(frames, ignore_index=True).infer_objects()
    values, texts = np.empty(table.shape), {}
    for j, (_, column) in enumerate(table.items()):
        if column.dtype.kind in "fiub":
            values[:, j] = column.to_numpy(float, na_value=np.nan)
        elif column.dtype.kind in "mM":
            values[:, j] = np.where(column.isna(), np.nan, column.array.asi8)
        else:
            codes, distinct = pd.factorize(column)
            values[:, j], texts[j] = np.where(codes < 0, np.nan, codes), np.asarray(distinct)
    return np.split(values, np.cumsum([len(bag) for bag in given])[:-1]), texts, list(table)


def _matrix(bag: Any) -> np.ndarray:
    """A row for each instance, also where an instance is one word or a whole image."""
    array = np.atleast_1d(bag.toarray() if sparse.issparse(bag) else np.asarray(bag))
    return array if array.ndim == 2 else array.reshape(len(array), math.prod(array.shape[1:]))


def row_hashes(bag: np.ndarray) -> np.ndarray:
    """A 64-bit number for each instance, equal for equal values. All gaps are equal."""
    salts = _scrambled(np.arange(1, bag.shape[1] + 1, dtype=np.uint64))
    hashes, step = np.empty(len(bag), np.uint64), _BLOCK // max(bag.shape[1], 1) + 1
    for start in range(0, len(bag), step):
        block = np.add(bag[start : start + step], 0.0, dtype=float)  # turns -0.0 into 0.0
        block[np.isnan(block)] = np.nan
        hashes[start : start + step] = _scrambled(block.view(np.uint64) ^ salts).sum(axis=1)
    return hashes


def bag_hashes(rows: list[np.ndarray]) -> np.ndarray:
    """A 64-bit number for each bag, from its instances' in any order."""
    return np.array([_scrambled(hashes).sum() for hashes in rows], dtype=np.uint64)


def merged(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The finest groups that divide no group of either. Both hold a number from 0 for each bag."""
    offset = first.max() + 1
    size = offset + second.max() + 1
    links = sparse.coo_array((np.ones(len(first)), (first, offset + second)), shape=(size, size))
    return pd.factorize(connected_components(links, directed=False)[1][first])[0]


def _scrambled(bits: np.ndarray) -> np.ndarray:
    """SplitMix64's last step: each bit of the input moves about half of the output's."""
    bits = (bits ^ (bits >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> 27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> 31)
