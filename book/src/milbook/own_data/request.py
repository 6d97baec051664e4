"""The report's parameters, checked before any long work."""

import pickle
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from mil._checks import positive_is_unclear
from mil._parameters import check_choice, check_count, check_number
from mil._paths import cache_folder
from mil._warn import warn
from mil.automil._columns import read_columns
from mil.datasets import Dataset, load, read_bags
from mil.datasets._readers.options import fold
from mil.datasets._readers.workbook import has_sheet
from milbook.own_data import files
from milbook.parameters import checked

__all__ = ["Request", "checked"]

_AS_GIVEN = ("table", "mixed_labels", "header", "decimal", "encoding", "unlisted")
_INPUTS = ("path", "table", "predict")
_OUTPUTS = ("predictions", "out_of_fold", "instance_scores", "save_model", "html")
# Whole numbers with more distinct values than this could be classes or amounts.
_MANY_CLASSES = 20


class Request:
    """What a reader asked for. A parameter that a notebook lacks counts as None."""

    def __init__(self, parameters: Mapping[str, Any]) -> None:
        self.parameters = given = dict(parameters)
        check_count("folds", given["folds"], 2)
        check_choice("task", given["task"], (None, "classification", "regression"))
        check_choice("overwrite", given["overwrite"], (False, True))
        if given.get("sensitivity") not in (None, 1):
            check_number("sensitivity", given["sensitivity"], 0, 1)
        self.inputs = self._paths(_INPUTS)
        self.outputs = self._paths(_OUTPUTS)
        if "predict" not in self.inputs:
            self.outputs.pop("predictions", None)
        files.check_outputs(self.outputs, list(self.inputs.values()), given["overwrite"])
        self.name = self.inputs["path"].name if "path" in self.inputs else "MUSK1"
        self.coordinates = ["x", "y"]
        self._names: list[str] | None = None
        path = self.inputs.get("path")
        self._file_per_bag = path is not None and (path.is_dir() or given.get("file") is not None)
        self.warnings: list[str] = []
        with self.noting_warnings():
            self.reading = self._reading()
        # The book's own page stores nothing, so that it is always computed.
        default = cache_folder() / "reports" if "path" in self.inputs else None
        self.folder = self._paths(["resume"]).get("resume", default)

    @contextmanager
    def noting_warnings(self) -> Iterator[None]:
        """Show warnings without the code that raised them, and keep them for the HTML page."""

        def note(message: Warning | str, *details: Any, **more: Any) -> None:
            if str(message) not in self.warnings:
                self.warnings.append(str(message))
                print(f"Warning: {message}", file=sys.stderr)

        with warnings.catch_warnings():
            warnings.showwarning = note
            yield

    def _paths(self, names: Any) -> dict[str, Path]:
        given = {name: self.parameters.get(name) for name in names}
        return {name: _path(name, value) for name, value in given.items() if value is not None}

    def _reading(self) -> dict[str, Any]:
        """The arguments of `read_bags`, whatever types papermill gave them."""
        given = self.parameters
        single = {name: given[name] for name in files.ROLES if given.get(name) is not None}
        several = {name: _listed(given.get(name)) for name in ("ignore", "keep", "coordinates")}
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
        mentioned = [*single.values(), *chain(*several.values())]
        # A large table is read twice only if a number makes that necessary.
        if any(map(files.is_number, mentioned)) or (self._file_per_bag and several["keep"]):
            self._names = files.column_names(self.inputs["path"], reading, mentioned)
        reading |= {name: files.column(name, value, self._names) for name, value in single.items()}
        several = {
            name: [files.column(name, value, self._names) for value in values]
            for name, values in several.items()
        }
        if several["coordinates"]:
            self.coordinates = [str(files.by_name(c, self._names)) for c in several["coordinates"]]
        keep = list(dict.fromkeys(several["keep"] + several["coordinates"]))
        return reading | {"ignore": several["ignore"]} | ({"keep": keep} if keep else {})

    def read(self) -> Dataset:
        """The labelled bags. Only a table that needs it is read as frames, with gaps and text."""
        if "path" not in self.inputs:
            return load("musk1")
        try:
            return read_bags(self.inputs["path"], **self.reading)
        except ValueError as refusal:
            if "as_frame=True" not in str(refusal):
                raise
        self.reading["as_frame"] = True
        data = read_bags(self.inputs["path"], **self.reading)
        read_columns(data.bags)  # refuses a column of numbers with a stray word
        if text := files.text_features(data):
            warn(
                f"These columns hold text, and are used as categories: {', '.join(text)}. Pass "
                "any that is not a measurement as ignore, keep or group."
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
        """`pos_label` as the data spell it, else the last of two classes, else None."""
        given, sensitivity = self.parameters.get("pos_label"), self.parameters.get("sensitivity")
        classes = np.empty(0) if self.is_regression(data) else np.unique(np.asarray(data.y))
        labels = classes.tolist()
        if sensitivity is not None and len(labels) != 2:
            raise ValueError("sensitivity needs labels of exactly two classes.")
        if given is None:
            if positive_is_unclear(classes):
                warn(
                    f"The positive class is taken to be {labels[1]!r}, because it sorts last. If "
                    f"the instances to look for are in the bags of {labels[0]!r}, set pos_label."
                )
            return labels[1] if len(labels) == 2 else None
        if not labels:
            raise ValueError("pos_label names a class, but the labels are amounts. Check task.")
        found = [label for label in labels if label == given or str(label) == str(given)]
        found = found or [label for label in labels if fold(str(label)) == fold(str(given))]
        if not found:
            raise ValueError(f"pos_label must be one of the classes, {labels}; got {given!r}.")
        return found[0]

    def new_bags(self, data: Dataset) -> Dataset | None:
        """The file to predict, if there is one, with the features of `data` and any labels."""
        if "predict" not in self.inputs:
            return None
        path, reading, key = self.inputs["predict"], self.reading, self.reading.get("key")
        names_sheet = any(has_sheet(self.inputs.get(name), key) for name in ("path", "table"))
        if names_sheet and not has_sheet(path, key):
            reading = reading | {"key": None}
        new = files.read_matching(path, data, reading, self._names, self._file_per_bag)
        return files.with_labels(new, path, data, reading, self._names)

    def save(self, **results: Any) -> None:
        """Write each result that was given a file: the model, the page, or else a table."""
        for name, result in results.items():
            if name not in self.outputs:
                continue
            if name == "save_model":
                content = pickle.dumps(result)
            else:
                content = (result if name == "html" else files.to_csv(result)).encode()
            with self.outputs[name].open("wb" if self.parameters["overwrite"] else "xb") as file:
                file.write(content)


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
