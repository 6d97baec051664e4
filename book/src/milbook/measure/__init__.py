"""Measurements: results that are not folds. They are stored whole, and replayed by default."""

import sys
from importlib import import_module
from typing import Any

from mil._resources import one_thread
from mil.evaluation._store import provenance, reference_store, user_store
from milbook._lazy import submodules

__getattr__ = submodules(__name__)

# name: the function that makes it, as "module.function" within this package
MEASUREMENTS = {
    "timing": "timing.cross_validation",
    "complexity": "complexity.growth",
    "one-grid-point": "grid_point.on_musk",
    "witnesses": "witnesses.hit_rates",
    "instances": "instances.of_the_package",
    "instances-attention": "instances.of_attention",
    "shortcuts": "shortcuts.of_the_package",
    "shortcuts-attention": "shortcuts.of_attention",
    "weka": "weka.agreement",
    "ensemble-design": "ensemble_design.compare",
    "plain-milpis": "peers.plain_milpis",
    "embedding": "peers.embedding",
    "pymiles": "peers.pymiles",
    "linprog": "peers.cold_linprog",
    "reading": "peers.reading",
    "overhead": "overhead.against_cross_validate",
    "large": "scale.large",
    "tenfold": "scale.tenfold",
    "automil-time": "automil.fit_times",
    "automil-scale": "automil.scale",
    "automil-slides": "automil.slides",
    "automil-regression": "automil.regression",
    "automil-birds": "automil.birds",
    "automil-views": "automil.views",
    "coverage": "coverage.of_compare",
    "audit": "audit.findings",
    "audit-overlaps": "audit.overlaps",
    "audit-instances": "audit.shared_instances",
    "audit-alarms": "audit.false_alarms",
    "peeking": "peeking.ladder",
    "peeking-sizes": "peeking.by_test_size",
}


def measure(name: str) -> dict[str, Any]:
    """Make a measurement now, and keep it in the user's store."""
    store = user_store(fresh=True)
    if made_in_this_build := store.measurement(name):
        return made_in_this_build
    module, function = MEASUREMENTS[name].split(".")
    print(f"Measuring {name}. Leave the machine otherwise idle.", file=sys.stderr)
    make = getattr(import_module(f"{__name__}.{module}"), function)
    with one_thread():
        content = {"value": make(), "provenance": [provenance()]}
    store.put_measurement(name, content)
    return content


def replay(name: str) -> dict[str, Any]:
    """The measurement that ships with the book."""
    content = reference_store().measurement(name)
    if content is None:
        raise ValueError(f"The reference lacks the measurement {name}. Run `make refresh`.")
    return content
