"""The second file, of bags to predict, and the CSV of predictions."""

import csv
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mil.datasets import Dataset, read_bags
from mil.datasets._readers.layouts import read
from mil.datasets._readers.options import Options

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_PLAIN_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")


def read_matching(path: Path, training: Dataset, reading: dict[str, Any]) -> Dataset:
    """New bags with the training bags' features: by name where they have names."""
    how: dict[str, Any] = {name: reading.get(name) for name in ("key", "header", "decimal")}
    if names := training.feature_names:
        new = read(path, None, Options(reading.get("bag"), labelled=False, features=names, **how))
    elif path.is_dir():
        new = read_bags(path, label=False, key=how["key"])
    else:  # by position, so the columns must be those of the first file
        ignore: list[Any] = [*reading["ignore"], reading.get("group"), reading.get("label")]
        ignore = [column for column in ignore if column is not None]
        new = read_bags(path, bag=reading.get("bag"), label=False, ignore=ignore, **how)
    lacking = training.bags[0].shape[1] - new.bags[0].shape[1]
    if lacking > 0 and path.suffix == ".svm":  # the layout leaves out trailing zeros
        return replace(new, bags=[np.pad(bag, ((0, 0), (0, lacking))) for bag in new.bags])
    if lacking:
        raise ValueError(
            f"{path} has {new.bags[0].shape[1]} features, but the training bags have "
            f"{training.bags[0].shape[1]}. Give both files the same columns, or a header."
        )
    return new


def check_target(target: Path, inputs: list[Path], overwrite: bool) -> None:
    """Refuse, before any long work, a file that must not or cannot be written."""
    if target.exists() and any(path.exists() and target.samefile(path) for path in inputs):
        raise ValueError(f"predictions={str(target)!r} is one of the input files. Choose another.")
    if target.is_dir() or not target.parent.is_dir():
        raise ValueError(f"predictions={str(target)!r} must be a file in a folder that exists.")
    if target.exists() and not overwrite:
        raise FileExistsError(f"{target} exists. Choose another name, or pass overwrite=True.")


def _as_text(value: Any) -> Any:
    """An apostrophe stops a spreadsheet from running text as a formula."""
    risky = isinstance(value, str) and _FORMULA.match(value) and not _PLAIN_NUMBER.fullmatch(value)
    return f"'{value}" if risky else value


def write_predictions(table: pd.DataFrame, target: Path, overwrite: bool) -> None:
    """Write the CSV, with all text quoted."""
    text = table.map(_as_text).to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC)
    with target.open("w" if overwrite else "x", encoding="utf-8", newline="") as file:
        file.write(text)
