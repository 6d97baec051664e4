"""The plausible readings of both papers, crossed in the same way for each."""

from dataclasses import dataclass
from itertools import product
from typing import Any

from mil import MILPIS, ELMMILClassifier
from milbook.variants import SCALINGS, PairRule, RandomAtTestTime, WinnerAtTestTime

NESTED, ON_TEST_FOLDS = "nested", "tuned on test folds"
_TUNINGS = {NESTED: "inner", ON_TEST_FOLDS: "test"}


@dataclass(frozen=True, eq=False)
class Reading:
    """A model with its `choices` by factor, under one protocol."""

    method: str
    choices: dict[str, str]
    model: Any
    protocol: str

    @property
    def name(self) -> str:
        """The choices, without the method and the protocol."""
        return ", ".join(self.choices.values())

    @property
    def variant(self) -> str:
        """What follows the method's name in a table."""
        return f"{self.name}, {self.protocol}"

    @property
    def row(self) -> str:
        """The name in a table."""
        return f"{self.method}, {self.variant}"

    @property
    def tuning(self) -> str:
        """The protocol, as `compare` names it."""
        return _TUNINGS[self.protocol]


def _milpis(rule: str) -> list[Reading]:
    readings = []
    for protocol, (instances, embedding) in product(_TUNINGS, SCALINGS):
        scaling: dict[str, Any] = {"instance_scaling": instances, "embedding_scaling": embedding}
        model = MILPIS(**scaling) if rule == "closest" else PairRule(rule=rule, **scaling)
        choices = {
            "Instances": f"{instances or 'unscaled'} instances",
            "Embedding": f"{embedding or 'unscaled'} embedding",
            "Prototypes": f"{rule} pair",
        }
        readings.append(Reading("MILPIS", choices, model, protocol))
    return readings


def _elm_mil() -> list[Reading]:
    inputs = ("standard", "range", None)
    weights = {"small weights": None, "weights in ±1": 1.0}
    rules = {"largest output": ELMMILClassifier, "winner's output": WinnerAtTestTime}
    return [
        Reading(
            "ELM-MIL",
            {"Inputs": f"{scaling or 'unscaled'} inputs", "Weights": size, "New bags": rule},
            rules[rule](instance_scaling=scaling, weight_range=weights[size]),
            protocol,
        )
        for protocol, scaling, size, rule in product(_TUNINGS, inputs, weights, rules)
    ]


READINGS = {"MILPIS": _milpis("closest"), "ELM-MIL": _elm_mil()}
# The readings on which the papers are judged: under nested tuning and with seed 0, those whose
# largest gap to the five published figures was smallest.
_CHOSEN = {
    "MILPIS": "unscaled instances, median embedding, closest pair, nested",
    "ELM-MIL": "standard inputs, weights in ±1, winner's output, nested",
}
CHOSEN = {m: r for m, own in READINGS.items() for r in own if r.variant == _CHOSEN[m]}
# No readings of the paper, but the nested ones with its selection replaced by a random draw.
RANDOM_PAIRS = [reading for reading in _milpis("random") if reading.protocol == NESTED]

# The reading of ELM-MIL that comes nearest when tuned on the test folds, and its control.
_NEAREST = {"Inputs": "standard inputs", "Weights": "small weights", "New bags": "winner's output"}
NEAREST_ELM = {r.protocol: r for r in READINGS["ELM-MIL"] if r.choices == _NEAREST}
# Nested only: a search on test folds would see other random draws than the final test does.
RANDOM_WINNER = Reading(
    "ELM-MIL", _NEAREST | {"New bags": "random instance"}, RandomAtTestTime(), NESTED
)

# The rows that stand for each reading of MILPIS's rivals. The first is the library's default.
RIVAL_READINGS = {
    "DD-SVM": ("DD-SVM", "DD-SVM, unscaled embedding", "DD-SVM, one model a class"),
    "MILES": ("MILES",),
    "MILD": (
        "MILD",
        "MILD, unscaled embedding",
        "MILD, standardised features",
        "MILD, features in [0, 1]",
        "MILD, one model a class",
    ),
    "MILIS": (
        "MILIS",
        "MILIS, with intercept",
        "MILIS, standardised features",
        "MILIS, inner folds' own prototypes",
    ),
}


def rows(method: str, protocol: str) -> list[str]:
    """The rows of a paper's own method under one protocol."""
    return [reading.row for reading in READINGS[method] if reading.protocol == protocol]
