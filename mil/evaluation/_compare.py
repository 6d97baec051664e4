"""`compare` and `splits`: a user's request is checked here, and turned into evaluations."""

import os
import uuid
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor

from mil._checks import check_pos_label
from mil._parameters import check_choice, check_count, check_jobs
from mil._search import Split
from mil._warn import warn
from mil.datasets import Dataset
from mil.datasets._benchmarks import BENCHMARKS
from mil.evaluation import _adapter, _methods
from mil.evaluation._comparison import Comparison
from mil.evaluation._cv import own_splits
from mil.evaluation._data import (
    benchmark_name,
    data_sets,
    findings_of,
    own_data,
    units_of,
    unknown,
    with_copies_together,
)
from mil.evaluation._evaluation import Evaluation
from mil.evaluation._keys import data_checksum
from mil.evaluation._protocols import TUNINGS, Protocol, checked_splits, prepare
from mil.evaluation._rivals import class_weight_of, fair
from mil.evaluation._runner import Run, missing_data
from mil.evaluation._scores import folds_lacking_a_class
from mil.evaluation._store import reference_store
from mil.evaluation._workers import FoldError

# The protocol for a user's own data.
_OWN_REPEATS, _OWN_FOLDS = 2, 5


def _is_regression(models: Mapping[str, Any], tuning: str) -> bool:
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


def _protocol(name: str | None, repeats: int | None, folds: int | None) -> tuple[int, int]:
    """Repeats and folds, for a named set or (None) a user's own."""
    check_count("repeats", repeats, optional=True)
    check_count("folds", folds, 2, optional=True)
    if name is None:
        return repeats or _OWN_REPEATS, folds or _OWN_FOLDS
    record = BENCHMARKS[name]
    return repeats or record.repeats, 1 if record.folds == 1 else folds or record.folds


def _check_task(name: str, data: Dataset | None, regression: bool, noise: int) -> None:
    if data is None:
        if regression != BENCHMARKS[name].regression:
            has, models = (
                ("classes", "regressors") if regression else ("real labels", "classifiers")
            )
            raise ValueError(f"{name} has {has}, but the models are {models}.")
    elif regression and np.asarray(data.y).dtype.kind not in "fiub":
        raise ValueError(f"The models are regressors, but the labels of {name} are not numbers.")
    elif not regression and data.y is not None and data.y.dtype.kind == "f" and (data.y % 1).any():
        raise ValueError(f"{name} has real labels, but the models are classifiers.")
    if noise and len(np.unique(np.asarray((data or prepare(name)).y))) != 2:
        raise ValueError(f"noise flips the labels of two classes, which {name} does not have.")


def _rival(name: str, like: Evaluation, regression: bool, pos_label: Any) -> Evaluation:
    """The stored method of this name if it ran under the same protocol, else one to fit."""
    index = _methods.stored() if like.checksum is None and like.cv is None else {}
    if line := index.get((name, like.dataset)):
        protocol = Protocol(int(line["folds"]), int(line["noise"]), line["tuning"])
        if (like.seed, like.protocol) == (0, protocol) and like.repeats <= int(line["repeats"]):
            return replace(like, method=name, stored_key=line["key"])
    methods = _methods.REGRESSORS if regression else _methods.CLASSIFIERS
    if name in methods:
        positive = {} if regression or like.checksum is None else {"pos_label": pos_label}
        return replace(like, method=name, estimator=methods[name](**positive))
    if line:
        folds = f"folds={protocol.folds}, " if protocol.folds > 1 else ""
        raise ValueError(
            f"{name} on {like.dataset} is stored only for the book's own protocol: "
            f"repeats={line['repeats']} or fewer, {folds}seed=0, noise={protocol.noise} and "
            f"tuning={protocol.tuning!r}. Pass those, or put its estimator among the models."
        )
    here = [stored for stored, dataset in index if dataset == like.dataset]
    raise unknown("method", name, [*methods, *here], f" for {like.dataset}")


def _treated_alike(rival: Evaluation, data: Dataset, class_weight: Any) -> Evaluation:
    """On a user's own data, a rival is scaled, and weighs the classes as the user's models do."""
    if class_weight is not None and "class_weight" not in rival.estimator.get_params():
        warn(
            f"Your models weigh the classes, which {rival.method} cannot. Compare with it by AUC, "
            "as a lead in balanced accuracy may come from the threshold alone."
        )
    return replace(rival, estimator=fair(rival.estimator, data.bags, class_weight))


def _require_data(evaluations: list[Evaluation]) -> None:
    """Raise the error that says how to fetch a set, unless the reference has all that is asked."""
    absent = missing_data([e.dataset for e in evaluations if e.checksum is None])
    for evaluation in (e for e in evaluations if e.dataset in absent):
        stored = reference_store().folds(evaluation) if evaluation.shareable else {}
        if not stored.keys() >= set(evaluation.fold_ids):
            BENCHMARKS[evaluation.dataset].find()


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
            warn(
                f"On {name}, {lacking} of {len(folds)} test folds lack a class. AUC is measured "
                "within each fold, so it leaves out that class there, and any fold of one class. "
                "Prefer balanced accuracy, or lower folds."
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
        On your own data, the class whose bags hold the witnesses, for the methods in `against`.
        None is the class that sorts last. Set it on your `models` yourself.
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
        Each fold is stored here as it finishes, and a later call resumes from it. A fold is
        computed again if the data, a parameter or your own code has changed. Without it, only
        mil's and scikit-learn's own estimators on named sets are stored, in your cache folder.
    recompute : {"missing", "check", "all", "none"}, default="missing"
        Compute what is not stored; also recheck a sample of the book's folds; compute all of
        `models` anew; or fit nothing.
    noise : int, default=0
        The per cent of each class's training labels to flip. It needs two classes.
    tuning : {"inner", "whole", "test", "fold"}, default="inner"
        "inner" is nested tuning. The others show how much a wrong protocol flatters mil's
        models, by choosing their parameters on all bags, on a run's test folds together, or on
        each test fold.
    progress : bool, default=True
        Show a bar while folds are computed.
    strict : bool, default=True
        If False, go on with what there is: a set that has not been fetched gives only its stored
        folds, and no models or no sets give an empty result.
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
    if not isinstance(models, Mapping):
        raise TypeError('models must be a dict of estimators by name, such as {"Mine": model}.')
    against = [against] if isinstance(against, str) else list(dict.fromkeys(against))
    check_count("seed", seed, 0)
    check_count("noise", noise, 0)
    if noise > 100:
        raise ValueError(f"noise is a per cent of the labels, so at most 100; got {noise}.")
    if cv is not None and (repeats, folds) != (None, None):
        raise ValueError("cv sets the splits, so leave out repeats and folds.")
    cv = list(cv) if isinstance(cv, Iterator) else cv  # each data set reads it
    check_jobs("n_jobs", n_jobs)
    check_choice("recompute", recompute, ("missing", "check", "all", "none"))
    check_choice("tuning", tuning, TUNINGS)
    sets, regression = data_sets(datasets), _is_regression(models, tuning)
    if strict and not (models and sets):
        raise ValueError("compare needs at least one model and one data set.")
    if twice := [name for name in against if name in models]:
        raise ValueError(f"{twice[0]!r} is both a model and a rival. Give your model another name.")

    if isinstance(cv, Mapping) and (strays := [name for name in cv if name not in sets]):
        raise unknown("data set", strays[0], sets, " for cv to split")

    main = {line["key"] for line in _methods.stored().values() if line["main"] == "1"}
    evaluations: list[Evaluation] = []
    own, units = {}, {}
    for name, data in sets.items() if models else ():
        _check_task(name, data, regression, noise)
        n_repeats, n_folds = _protocol(None if data else name, repeats, folds)
        units[name], given = units_of(data) if data else None, None
        if (splitter := cv.get(name) if isinstance(cv, Mapping) else cv) is not None:
            whole = data or prepare(name)
            given, n_folds = own_splits(splitter, name, whole, units[name], regression, int(seed))
            n_repeats = len(given) // n_folds
        protocol = Protocol(n_folds, noise, tuning)
        blank = Evaluation(name, "", None, "", protocol, n_repeats, int(seed), cv=given)
        if data:
            if not regression:
                check_pos_label(pos_label, np.unique(np.asarray(data.y)), f"a class of {name}")
            plan = None if given else (regression, protocol, n_repeats, seed)
            own[name] = data = with_copies_together(name, data, units[name], plan)
            blank = replace(blank, checksum=data_checksum(data) if folder else uuid.uuid4().hex)
        for method, model in models.items():
            evaluation = replace(blank, method=str(method), estimator=model)
            evaluations.append(replace(evaluation, main=evaluation.key in main))
        for method in against:
            rival = _rival(method, blank, regression, pos_label)
            weights = class_weight_of(models.values())
            evaluations.append(_treated_alike(rival, data, weights) if data else rival)

    if strict:
        _require_data(evaluations)
    findings = {name: findings_of(name, sets[name], regression) for name in own if audit}
    store = None if folder is None else Path(folder).expanduser()
    run = Run(recompute, n_jobs, scheduler, own, store, progress)
    try:
        run.get(evaluations)
    except FoldError as error:
        error.result = Comparison(evaluations, run, units, findings)
        raise
    _repeat_warnings(evaluations, run)
    _warn_of_rare_classes(evaluations, run)
    return Comparison(evaluations, run, units, findings)


def splits(
    dataset: str | Dataset,
    *,
    repeats: int | None = None,
    folds: int | None = None,
    seed: int = 0,
    regression: bool | None = None,
) -> list[Split]:
    """The splits that `compare` uses, for scikit-learn's `cv` or a loop of your own.

    Parameters
    ----------
    dataset : str or Dataset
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
    check_count("seed", seed, 0)
    if isinstance(dataset, Dataset | tuple):
        name, data = None, own_data("The data", dataset)
        y = np.asarray(data.y)
        if regression is None:
            regression = bool(y.dtype.kind == "f" and (y % 1).any())
    else:
        name = benchmark_name(dataset)
        data, regression = prepare(name), BENCHMARKS[name].regression
    n_repeats, n_folds = _protocol(name, repeats, folds)
    plan = regression, Protocol(n_folds), n_repeats, seed
    if name is None:
        data = with_copies_together("the data", data, units_of(data), plan)
    return checked_splits(data, *plan)
