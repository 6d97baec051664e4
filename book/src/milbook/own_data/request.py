"""The report's parameters, checked before any long work."""

import hashlib
import pickle
from collections.abc import Callable, Mapping
from itertools import chain
from pathlib import Path
from typing import Any
from warnings import catch_warnings, warn

import numpy as np
import pandas as pd

from mil._parameters import check_choice, check_count, check_number
from mil._paths import cache_folder
from mil._positive import positive_class
from mil.automil._columns import read_columns
from mil.datasets import Dataset, load, read_bags
from mil.datasets._readers.options import fold
from mil.datasets._readers.workbook import has_sheet
from milbook.own_data import outputs
from milbook.own_data.features import Features
from milbook.own_data.layout import Layout, by_name, column, column_names, is_number
from milbook.own_data.predictions import Predictions

_ROLES = ("bag", "label", "group", "file")
_AS_GIVEN = ("table", "mixed_labels", "header", "decimal", "encoding", "unlisted")
_INPUTS = ("path", "table", "predict")
_OUTPUTS = ("predictions", "out_of_fold", "instance_scores", "save_model", "html")
# Whole numbers with more distinct values than this could be classes or amounts.
_MANY_CLASSES = 20


class Request:
    """What a reader asked for: the files to read and how, and those to write."""

    def __init__(self, parameters: Mapping[str, Any]) -> None:
        self.parameters = given = dict(parameters)
        check_count("folds", given["folds"], 2)
        check_choice("task", given["task"], (None, "classification", "regression"))
        check_choice("overwrite", given["overwrite"], (False, True))
        if given["sensitivity"] not in (None, 1):
            check_number("sensitivity", given["sensitivity"], 0, 1)
        self.inputs, self.outputs = self._paths(_INPUTS), self._paths(_OUTPUTS)
        if "predict" not in self.inputs:
            self.outputs.pop("predictions", None)
        path = self.inputs.get("path")
        self.name = path.name if path else "MUSK1"
        # The book's own page stores no folds, so that it is always computed.
        default = cache_folder() / "reports" if path else None
        self.folder = self._paths(["resume"]).get("resume", default)
        self._check_outputs(lambda target: self._receipt(target).exists())
        self.coordinates = ["x", "y"]
        self.warnings: list[str] = []
        self._names: list[str] | None = None
        self._file_per_bag = path is not None and (path.is_dir() or given["file"] is not None)
        with self.noting_warnings():
            self.reading = self._reading()

    def noting_warnings(self) -> Any:
        """A context in which warnings are shown plainly, and kept for the HTML page."""
        return outputs.noting_warnings(self.warnings)

    def _paths(self, names: Any) -> dict[str, Path]:
        given = {name: self.parameters.get(name) for name in names}
        return {name: _path(name, value) for name, value in given.items() if value is not None}

    def _reading(self) -> dict[str, Any]:
        """The arguments of `read_bags`, whatever types papermill gave them."""
        given = self.parameters
        single = {name: given[name] for name in _ROLES if given[name] is not None}
        several = {name: _listed(given[name]) for name in ("ignore", "keep", "coordinates")}
        if len(several["coordinates"]) not in (0, 2):
            raise ValueError(f"coordinates must be two columns; got {given['coordinates']!r}.")
        if "path" not in self.inputs:
            if single or any(several.values()):
                raise ValueError("Columns of a file are named, but path is not set.")
            return {}
        reading = {name: given[name] for name in _AS_GIVEN if given.get(name) is not None}
        if "encoding" in reading:
            reading["encoding"] = str(reading["encoding"])
        if given["key"] is not None:
            reading["key"] = str(given["key"])
        ids = _listed(given["bag"])
        mentioned = [
            *(single | {"bag": None} if ids[1:] else single).values(),
            *chain(*several.values()),
        ]
        # A large table is read twice only if a number or a comma makes that necessary.
        has_table = self._file_per_bag or "table" in reading
        if any(map(is_number, mentioned)) or ids[1:] or (has_table and several["keep"]):
            self._names = column_names(self.inputs["path"], reading, mentioned)
        if not isinstance(given["bag"], str) or given["bag"] not in (self._names or ()):
            several["bag"], _ = ids, single.pop("bag", None)
        reading |= {name: column(name, value, self._names) for name, value in single.items()}
        several = {
            name: [column(name, value, self._names) for value in values]
            for name, values in several.items()
        }
        if ids := several.get("bag", []):
            reading["bag"] = ids if ids[1:] else ids[0]
        if several["coordinates"]:
            self.coordinates = list(map(str, by_name(several["coordinates"], self._names)))
        keep = list(dict.fromkeys(several["keep"] + several["coordinates"]))
        return reading | {"ignore": several["ignore"]} | ({"keep": keep} if keep else {})

    @property
    def layout(self) -> Layout:
        """How the labelled bags are read, for later files."""
        reading = {name: by_name(value, self._names) for name, value in self.reading.items()}
        reading.pop("table", None)
        tables = (self.inputs.get(name) for name in ("path", "table"))
        is_sheet = any(has_sheet(table, reading.get("key")) for table in tables)
        return Layout(reading, tuple(self._names or ()), self._file_per_bag, is_sheet)

    def read(self) -> Dataset:
        """The labelled bags. Only a table that needs it is read as frames, with gaps and text."""
        if "path" not in self.inputs:
            return load("musk1")
        try:
            return read_bags(self.inputs["path"], **self.reading)
        except ValueError as refusal:
            if "as_frame=True" not in str(refusal):
                raise
        data = read_bags(self.inputs["path"], as_frame=True, **self.reading)
        read_columns(data.bags)  # refuses a column of numbers with a stray word
        if text := list(map(str, data.bags[0].select_dtypes(exclude=["number", "bool"]))):
            warn(
                f"These columns hold text, and are used as categories: {', '.join(text)}. Pass "
                "any that is not a measurement as ignore, keep or group.",
                stacklevel=2,
            )
        return data

    def is_regression(self, data: Dataset) -> bool:
        """Whether the labels are amounts, and not classes."""
        if data.y is None:
            raise ValueError(f"{self.inputs['path']} has no labels to learn from. Pass label.")
        task, numeric = self.parameters["task"], data.y.dtype.kind in "fiu"
        n_values = len(np.unique(data.y))
        if task == "regression" and not numeric:
            raise ValueError('task="regression", but the labels are not numbers.')
        if n_values < 2:
            raise ValueError(f"Every bag has the label {data.y.tolist()[0]!r}. Check label.")
        if task is not None:
            return bool(task == "regression")
        if not numeric or (data.y % 1).any():
            return numeric
        if n_values > _MANY_CLASSES:
            raise ValueError(
                f"The labels are whole numbers with {n_values} values, which could be classes or "
                'amounts. Set task to "classification" or "regression".'
            )
        return False

    def positive_class(self, data: Dataset) -> Any:
        """`pos_label` as the data spell it, else what the names of two classes say, else None."""
        given, sensitivity = self.parameters["pos_label"], self.parameters["sensitivity"]
        labels = [] if self.is_regression(data) else np.unique(np.asarray(data.y)).tolist()
        if sensitivity is not None and len(labels) != 2:
            raise ValueError("sensitivity needs labels of exactly two classes.")
        if given is not None and not labels:
            raise ValueError("pos_label names a class, but the labels are amounts. Check task.")
        found = [label for label in labels if label == given or str(label) == str(given)]
        found = found or [label for label in labels if fold(str(label)) == fold(str(given))]
        positive = positive_class(labels, given if given is None or not found else found[0])
        if positive is None and sensitivity is not None:
            raise ValueError(
                "sensitivity is the share of one class to find, but the names do not say which. "
                f"Set pos_label to {labels[0]!r} or {labels[1]!r}."
            )
        return positive

    def new_bags(self, features: Features) -> Dataset | None:
        """The file to predict, if there is one. What the model would refuse is refused now."""
        if "predict" not in self.inputs:
            return None
        new = self.layout.read(self.inputs["predict"], features)
        with catch_warnings(action="ignore"):  # the model gives its own
            features.conform(new.bags)
        return new

    def _check_outputs(self, is_repeated: Callable[[Path], bool]) -> None:
        def may_replace(target: Path) -> bool:
            return self.parameters["overwrite"] or is_repeated(target)

        outputs.check(self.outputs, list(self.inputs.values()), may_replace, "overwrite=True")

    def _receipt(self, target: Path) -> Path:
        """Where a run with these parameters and inputs notes that it wrote this very file."""
        stats = [path.stat() for path in self.inputs.values() if path.exists()]
        run = self.parameters | {"jobs": None}, [(s.st_size, s.st_mtime_ns) for s in stats]
        digest = hashlib.sha256(repr(run).encode() + target.read_bytes()).hexdigest()
        return (self.folder or cache_folder() / "reports") / f"written-{digest}"

    def save(self, made: Predictions, out_of_fold: pd.DataFrame, page: str) -> None:
        """Write the results that were given a file, all of them or none.

        A repeat of the run that wrote them, such as nbval's, leaves them as they are.
        """
        results = made.table.to_csv(float_format="%.5g") + out_of_fold.to_csv(float_format="%.5g")
        digest = hashlib.sha256(results.encode()).hexdigest()
        self._check_outputs(lambda t: (r := self._receipt(t)).exists() and r.read_text() == digest)
        makers: dict[str, Callable[[], bytes]] = {
            "predictions": lambda: outputs.to_csv(made.table),
            "out_of_fold": lambda: outputs.to_csv(out_of_fold),
            "instance_scores": lambda: outputs.to_csv(made.instances()),
            "save_model": lambda: pickle.dumps(made.model),
            "html": page.encode,
        }
        contents = {
            target: makers[name]()
            for name, target in self.outputs.items()
            if self.parameters["overwrite"] or not target.exists()
        }
        outputs.write(contents)
        for receipt in map(self._receipt, () if self.parameters["overwrite"] else contents):
            receipt.parent.mkdir(parents=True, exist_ok=True)
            receipt.write_text(digest)


def _path(name: str, value: Any) -> Path:
    if not isinstance(value, str):
        raise ValueError(f"{name} must be text; got {value!r}. Pass it with papermill's -r.")
    return Path(value).expanduser()


def _listed(value: Any) -> list[Any]:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",")]
    if isinstance(value, list | tuple):
        return list(value)
    return [] if value is None else [value]
