"""AutoMIL on the papers' data sets, beside the two baselines that it has to beat."""

from dataclasses import replace

from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.pipeline import make_pipeline

from mil import BagPooler
from mil.evaluation._evaluation import Evaluation
from milbook.groups import BINARY, COREL, MOLECULES
from milbook.plans import row, rows, wider

# The sets that neither paper uses.
WIDER_SETS = (
    "mutagenesis1", "mutagenesis2", "newsgroups1", "newsgroups-hockey",
    "protein", "ucsb-breast", "web1", *wider.BIRDS,
)  # fmt: skip
WIDER_METHODS = ("AutoMIL", "Pooled forest", "MILEnsemble")
# The species that AutoMIL was designed on.
DESIGN_BIRDS = ("birds-brcr", "birds-deju", "birds-hewa")


def _classes() -> list[Evaluation]:
    sets, forest = (*BINARY, *COREL), make_pipeline(BagPooler(), ExtraTreesClassifier(300))
    return [*rows(sets, ["AutoMIL", "MInD"]), *row(sets, "Pooled forest", model=forest)]


def _real_labels() -> list[Evaluation]:
    forest = make_pipeline(BagPooler(), ExtraTreesRegressor(300))
    declared = [*row(MOLECULES, "AutoMIL"), *row(MOLECULES, "Pooled forest", model=forest)]
    return [replace(evaluation, repeats=1) for evaluation in declared]


def _wider() -> list[Evaluation]:
    declared = wider.EXPERIMENTS["wider"]()
    return [e for e in declared if e.method in WIDER_METHODS and e.dataset in WIDER_SETS]


EXPERIMENTS = {"automil": _classes, "automil-wider": _wider, "automil-regression": _real_labels}
