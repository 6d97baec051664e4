"""Measurements: results that are not folds. They are stored whole, and replayed by default."""

import inspect
import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import joblib
import numpy as np

from mil._resources import one_thread
from mil.evaluation._runner import duration
from mil.evaluation._store import provenance, reference_store, user_store
from milbook._lazy import submodules

__getattr__ = submodules(__name__)

# name: (the function that makes it, as "module.function" within this package, and roughly how
# many minutes it takes on the book's machine). With None, the function announces its own time.
MEASUREMENTS: dict[str, tuple[str, float | None]] = {
    "timing": ("timing.of_the_book", 6),
    "complexity": ("complexity.growth", None),
    "one-grid-point": ("grid_point.on_musk", 10),
    "witnesses": ("witnesses.hit_rates", 1),
    "instances": ("instances.of_the_package", 4),
    "instances-attention": ("instances.of_attention", 4),
    "shortcuts": ("shortcuts.of_the_package", 1),
    "shortcuts-attention": ("shortcuts.of_attention", 1),
    "weka": ("weka.agreement", 2),
    "ensemble-design": ("ensemble_design.compare", 3),
    "plain-milpis": ("peers.plain_milpis", 21),
    "embedding": ("peers.embedding", 0.5),
    "pymiles": ("peers.pymiles", 0.5),
    "linprog": ("peers.cold_linprog", 1),
    "reading": ("peers.reading", 0.5),
    "overhead": ("peers.overhead", 1),
    "large": ("scale.large", 4),
    "tenfold": ("scale.tenfold", 2),
    "automil-time": ("automil.fit_times", 5),
    "automil-scale": ("automil.scale", 1),
    "automil-slides": ("automil.slides", 1),
    "automil-regression": ("automil.regression", 0.25),
    "automil-views": ("automil.views", 2),
    "coverage": ("coverage.of_compare", 8),
    "audit": ("audit.findings", 0.5),
    "audit-overlaps": ("audit.overlaps", 0.25),
    "audit-instances": ("audit.shared_instances", 1),
    "audit-alarms": ("audit.false_alarms", 0.5),
    "audit-first-instance": ("first_instance.leak", 0.5),
    "peeking": ("peeking.on_the_five_sets", 8),
    "peeking-sizes": ("peeking.by_test_size", 0.25),
}


def _maker(name: str) -> Callable[..., Any]:
    module, function = MEASUREMENTS[name][0].split(".")
    return getattr(import_module(f"{__name__}.{module}"), function)


def announce(what: str, seconds: float) -> None:
    """Say how long a measurement will take, also in the terminal from which papermill runs."""
    notice = f"Measuring {what}: about {duration(seconds)}. Leave the machine otherwise idle."
    print(notice, file=sys.__stderr__, flush=True)


def keep(name: str, make: Callable[[], Any]) -> dict[str, Any]:
    """Make a measurement on one thread, and keep it in the user's store."""
    with one_thread():
        content = {"value": make(), "provenance": [provenance()]}
    user_store().put_measurement(name, content)
    return content


def replay(name: str) -> dict[str, Any]:
    """The measurement that ships with the book."""
    content = reference_store().measurement(name)
    if content is None:
        raise ValueError(f"The reference lacks the measurement {name}. Run `make refresh`.")
    return content


def own_name(name: str, settings: Any) -> str:
    """The name in the user's store of a measurement under other settings than the book's."""
    return f"{name}-{joblib.hash(settings)[:16]}"


def measure(name: str, *, fresh: bool = True, **settings: Any) -> dict[str, Any]:
    """Make a measurement, with any `settings` that differ from its function's defaults.

    Unless it must be `fresh`, one that the user made earlier under the same settings will do.
    """
    make, stored_as = _maker(name), own_name(name, settings) if settings else name
    if earlier := user_store(fresh=fresh).measurement(stored_as):
        return earlier
    if minutes := MEASUREMENTS[name][1]:
        announce(name, 60 * minutes)
    return keep(stored_as, partial(make, **settings))


def other_settings(name: str, settings: dict[str, Any]) -> dict[str, Any]:
    """Those of some settings that differ from the ones of the book's measurement."""
    usual = inspect.signature(_maker(name)).parameters if settings else {}
    return {k: v for k, v in settings.items() if not np.array_equal(v, usual[k].default)}


def publish() -> None:
    """Put the user's measurements into the reference, and drop those that are no longer listed."""
    reference = reference_store()
    for name in MEASUREMENTS:
        if own := user_store().measurement(name):
            reference.put_measurement(name, own)
    listed = {reference.path(f"measurements/{name}") for name in MEASUREMENTS}
    for path in set(reference.root.glob("measurements/*.json.gz")) - listed:
        path.unlink()
