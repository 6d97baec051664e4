"""How `MILEnsemble` was designed, on data that neither paper uses."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

from mil import BagScaler
from mil.datasets import load, make_bags
from mil.ensemble._members import candidates
from mil.evaluation import splits

_REPEATS, _FOLDS = 2, 5
_REAL = {
    "Birds": "birds-brcr-ungrouped",
    "Protein": "protein",
    "Breast": "ucsb-breast",
    "Web": "web1",
}
_GENERATED: dict[str, dict[str, Any]] = {
    "Rare witnesses": {"n_features": 20, "bag_size": (10, 30), "witness_rate": 0.05},
    "Faint concept": {"n_features": 20, "separation": 1.5, "witness_rate": 0.3},
}
_SELECTORS = ("MILPIS, standard", "MILPIS, range", "MILD", "MILES")
_SUMMARIES = ("statistics", "set kernel, standard", "set kernel, range")
_TEAMS = {
    "selectors": _SELECTORS,
    "selectors and ELM-MIL": (*_SELECTORS, "ELM-MIL"),
    "selectors and summaries": _SELECTORS + _SUMMARIES,
    "all": (*_SELECTORS, "ELM-MIL", *_SUMMARIES),
}


def _data_sets() -> Iterator[tuple[str, list[np.ndarray], np.ndarray, list[Any]]]:
    for name, dataset in _REAL.items():
        data = load(dataset)
        assert data.y is not None
        yield name, data.bags, data.y, splits(dataset, repeats=_REPEATS, folds=_FOLDS)
    for name, settings in _GENERATED.items():
        bags, y = make_bags(150, random_state=0, **settings)
        yield name, bags, y, splits((bags, y), repeats=_REPEATS, folds=_FOLDS)


def compare() -> list[dict[str, Any]]:
    """Accuracy and AUC of each candidate and each design, in two runs of 5-fold CV."""
    rows = []
    for dataset, bags, y, pairs in _data_sets():
        shape = _REPEATS, len(y)
        plain = {name: np.empty(shape) for name in candidates()}
        levelled = {name: np.empty(shape) for name in candidates()}
        for number, (train, test) in enumerate(pairs):
            repeat = number // _FOLDS
            for name, (scaling, model) in candidates().items():
                scaled = BagScaler(scaling).fit([bags[i] for i in train]).transform(bags)
                model.set_params(random_state=repeat).fit([scaled[i] for i in train], y[train])
                decisions = model.decision_function(scaled)
                plain[name][repeat, test] = decisions[test]
                size = np.sqrt(np.mean(decisions[train] ** 2))
                levelled[name][repeat, test] = decisions[test] / max(size, 1e-12)
        outcomes = {("member", name): values for name, values in plain.items()}
        outcomes["floor", "the larger class"] = np.full(shape, y.mean() - 0.5)
        for team, names in _TEAMS.items():
            for rule, values in (("plain", plain), ("levelled", levelled)):
                outcomes["design", f"{team}, {rule}"] = np.mean([values[n] for n in names], axis=0)
        rows += [
            {
                "dataset": dataset,
                "kind": kind,
                "name": name,
                "accuracy": 100 * float(np.mean((runs > 0) == y)),
                "auc": 100 * float(np.mean([roc_auc_score(y, run) for run in runs])),
            }
            for (kind, name), runs in outcomes.items()
        ]
    return rows
