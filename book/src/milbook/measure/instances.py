"""How well `explain` ranks real instances whose true labels are known."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import Pipeline

from mil import InstanceMarginSVM, SingleInstanceClassifier
from mil.datasets import load
from mil.evaluation._protocols import Protocol
from milbook.attention import AttentionPooling
from milbook.groups import BIRDS, RIVALS, method_of
from milbook.models import seeded, wider_models

# Random splits into halves, for each set. The species share their recordings, so one will do.
N_SPLITS = {"newsgroups-hockey": 5} | {f"{name}-ungrouped": 1 for name in BIRDS}


def instance_aucs(
    truth: Sequence[np.ndarray], scores: Sequence[np.ndarray]
) -> tuple[float, float | None]:
    """The AUC over all labelled instances, and its mean within the bags (if any) that hold both."""
    pairs = [(t[t >= 0], s[t >= 0]) for t, s in zip(truth, scores, strict=True)]
    overall = roc_auc_score(*map(np.concatenate, zip(*pairs, strict=True)))
    within = [roc_auc_score(labels, values) for labels, values in pairs if len(set(labels)) == 2]
    return 100 * overall, 100 * float(np.mean(within)) if within else None


def rankings(models: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Each model's AUCs on the test half of each split: of bags, and of instances."""
    rows = []
    for dataset, n_splits in N_SPLITS.items():
        data = load(dataset)
        assert data.y is not None and data.instance_labels is not None
        for split in range(n_splits):
            ((train, test),) = Protocol(1).splits(data.y, 0, split)
            for method, model in models.items():
                fitted, bags = seeded(model, split), [data.bags[i] for i in test]
                with warnings.catch_warnings(action="ignore", category=UserWarning):
                    fitted.fit([data.bags[i] for i in train], data.y[train])
                if isinstance(fitted, Pipeline):
                    fitted, bags = fitted[-1], fitted[:-1].transform(bags)
                truth = [data.instance_labels[i] for i in test]
                overall, within = instance_aucs(truth, fitted.explain(bags))
                of_bags = 100 * roc_auc_score(data.y[test], fitted.decision_function(bags))
                row = {"method": method, "dataset": dataset, "split": split}
                rows.append(row | {"bags": of_bags, "instances": overall, "within": within})
    return rows


def of_the_package() -> list[dict[str, Any]]:
    """Methods that explain, as the wider benchmark sets them, and the plain control."""
    methods = (*RIVALS, "ELM-MIL", "EM-DD", "MI-SVM", "MILEnsemble", "AutoMIL")
    models = {
        name: model
        for name, model in wider_models().items()
        if method_of(name) in methods or name == "MILPIS, standardised features"
    }
    models["mi-SVM, standardised features"] = InstanceMarginSVM(instance_scaling="standard")
    models["Inherited labels"] = SingleInstanceClassifier(classifier=ExtraTreesClassifier())
    return rankings(models)


def of_attention() -> list[dict[str, Any]]:
    """Apart from the others, as it needs PyTorch."""
    return rankings({"Attention": AttentionPooling()})
