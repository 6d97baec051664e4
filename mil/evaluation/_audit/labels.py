"""Checks for what tells the label without being evidence, and for too few labels."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import gammaln, logsumexp

from mil.evaluation._audit.facts import FALSE_ALARMS, Facts, Finding

_MOST_CLASSES = 20
# A feature with more values than this is a measurement, and not a code.
_MOST_CODES = 10
_FEWEST_OF_A_CLASS = 10
# A finding must be large as well as sure. All three are in per cent.
_GIVEAWAY_AGREEMENT, _NEIGHBOURS_AGREEMENT, _SIZE_AUC = 80, 20, 70


def _questions(facts: Facts) -> list[np.ndarray]:
    """The labels as yes or no: each large class against the rest, or above the median."""
    if facts.y is None:
        return []
    if facts.regression:
        middle = np.median(facts.y)
        questions = [max(facts.y > middle, facts.y >= middle, key=np.var)]
    else:
        codes = pd.factorize(facts.y)[0]
        largest = np.argsort(-np.bincount(codes), kind="stable")
        questions = [codes == code for code in largest[: _MOST_CLASSES if len(largest) > 2 else 1]]
    return [yes for yes in questions if 0 < yes.sum() < len(yes)]


def _independent(facts: Facts, yes: np.ndarray) -> np.ndarray:
    """The bags that count as evidence: one of each unit whose bags all give the same answer."""
    mixed = pd.Series(yes).groupby(facts.units).transform("nunique") > 1
    return np.flatnonzero(mixed | ~pd.Series(facts.units).duplicated())


def _log_choose(n: int, k: np.ndarray | int) -> np.ndarray:
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(np.maximum(n - k + 1, 0))


def runs_test(n_yes: int, n_no: int, n_runs: int) -> float:
    """The chance that answers in a random order form so few runs (Wald and Wolfowitz)."""
    runs = np.arange(2, n_runs + 1)
    fewer, more = runs // 2 - 1, (runs + 1) // 2 - 1
    orders = [
        _log_choose(n_yes - 1, ours) + _log_choose(n_no - 1, theirs)
        for ours, theirs in ((fewer, more), (more, fewer))
    ]
    return float(np.exp(logsumexp(orders) - _log_choose(n_yes + n_no, n_yes)))


def _agreement(yes: np.ndarray, changes: np.ndarray | int) -> np.ndarray:
    """Per cent of a random order's changes of answer that are absent. A block may have two ends."""
    expected = 2 * yes.sum() * (1 - yes.mean())
    return 100 * (1 - np.maximum(changes - 2, 0) / expected)


def _suspects(facts: Facts) -> tuple[np.ndarray, np.ndarray]:
    """Values for each bag that a label could hide in, as columns, and the feature behind each.

    The extreme of a measurement is left out: that is how a true witness shows.
    """
    low, mean, high, gaps = facts.summaries
    within, between = pd.DataFrame(high - low).mean(), pd.DataFrame(mean).std()
    parts = [
        (mean, (within <= 2 * between).to_numpy() & (between > 0).to_numpy()),
        (gaps, np.ptp(gaps, axis=0) > 0),
    ]
    for extreme in (low, high):
        n_values = 1 + (np.diff(np.sort(extreme, axis=0), axis=0) > 0).sum(axis=0)
        parts.append(
            (extreme, (n_values > 1) & (n_values <= _MOST_CODES) & (within > 0).to_numpy())
        )
    columns = [values[:, chosen] for values, chosen in parts]
    features = [np.flatnonzero(chosen) for _, chosen in parts]
    for j, words in facts.texts.items():
        if len(words) <= _MOST_CODES:
            used = facts.column(j)[:, None] == np.arange(len(words))
            columns.append(np.logical_or.reduceat(used, facts.starts))
            features.append(np.full(len(words), j))
    return np.hstack(columns), np.concatenate(features)


def giveaways(facts: Facts) -> Iterator[Finding]:
    """Features by which the bags sort into their classes, in whatever order or coding."""
    questions = _questions(facts)
    if not questions:
        return
    values, features = _suspects(facts)
    found: dict[int, float] = {}
    for yes in questions:
        # Shuffled, so that ties do not keep the order of a file that is sorted by class.
        bags = np.random.default_rng(0).permutation(_independent(facts, yes))
        yes = yes[bags]
        changes = np.diff(yes[values[bags].argsort(axis=0, kind="stable")], axis=0).sum(axis=0)
        agreement = _agreement(yes, changes)
        for k in np.flatnonzero(agreement >= _GIVEAWAY_AGREEMENT):
            p = runs_test(yes.sum(), (~yes).sum(), changes[k] + 1)
            if p * len(features) * len(questions) < FALSE_ALARMS:
                found[features[k]] = max(agreement[k], found.get(features[k], 0))
    for j, value in sorted(found.items()):
        advice = (
            f"{facts.feature(j)} gives the label away: by its values or its gaps alone, the bags "
            "sort almost perfectly. Drop it, unless it is known before the label is."
        )
        yield Finding("label in a feature", value, facts.everything(), advice)


def bag_size(facts: Facts) -> Iterator[Finding]:
    """A number of instances that predicts the label."""
    questions, aucs = _questions(facts), []
    for yes in questions if np.ptp(facts.sizes) else ():
        bags = _independent(facts, yes)
        ours, theirs = facts.sizes[bags][yes[bags]], facts.sizes[bags][~yes[bags]]
        if stats.mannwhitneyu(ours, theirs).pvalue * len(questions) < FALSE_ALARMS:
            wins = stats.mannwhitneyu(facts.sizes[yes], facts.sizes[~yes]).statistic
            aucs.append(50 + abs(100 * wins / (yes.sum() * (~yes).sum()) - 50))
    if aucs and max(aucs) >= _SIZE_AUC:
        target = "one of the classes" if len(questions) > 1 else "the label"
        advice = (
            f"The number of instances alone predicts {target}, with an AUC of {max(aucs):.0f}%. "
            "A model must beat that to show that it reads the instances. "
            "If size reflects how bags were collected, sample them to one size."
        )
        yield Finding("bag size", max(aucs), facts.everything(), advice)


def neighbours(facts: Facts) -> Iterator[Finding]:
    """Runs of one label, among units, in a file that is not sorted by class."""
    questions, agreements = _questions(facts), []
    if not questions:
        return
    first = np.unique(facts.units, return_index=True)[1]
    labels = questions[0] if facts.regression else pd.factorize(facts.y)[0]
    # A training file and a test file may each have been sorted before they were joined.
    if np.count_nonzero(np.diff(labels[first])) < 2 * len(np.unique(labels)):
        return
    if facts.regression and abs(stats.spearmanr(first, np.asarray(facts.y)[first])[0]) > 0.8:
        return  # sorted by its label, or by a close relative of it
    for yes in (question[first] for question in questions):
        changes = int(np.count_nonzero(np.diff(yes)))
        if (
            changes
            and runs_test(yes.sum(), (~yes).sum(), changes + 1) * len(questions) < FALSE_ALARMS
        ):
            agreements.append(float(_agreement(yes, changes)))
    if agreements and max(agreements) >= _NEIGHBOURS_AGREEMENT:
        alike = np.flatnonzero(np.diff(labels) == 0)
        advice = (
            "Bags that are next to each other share their label more often than by chance, though "
            "the file is not sorted by class. They may come from one patient, place or session. "
            "If so, pass that as the groups, or split the file into consecutive blocks."
        )
        yield Finding("neighbours", max(agreements), np.union1d(alike, alike + 1).tolist(), advice)


def few_bags(facts: Facts) -> Iterator[Finding]:
    """Too few units, of a class or in all, for an interval to mean much."""
    if facts.y is None:
        return
    unit = "distinct bag" if facts.units.max() + 1 < facts.n_bags else "bag"
    unit = unit if facts.groups is None else "group"
    if facts.regression:
        count, fewest = facts.units.max() + 1, 2 * _FEWEST_OF_A_CLASS
        subject, concerned = "The data have", facts.everything()
    else:
        codes, classes = pd.factorize(facts.y)
        counts = pd.Series(facts.units).groupby(codes).nunique().to_numpy()
        count, fewest = counts.min(), _FEWEST_OF_A_CLASS
        subject = f"Class {classes.tolist()[counts.argmin()]!r} has"
        concerned = np.flatnonzero(counts[codes] < fewest).tolist()
    if count < fewest:
        advice = (
            f"{subject} only {count} {unit}{'' if count == 1 else 's'}. Scores move much with each "
            "one, and intervals mean little. Collect more, or take the result as a first look."
        )
        yield Finding("few bags", count, concerned, advice)
