"""The plausible implementation variants of both papers' methods, with every choice crossed.

A variant's name is the method's, followed by each choice in which it differs from the default.
"""

from itertools import product
from typing import Any

from mil import MILPIS, ELMMILClassifier
from milbook.variants import SCALINGS, PairRule, RandomAtTestTime, WinnerAtTestTime

# Under nested tuning and with seed 0, these had the smallest largest gap to the published figures.
BEST_MILPIS = "MILPIS, median-scaled embedding"
BEST_ELM = "ELM-MIL, weights in ±1, winner's output"
ELM_CONTROL = "ELM-MIL, weights in ±1, random instance"

_FEATURES = {
    None: "unscaled features",
    "standard": "standardised features",
    "range": "features in [0, 1]",
}
_EMBEDDINGS = {
    None: "unscaled embedding",
    "standard": "standardised embedding",
    "range": "embedding in [0, 1]",
    "median": "median-scaled embedding",
}
_WEIGHTS = {None: "small weights", 1.0: "weights in ±1"}
_RULES = {
    "largest output": ELMMILClassifier,
    "winner's output": WinnerAtTestTime,
    "random instance": RandomAtTestTime,
}
_DEFAULTS = {
    "MILPIS": {"unscaled features", "embedding in [0, 1]", "closest pair"},
    "ELM-MIL": {"standardised features", "small weights", "largest output"},
}

# For each variant's name, what it chooses for each factor.
CHOICES: dict[str, dict[str, str]] = {}


def _named(method: str, choices: dict[str, str]) -> str:
    differences = [choice for choice in choices.values() if choice not in _DEFAULTS[method]]
    name = ", ".join([method, *differences])
    CHOICES[name] = choices
    return name


def _milpis(rule: str) -> dict[str, Any]:
    models = {}
    for features, embedding in SCALINGS:
        choices = {
            "Features": _FEATURES[features],
            "Embedding": _EMBEDDINGS[embedding],
            "Prototypes": f"{rule} pair",
        }
        scaling: dict[str, Any] = {"instance_scaling": features, "embedding_scaling": embedding}
        model = MILPIS(**scaling) if rule == "closest" else PairRule(rule=rule, **scaling)
        models[_named("MILPIS", choices)] = model
    return models


def _elm_mil(*rules: str) -> dict[str, Any]:
    models = {}
    for features, weights, rule in product(("standard", "range", None), _WEIGHTS, rules):
        choices = {"Features": _FEATURES[features], "Weights": _WEIGHTS[weights], "New bags": rule}
        model = _RULES[rule](instance_scaling=features, weight_range=weights)
        models[_named("ELM-MIL", choices)] = model
    return models


MILPIS_GRID = _milpis("closest")
ELM_GRID = _elm_mil("largest output", "winner's output")
# These are controls, in which a random draw replaces the paper's selection.
RANDOM_PAIRS = _milpis("random")
RANDOM_INSTANCES = _elm_mil("random instance")
