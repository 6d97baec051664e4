"""The experiments on MILPIS and its rivals."""

from collections.abc import Callable, Sequence

from mil import DDSVM
from mil.evaluation._evaluation import Evaluation
from milbook import readings, variants
from milbook.groups import (
    BINARY,
    COREL,
    HARD_NOISE_SET,
    IMAGES,
    MUSK,
    MUSK_FORMS,
    NOISE_LEVELS,
    NOISE_SET,
    RIVALS,
    SELECTORS,
)
from milbook.plans import row, rows


def _comparison(datasets: Sequence[str]) -> list[Evaluation]:
    return [
        *row(datasets, "MILPIS", main=True),
        *rows(datasets, RIVALS),
        *row(datasets, "MILIS", "with intercept", fit_intercept=True),
        *row(datasets, "MILPIS", "as printed", embedding_scaling=None),
    ]


def _musk() -> list[Evaluation]:
    return [
        *_comparison(MUSK),
        *row(MUSK, "MILPIS", "positive prototypes", prototypes_from="positive"),
        *row(
            MUSK, "MILPIS", "as printed, positive prototypes",
            embedding_scaling=None, prototypes_from="positive",
        ),
    ]  # fmt: skip


def _forms() -> list[Evaluation]:
    sets = [name for names in MUSK_FORMS.values() for name in names]
    return row(sets, "MILPIS", "as printed", embedding_scaling=None) + row(sets, "MILPIS")


def _starts() -> list[Evaluation]:
    return [
        evaluation
        for cap in (5, 20, 50, DDSVM().max_starts, None)
        for evaluation in row(["musk1"], "DD-SVM", f"{cap or 'all'} starts", max_starts=cap)
    ]


def _noise() -> list[Evaluation]:
    sets, evaluations = (NOISE_SET, HARD_NOISE_SET), []
    for level in NOISE_LEVELS:
        evaluations += [
            *rows(sets, SELECTORS, variant=f"{level}%", noise=level),
            *row(sets, "MILIS", f"with intercept, {level}%", noise=level, fit_intercept=True),
            *row(sets, "MILPIS", f"as printed, {level}%", noise=level, embedding_scaling=None),
            *row(sets, "Bag size", f"{level}%", variants.BagSize(), noise=level),
        ]
    return evaluations


def _pairs() -> list[Evaluation]:
    return [
        evaluation
        for label, scaling in (("", "range"), ("as printed, ", None))
        for k in (1, 2, 3)
        for evaluation in row(
            ("musk1", "corel10"), "MILPIS", f"{label}K = {k}", n_pairs=k, embedding_scaling=scaling
        )
    ]


def _prototypes() -> list[Evaluation]:
    sets = BINARY + COREL
    evaluations = row(sets, "MILPIS")
    for rule in ("random", "farthest", "central"):
        evaluations += row(sets, "MILPIS", f"{rule} pair", variants.PairRule(rule=rule))
    evaluations += row(sets, "Bag means", model=variants.BagMeans())
    return evaluations + row(sets, "Bag size", model=variants.BagSize())


def _factorial() -> list[Evaluation]:
    return [
        evaluation
        for reading in readings.READINGS["MILPIS"] + readings.RANDOM_PAIRS
        for evaluation in row(
            BINARY, "MILPIS", reading.variant, reading.model, tuning=reading.tuning
        )
    ]


def _scaling() -> list[Evaluation]:
    evaluations = []
    for instances, embedding in variants.SCALINGS:
        label = f"{instances}/{embedding}".lower()
        evaluations += row(
            BINARY, "MILPIS", label, instance_scaling=instances, embedding_scaling=embedding
        )
    return evaluations + row(BINARY, "MILPIS", "chosen by inner CV", variants.ScalingByInnerCV())


def _details() -> list[Evaluation]:
    return [
        *row(BINARY, "MILPIS"),
        *row(BINARY, "MILPIS", "tied cells: largest C", variants.LargestCellOnTies()),
        *row(BINARY, "MILPIS", "tied pairs: the last", variants.LastPairOnTies()),
        *row(BINARY, "MILPIS", "lone instance: once", variants.LoneInstanceOnce()),
        *row(BINARY, "MILPIS", "lone instance: skipped", variants.LoneInstanceSkipped()),
    ]


def _tuning() -> list[Evaluation]:
    return rows(MUSK, SELECTORS) + rows(MUSK, SELECTORS, variant="whole set", tuning="whole")


def _gaps() -> list[Evaluation]:
    """Other readings of the rivals, where ours lies far from the paper's figure."""
    return [
        *row(["musk2"], "MILIS"),
        *row(["musk2"], "MILIS", "with intercept", fit_intercept=True),
        *row(["musk2"], "MILIS", "standardised features", variants.StandardisedMILIS()),
        *row(["musk2"], "MILIS", "inner folds' own prototypes", variants.MILISOwnPrototypes()),
        *row(IMAGES, "MILD"),
        *row(IMAGES, "MILD", "unscaled embedding", embedding_scaling=None),
        *row(IMAGES, "MILD", "standardised features", instance_scaling="standard"),
        *row(IMAGES, "MILD", "features in [0, 1]", instance_scaling="range"),
        *rows(COREL, ("MILD", "DD-SVM")),
        *rows(COREL, ("MILD", "DD-SVM"), variant="unscaled embedding", embedding_scaling=None),
        *row(COREL, "MILD", "one model a class", variants.OneModelAClass("MILD")),
        *row(COREL, "DD-SVM", "one model a class", variants.OneModelAClass("DD-SVM")),
    ]


def _one_of_two() -> list[Evaluation]:
    sets = BINARY + COREL
    return row(sets, "MILPIS") + row(sets, "MILPIS", "one of two", two_instance_bags="one")


EXPERIMENTS: dict[str, Callable[[], list[Evaluation]]] = {
    "musk": _musk,
    "forms": _forms,
    "starts": _starts,
    "images": lambda: _comparison(IMAGES),
    "corel": lambda: _comparison(COREL),
    "noise": _noise,
    "pairs": _pairs,
    "prototypes": _prototypes,
    "milpis-factorial": _factorial,
    "scaling": _scaling,
    "details": _details,
    "tuning": _tuning,
    "gaps": _gaps,
    "one-of-two": _one_of_two,
    "ensemble": lambda: row(BINARY + COREL, "MILEnsemble"),
}
