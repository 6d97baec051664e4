"""How often `explain` points at a true witness."""

import warnings
from typing import Any

import numpy as np
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning

from mil.datasets import make_bags
from milbook.models import defaults, seeded

WITNESS_DIGIT, BAG_SIZE, N_BAGS, N_DRAWS = 9, 8, 150, 3
Sample = tuple[list[np.ndarray], np.ndarray, list[np.ndarray]]


def digit_bags(seed: int) -> tuple[Sample, Sample]:
    """Training and test bags of digit images; half hold one 9. No image is on both sides."""
    images, digits = load_digits(return_X_y=True)
    rng, samples = np.random.default_rng(seed), []
    for pool in np.array_split(rng.permutation(len(digits)), 2):
        nines, others = pool[digits[pool] == WITNESS_DIGIT], pool[digits[pool] != WITNESS_DIGIT]
        y = np.arange(N_BAGS) % 2
        rows = [
            rng.permutation([*rng.choice(nines, label), *rng.choice(others, BAG_SIZE - label)])
            for label in y
        ]
        samples.append(([images[r] for r in rows], y, [digits[r] == WITNESS_DIGIT for r in rows]))
    return samples[0], samples[1]


def planted_bags(seed: int) -> tuple[Sample, Sample]:
    """Training and test bags; half hold one instance of a well-separated concept."""
    bags, y, truth = make_bags(
        2 * N_BAGS, bag_size=BAG_SIZE, n_features=10, witness_rate=0, separation=6,
        return_instance_labels=True, random_state=seed,
    )  # fmt: skip
    return (bags[:N_BAGS], y[:N_BAGS], truth[:N_BAGS]), (bags[N_BAGS:], y[N_BAGS:], truth[N_BAGS:])


def hits(model: Any, sample: Sample) -> tuple[np.ndarray, list[float]]:
    """Which bags were classified correctly, and for the positive ones among them, the hit or miss.

    Instances that tie for the top score share the credit.
    """
    bags, y, truth = sample
    right, scores = model.predict(bags) == y, model.explain(bags)
    found = np.flatnonzero(right & (y == 1))
    return right, [float(truth[i][scores[i] == scores[i].max()].mean()) for i in found]


def hit_rates() -> list[dict[str, Any]]:
    """Each method's accuracy and hit rate, pooled over a few draws of each kind of bags."""
    rows = []
    for task, draw in (("Planted concept", planted_bags), ("Digits", digit_bags)):
        for method, model in defaults().items():
            right: list[bool] = []
            found: list[float] = []
            if not hasattr(model, "explain"):
                continue
            for seed in range(N_DRAWS):
                train, test = draw(seed)
                with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                    outcome = hits(seeded(model, seed).fit(*train[:2]), test)
                right, found = [*right, *outcome[0]], found + outcome[1]
            rate = 100 * float(np.mean(found)) if found else None
            accuracy = 100 * float(np.mean(right))
            rows.append({"task": task, "method": method, "accuracy": accuracy, "hits": rate})
    return rows
