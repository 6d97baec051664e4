"""A saved model on new bags, for the report and for `mil-book predict`."""

from dataclasses import dataclass
from typing import Any
from warnings import warn

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from mil.datasets import Dataset
from mil.evaluation._scores import on_test_set
from milbook.own_data.model import SavedModel


@dataclass(frozen=True)
class Predictions:
    """What a model says of some bags: a `table` with a row for each, and each one's `evidence`.

    A classifier's `scores` are in scikit-learn's order.
    """

    model: SavedModel
    data: Dataset
    table: pd.DataFrame
    scores: np.ndarray | None
    evidence: list[np.ndarray] | None

    def instances(self) -> pd.DataFrame:
        """One row per instance: its bag, its position there, its score and its kept columns."""
        assert self.evidence is not None
        sizes = list(map(len, self.evidence))
        table = pd.DataFrame({"bag": np.repeat(self.data.bag_ids, sizes)})
        table["instance"] = np.concatenate([np.arange(size) for size in sizes])
        table["score"] = np.concatenate(self.evidence)
        info = self.data.instance_info
        return table if info is None else _beside(table, pd.concat(info, ignore_index=True))

    def tested(self, kept: np.ndarray) -> pd.DataFrame | None:
        """Each metric's `mean`, `low` and `high` on some bags; None if the labels do not suit."""
        truth, predicted = np.asarray(self.data.y)[kept], self.table.prediction.to_numpy()[kept]
        groups = None if self.data.groups is None else self.data.groups[kept]
        try:
            if self.scores is None:
                return on_test_set(truth.astype(float), predicted, None, groups)
            classes, positive = self.model.classes_, self.model.pos_label
            truth = truth.astype(str) if classes.dtype.kind == "U" else truth
            position = None if positive is None else classes.tolist().index(positive)
            return on_test_set(truth, predicted, self.scores[kept], groups, classes, position)
        except ValueError as error:
            warn(f"The new bags are predicted but not scored. {error}", stacklevel=2)
            return None


def predict(model: SavedModel, data: Dataset) -> Predictions:
    """Each bag's prediction, how sure it is, and its instance of highest score."""
    table = pd.DataFrame({"bag": data.bag_ids, "prediction": model.predict(data.bags)})
    scores = model.scores(data.bags) if is_classifier(model) else None
    if scores is not None:
        table = table.assign(**_confidence(model, data, scores, table.prediction))
    elif hasattr(model, "predict_interval"):
        try:
            table[["low", "high"]] = model.predict_interval(data.bags, coverage=0.9)
        except ValueError as refusal:
            warn(f"The predictions have no 90% interval. {refusal}", stacklevel=2)
    if not hasattr(model, "explain"):
        return Predictions(model, data, table.assign(top_instance=""), scores, None)
    evidence = model.explain(data.bags)
    table["top_instance"] = tops = [values.argmax() for values in evidence]
    if data.instance_info is not None:
        info = [rows.iloc[[top]] for rows, top in zip(data.instance_info, tops, strict=True)]
        table = _beside(table, pd.concat(info, ignore_index=True).add_prefix("top_"))
    return Predictions(model, data, table, scores, evidence)


def _confidence(
    model: SavedModel, data: Dataset, scores: np.ndarray, predicted: pd.Series
) -> dict[str, Any]:
    """The positive class's score and probability (else the predicted one's), and every class's."""
    classes = pd.Index(model.classes_)
    has_positive = len(classes) == 2 and model.pos_label is not None
    wanted = classes.get_indexer(
        pd.Index([model.pos_label]) if has_positive else pd.Index(predicted)
    )
    entries = np.arange(len(scores)), wanted
    columns = {"score": (scores if scores.ndim == 2 else np.c_[-scores, scores])[entries]}
    if not hasattr(model, "predict_proba"):
        return columns
    shares = model.calibration(scores) if model.calibration else model.predict_proba(data.bags)
    columns["probability"] = shares[entries]
    return columns | {f"probability_{name}": shares[:, j] for j, name in enumerate(classes)}


def _beside(table: pd.DataFrame, info: pd.DataFrame) -> pd.DataFrame:
    return table.join(info.rename(columns={name: f"{name}_in_file" for name in table}))
