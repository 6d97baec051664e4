"""Measurements: results that are not folds. They are stored whole, and replayed by default."""

import inspect
import sys
import time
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

_LONGEST_SECONDS = 1800
# name: the function that makes it, as "module.function" within this package
MEASUREMENTS = {
    "timing": "timing.of_the_book",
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


def _maker(name: str) -> Callable[..., Any]:
    module, function = MEASUREMENTS[name].split(".")
    return getattr(import_module(f"{__name__}.{module}"), function)


def announce(what: str, seconds: float) -> None:
    """Say how long a measurement will take, also in the terminal from which papermill runs."""
    notice = f"Measuring {what}: about {duration(seconds)}. Leave the machine otherwise idle."
    print(notice, file=sys.__stderr__, flush=True)


def keep(name: str, make: Callable[[], Any], **about: Any) -> dict[str, Any]:
    """Make a measurement on one thread, and keep it in the user's store."""
    start = time.monotonic()
    with one_thread():
        content = {"value": make(), "provenance": [provenance()], **about}
    content["seconds"] = round(time.monotonic() - start)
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
    # A measurement that takes settings says itself how long they will take.
    if not inspect.signature(make).parameters:
        took = (reference_store().measurement(name) or {}).get("seconds")
        announce(name, took or _LONGEST_SECONDS)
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
