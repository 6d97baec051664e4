"""A rival on a user's own data gets the care that their own model got."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

import mil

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
    text = sorted({j for f in frames for j, kind in enumerate(f.dtypes) if kind.kind not in "fiub"})
    filler = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
    if text:
        coder = make_pipeline(
            FunctionTransformer(np.asarray, kw_args={"dtype": object}),
            OneHotEncoder(handle_unknown="ignore", max_categories=_MOST_CATEGORIES),
        )
        both = make_column_transformer((coder, text), remainder=filler, sparse_threshold=0)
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
