"""The methods in `against`. On a user's own data they get the care that the user's model got."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

import mil
from mil._instance_table import stack
from mil._warn import warn
from mil.datasets import Dataset
from mil.datasets._named_sets import unknown
from mil.evaluation import _methods
from mil.evaluation._evaluation import Evaluation

_TAKE_RAW_BAGS = (mil.AutoMILClassifier, mil.AutoMILRegressor)
_ALWAYS_SCALE = (mil.DiverseDensity, mil.DiverseDensityRegressor, mil.EMDD, mil.MILEnsemble)
_MOST_CATEGORIES = 32
# ELM-MIL's default of one pass is for reproducing its paper.
_ELM_PASSES = 5


def cleaning(bags: Sequence[Any]) -> list[Any]:
    """The pipeline steps that fill and mark these bags' gaps and code their text; none if clean.

    Only the columns' types are read here. Medians and categories are learnt in each fold.
    """
    frames = [bag for bag in bags if isinstance(bag, pd.DataFrame)]
    kinds = stack(frames)[0].dtypes if frames else ()
    text = [j for j, kind in enumerate(kinds) if kind.kind not in "fiub"]
    filler = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
    if text:
        coder = make_pipeline(
            FunctionTransformer(np.asarray, kw_args={"dtype": object}),
            OneHotEncoder(handle_unknown="ignore", max_categories=_MOST_CATEGORIES),
        )
        both = make_column_transformer((coder, text), remainder=filler, sparse_threshold=0)
        both.set_output(transform="default")  # pandas could not hold the sparse codes
        return [mil.InstanceTransformer(both)]
    return [mil.InstanceTransformer(filler)] if any(np.any(pd.isna(b)) for b in bags) else []


def fair(model: Any, bags: Sequence[Any], class_weight: Any = None) -> Any:
    """A copy of one of mil's models that cleans and scales these bags, and weighs the classes.

    It becomes the last step of a `Pipeline` only where it cannot do so itself.
    """
    model, known = clone(model), model.get_params(deep=False)
    if class_weight is not None and "class_weight" in known:
        model.set_params(class_weight=class_weight)
    if known.get("n_passes") == 1:
        model.set_params(n_passes=_ELM_PASSES)
    if isinstance(model, _TAKE_RAW_BAGS):
        return model
    steps = cleaning(bags)
    if "instance_scaling" in known:
        model.set_params(instance_scaling=known["instance_scaling"] or "standard")
    elif not isinstance(model, _ALWAYS_SCALE):
        steps.append(mil.BagScaler())
    return make_pipeline(*steps, model) if steps else model


def class_weight_of(models: Iterable[Any]) -> Any:
    """The first `class_weight` that is set in any of these models, at any depth."""
    for model in models:
        for name, value in model.get_params().items():
            if name.rpartition("__")[2] == "class_weight" and value is not None:
                return "balanced" if isinstance(value, str) else value
    return None


def _stored_line(name: str, like: Evaluation) -> tuple[dict[str, str] | None, list[dict[str, str]]]:
    """The index's line for this name and these splits, and all its lines for the data set."""
    lines = [line for line in _methods.stored() if line["dataset"] == like.dataset]
    here = [] if like.checksum or like.cv else lines
    wanted = asdict(like.protocol) | {"name": name, "seed": like.seed}
    same = (line for line in here if all(line[k] == str(value) for k, value in wanted.items()))
    return next((line for line in same if int(line["repeats"]) >= like.repeats), None), here


def rival(name: str, like: Evaluation, regression: bool, *, fitted: bool = False) -> Evaluation:
    """The stored method of this name if it ran on the same splits, else one to fit.

    With `fitted`, one to fit is preferred wherever it is the method that was stored.
    """
    methods = _methods.REGRESSORS if regression else _methods.CLASSIFIERS
    line, here = _stored_line(name, like)
    to_fit = replace(like, method=name, estimator=methods[name]()) if name in methods else None
    if to_fit and (not line or (fitted and to_fit.key == line["key"])):
        return to_fit
    if line:
        return replace(like, method=name, stored_key=line["key"])
    if line := next((line for line in here if line["name"] == name), None):
        raise ValueError(
            f"{name} on {like.dataset} is stored only for the book's own protocol: "
            f"repeats={line['repeats']} or fewer, folds={line['folds']}, seed={line['seed']}, "
            f"noise={line['noise']} and tuning={line['tuning']!r}. Pass those, or put its "
            "estimator among the models."
        )
    raise unknown("method", name, [*methods, *(x["name"] for x in here)], f" for {like.dataset}")


def treated_alike(
    rival: Evaluation, data: Dataset, models: Iterable[Any], pos_label: Any
) -> Evaluation:
    """On a user's own data, a rival is scaled, and weighs the classes as the user's models do."""
    model, class_weight = clone(rival.estimator), class_weight_of(models)
    if "pos_label" in model.get_params():
        model.set_params(pos_label=pos_label)
    if class_weight is not None and "class_weight" not in model.get_params():
        warn(
            f"Your models weigh the classes, which {rival.method} cannot. Compare with it by AUC, "
            "as a lead in balanced accuracy may come from the threshold alone."
        )
    return replace(rival, estimator=fair(model, data.bags, class_weight))
