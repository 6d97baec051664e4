"""The fast paths against the plain ways of doing the same work, on one thread."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import linprog
from scipy.spatial.distance import cdist, pdist
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, make_scorer
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler, minmax_scale
from sklearn.svm import SVC

from mil import MILES, MILPIS
from mil._search import PAPER_GRID, Split, class_splits, one_against_rest
from mil.datasets import load, make_bags, read_bags
from mil.evaluation import compare, splits
from mil.numerics.lp import l1_svm_path
from milbook.groups import BINARY, COREL


def _timed(function: Callable[[], Any], trials: int = 1) -> tuple[float, Any]:
    """The shortest time that a call took, and what it returned."""
    seconds = []
    for _ in range(trials):
        start = time.perf_counter()
        result = function()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def plain_fit(bags: list[np.ndarray], y: np.ndarray, cv: list[Split]) -> dict[str, Any]:
    """MILPIS as one would first write it; the chosen grid point and the time of the search."""
    prototypes = []
    for bag in bags:
        pair = [0, 0]
        if len(bag) > 1:
            pair = np.transpose(np.triu_indices(len(bag), 1))[pdist(bag).argmin()]
        prototypes.append(bag[pair])
    T = np.vstack(prototypes)
    Z = minmax_scale([cdist(bag, T).min(axis=0) for bag in bags])
    model, prefix = (SVC(), "") if len(set(y)) == 2 else (OneVsRestClassifier(SVC()), "estimator__")
    grid = {prefix + "C": PAPER_GRID, prefix + "gamma": PAPER_GRID}
    search = GridSearchCV(model, grid, cv=cv, scoring=make_scorer(accuracy_score, normalize=False))
    seconds, _ = _timed(lambda: search.fit(Z, y))
    chosen = {name.removeprefix(prefix): value for name, value in search.best_params_.items()}
    return {"chosen": chosen, "search": seconds - search.refit_time_}


def plain_milpis() -> list[dict[str, Any]]:
    """Both fits on the training sets of one repeat, with the same inner folds."""
    rows = []
    for name in BINARY + COREL:
        data = load(name)
        assert data.y is not None
        for train, _ in splits(name, repeats=1):
            bags, y, model = [data.bags[i] for i in train], data.y[train], MILPIS(random_state=0)
            model.fit(bags, y)  # load the compiled code
            ours, _ = _timed(partial(model.fit, bags, y))
            theirs, plain = _timed(partial(plain_fit, bags, y, model._inner_splits(y)))
            assert model._search is not None
            rows.append(
                {
                    "dataset": name,
                    "fit": ours,
                    "plain_fit": theirs,
                    "search": model._seconds["search"],
                    "plain_search": plain["search"],
                    "same_cell": plain["chosen"] == model._search.best,
                    "shortfall": model._search.shortfall(plain["chosen"]),
                }
            )
    return rows


def embedding() -> list[dict[str, Any]]:
    """`transform` on 2,000 bags of 50 x 128, against the matrix products within it."""
    bags, y = make_bags(2000, bag_size=50, n_features=128, random_state=0)
    model = MILPIS(C=1, gamma=1).fit(bags, y)
    X, T = np.vstack(bags), model.prototypes_.T

    def products(rows: int) -> None:
        out = np.empty((rows, T.shape[1]))
        for first in range(0, len(X), rows):
            np.matmul(X[first : first + rows], T, out=out)

    bare = min(_timed(partial(products, rows))[0] for rows in (500, 2000, 10_000))
    return [{"ours": _timed(lambda: model.transform(bags), 3)[0], "peer": bare}]


def pymiles() -> list[dict[str, Any]]:
    """MILES's embedding of MUSK2 on all its instances, against the `pymiles` package."""
    from pyMILES.embedding import embed_all_bags

    data = load("musk2")
    model = MILES(gamma=1, classifier=SVC()).fit(data.bags, data.y)
    ours, Z = _timed(lambda: model.transform(data.bags), 3)
    peer, expected = _timed(lambda: embed_all_bags(model.prototypes_, data.bags, model.scale_**0.5))
    return [{"ours": ours, "peer": peer, "difference": float(np.abs(Z - expected.T).max())}]


def cold_optimum(Z: np.ndarray, y: np.ndarray, cost: np.ndarray) -> float:
    """The 1-norm SVM's optimum from the textbook primal programme, solved from nothing."""
    signed = sparse.csc_array(y[:, None] * Z)
    constraints = sparse.hstack([-signed, signed, -sparse.eye_array(len(y)), -y[:, None]])
    prices = np.concatenate([np.ones(2 * Z.shape[1]), cost, [0]])
    bounds = [(0, None)] * (len(prices) - 1) + [(None, None)]
    return linprog(prices, A_ub=constraints, b_ub=-np.ones(len(y)), bounds=bounds).fun


def cold_linprog() -> list[dict[str, Any]]:
    """The 121 programmes of one inner fold of MILES's search; for COREL, of its first class."""
    rows, Cs = [], np.array(PAPER_GRID)
    for name in ("musk1", "musk2", "elephant", "corel10"):
        data = load(name)
        assert data.y is not None
        train = splits(name, repeats=1)[0][0]
        train = train[class_splits(data.y[train], np.unique(data.y), 0)[0][0]]
        bags, signs = [data.bags[i] for i in train], one_against_rest(data.y[train])[:1]
        X = np.vstack(bags)
        squared = np.array([cdist(bag, X, "sqeuclidean").min(axis=0) for bag in bags])
        ones, y = np.ones(len(train)), signs[0]
        l1_svm_path(np.exp(-squared / squared.max()), signs, ones, Cs)  # load the compiled code
        ours = peer = difference = 0.0
        for gamma in PAPER_GRID:
            Z = np.exp(-np.minimum(gamma * squared / np.median(squared[squared > 0]), 300))
            seconds, (coefs, intercepts) = _timed(partial(l1_svm_path, Z, signs, ones, Cs))
            ours += seconds
            for C, w, b in zip(Cs, coefs[:, 0], intercepts[:, 0], strict=True):
                seconds, optimum = _timed(partial(cold_optimum, Z, y, C * ones))
                value = np.abs(w).sum() + C * np.maximum(1 - y * (Z @ w + b), 0).sum()
                peer, difference = peer + seconds, max(difference, abs(value / optimum - 1))
        rows.append({"dataset": name, "ours": ours, "peer": peer, "difference": float(difference)})
    return rows


def reading() -> list[dict[str, Any]]:
    """`read_bags` on a million scattered rows of 100 features, against `pandas.read_csv`."""
    rng = np.random.default_rng(0)
    lines = [",".join(f"{value:.6f}" for value in row) for row in rng.standard_normal((997, 100))]
    with TemporaryDirectory() as folder:
        path = Path(folder) / "bags.csv"
        with path.open("w") as file:
            file.write(f"bag,label,{','.join(f'x{j}' for j in range(100))}\n")
            for row, bag in enumerate(rng.integers(20_000, size=10**6).tolist()):
                file.write(f"b{bag},{bag % 2},{lines[row % len(lines)]}\n")
        # In turns, since the cost of fresh memory drifts from one moment to the next.
        readers = (lambda: len(pd.read_csv(path)), lambda: len(read_bags(path).bags))
        peer, ours = np.min([[_timed(read)[0] for read in readers] for _ in range(3)], axis=0)
    return [{"ours": float(ours), "peer": float(peer)}]


def _means(bags: list[np.ndarray]) -> np.ndarray:
    return np.array([bag.mean(axis=0) for bag in bags])


def overhead() -> list[dict[str, Any]]:
    """`compare` against `cross_validate` on the same 100 folds, in turns; the best of five.

    A function in each pipeline keeps its folds from being stored.
    """
    models = {
        "Bag means, logistic regression": make_pipeline(
            FunctionTransformer(_means), StandardScaler(), LogisticRegression()
        ),
        "MILPIS in a pipeline": make_pipeline(FunctionTransformer(list), MILPIS(random_state=0)),
    }

    def scores(model: Any, dataset: str) -> pd.DataFrame:
        return compare({"Mine": model}, [dataset], against=["MILES"], progress=False).scores

    rows, scoring = [], ("accuracy", "balanced_accuracy", "roc_auc")
    for dataset in ("musk1", "elephant"):
        data, cv = load(dataset), splits(dataset)
        for name, model in models.items():
            plain = partial(cross_validate, model, data.bags, data.y, cv=cv, scoring=scoring)
            calls = partial(scores, model, dataset), plain
            ours, peer = np.min([[_timed(call)[0] for call in calls] for _ in range(5)], axis=0)
            rows.append({"model": name, "dataset": dataset, "ours": ours, "peer": peer})
    return rows
