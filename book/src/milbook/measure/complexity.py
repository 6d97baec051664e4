"""How the time of selection grows with the number of bags, m, and with their size, n."""

from typing import Any

from mil.datasets import make_bags
from milbook.catalogue import estimator

# The exponents of m and n in the MILPIS paper's Table 1, with m+ and m- in proportion to m.
PREDICTED = {
    "MILPIS": {"m": 1, "n": 2},
    "DD-SVM": {"m": 3, "n": 3},
    "MILES": {"m": 2, "n": 2},
    "MILD": {"m": 2, "n": 2},
    "MILIS": {"m": 2, "n": 2},
}
N_FEATURES = 32
# The smallest (m, n) of each ladder, which doubles one of them three times. The slower the
# method, the smaller: each must be long enough to time and short enough to wait for.
_STARTS = {
    "MILPIS": {"m": (200, 40), "n": (40, 100)},
    "DD-SVM": {"m": (20, 10), "n": (20, 10)},
}
_USUAL = {"m": (50, 20), "n": (40, 25)}


def _seconds(method: str, m: int, n: int) -> dict[str, float]:
    bags, y = make_bags(m, bag_size=n, n_features=N_FEATURES, random_state=0)
    uncapped: dict[str, Any] = {"max_starts": None} if method == "DD-SVM" else {}
    model = estimator(method, C=2.0**-10, gamma=1.0, random_state=0, **uncapped)
    trials = [dict(model.fit(bags, y)._seconds) for _ in range(1 if uncapped else 3)]
    # As in the paper, MILES's selection is its distances, without the linear programme.
    phases = {"select": "embed" if method == "MILES" else "select", "embed": "embed"}
    return {name: min(trial[phase] for trial in trials) for name, phase in phases.items()}


def growth() -> list[dict[str, Any]]:
    """The time of selection and of embedding along each method's two ladders."""
    rows = []
    for method in PREDICTED:
        _seconds(method, 10, 50)  # load the compiled code
        for axis, (m, n) in _STARTS.get(method, _USUAL).items():
            for factor in (1, 2, 4, 8):
                size = {"m": m, "n": n}
                size[axis] *= factor
                rows.append({"method": method, "axis": axis} | size | _seconds(method, **size))
    return rows
