"""What `compare` adds to scikit-learn's `cross_validate`, on the same splits."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from mil import MILPIS
from mil.datasets import load
from mil.evaluation import compare, splits

_TRIALS = 5


def _means(bags: list[np.ndarray]) -> np.ndarray:
    return np.array([bag.mean(axis=0) for bag in bags])


def _seconds(function: Callable[[], Any]) -> float:
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def against_cross_validate() -> list[dict[str, Any]]:
    """Both on 100 folds, in turns. A function in each pipeline keeps it from being stored."""
    models = {
        "Bag means, logistic regression": make_pipeline(
            FunctionTransformer(_means), StandardScaler(), LogisticRegression()
        ),
        "MILPIS in a pipeline": make_pipeline(FunctionTransformer(list), MILPIS(random_state=0)),
    }
    rows = []
    for dataset in ("musk1", "elephant"):
        data, pairs = load(dataset), splits(dataset)
        for name, model in models.items():
            scoring = ("accuracy", "balanced_accuracy", "roc_auc")

            def ours(model: Any = model, dataset: str = dataset) -> Any:
                return compare({"Mine": model}, [dataset], against=["MILES"], progress=False).scores

            peer = partial(cross_validate, model, data.bags, data.y, cv=pairs, scoring=scoring)
            least = np.min([[_seconds(ours), _seconds(peer)] for _ in range(_TRIALS)], axis=0)
            rows.append({"model": name, "dataset": dataset, "ours": least[0], "peer": least[1]})
    return rows
