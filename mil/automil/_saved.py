"""Views that earlier releases saved: with scikit-learn's trees, and at first without constants.

These numbers belong to those models, and never change.
"""

from typing import Any

from mil._trees import Tree

_WITNESS = {"sharpness": 3.0, "_usual_top": 0.0, "_discount": 0.0}
_CONSTANTS: dict[str, dict[str, Any]] = {
    "NearestDistances": {"gamma": 0.5},
    "PooledStatistics": {"gamma": 0.5},
    "InstanceForest": {"sharpness": 4.0},
    "LinearWitness": _WITNESS,
    "KernelWitness": _WITNESS,
}
EXPLAINING = ("instance forest", "linear witness", "kernel witness")


def upgraded(kind: str, state: dict[str, Any]) -> dict[str, Any]:
    """A view's pickled attributes as its class now reads them."""
    state = _CONSTANTS.get(kind, {}) | state
    if "_centres" in state and "gamma" not in state:
        state["_coef"] = state.pop("_centres").T @ state.pop("_dual")
    if "_slopes" in state:
        state.setdefault("_instance_slopes", state["_slopes"].sum(axis=1) + 1e-6)
    if "_trees" in state:
        state["_trees"] = _as_ours(state["_trees"])
    return state


def _as_ours(trees: Any) -> Any:
    if isinstance(trees, list):
        return list(map(_as_ours, trees))
    return trees if isinstance(trees, Tree) else Tree(trees)
