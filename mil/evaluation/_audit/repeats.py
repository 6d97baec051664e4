"""Checks for bags and instances that occur more than once."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import stats
from scipy.spatial import KDTree

from mil._copies import row_hashes
from mil.evaluation._audit.facts import FALSE_ALARMS, Facts, Finding, listed

_NEIGHBOURS = 10
# A tree finds neighbours quickly only in a few dimensions.
_SEARCH_DIMENSIONS = 6
# Instances from which the frequency of a value is estimated.
_SAMPLE = 4000
_MANY_FEATURES = 100


def copies(facts: Facts) -> Iterator[Finding]:
    """Identical bags."""
    concerned = np.flatnonzero(np.bincount(facts.copies)[facts.copies] > 1)
    if not len(concerned):
        return
    example = facts.ids[facts.copies == facts.copies[concerned[0]]]
    found = (
        f"{len(concerned):,} of {facts.n_bags:,} bags have an identical copy, "
        f"such as bags {listed(example)}."
    )
    if facts.y is not None:
        labels = pd.Series(pd.factorize(facts.y)[0]).groupby(facts.copies).transform("nunique")
        if clashing := (labels > 1).sum():
            found += f" For {clashing:,} of them, a copy has another label."
    advice = (
        f"{found} A model that trains on one copy and is tested on another looks better than it "
        "is. Drop the copies, or keep them in one fold, as compare does."
    )
    yield Finding("copies", len(concerned), concerned.tolist(), advice)


def _standardised(table: np.ndarray) -> np.ndarray:
    """The columns that vary, with gaps at their mean."""
    frame = pd.DataFrame(table)
    frame = frame / frame.abs().max()
    spread = frame.std()
    return ((frame - frame.mean()) / spread).loc[:, spread > 1e-12].fillna(0).to_numpy()


def _nearest(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each point's near neighbours and their distances, the nearest first."""
    sketch = points
    if points.shape[1] > _SEARCH_DIMENSIONS:
        sketch = points @ np.random.default_rng(0).normal(
            size=(points.shape[1], _SEARCH_DIMENSIONS)
        )
    # The sketch misjudges distances, so it proposes more neighbours than are kept.
    others = KDTree(sketch).query(sketch, min(4 * _NEIGHBOURS, len(points)), eps=1)[1]
    distances = np.column_stack([np.linalg.norm(points - points[k], axis=1) for k in others.T])
    order = distances.argsort(axis=1)[:, 1 : _NEIGHBOURS + 1]
    return np.take_along_axis(others, order, 1), np.take_along_axis(distances, order, 1)


def near_copies(facts: Facts) -> Iterator[Finding]:
    """Bags whose summaries are far closer to one another's than to those of their neighbours."""
    distinct = np.unique(facts.copies, return_index=True)[1]
    low, mean, high, _ = facts.summaries
    numeric = np.setdiff1d(np.arange(low.shape[1]), list(facts.texts))
    points = _standardised(np.hstack([part[distinct][:, numeric] for part in (low, mean, high)]))
    # Discrete bags can differ and yet have one summary. They would leave no distance to judge by.
    kept = np.unique(row_hashes(points.round(12)), return_index=True)[1]
    points, distinct = points[kept], distinct[kept]
    if len(points) <= _NEIGHBOURS:
        return
    others, distances = _nearest(points)
    # Among points that fill d dimensions, a neighbour r times as near has a chance of about r**d.
    # Some parts of the data fill fewer than is typical, so d is taken as half of its estimate.
    growth = np.median(np.log(distances[:, -1] / distances[:, _NEIGHBOURS // 2 - 1]))
    chance = FALSE_ALARMS / (_NEIGHBOURS * len(points))
    limit = min(0.1, chance ** (2 * growth / np.log(2)))
    bag, other = np.broadcast_arrays(distinct[:, None], distinct[others])
    near = (distances < limit * distances[:, -1:]) & (facts.units[bag] != facts.units[other])
    near &= facts.sizes[bag] == facts.sizes[other]
    if not near.any():
        return
    pairs = np.sort(np.c_[bag[near], other[near]], axis=1)
    concerned = np.flatnonzero(np.isin(facts.copies, facts.copies[pairs]))
    advice = (
        f"{len(concerned):,} of {facts.n_bags:,} bags have a near copy, such as bags "
        f"{listed(facts.ids[pairs[pairs[:, 0].argmin()]])}. If they come from one subject, or one "
        "was made from the other, give them one group, so that they stay in one fold."
    )
    yield Finding("near copies", len(concerned), concerned.tolist(), advice)


def _among(hashes: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.isin(hashes, others, kind="sort")  # NumPy 2.0's other kind overflows on these


def _sample(facts: Facts, among: np.ndarray) -> np.ndarray:
    """Some of the distinct instances, evenly spread."""
    first = np.flatnonzero(among)[~pd.Series(facts.hashes[among]).duplicated().to_numpy()]
    return facts.rows(first[:: len(first) // _SAMPLE + 1])


def _short_and_rare(facts: Facts, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which of these instances say little, and which would hardly be drawn again.

    Gaps and a feature's commonest value count for nothing, as they come in crowds. A short
    instance, such as "Thanks." among sentences, has well under half the usual number of other
    values. A rare one is so if features are independent.
    """
    sample = _sample(facts, np.ones(len(facts.owner), bool))
    rows = np.vstack([sample, facts.rows(positions)])
    log_chance, lengths = np.zeros(len(rows)), np.zeros(len(rows))
    for known, values in zip(np.sort(sample, axis=0).T, rows.T, strict=True):
        counts = known.searchsorted(values, "right") - known.searchsorted(values)
        commonest = np.unique(known, return_counts=True, equal_nan=False)[1].max()
        telling = ~np.isnan(values) & (counts < max(commonest, 3))
        log_chance += telling * np.log(np.maximum(counts, 1) / len(sample))
        lengths += telling
    short = lengths + 2 <= np.median(lengths[: len(sample)]) / 2
    rare = log_chance + np.log(len(facts.owner)) < np.log(1e-3)
    return short[len(sample) :], rare[len(sample) :]


def shared_instances(facts: Facts) -> Iterator[Finding]:
    """Instances in several units, unless they say little, or chance explains that."""
    usable = ~(_blank(facts) | _among(facts.hashes, facts.hashes[_filler(facts)]))
    row = pd.factorize(facts.hashes)[0]
    pairs = pd.DataFrame({"row": row, "unit": facts.units[facts.owner]}).drop_duplicates()
    n_units = np.bincount(pairs.row)[row]
    first = np.flatnonzero((n_units > 1) & usable & ~pd.Series(row).duplicated().to_numpy())
    if not len(first):
        return
    short, rare = _short_and_rare(facts, first)
    shared = np.isin(row, row[first])
    # So many features should tell most instances apart, however sparse they are.
    if facts.bags[0].shape[1] < _MANY_FEATURES or shared.mean() < 0.25:
        shared = np.isin(row, row[first[rare]])
    telling = shared & ~np.isin(row, row[first[short]])
    per_bag = np.bincount(facts.owner, telling & facts.first_in_bag)
    many = telling.mean() >= 0.02 and per_bag.sum() >= 10
    widespread = n_units[telling].max(initial=0) >= max(5, 0.1 * facts.units.max())
    most_of_a_bag = (per_bag >= np.maximum(3, facts.sizes / 2)).any()
    if not (many or widespread or most_of_a_bag):
        return
    concerned, share = np.unique(facts.owner[shared]), 100 * shared.mean()
    example = np.unique(facts.owner[row == row[np.argmax(n_units * shared)]])
    unit, digits = "bag" if facts.groups is None else "group", int(share < 10)
    found = (
        f"{share:.{digits}f}% of the instances, in {len(concerned):,} bags, also occur in another "
        f"{unit}. One is in bags {listed(facts.ids[example])}."
    )
    if facts.y is not None and not facts.regression:
        labels = pd.Series(pd.factorize(facts.y)[0][facts.owner[shared]])
        across = (labels.groupby(row[shared]).transform("nunique") > 1).mean()
        found += f" Of these instances, {across:.0%} occur under more than one label."
    advice = (
        f"{found} A model may recognise them in a test bag. Give bags that overlap one group, or "
        "drop those instances."
    )
    yield Finding("shared instances", share, concerned.tolist(), advice)


def _blank(facts: Facts) -> np.ndarray:
    """Whether each instance is all gaps, all zeros, or all one code below every other value."""
    fills = [0, np.nan, np.fmin.reduce(facts.summaries.low, axis=None)]
    return _among(facts.hashes, row_hashes(np.outer(fills, np.ones(facts.bags[0].shape[1]))))


def _filler(facts: Facts) -> np.ndarray:
    """Whether each instance seems to be there only to bring its bag to a common size."""
    blank = _blank(facts)
    spare, nothing = blank | ~facts.first_in_bag, np.zeros_like(blank)
    if spare.all() or not spare.any():
        return nothing
    # A feature that tells all distinct instances apart leaves no room for chance repeats.
    sample = np.sort(_sample(facts, ~spare), axis=0)
    varying = (facts.summaries.low < facts.summaries.high).any(axis=0)
    continuous = (
        len(sample) >= 30 and ((np.diff(sample, axis=0) > 0).mean(axis=0) > 0.95)[varying].any()
    )
    if continuous:
        concerned = np.bincount(facts.owner, spare) > 0
    else:  # chance repeats fall as often at one end of a bag as at the other
        long, first, last = facts.sizes > 2, facts.starts, facts.starts + facts.sizes - 1
        head, tail = (
            long & (blank[end] | (facts.hashes[end] == facts.hashes[end + inward * long]))
            for end, inward in ((first, 1), (last, -1))
        )
        rarer, concerned = sorted((head, tail), key=np.count_nonzero)
        p = 2 * stats.binom.cdf((rarer & ~concerned).sum(), (head != tail).sum(), 0.5)
        if p > FALSE_ALARMS:
            return nothing
    sizes = facts.sizes[concerned]
    if len(sizes) < max(3, 0.1 * facts.n_bags):
        return nothing
    # They have one size, or else far fewer sizes than they would have without those rows.
    unpadded = set(np.bincount(facts.owner, ~spare)[concerned])
    common = np.bincount(sizes).max() >= 0.8 * len(sizes) or 2 * len(set(sizes)) <= len(unpadded)
    return spare & concerned[facts.owner] & common


def padding(facts: Facts) -> Iterator[Finding]:
    """Bags of a few sizes that hold blank or repeated rows."""
    filler = _filler(facts)
    if filler.any():
        concerned = np.unique(facts.owner[filler])
        advice = (
            f"{len(concerned):,} of {facts.n_bags:,} bags, such as bag {facts.ids[concerned[0]]}, "
            "seem padded to a common size with blank or repeated rows. Models take these for real "
            "instances. Drop them: bags may differ in size."
        )
        yield Finding("padding", 100 * filler.mean(), concerned.tolist(), advice)
