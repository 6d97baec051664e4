"""What choosing on the test fold is worth, for one small network."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from mil import BagScaler
from mil.datasets import load
from mil.evaluation import splits
from milbook.groups import BINARY, IMAGES

N_EPOCHS, N_REPEATS, N_SEEDS = 40, 2, 5
TEST_SIZES = (10, 20, 50, 100)


def scores_by_epoch(
    train: Sequence[np.ndarray], y: np.ndarray, test: Sequence[np.ndarray], seed: int
) -> np.ndarray:
    """The test bags' logits after each epoch. A bag's logit is its best instance's."""
    rng, n_features = np.random.default_rng(seed), train[0].shape[1]
    W = rng.normal(0, n_features**-0.5, (n_features, 64))
    v, b, history = rng.normal(0, 64**-0.5, 64), 0.0, []
    for _ in range(N_EPOCHS):
        for i in rng.permutation(len(train)):
            kept = 2.0 * (rng.random(64) < 0.5)
            hidden = np.maximum(train[i] @ W, 0) * kept
            top = np.argmax(hidden @ v)
            step = 0.01 * (y[i] - expit(hidden[top] @ v + b))
            W += np.outer(train[i][top], step * v * kept * (hidden[top] > 0))
            v, b = v + step * hidden[top], b + step
        history.append([np.max(np.maximum(bag @ W, 0) @ v) + b for bag in test])
    return np.array(history)


def accuracies(scores: np.ndarray, y: np.ndarray) -> dict[str, float]:
    """Accuracy in % by what is chosen on a test fold, from scores of shape (n_epochs, n_bags)."""
    at_zero = 100 * np.mean((scores > 0) == y, axis=1)
    cuts = np.c_[scores, np.full(len(scores), -np.inf)][..., None]
    at_best = 100 * np.mean((scores[:, None] > cuts) == y, axis=2).max(axis=1)
    return {
        "Nothing": at_zero[-1],
        "Epoch": at_zero.max(),
        "Threshold": at_best[-1],
        "Both": at_best.max(),
    }


def _fold(bags: Any, y: np.ndarray, train: Any, test: Any, seed: int) -> np.ndarray:
    scaler = BagScaler().fit([bags[i] for i in train])
    inside, outside = (scaler.transform([bags[i] for i in part]) for part in (train, test))
    return scores_by_epoch(inside, y[train], outside, seed)


def on_the_five_sets() -> list[dict[str, Any]]:
    """Each rule's accuracy on the book's first folds, with true and with shuffled labels.

    Four rules use the first seed. The fifth also takes each fold's best seed.
    """
    rows = []
    for name in BINARY:
        data = load(name)
        for repeat, shuffled in np.ndindex(N_REPEATS, 2):
            y = np.asarray(data.y)
            y = np.random.default_rng(repeat).permutation(y) if shuffled else y
            pairs = splits((data.bags, y), repeats=N_REPEATS, folds=10)
            folds, sizes = [], []
            for train, test in pairs[10 * repeat : 10 * repeat + 10]:
                scores = [_fold(data.bags, y, train, test, seed) for seed in range(N_SEEDS)]
                runs = [accuracies(of_seed, y[test]) for of_seed in scores]
                folds.append(runs[0] | {"Both, and the seed": max(run["Both"] for run in runs)})
                sizes.append(len(test))
            row = {"dataset": name, "repeat": repeat, "shuffled": bool(shuffled)}
            means = np.average(pd.DataFrame(folds), axis=0, weights=sizes).tolist()
            rows += [
                row | {"chosen": k, "accuracy": v} for k, v in zip(folds[0], means, strict=True)
            ]
    return rows


def by_test_size() -> list[dict[str, Any]]:
    """Each rule's accuracy for the same networks, as their 100 test bags are cut into folds."""
    rows = []
    for name in IMAGES:
        data = load(name)
        y, rng = np.asarray(data.y), np.random.default_rng(0)
        found: dict[int, list[dict[str, float]]] = {size: [] for size in TEST_SIZES}
        for seed, (train, test) in enumerate(splits(name, repeats=5, folds=2)):
            test = rng.permutation(test)
            test = test[np.argsort(y[test], kind="stable")]  # so that every part is stratified
            scores = _fold(data.bags, y, train, test, seed)
            for size, parts in found.items():
                step = len(test) // size
                parts += [accuracies(scores[:, i::step], y[test][i::step]) for i in range(step)]
        rows += [
            {"dataset": name, "size": size, "chosen": chosen, "accuracy": accuracy}
            for size, parts in found.items()
            for chosen, accuracy in pd.DataFrame(parts).mean().items()
        ]
    return rows
