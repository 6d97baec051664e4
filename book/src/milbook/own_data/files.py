"""The report's files: which column is meant, the bags to predict, and what is written."""

import csv
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mil._named import with_names
from mil._warn import warn
from mil.datasets import Dataset
from mil.datasets._readers import layouts
from mil.datasets._readers.options import BAG_NAMES, LABEL_NAMES, Options, fold

ROLES = ("bag", "label", "group", "file")
_HOW = ("key", "header", "decimal", "encoding")
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_PLAIN_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")
_WHOLE_NUMBER = re.compile(r"-?\d+")


def is_number(value: Any) -> bool:
    """Whether a value is a plain number, or the text of one."""
    return bool(_PLAIN_NUMBER.fullmatch(str(value)))


def column_names(path: Path, reading: dict[str, Any], mentioned: list[Any]) -> list[str] | None:
    """The names of a file's columns, or of those of a folder's table of labels."""
    # Words among the mentioned columns help to find the header. Numbers could match any row.
    words = tuple(value for value in mentioned if isinstance(value, str) and not is_number(value))
    how: dict[str, Any] = {name: reading.get(name) for name in _HOW}
    return layouts.column_names(path, reading.get("table"), Options(ignore=words, **how))


def column(parameter: str, given: Any, names: list[str] | None) -> Any:
    """A number means the column of that name if there is one, and else a position."""
    if not is_number(given):
        return given
    text, numbered = str(given), list(filter(is_number, names or ()))
    found = [name for name in numbered if name == text]
    if not isinstance(given, str):  # papermill's -p reads 01 as 1
        found = found or [name for name in numbered if float(name) == given]
    if not found:
        return int(text) if _WHOLE_NUMBER.fullmatch(text) else text
    if (at_position := by_name(given, names)) not in (given, found[0]):
        warn(
            f"{parameter}={given} is taken as the column named {found[0]!r}. For the column at "
            f"that position, pass its name, {at_position!r}."
        )
    return found[0]


def by_name(given: Any, names: list[str] | None) -> Any:
    """The name of a column that was given by position, where it has one."""
    if isinstance(given, int) and names and -len(names) <= given < len(names):
        return names[given] or given
    return given


def text_features(data: Dataset) -> tuple[str, ...]:
    """The names of the features that are not numbers."""
    types = getattr(data.bags[0], "dtypes", {})
    return tuple(str(name) for name, kind in types.items() if kind.kind not in "fiub")


def _like(training: Dataset, reading: dict[str, Any]) -> dict[str, Any]:
    """The options with which a second file gives the training bags' features."""
    return {name: reading.get(name) for name in _HOW} | {
        "features": training.feature_names,
        "n_features": training.bags[0].shape[1],
        "as_frame": reading.get("as_frame", False),
        "text_features": text_features(training),
    }


def with_labels(
    new: Dataset, path: Path, training: Dataset, reading: dict[str, Any], names: list[str] | None
) -> Dataset:
    """New bags with the labels and groups of their file, where it has them."""
    if path.is_dir():
        return new
    reading = reading | {"table": None}
    roles = {role: by_name(reading.get(role), names) for role in ROLES}
    header = list(map(fold, column_names(path, reading, list(training.feature_names or ())) or ()))
    roles |= {r: None for r, c in roles.items() if isinstance(c, str) and fold(c) not in header}
    is_announced = roles["label"] is not None or bool({*header} & {*LABEL_NAMES})
    if reading.get("label") is not None and roles["label"] is None:
        return new
    if not training.feature_names:
        roles["ignore"] = (*reading.get("ignore", ()), *reading.get("keep", ()))
    take_max = reading.get("mixed_labels") == "max"
    try:
        found = layouts.read(
            path, None, Options(**roles, take_max=take_max, **_like(training, reading))
        )
    except ValueError as error:
        if is_announced:
            warn(f"{path.name} is predicted but not scored, as its labels cannot be read: {error}")
        return new
    if found.y is None or not np.array_equal(found.bag_ids, new.bag_ids):
        return new
    return replace(new, y=found.y, groups=found.groups)


def read_matching(
    path: Path,
    training: Dataset,
    reading: dict[str, Any],
    names: list[str] | None = None,
    file_per_bag: bool = False,
) -> Dataset:
    """New bags with the training bags' features.

    `names` are the columns of the training table. With `file_per_bag`, that is the table of labels.
    """
    n_features = training.bags[0].shape[1]
    how: dict[str, Any] = _like(training, reading) | {"labelled": False}
    bag, file = (by_name(reading.get(role), names) for role in ("bag", "file"))
    keep = tuple(by_name(column, names) for column in reading.get("keep", ()))
    if file_per_bag:
        keep = tuple(column for column in keep if column not in (names or ()))
        header = None if path.is_dir() else column_names(path, reading | {"table": None}, [])
        if header and not {bag, file, *BAG_NAMES} & {*header, *map(fold, header)}:
            how["one_bag"] = True  # one more of the training bags' files
        if how.get("one_bag") or (file is None and not isinstance(bag, str)):
            bag = file = None
    elif training.feature_names:
        if isinstance(bag, int) and names is None:
            raise ValueError(f"{path} is matched by column names, so give bag as a name too.")
        known = (*training.feature_names, *keep, *reading.get("ignore", ()))
        others = [column for column in known if fold(str(column)) != fold(str(bag))]
        if _has_no_other_column(path, reading, others):
            bag, how["one_bag"] = None, True
    elif not path.is_dir():  # by position, so the columns must be those of the first file
        others = [*reading.get("ignore", ()), reading.get("group"), reading.get("label")]
        how["ignore"] = tuple(column for column in others if column is not None)
    new = layouts.read(path, None, Options(bag, file=file, keep=keep, **how))
    if new.bags[0].shape[1] != n_features:
        raise ValueError(
            f"{path} has {new.bags[0].shape[1]} features, but the training bags have "
            f"{n_features}. Give both files the same columns, or a header."
        )
    if training.feature_names and new.feature_names:  # matched, but perhaps spelt otherwise
        spelt = training.feature_names
        bags = [
            bag.set_axis(spelt, axis=1) if isinstance(bag, pd.DataFrame) else with_names(bag, spelt)
            for bag in new.bags
        ]
        return replace(new, bags=bags, feature_names=training.feature_names)
    return new


def _has_no_other_column(path: Path, reading: dict[str, Any], known: list[Any]) -> bool:
    """Whether a table lacks any column that could hold bag ids, and so is one bag."""
    header = None if path.is_dir() else column_names(path, reading, known)
    return bool(header) and set(map(fold, header or ())) <= {fold(str(name)) for name in known}


def check_outputs(outputs: dict[str, Path], inputs: list[Path], overwrite: bool) -> None:
    """Refuse a file that must not or cannot be written."""
    taken: dict[Path, str] = {}
    for name, target in outputs.items():
        given = f"{name}={str(target)!r}"
        if target.exists() and any(path.exists() and target.samefile(path) for path in inputs):
            raise ValueError(f"{given} is one of the input files. Choose another.")
        if target.is_dir() or not target.parent.is_dir():
            raise ValueError(f"{given} must be a file in a folder that exists.")
        if target.exists() and not overwrite:
            raise FileExistsError(f"{target} exists. Choose another name, or pass overwrite=True.")
        if (other := taken.setdefault(target.resolve(), name)) != name:
            raise ValueError(f"{given} is also the file of {other}. Give each its own.")


def _as_text(value: Any) -> Any:
    """An apostrophe stops a spreadsheet from running text as a formula."""
    risky = isinstance(value, str) and _FORMULA.match(value) and not is_number(value)
    return f"'{value}" if risky else value


def to_csv(table: pd.DataFrame) -> str:
    """A table as CSV, with all text quoted."""
    safe = table.map(_as_text).rename(columns=_as_text)
    return safe.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
