"""How well `explain` ranks real instances whose true labels are known."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.pipeline import Pipeline

from mil import BagMarginSVM, InstanceMarginSVM, SingleInstanceClassifier
from mil._wrapping import seeded_copy
from mil.datasets import load
from mil.evaluation._protocols import Protocol
from mil.evaluation._statistics import auc
from milbook.attention import AttentionPooling
from milbook.catalogue import wider_models
from milbook.groups import BIRDS, SELECTORS

INHERITED = "Inherited labels"
# Random splits into halves, for each set. The species share their recordings, so one will do.
N_SPLITS = {"newsgroups-hockey": 5} | dict.fromkeys(BIRDS, 1)


def instance_aucs(
    truth: Sequence[np.ndarray], scores: Sequence[np.ndarray]
) -> tuple[float, float | None]:
    """The AUC over all labelled instances, and its mean within the bags (if any) that hold both."""
    pairs = [(t[t >= 0], s[t >= 0]) for t, s in zip(truth, scores, strict=True)]
    overall = auc(*map(np.concatenate, zip(*pairs, strict=True)))
    within = [auc(labels, values) for labels, values in pairs if len(set(labels)) == 2]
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
                fitted, bags = seeded_copy(model, split), [data.bags[i] for i in test]
                with warnings.catch_warnings(action="ignore", category=UserWarning):
                    fitted.fit([data.bags[i] for i in train], data.y[train])
                if isinstance(fitted, Pipeline):
                    fitted, bags = fitted[-1], fitted[:-1].transform(bags)
                truth = [data.instance_labels[i] for i in test]
                overall, within = instance_aucs(truth, fitted.explain(bags))
                of_bags = 100 * auc(data.y[test], fitted.decision_function(bags))
                row = {"method": method, "dataset": dataset, "split": split}
                rows.append(row | {"bags": of_bags, "instances": overall, "within": within})
    return rows


def models() -> dict[str, Any]:
    """Methods that explain, as the wider benchmark sets them, and the plain control."""
    settings = wider_models()
    names = (*SELECTORS, "ELM-MIL", "EM-DD", "MILEnsemble", "AutoMIL")
    return {name: settings[name] for name in names} | {
        "mi-SVM": InstanceMarginSVM(instance_scaling="standard"),
        "MI-SVM": BagMarginSVM(instance_scaling="standard"),
        INHERITED: SingleInstanceClassifier(classifier=ExtraTreesClassifier()),
    }


def of_the_package() -> list[dict[str, Any]]:
    """All methods but attention."""
    return rankings(models())


def of_attention() -> list[dict[str, Any]]:
    """Apart from the others, as it needs PyTorch."""
    return rankings({"Attention": AttentionPooling()})
