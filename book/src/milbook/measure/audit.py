"""What the audit finds in the benchmark sets, between them, and in clean generated data."""

from collections.abc import Callable
from itertools import combinations
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

from mil import AutoMILClassifier, BagPooler
from mil._copies import bag_hashes, row_hashes
from mil.datasets import load, make_bags
from mil.datasets._benchmarks import BENCHMARKS
from mil.evaluation import audit, splits

N_RUNS = 100
SETS = tuple(name for name in BENCHMARKS if not name.endswith("-ungrouped"))
TEXTS = ("newsgroups1", "newsgroups-hockey", "web1")


def findings() -> list[dict[str, Any]]:
    """Every finding on every set, ungrouped. A clean set has one row, with an empty `check`."""
    rows = []
    for name in SETS:
        customary = f"{name}-ungrouped" if f"{name}-ungrouped" in BENCHMARKS else name
        found = audit(customary).drop(columns="bags").to_dict("records")
        rows += [{"dataset": name} | row for row in found or [{"check": ""}]]
    return rows


def overlaps() -> list[dict[str, Any]]:
    """Pairs of sets with identical bags, but for those that are the same bags by design."""
    hashes = {name: bag_hashes([row_hashes(bag) for bag in load(name).bags]) for name in SETS}
    rows = []
    for first, second in combinations(SETS, 2):
        _, ours, theirs = np.intersect1d(hashes[first], hashes[second], return_indices=True)
        if 0 < len(ours) < min(len(set(hashes[name])) for name in (first, second)):
            example = [int(ours.min()), int(theirs[ours.argmin()])]
            rows.append({"first": first, "second": second, "bags": len(ours), "example": example})
    return rows


def _without(bag: np.ndarray, dropped: np.ndarray) -> np.ndarray:
    return bag if dropped.all() else bag[~dropped]


def shared_instances() -> list[dict[str, Any]]:
    """AUC when test bags lose the instances that training bags hold, or as many at random."""
    models = {
        "Pooled forest": make_pipeline(BagPooler(), ExtraTreesClassifier(300, random_state=0)),
        "AutoMIL": AutoMILClassifier(random_state=0),
    }
    rows, rng = [], np.random.default_rng(0)
    for name in TEXTS:
        data = load(name)
        y, hashes = np.asarray(data.y), [row_hashes(bag) for bag in data.bags]
        for train, test in splits(name):
            known = np.concatenate([hashes[i] for i in train])
            seen = [(data.bags[i], np.isin(hashes[i], known)) for i in test]
            forms = {
                "Whole": [bag for bag, _ in seen],
                "Unseen instances": [_without(bag, mask) for bag, mask in seen],
                "As many at random": [_without(bag, rng.permutation(mask)) for bag, mask in seen],
            }
            for method, model in models.items():
                fitted = clone(model).fit([data.bags[i] for i in train], y[train])
                rows += [
                    {"dataset": name, "method": method, "bags": form}
                    | {"auc": 100 * roc_auc_score(y[test], fitted.predict_proba(bags)[:, 1])}
                    for form, bags in forms.items()
                ]
    return rows


def _drawn(values: Callable[..., Any], rng: np.random.Generator) -> tuple[Any, ...]:
    n_bags, width = rng.integers(30, 200), rng.integers(2, 30)
    bags = [values((size, width)) for size in rng.integers(2, 20, n_bags)]
    return bags, rng.permutation(np.arange(n_bags) % 2)


def _patients(rng: np.random.Generator) -> tuple[Any, ...]:
    groups, offsets = np.arange(120) // 4, rng.normal(size=(30, 8))
    bags = [offsets[group] + rng.normal(size=(6, 8)) for group in groups]
    return bags, rng.permutation(np.arange(30) % 2)[groups], groups


def _letters(rng: np.random.Generator) -> tuple[Any, ...]:
    """Sentences as counts of 200 words. A third are among a few stock phrases of up to three."""
    stock = [rng.integers(200, size=length) for length in (1, 1, 2, 2, 3)]

    def sentence() -> np.ndarray:
        words = stock[rng.integers(5)] if rng.random() < 1 / 3 else rng.integers(200, size=12)
        return np.bincount(words, minlength=200)

    bags = [np.array([sentence() for _ in range(size)]) for size in rng.integers(6, 12, 80)]
    return bags, rng.permutation(80) % 2


CLEAN: dict[str, Callable[[np.random.Generator], tuple[Any, ...]]] = {
    "Normal": lambda rng: _drawn(rng.standard_normal, rng),
    "Heavy tails": lambda rng: _drawn(lambda shape: rng.standard_t(2, shape), rng),
    "Counts": lambda rng: _drawn(lambda shape: rng.poisson(2, shape), rng),
    "Yes or no": lambda rng: _drawn(lambda shape: rng.random((shape[0], 12)) < 0.4, rng),
    "Equal by chance": lambda rng: (rng.integers(3, size=(150, 2, 2)), rng.permutation(150) % 2),
    "Stock phrases": _letters,
    "Gaps": lambda rng: _drawn(
        lambda shape: np.where(rng.random(shape) < 0.2, np.nan, rng.normal(size=shape)), rng
    ),
    "Real labels": lambda rng: (list(rng.normal(size=(80, 6, 5))), rng.normal(size=80)),
    "Patients": _patients,
    "A true concept": lambda rng: make_bags(80, random_state=int(rng.integers(2**31))),
}


def false_alarms(n_runs: int = N_RUNS) -> list[dict[str, Any]]:
    """For each kind of clean data, the draws with any finding.

    `copies_found` counts those in which the copies are found, once every bag is there twice.
    """
    rows = []
    for kind, draw in CLEAN.items():
        sets = [draw(np.random.default_rng(i)) for i in range(n_runs)]
        twice = (audit(([*bags, *bags], np.tile(y, 2))).check.tolist() for bags, y, *_ in sets)
        row = {"kind": kind, "runs": n_runs, "alarms": sum(not audit(data).empty for data in sets)}
        rows.append(row | {"copies_found": sum("copies" in found for found in twice)})
    return rows
