"""`Study`: the report as a few calls, which earlier copies of the notebook make."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.pipeline import make_pipeline

from mil import BagPooler
from mil.datasets import load, read_bags
from mil.evaluation import Comparison, compare, splits
from mil.evaluation._methods import CLASSIFIERS, REGRESSORS
from milbook.own_data import outcomes
from milbook.own_data.methods import named_model
from milbook.own_data.request import Request
from milbook.parameters import choose
from milbook.views import report
from milbook.views.table import Table

_CLASSIFIERS = ("MILEnsemble", "MILPIS", "MILES", "ELM-MIL")
_REGRESSORS = ("ELM-MIL", "BP-MIP", "Diverse Density", "Citation-kNN")


class Study:
    """The notebook's parameters, checked, with both files read before any long work."""

    def __init__(self, parameters: Mapping[str, Any]) -> None:
        self.request = request = Request(parameters)
        self.parameters = given = request.parameters
        path = request.inputs.get("path")
        self.data = read_bags(path, **request.reading) if path else load("musk1")
        self.regression = request.is_regression(self.data)
        self.positive = request.positive_class(self.data)
        assert self.data.y is not None
        self.y = self.data.y
        known, default = (
            (REGRESSORS, _REGRESSORS) if self.regression else (CLASSIFIERS, _CLASSIFIERS)
        )
        self.methods = choose("methods", given["methods"] or default, known)
        self._protocol = {"repeats": 1, "folds": given["folds"], "seed": given["seed"]}
        self.splits = splits(self.data, regression=self.regression, **self._protocol)
        self.new = request.new_bags(self.data)

    def describe(self) -> Table:
        """Counts of bags, instances and features, by class."""
        return report.counts(self.data, self.regression, self.positive)

    def plot(self) -> Figure:
        """The sizes and labels of the bags."""
        return report.sizes(self.data, self.regression)

    def _model(self, method: str) -> Any:
        return named_model(method, self.regression, self.positive, self.parameters["seed"])

    @cached_property
    def _result(self) -> Comparison:
        models = {method: self._model(method) for method in self.methods}
        if self.regression:
            models["Mean label"] = make_pipeline(BagPooler("mean"), DummyRegressor())
        else:
            models["Majority class"] = make_pipeline(BagPooler("mean"), DummyClassifier())
        return compare(
            models,
            self.data,
            n_jobs=self.parameters["jobs"],
            progress="path" in self.request.inputs,
            **self._protocol,
        )

    def compare(self) -> Table:
        """The scores of nested cross-validation."""
        return report.scores(self._result, self.data)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """One row per method, and last the baseline that ignores the bags."""
        table = pd.DataFrame(self.compare())
        return table[[name for name in table if not name.endswith((" low", " high"))]]

    @property
    def _ranked_by(self) -> pd.Series:
        return self.scores["R²" if self.regression else "Balanced accuracy, %"]

    @property
    def best(self) -> str:
        """The method of least squared error, or of highest balanced accuracy."""
        return str(self._ranked_by[self.methods].idxmax())

    def fit_best(self) -> Any:
        """The best method, fitted on all the bags; and a word if it is no good."""
        beaten = self._ranked_by[self.best] > self._ranked_by.iloc[-1]
        print(f"Best: {self.best}." + ("" if beaten else " It does not beat the baseline."))
        return self._model(self.best).fit(self.data.bags, self.y, self.data.groups)

    def predict(self, model: Any) -> Table:
        """Predict the second file and write the CSV; without one, show the training bags."""
        first = slice(report.SHOWN)
        data = self.new or replace(
            self.data,
            bags=self.data.bags[first],
            bag_ids=self.data.bag_ids[first],
            instance_info=None,
        )
        scores = model.explain(data.bags) if hasattr(model, "explain") else None
        table = outcomes.prediction_table(model, data, self.y, self.positive, scores)
        self.request.save(predictions=table)
        return report.predictions(table, self.request.outputs.get("predictions"))
