"""AutoMIL beyond its stored folds: witnesses, real labels, each view's worth, time and memory."""

import time
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.metrics import balanced_accuracy_score, r2_score, roc_auc_score
from sklearn.model_selection import KFold, StratifiedKFold
from threadpoolctl import threadpool_limits

from mil import AutoMILClassifier, AutoMILRegressor, MILEnsemble
from mil._packed import PackedBags
from mil.automil._blend import Blend
from mil.automil._combine import view_weights
from mil.automil._task import Task
from mil.datasets import load, make_bags
from mil.evaluation import splits
from mil.evaluation._protocols import prepare
from milbook.groups import BINARY, COREL, MOLECULES
from milbook.measure.scale import CORES, apart, peak_gb, warmed
from milbook.models import pooled_forest

Bags = list[np.ndarray]

N_SLIDES, N_NEW_SLIDES = 120, 100
# How far a witness lies from where it would be otherwise, in deviations of the noise.
SEPARATIONS = (8, 4, 3, 2.5)
POOLS: dict[str, Any] = {"sum": np.sum, "mean": np.mean, "maximum": np.max}
_OTHER_SETS = (
    "mutagenesis1-ungrouped", "mutagenesis2-ungrouped", "newsgroups1", "newsgroups-hockey",
    "protein", "ucsb-breast", "web1",
    "birds-brcr-ungrouped", "birds-deju-ungrouped", "birds-hewa-ungrouped",
)  # fmt: skip


def make_slides(
    n_slides: int, separation: float, sizes: tuple[int, int] = (200, 3000)
) -> tuple[Bags, np.ndarray, Bags]:
    """Bags like slides of 384 features, their labels, and which instances are witnesses.

    Each slide has its own mixture of six tissues and its own offset. Every fifth is positive,
    and 1 to 3% of its instances are moved in one direction.
    """
    rng = np.random.default_rng(1)
    tissues, direction = 0.5 * rng.normal(size=(6, 384)), rng.normal(size=384)
    direction *= separation / np.linalg.norm(direction)
    y = (np.arange(n_slides) % 5 == 0).astype(int)
    bags, witnesses = [], []
    for label, size in zip(y, rng.integers(*sizes, n_slides, endpoint=True), strict=True):
        centres = (tissues + 0.3 * rng.normal(size=384)).astype(np.float32)
        bag = centres[rng.choice(6, size, p=rng.dirichlet(np.ones(6)))]
        bag += rng.standard_normal(bag.shape, np.float32)
        witness = rng.permutation(size) < label * max(round(size * rng.uniform(0.01, 0.03)), 1)
        bag[witness] += direction
        bags.append(bag)
        witnesses.append(witness)
    return bags, y, witnesses


def make_pooled_labels(n_bags: int, pool: str) -> tuple[Bags, np.ndarray]:
    """Bags whose label pools one curved function of their instances, with a little noise."""
    rng = np.random.default_rng(1)
    bags = [rng.normal(size=(size, 8)) for size in rng.integers(3, 21, n_bags)]
    y = np.array([POOLS[pool](x[:, 0] + np.sin(2 * x[:, 1]) + x[:, 2] ** 2 / 2) for x in bags])
    return bags, y + 0.1 * y.std() * rng.normal(size=n_bags)


def slides() -> list[dict[str, Any]]:
    """Scores on new slides, in per cent, as the witnesses come nearer to the other instances."""
    rows = []
    for separation in SEPARATIONS:
        bags, y, witnesses = make_slides(N_SLIDES + N_NEW_SLIDES, separation)
        new, truth = bags[N_SLIDES:], y[N_SLIDES:]
        models = {
            "AutoMIL": AutoMILClassifier(random_state=0),
            "Pooled forest, balanced classes": pooled_forest(
                class_weight="balanced", random_state=0
            ),
        }
        for method, model in models.items():
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                shares = model.fit(bags[:N_SLIDES], y[:N_SLIDES]).predict_proba(new)[:, 1]
            row = {
                "method": method,
                "separation": separation,
                "balanced_accuracy": 100 * balanced_accuracy_score(truth, shares > 0.5),
                "auc": 100 * roc_auc_score(truth, shares),
            }
            if hasattr(model, "explain"):
                positive = N_SLIDES + np.flatnonzero(truth)
                scored = zip(positive, model.explain([bags[i] for i in positive]), strict=True)
                row["on_top"] = 100 * float(np.mean([witnesses[i][s.argmax()] for i, s in scored]))
            rows.append(row)
    return rows


def _regression_cases() -> Iterator[tuple[str, Bags, Any, Bags, Any]]:
    rng = np.random.default_rng(0)
    for name in MOLECULES:
        train, test = prepare(name), load(name, subset="test")
        yield name, train.bags, train.y, [rng.permutation(bag) for bag in test.bags], test.y
    for pool in POOLS:
        bags, y = make_pooled_labels(1300, pool)
        yield pool, bags[:300], y[:300], bags[300:], y[300:]


def regression() -> list[dict[str, Any]]:
    """Errors on the LJ test files and on new generated bags, and how often 90% intervals hold."""
    rows = []
    for name, bags, y, new, truth in _regression_cases():
        model = AutoMILRegressor(random_state=0).fit(bags, y)
        forest = pooled_forest(regression=True, random_state=0).fit(bags, y)
        low, high = model.predict_interval(new, coverage=0.9).T
        guesses = {
            "AutoMIL": model.predict(new),
            "Pooled forest": forest.predict(new),
            "Mean label": y.mean(),
        }
        row = {method: float(np.mean((guess - truth) ** 2)) for method, guess in guesses.items()}
        coverage = 100 * float(np.mean((low <= truth) & (truth <= high)))
        rows.append({"dataset": name, "n_test": len(new), "coverage": coverage} | row)
    return rows


def _view_cases() -> Iterator[tuple[str, Bags, Any]]:
    for name in (*BINARY, *_OTHER_SETS, *MOLECULES):
        data = prepare(name)
        yield name, data.bags, data.y
    yield "slides", *make_slides(150, SEPARATIONS[0], (100, 500))[:2]
    yield "faint slides", *make_slides(N_SLIDES, SEPARATIONS[1], (500, 1000))[:2]
    for pool in POOLS:
        yield pool, *make_pooled_labels(250, pool)


def _without_each_view(bags: Bags, y: np.ndarray, train: Any, test: Any) -> dict[str, Any]:
    """Each view's weight, and what is lost without it, in one fold."""
    real = y.dtype.kind == "f"
    targets = (y - y[train].mean()) / y[train].std() if real else 2.0 * y - 1
    codes, n_bags = None if real else y[train], len(train)
    task = Task(targets[train, None], codes, np.ones(n_bags), np.arange(n_bags))
    packed = PackedBags(bags, bags[0].dtype.type)
    blend = Blend(packed.take(train), task, 0, lambda function, items, _: [*map(function, items)])
    outputs = blend.view_outputs(packed.take(test))[..., 0]

    def score(kept: np.ndarray) -> float:
        summed = view_weights(blend.held_out[kept], task) @ outputs[kept]
        return float(100 * (r2_score if real else roc_auc_score)(targets[test], summed))

    every = np.arange(len(outputs))
    return {
        view: (blend.weights[i], score(every) - score(every[every != i]))
        for i, view in enumerate(blend.views)
    }


def views() -> list[dict[str, Any]]:
    """What each view is worth in one five-fold CV, in points of AUC or of R²."""
    rows = []
    for name, bags, y in _view_cases():
        kind = KFold if y.dtype.kind == "f" else StratifiedKFold
        parts = kind(5, shuffle=True, random_state=0).split(y, y)
        folds = [_without_each_view(bags, y, train, test) for train, test in parts]
        for view in folds[0]:
            weight, cost = np.mean([fold[view] for fold in folds], axis=0).tolist()
            rows.append({"dataset": name, "view": view, "weight": weight, "cost": cost})
    return rows


def _timed_cases() -> Iterator[tuple[str, Bags, Any, int]]:
    for name in (*BINARY, *COREL):
        data, train = load(name), next(iter(splits(name)))[0]
        assert data.y is not None
        yield name, [data.bags[i] for i in train], data.y[train], 5 if name in BINARY else 1
    yield "slides", *make_slides(N_SLIDES, SEPARATIONS[0])[:2], 1


def fit_times() -> list[dict[str, Any]]:
    """The median processor time of one fit on one thread. The two models take turns."""
    models = {"AutoMIL": warmed(AutoMILClassifier()), "MILEnsemble": warmed(MILEnsemble())}
    rows = []
    for name, bags, y, n_trials in _timed_cases():
        seconds: dict[str, list[float]] = {method: [] for method in models}
        for _ in range(n_trials):
            for method, model in models.items():
                start = time.process_time()
                clone(model).fit(bags, y)
                seconds[method].append(time.process_time() - start)
        rows.append({"dataset": name} | {k: float(np.median(v)) for k, v in seconds.items()})
    return rows


def _one_size(n_bags: int) -> dict[str, Any]:
    model = warmed(AutoMILClassifier())
    bags, y = make_bags(n_bags + 1000, bag_size=20, n_features=64, witness_rate=0.1, random_state=0)
    with threadpool_limits(CORES):
        start = time.perf_counter()
        model.fit(bags[:n_bags], y[:n_bags])
        seconds = time.perf_counter() - start
        accuracy = 100 * model.score(bags[n_bags:], y[n_bags:])
    return {"n_bags": n_bags, "seconds": seconds, "gb": peak_gb(), "accuracy": accuracy}


def scale() -> list[dict[str, Any]]:
    """A fit on two cores, on bags of 20 × 64. Memory is the whole process's, with the data."""
    return [apart(_one_size, n_bags) for n_bags in (10_000, 100_000)]
