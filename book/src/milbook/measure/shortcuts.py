"""Raff and Holt's (2023) tests: does a method learn the rule, or a shortcut that fits as well?"""

import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer

from milbook.attention import AttentionPooling
from milbook.models import defaults, pooled_forest, seeded

N_FEATURES, N_BAGS, N_DRAWS = 16, 100, 3

# A kind of instance: the mean and the standard deviation of each of its features.
Kind = tuple[float, float]
BACKGROUND, WITNESS, POISON = (0, 1), (0, 3), (-10, 0.1)
# A bag's recipe: how many instances it has of each kind.
Recipe = Callable[[bool, bool, np.random.Generator], dict[Kind, Any]]


def _clean(positive: bool, training: bool, rng: np.random.Generator) -> dict[Kind, Any]:
    if positive:
        return {WITNESS: rng.integers(1, 4), BACKGROUND: rng.integers(1, 5)}
    return {BACKGROUND: rng.integers(1, 10)}


def _poison(positive: bool, training: bool, rng: np.random.Generator) -> dict[Kind, Any]:
    return _clean(positive, training, rng) | {POISON: int(positive != training)}


def _two_concepts(positive: bool, training: bool, rng: np.random.Generator) -> dict[Kind, Any]:
    concepts = (2, 0.1), (3, 0.1)
    counts: dict[Kind, Any]
    if positive:
        counts = {concept: rng.integers(1, 5) for concept in concepts}
        poisoned = rng.random() < 0.1 if training else True
    else:
        counts, poisoned = {concepts[rng.integers(2)]: 1}, training
    return {**counts, BACKGROUND: rng.integers(1, 5), POISON: int(poisoned)}


def _frequency(positive: bool, training: bool, rng: np.random.Generator) -> dict[Kind, Any]:
    concepts = (-2, 0.1), (2, 0.1)
    counts: dict[Kind, Any] = dict.fromkeys(concepts, 1)
    if not positive:
        counts = {concepts[rng.integers(2)]: 1 if training else rng.integers(35, 40)}
    return counts | {BACKGROUND: rng.integers(1, 10)}


# The first is our control: the poison test without its poison.
TESTS: dict[str, Recipe] = {
    "No poison": _clean,
    "Poison": _poison,
    "Two concepts": _two_concepts,
    "Frequency": _frequency,
}


def draw(
    test: str, training: bool, rng: np.random.Generator
) -> tuple[list[np.ndarray], np.ndarray]:
    """The training or the test bags of a test, and their labels. The classes are equally large."""
    bags, y = [], np.arange(N_BAGS) % 2
    for label in y:
        counts = TESTS[test](bool(label), training, rng)
        parts = [rng.normal(*kind, (count, N_FEATURES)) for kind, count in counts.items()]
        bags.append(rng.permutation(np.vstack(parts)))
    return bags, y


def aucs(models: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Each model's AUC on the training and the test bags of each draw, in per cent."""
    rows = []
    for method, model in models.items():
        for test in TESTS:
            for seed in range(N_DRAWS):
                rng = np.random.default_rng(seed)
                samples = {"training_auc": draw(test, True, rng), "auc": draw(test, False, rng)}
                with warnings.catch_warnings(action="ignore", category=UserWarning):
                    fitted = seeded(model, seed).fit(*samples["training_auc"])
                scores = {
                    name: 100 * float(get_scorer("roc_auc")(fitted, bags, y))
                    for name, (bags, y) in samples.items()
                }
                rows.append({"method": method, "test": test, "draw": seed} | scores)
    return rows


def of_the_package() -> list[dict[str, Any]]:
    """Every classifier of the package at its defaults, and the pooled forest."""
    return aucs(defaults() | {"Pooled forest": pooled_forest()})


def of_attention() -> list[dict[str, Any]]:
    """Apart from the others, as it needs PyTorch."""
    return aucs({"Attention": AttentionPooling()})
