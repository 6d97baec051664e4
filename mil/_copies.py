"""Which bags are copies of one another. A split that parts two copies tests on what it taught."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, special
from scipy.sparse.csgraph import connected_components

from mil._checks import check_groups
from mil._instance_table import plain_types

# Values hashed at once, so that a large bag needs little memory beside itself.
_BLOCK = 2**16
# Fewer bags than this cannot show what is common.
_FEWEST_TO_JUDGE = 20
# How freely a bag's instances vary: the concentrations of Pólya's urn, from alike to independent.
_CONCENTRATIONS = np.array([[0.5], [2], [8], [1e6]])


def copy_groups(bags: Iterable[Any], groups: Any = None) -> np.ndarray:
    """A group for each bag, shared by its copies and by the bags of each given group.

    Copies are identical bags, in any order of rows, that are not so by chance. Groups are numbered
    from 0 as they first occur, so bags without copies or groups get `arange(n_bags)`.
    """
    arrays = as_numbers(bags)[0]
    # A few columns tell most bags apart, and only the others are read in full.
    hashes = bag_hashes([row_hashes(array[:, :8]) for array in arrays])
    alike = np.flatnonzero(pd.Series(hashes).duplicated(keep=False))
    hashes[alike] = bag_hashes([row_hashes(arrays[i]) for i in alike])
    copies = apart_from_chance(arrays, pd.factorize(hashes)[0])
    given = check_groups(groups, len(arrays))
    return copies if given is None else merged(copies, given)


def _share_elsewhere(values: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    """For each instance, the share of those in other kinds of bag that have its value."""
    codes = pd.factorize(values, use_na_sentinel=False)[0]
    own = pd.factorize(codes * len(kinds) + kinds)[0]
    others = (len(kinds) - np.bincount(kinds)[kinds]).clip(1)
    return (np.bincount(codes)[codes] - np.bincount(own)[own]) / others


def _chance_of_a_twin(bags: list[np.ndarray], kinds: np.ndarray) -> np.ndarray:
    """For each kind of bag, how likely it was to recur, had bags been drawn independently.

    An instance is as likely as it is common in the other kinds, or as its features' values are.
    """
    sizes, counts = np.array([len(bag) for bag in bags]), np.bincount(kinds)
    owners = np.repeat(kinds, sizes)
    shares = np.ones(len(owners))
    for j in range(bags[0].shape[1]):
        shares *= _share_elsewhere(np.concatenate([bag[:, j] for bag in bags]), owners)
        if not shares[counts[owners] > 1].any():  # as soon as one feature is continuous
            return np.zeros(len(counts))
    hashes = np.concatenate([row_hashes(bag) for bag in bags])
    rows = pd.DataFrame({"kind": owners, "row": hashes})
    rows["share"] = np.maximum(shares, _share_elsewhere(hashes, owners))
    distinct = rows.groupby(["kind", "row"]).share.agg(["first", "size"]).reset_index()
    kind, weights = (
        distinct.kind.to_numpy(),
        _CONCENTRATIONS * distinct["first"].to_numpy().clip(1e-99),
    )
    times, n = distinct["size"].to_numpy() / counts[kind], np.bincount(owners) // counts
    terms = special.gammaln(weights + times) - special.gammaln(weights) - special.gammaln(times + 1)
    logs = np.array([np.bincount(kind, term) for term in terms])
    logs += np.log(n) + special.betaln(_CONCENTRATIONS, n)
    expected = np.bincount(sizes)[n] * np.exp(logs[np.argmax(logs @ counts)])
    return 1 - 1 / special.exprel(
        expected
    )  # that a Poisson count is above 1, given that it is not 0


def apart_from_chance(bags: list[np.ndarray], kinds: np.ndarray) -> np.ndarray:
    """`kinds` numbers the sets of identical bags. Part those that chance explains.

    With few features and values, new bags equal the known ones too, and holding equal bags out
    would understate a model. Copies are the least likely kinds, as far as they recur more than
    chance allows: with three times its odds, and at a level of 1 in 1,000.
    """
    counts = np.bincount(kinds)
    recurs = counts > 1
    # Chance would hardly make a dozen counts all even, as a table that was pasted twice does.
    is_multiple = len(counts) >= 12 and np.gcd.reduce(counts) > 1
    if not recurs.any() or is_multiple or len(kinds) < _FEWEST_TO_JUDGE:
        return kinds
    chances = _chance_of_a_twin(bags, kinds)
    order = np.argsort(chances, kind="stable")
    n = chances[order].searchsorted(chances, "right")  # of kinds that are no more likely
    seen, usual = recurs[order].cumsum()[n - 1], chances[order].cumsum()[n - 1] / n
    excess = recurs & (seen * (1 - usual) > 3 * usual * (n - seen))
    excess &= special.bdtrc(seen - 1, n, usual) < 1e-3
    copied = chances <= chances[excess].max(initial=-1)
    return pd.factorize(np.where(copied[kinds], kinds, -1 - np.arange(len(kinds))))[0]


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
    table = plain_types(pd.concat(frames, ignore_index=True)).infer_objects()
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
