"""`compare` and `splits`: a user's request is checked here, and turned into evaluations."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from sklearn.base import is_classifier, is_regressor

from mil._parameters import check_choice, check_jobs
from mil._search import Split
from mil._warn import warn
from mil.datasets import Dataset
from mil.datasets._named_sets import benchmark, benchmark_name, unknown
from mil.evaluation import _adapter
from mil.evaluation._comparison import Comparison
from mil.evaluation._data import data_sets, findings_of, own_data
from mil.evaluation._design import Design, has_fractions
from mil.evaluation._evaluation import Evaluation
from mil.evaluation._protocols import checked_splits, prepare
from mil.evaluation._rivals import rival, treated_alike
from mil.evaluation._runner import Run, missing_data
from mil.evaluation._scores import classes_never_meet, folds_lacking_a_class
from mil.evaluation._store import reference_store
from mil.evaluation._workers import FoldError


def _is_regression(models: Mapping[str, Any], against: Sequence[str], tuning: str) -> bool:
    """Check the models, and say whether they are regressors."""
    if not isinstance(models, Mapping):
        raise TypeError('models must be a dict of estimators by name, such as {"Mine": model}.')
    if not models:
        raise ValueError("compare needs at least one model.")
    if twice := [name for name in against if name in models]:
        raise ValueError(f"{twice[0]!r} is both a model and a rival. Give your model another name.")
    for name, model in models.items():
        usable = hasattr(model, "__sklearn_tags__") and not isinstance(model, type)
        if not (usable and (is_classifier(model) or is_regressor(model))):
            raise TypeError(
                f"{name} must be a scikit-learn classifier or regressor; got {model!r}. Pass an "
                "instance of a class that inherits from ClassifierMixin (or RegressorMixin) and "
                "then BaseEstimator, in that order."
            )
        # The class is asked, since a stack offers these only once it is fitted.
        if is_classifier(model) and not _adapter.gives_scores(model, type(model)):
            raise TypeError(f"{name} needs a decision_function or a predict_proba.")
        if tuning != "inner" and not _adapter.has_search(model):
            raise ValueError(
                f"tuning={tuning!r} redirects the search of mil's models, not {name}'s."
            )
    kinds = {is_regressor(model) for model in models.values()}
    if len(kinds) > 1:
        raise ValueError("The models mix classifiers and regressors. Compare each kind by itself.")
    return any(kinds)


def _require_data(evaluations: list[Evaluation]) -> None:
    """Raise the error that says how to fetch a set, unless the reference has all that is asked."""
    absent = missing_data([e.dataset for e in evaluations if e.checksum is None])
    for evaluation in (e for e in evaluations if e.dataset in absent):
        stored = reference_store().folds(evaluation) if evaluation.shareable else {}
        if not stored.keys() >= set(evaluation.fold_ids):
            benchmark(evaluation.dataset).find()


def _repeat_warnings(evaluations: list[Evaluation], run: Run) -> None:
    for evaluation in evaluations:
        folds = run.of(evaluation)
        said = Counter(message for fold in folds for message in fold.get("warnings", ()))
        for message, count in said.most_common(3):
            where = f"{evaluation.row} on {evaluation.dataset}, in {count} of {len(folds)} folds"
            warn(f"{where}: {message}")


def _warn_of_rare_classes(evaluations: list[Evaluation], run: Run) -> None:
    own = {e.dataset: run.of(e) for e in evaluations if e.checksum is not None}
    for name, folds in own.items():
        if lacking := folds_lacking_a_class(folds):
            effect = (
                "AUC ranks the scores of all a run's models together, which can understate it."
                if classes_never_meet(folds)
                else "AUC is measured within each fold, so it leaves out that class there."
            )
            warn(
                f"On {name}, {lacking} of {len(folds)} test folds lack a class. {effect} Prefer "
                "balanced accuracy, or lower folds."
            )


def compare(
    models: Mapping[str, Any],
    datasets: Any,
    *,
    against: Sequence[str] = (),
    pos_label: Any = None,
    repeats: int | None = None,
    folds: int | None = None,
    cv: Any = None,
    seed: int = 0,
    n_jobs: int | None = None,
    scheduler: str | None = None,
    folder: str | os.PathLike[str] | None = None,
    recompute: str = "missing",
    noise: int = 0,
    tuning: str = "inner",
    progress: bool = True,
    strict: bool = True,
    audit: bool = True,
) -> Comparison:
    """Cross-validate models on the same splits, beside the book's stored results.

    Parameters
    ----------
    models : dict
        Classifiers, or regressors, by name. Each takes a list of bags, and may be a Pipeline. A
        classifier needs `decision_function` or `predict_proba`. A `random_state` left at None
        is seeded from the fold. Any tuning must happen inside `fit`.
    datasets : list of str, or dict
        Names of benchmark sets, or your own data by name: each a `Dataset`, `(bags, y)` or
        `(bags, y, groups)`. A group's bags stay in one fold, as do copies of a bag, and `fit` gets
        `groups` if it takes them.
    against : list of str, default=()
        Methods by their names in the book, such as "MILPIS". They cost no fitting where the
        book ran them on the same splits, and are fitted with their defaults elsewhere. On your
        own data they also scale the features, fill gaps, code text, and take your models'
        `class_weight`.
    pos_label : class label or None, default=None
        On your own data, the class whose bags hold the witnesses, for the methods in `against` and
        for precision. It is not needed for two numbers, or a plain pair such as no and yes. With
        other names and no `pos_label`, rivals find the direction from their training bags. Set it
        on your `models` yourself.
    repeats, folds : int or None, default=None
        None is the book's protocol for a named set, and 2 runs of 5 folds for your own. Sets
        that are split in halves, such as COREL, ignore `folds`.
    cv : splitter, list of (train, test), dict or None, default=None
        Your own splits, in place of `repeats` and `folds`: a scikit-learn splitter, pairs of
        bags' positions, or either by data set. A split may not overlap or divide a group.
    seed : int, default=0
        Seeds the splits and the models. The stored results are for 0.
    n_jobs : int or None, default=None
        Folds to run at once, each in a process. -1 is all cores.
    scheduler : str or None, default=None
        The address of a Dask scheduler. All folds then run on its workers.
    folder : path or None, default=None
        Each fold is stored here as it finishes, and a later call resumes from it. Other data or
        parameters have their own folds. A model with code of yours first fits one stored fold
        again, and resumes only if the outputs agree. Without a folder, only mil's and
        scikit-learn's own estimators on named sets are stored, in your cache folder.
    recompute : {"missing", "check", "resume", "all", "none"}, default="missing"
        Compute what is not stored; also recheck a sample of the book's folds; pass over the
        book's folds, but resume your own; compute all of `models` anew; or fit nothing.
    noise : int, default=0
        The per cent of each class's training labels to flip. It needs two classes.
    tuning : {"inner", "whole", "test", "fold"}, default="inner"
        "inner" is nested tuning. The others show how much a wrong protocol flatters mil's
        models, by choosing their parameters on all bags, on a run's test folds together, or on
        each test fold.
    progress : bool, default=True
        Show a bar while folds are computed.
    strict : bool, default=True
        If False, a set that has not been fetched gives those of its folds that are stored.
    audit : bool, default=True
        Run :func:`~mil.evaluation.audit` on your own data first. Each finding is a warning, and
        a row of the result's `findings`.

    Returns
    -------
    Comparison

    Raises
    ------
    RuntimeError
        If a model fails. The message names the model, the set and the fold, and the error's
        `result` is a `Comparison` of the finished folds.

    Examples
    --------
    >>> from mil import MILD
    >>> from mil.evaluation import compare
    >>> result = compare({"Mine": MILD()}, ["musk1"], against=["MILPIS"])
    >>> result.summary().shape
    (2, 3)
    """
    against = [against] if isinstance(against, str) else list(dict.fromkeys(against))
    check_jobs("n_jobs", n_jobs)
    check_choice("recompute", recompute, ("missing", "check", "resume", "all", "none"))
    regression, sets = _is_regression(models, against, tuning), data_sets(datasets)
    cv = list(cv) if isinstance(cv, Iterator) else cv  # each data set reads it
    if isinstance(cv, Mapping) and (strays := [name for name in cv if name not in sets]):
        raise unknown("data set", strays[0], sets, " for cv to split")
    design = Design(regression, repeats, folds, seed, noise, tuning, cv, pos_label)
    plans = {name: design.plan(name, data, keyed=bool(folder)) for name, data in sets.items()}

    evaluations = []
    for plan in plans.values():
        evaluations += [replace(plan.blank, method=str(k), estimator=m) for k, m in models.items()]
        for name in against:
            found = rival(name, plan.blank, regression, fitted=recompute == "resume")
            evaluations.append(
                treated_alike(found, plan.data, models.values(), pos_label) if plan.data else found
            )
    if strict:
        _require_data(evaluations)

    own = {name: plan.data for name, plan in plans.items() if plan.data}
    findings = {name: findings_of(name, sets[name], regression) for name in own if audit}
    store = None if folder is None else Path(folder).expanduser()
    run = Run(recompute, n_jobs, scheduler, own, store, progress)
    units = {name: plan.units for name, plan in plans.items()}
    positives = {name: plan.positive for name, plan in plans.items() if plan.data}
    result = Comparison(evaluations, run, units, findings, positives)
    try:
        run.get(evaluations)
    except FoldError as error:
        error.result = result
        raise
    _repeat_warnings(evaluations, run)
    _warn_of_rare_classes(evaluations, run)
    return result


def splits(
    dataset: str | Dataset | tuple[Any, ...],
    *,
    repeats: int | None = None,
    folds: int | None = None,
    seed: int = 0,
    regression: bool | None = None,
) -> list[Split]:
    """The splits that `compare` uses, for scikit-learn's `cv` or a loop of your own.

    Parameters
    ----------
    dataset : str, Dataset, or a tuple of bags, labels and perhaps groups
        The name of a benchmark set, or your own data. Groups and copies of a bag stay in one fold.
    repeats, folds, seed : see :func:`~mil.evaluation.compare`
    regression : bool or None, default=None
        For your own data. None means that labels with fractions are real, and others classes.

    Returns
    -------
    list of (train, test)
        Positions of bags, run after run.

    Examples
    --------
    >>> from mil.evaluation import splits
    >>> pairs = splits("musk1")
    >>> len(pairs), len(pairs[0][0]), len(pairs[0][1])
    (100, 82, 10)
    """
    if isinstance(dataset, str):
        name, data = benchmark_name(dataset), None
        regression = benchmark(name).regression
    else:
        name, data = "the data", own_data("The data", dataset)
        regression = has_fractions(data.y) if regression is None else regression
    plan = Design(regression, repeats, folds, seed).plan(name, data)
    blank = plan.blank
    return checked_splits(
        plan.data or prepare(name), regression, blank.protocol, blank.repeats, seed
    )
