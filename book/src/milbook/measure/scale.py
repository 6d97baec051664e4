"""Time and peak memory on large generated data, each case in a process of its own."""

import sys
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

from mil import MILPIS, ELMMILClassifier
from mil.datasets import make_bags
from milbook.models import defaults, seeded

CORES = 2
USUAL_BAGS, USUAL_SIZE, USUAL_FEATURES = 100, 8, 50
_TEST_BAGS = 200
_LINEAR = MILPIS(max_prototypes=500, classifier=LinearSVC(), n_jobs=CORES)
# name, model, (bags, instances, features), and the size of the first bag if that is another
_CASES = [
    ("MILPIS", MILPIS(n_jobs=CORES), (1200, 100, 100), 0),
    ("MILPIS", MILPIS(n_jobs=CORES), (10_000, 50, 128), 0),
    ("ELM-MIL", ELMMILClassifier(), (100_000, 20, 64), 0),
    ("MILPIS, 500 prototypes, linear SVM", _LINEAR, (100_000, 20, 64), 0),
    ("MILPIS", MILPIS(), (100, 50, 512), 50_000),
]


def peak_gb() -> float:
    """The most memory that this process has held."""
    if sys.platform == "linux":  # there, getrusage would include the parent process's peak
        return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e9
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e9


def apart(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a function in a new process, so that its peak memory is its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def warmed(model: Any) -> Any:
    """A seeded copy, whose compiled code has been loaded."""
    warnings.simplefilter("ignore")
    return seeded(model, 0).fit(*make_bags(12, bag_size=(3, 60), random_state=0))


def _large_case(name: str, model: Any, shape: tuple[int, ...], giant: int) -> dict[str, Any]:
    model, (m, n, d) = warmed(model), shape
    bags, y = make_bags(m + _TEST_BAGS, bag_size=n, n_features=d, witness_rate=0.1, random_state=0)
    if giant:
        bags[0], y[0] = np.random.default_rng(0).standard_normal((giant, d)), 0
    with threadpool_limits(CORES):
        start = time.perf_counter()
        accuracy = model.fit(bags[:m], y[:m]).score(bags[m:], y[m:])
        model.predict(bags[:1])
        seconds = time.perf_counter() - start
    return {
        "method": name,
        "shape": f"{m:,} × {n} × {d}" + (f", with one bag of {giant:,}" if giant else ""),
        "seconds": seconds,
        "gb": peak_gb(),
        "accuracy": 100 * accuracy,
    }


def large() -> list[dict[str, Any]]:
    """Fit and predict on two cores. Memory is the whole process's, with the data."""
    return [apart(_large_case, *case) for case in _CASES]


def _two_sizes(method: str, model: Any) -> dict[str, Any]:
    row: dict[str, Any] = {"method": method}
    with threadpool_limits(1):
        model = warmed(model)
        idle = peak_gb()
        for factor in (1, 10):
            bags, y = make_bags(
                factor * USUAL_BAGS, bag_size=USUAL_SIZE, n_features=USUAL_FEATURES, random_state=0
            )
            start = time.perf_counter()
            model.fit(bags, y)
            row[f"seconds_{factor}"] = time.perf_counter() - start
            row[f"mb_{factor}"] = 1000 * (peak_gb() - idle)
    return row


def tenfold() -> list[dict[str, Any]]:
    """One fit of each method on one thread, and what it adds to the process's peak memory."""
    regressors = {f"{name}, regression": m for name, m in defaults(regression=True).items()}
    return [apart(_two_sizes, *named) for named in (defaults() | regressors).items()]
