"""The data sets that `compare` is given: names and tuples are checked, and copies are found."""

from collections.abc import Mapping, Sized
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from mil._checks import check_groups, check_same_order, list_bags
from mil._copies import copy_groups
from mil._labels import check_labels
from mil._warn import warn
from mil.datasets import Dataset
from mil.datasets._named_sets import benchmark_name
from mil.evaluation._audit import audit
from mil.evaluation._protocols import Protocol, checked_splits


def _sortable_groups(groups: Any, n_bags: int) -> np.ndarray:
    """The groups as they are, or as numbers if their types are mixed, since splitters sort them."""
    check_groups(groups, n_bags)
    values = np.asarray(groups, dtype=object).ravel()
    is_text = [isinstance(value, str) for value in values]
    if all(is_text) or all(isinstance(value, Real | np.bool_) for value in values):
        return np.asarray(groups).ravel()
    if not any(is_text) and np.asarray(groups).dtype.kind in "mMS":
        return np.asarray(groups).ravel()
    return pd.factorize(values)[0]


def own_data(name: str, given: Any) -> Dataset:
    """A Dataset or a tuple as a Dataset, with one label and at most one group for each bag."""
    if isinstance(given, tuple) and len(given) in (2, 3):
        given = Dataset(given[0], given[1], np.arange(len(given[0])).astype(str), *given[2:])
    if not isinstance(given, Dataset):
        found = f"a tuple of {len(given)}" if isinstance(given, tuple) else type(given).__name__
        raise TypeError(f"{name} must be a Dataset, (bags, y) or (bags, y, groups); got {found}.")
    if given.y is None:
        raise ValueError(f"{name} has no labels. Name their column when you read it.")
    check_same_order(given.bags, y=given.y, groups=given.groups)
    # A pipeline may take one row for each bag.
    bags = list(given.bags) if isinstance(given.bags, np.ndarray) else list_bags(given.bags)
    check_labels(given.y)
    n_bags = len(bags)
    for what, column in {"labels": given.y, "groups": given.groups}.items():
        if column is None:
            continue
        values = np.asarray(column, dtype=object)
        if values.shape not in ((n_bags,), (n_bags, 1)):
            raise ValueError(f"{name} has {n_bags} bags, but {what} of shape {values.shape}.")
        if len(missing := np.flatnonzero(pd.isna(values))):
            raise ValueError(
                f"{name} has missing {what}, first for bag {missing[0]}. Fill them in, or drop "
                "those bags."
            )
    groups = None if given.groups is None else _sortable_groups(given.groups, n_bags)
    return replace(given, bags=bags, y=np.asarray(given.y).ravel(), groups=groups)


def data_sets(datasets: Any) -> dict[str, Dataset | None]:
    """Each set by name; None stands for a named one."""
    if isinstance(datasets, Sized) and not len(datasets):
        raise ValueError("compare needs at least one data set.")
    if isinstance(datasets, str):
        datasets = [datasets]
    elif isinstance(datasets, Dataset):
        datasets = {"data": datasets}
    if not isinstance(datasets, Mapping):
        datasets = list(datasets)
        if others := [name for name in datasets if not isinstance(name, str)]:
            raise TypeError(
                "A list of data sets holds only benchmark sets' names; got "
                f'{type(others[0]).__name__}. Give your own data a name: {{"own": data}}, '
                '{"own": (bags, y)} or {"own": (bags, y, groups)}. Add a benchmark set to that '
                'dict as "musk1": "musk1".'
            )
        return {benchmark_name(name): None for name in datasets}
    sets: dict[str, Dataset | None] = {}
    for name, given in datasets.items():
        if isinstance(given, str):
            if given.lower() != str(name).lower():
                raise ValueError(f"A benchmark set keeps its name: pass {given!r}, not {name!r}.")
            sets[benchmark_name(given)] = None
        else:
            sets[str(name)] = own_data(name, given)
    return sets


def units_of(data: Dataset) -> np.ndarray | None:
    """A number for each bag, shared by its group and its copies; None if all stand alone."""
    try:
        units = copy_groups(data.bags, data.groups)
    except (TypeError, ValueError):  # a pipeline may take bags that are no tables
        return check_groups(data.groups, len(data.bags))
    return units if units.max() + 1 < len(units) else None


def with_copies_together(
    name: str, data: Dataset, units: np.ndarray | None, plan: tuple[bool, Protocol, int, int] | None
) -> Dataset:
    """The data, with `units` for groups if there are copies. `plan` must be able to split them."""
    if plan:
        checked_splits(data, *plan)
    n_given = len(data.bags) if data.groups is None else len(set(data.groups))
    if units is None or units.max() + 1 == n_given:
        return data
    together = replace(data, groups=units)
    try:
        if plan:
            checked_splits(together, *plan)
    except ValueError:
        warn(
            f"So many bags of {name} are copies that only {units.max() + 1} independent ones are "
            "left, too few for these folds. Copies are therefore trained and tested on, and the "
            "scores say nothing about bags of a new kind."
        )
        return data
    return together


def findings_of(name: str, data: Any, regression: bool) -> pd.DataFrame:
    """Audit a user's data, and warn of each finding."""
    try:
        found = audit(data, regression=regression)
    except (TypeError, ValueError) as error:  # a pipeline may take bags that are no tables
        warn(f"{name} could not be audited: {error}")
        return pd.DataFrame()
    for advice in found.advice:
        warn(f"Audit of {name}: {advice}")
    return found
