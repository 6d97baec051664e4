"""Checks of the parameters that notebooks and the command line take."""

import difflib
import re
from collections.abc import Collection, Iterable, Mapping, MutableMapping
from datetime import date
from typing import Any

from mil._parameters import check_choice, check_count, check_jobs

# What papermill can inject: the types of YAML.
_PLAIN = (str, int, float, list, dict, date, type(None))
_CHECKED = "_mil_parameters_checked"
# What papermill's --inject-paths adds.
_PAPERMILL = ("PAPERMILL_INPUT_PATH", "PAPERMILL_OUTPUT_PATH")


def plain_names(namespace: Mapping[str, Any]) -> list[str]:
    """The variables of a notebook's `globals()` that could be parameters."""
    public = (name for name in namespace if not name.startswith("_") and name not in ("In", "Out"))
    return [name for name in public if isinstance(namespace[name], _PLAIN)]


def no_such_parameter(name: str, known: Collection[str]) -> str:
    """The message for a misspelt parameter, of which papermill only warns."""
    close = difflib.get_close_matches(name, known, 1)
    guess = f" Did you mean {close[0]}?" if close else ""
    return f"This notebook has no parameter {name!r}.{guess} It takes {', '.join(known)}."


def checked(namespace: MutableMapping[str, Any], /, **parameters: Any) -> dict[str, Any]:
    """A notebook's parameters, checked. Its `globals()` are searched only for misspelt ones.

    Straight after the parameters, any other plain variable was injected. That holds only the
    first time, since a reader who runs the cell again has variables of their own.
    """
    declared = [*parameters, *namespace.get("__annotations__", ()), *_PAPERMILL]
    unknown = [name for name in plain_names(namespace) if name not in declared]
    if unknown and _CHECKED not in namespace:
        advice = "Define variables of your own after this cell."
        raise ValueError(f"{no_such_parameter(unknown[0], parameters)} {advice}")
    namespace[_CHECKED] = True
    check_settings(parameters)
    return parameters


def check_settings(values: Mapping[str, Any]) -> None:
    """Check the values of the parameters that most notebooks share."""
    check_choice("recompute", values.get("recompute", "check"), ("check", "all", "none"))
    check_count("repeats", values.get("repeats"), optional=True)
    check_count("folds", values.get("folds"), 2, optional=True)
    check_count("seed", values.get("seed", 0), 0)
    if values.get("seed", 0) >= 2**32:
        raise ValueError(f"seed must be below 2**32; got {values['seed']}.")
    check_jobs("jobs", values.get("jobs"))
    scheduler = values.get("scheduler")
    if scheduler is not None and not (isinstance(scheduler, str) and ":" in scheduler):
        raise ValueError(f"scheduler must be None or tcp://HOST:PORT; got {scheduler!r}.")
    if not isinstance(results := values.get("results"), str | None) or results == "":
        raise ValueError(f"results must be None or the name of a folder; got {results!r}.")


def parts(given: Any) -> list[Any]:
    """One value, comma-separated text or a YAML list, as a list."""
    if isinstance(given, str):
        return [part.strip(" []'\"") for part in given.split(",")]
    return list(given) if isinstance(given, list | tuple | range) else [given]


def choose(name: str, given: Any, allowed: Iterable[str]) -> list[str]:
    """One or more names in any case, each once, as `allowed` spells them. None is all of them.

    >>> choose("methods", "mild, mi-SVM", ["MILD", "mi-SVM", "MI-SVM"])
    ['MILD', 'mi-SVM']
    """
    allowed = list(dict.fromkeys(allowed))
    if given is None:
        return allowed
    # The exact spelling comes first, since mi-SVM and MI-SVM are two methods.
    spelt = {option.casefold(): option for option in allowed}
    names = [part if part in allowed else spelt.get(str(part).casefold()) for part in parts(given)]
    if not names or None in names:
        raise ValueError(f"{name} must be one or more of {', '.join(allowed)}; got {given!r}.")
    return list(dict.fromkeys(map(str, names)))


def whole_numbers(name: str, given: Any, low: int, high: int | None = None) -> list[int]:
    """One or more whole numbers from `low` to `high`, each once and in rising order.

    >>> whole_numbers("levels", "10, 0", 0, 50)
    [0, 10]
    """
    texts = [str(part) for part in parts(given)]
    numbers = [int(float(text)) for text in texts if re.fullmatch(r"[+-]?\d+(\.0*)?", text)]
    inside = [n for n in numbers if low <= n and (high is None or n <= high)]
    if not texts or len(inside) < len(texts):
        limits = f"of at least {low}" if high is None else f"from {low} to {high}"
        raise ValueError(f"{name} must be one or more whole numbers {limits}; got {given!r}.")
    return sorted(set(numbers))
