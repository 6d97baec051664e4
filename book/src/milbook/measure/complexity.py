"""How the time of selection grows with the number of bags, m, and with their size, n."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mil import DDSVM, MILD, MILES, MILIS, MILPIS
from mil.datasets import make_bags
from milbook import measure
from milbook.groups import SELECTORS

# The exponents of m and n in the MILPIS paper's Table 1, with m+ and m- in proportion to m.
PREDICTED = {
    "MILPIS": {"m": 1, "n": 2},
    "DD-SVM": {"m": 3, "n": 3},
    "MILES": {"m": 2, "n": 2},
    "MILD": {"m": 2, "n": 2},
    "MILIS": {"m": 2, "n": 2},
}
N_FEATURES = 32
# The number of bags while their size varies, and their size while their number varies.
FIXED_COUNT, FIXED_SIZE = 10, 20
# A short fit is repeated until it has had this long, or this many trials.
_ENOUGH_SECONDS, _MAX_TRIALS = 0.5, 100
# Roughly what a whole fit takes for each pair of instances, to tell the reader how long to wait.
_SECONDS_PER_PAIR = {"MILPIS": 1e-9, "DD-SVM": 8e-8, "MILES": 1e-8, "MILD": 4e-9, "MILIS": 1.5e-8}
_KINDS = {"MILPIS": MILPIS, "DD-SVM": DDSVM, "MILES": MILES, "MILD": MILD, "MILIS": MILIS}


def selection(method: str, phases: Mapping[str, Any]) -> Any:
    """The time of the phases that the paper counts as a method's selection."""
    # MILES and MILIS measure the distances between instances as they embed.
    counted = {"MILES": ["embed"], "MILIS": ["embed", "select"]}.get(method, ["select"])
    return sum(phases[phase] for phase in counted)


def _seconds(method: str, m: int, n: int) -> dict[str, float]:
    """The least time that selection and embedding took, over a few fits."""
    bags, y = make_bags(m, bag_size=n, n_features=N_FEATURES, random_state=0)
    uncapped: dict[str, Any] = {"max_starts": None} if method == "DD-SVM" else {}
    model = _KINDS[method](C=2.0**-10, gamma=1.0, random_state=0, **uncapped)
    trials: list[dict[str, float]] = []
    while len(trials) < _MAX_TRIALS and sum(sum(t.values()) for t in trials) < _ENOUGH_SECONDS:
        with warnings.catch_warnings():
            # So small a C keeps the classifier quick, and leaves it predicting one class.
            warnings.filterwarnings("ignore", ".* for all .* of its training bags")
            trials.append(dict(model.fit(bags, y)._seconds))
    select = min(selection(method, trial) for trial in trials)
    return {"select": select, "embed": min(trial["embed"] for trial in trials)}


def growth(
    methods: Sequence[str] = SELECTORS,
    bag_counts: Sequence[int] = (100, 200, 400, 800),
    bag_sizes: Sequence[int] = (100, 200, 400, 800),
) -> list[dict[str, Any]]:
    """Each method's time to select and to embed, as the bags grow in number and then in size."""
    shapes = [("m", m, FIXED_SIZE) for m in bag_counts] + [("n", FIXED_COUNT, n) for n in bag_sizes]
    fits = [_SECONDS_PER_PAIR[method] * (m * n) ** 2 for method in methods for _, m, n in shapes]
    expected = sum(max(fit, min(fit * _MAX_TRIALS, _ENOUGH_SECONDS)) for fit in fits)
    measure.announce("how the time of selection grows", expected + len(methods))
    rows = []
    for method in methods:
        _seconds(method, 10, 50)  # load the compiled code
        for axis, m, n in shapes:
            rows.append({"method": method, "axis": axis, "m": m, "n": n} | _seconds(method, m, n))
    return rows


def exponent(measured: pd.DataFrame, method: str, axis: str, phase: str = "select") -> float:
    """The slope of a phase's time against "m" or "n" on logarithmic axes; NaN for one point."""
    rows = measured[(measured.method == method) & (measured.axis == axis)]
    if rows.empty:
        raise KeyError(f"{method!r} was not measured against {axis!r}.")
    if len(rows) == 1:
        return np.nan
    return float(np.polyfit(np.log(rows[axis]), np.log(rows[phase]), 1)[0])
