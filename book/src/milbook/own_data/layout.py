"""How the training file was read, so that a later file is read in the same way."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from warnings import warn

from mil.datasets import Dataset
from mil.datasets._readers import layouts
from mil.datasets._readers.options import BAG_NAMES, LABEL_NAMES, Options, as_tuple, fold
from mil.datasets._readers.workbook import has_sheet
from milbook.own_data.features import Features

_HOW = ("key", "header", "decimal", "encoding")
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
            f"that position, pass its name, {at_position!r}.",
            stacklevel=2,
        )
    return found[0]


def by_name(given: Any, names: list[str] | None) -> Any:
    """The names of columns that were given by position, where they have any."""
    if isinstance(given, list | tuple):
        return tuple(by_name(one, names) for one in given)
    if isinstance(given, int) and names and -len(names) <= given < len(names):
        return names[given] or given
    return given


@dataclass(frozen=True)
class Layout:
    """The arguments that `read_bags` had, with columns by name wherever they have one.

    With `file_per_bag`, the columns of the bag, label and group are in a table of labels, whose
    `header` this keeps. With `key_is_sheet`, `key` named a sheet and not an .h5 data set.
    """

    reading: dict[str, Any]
    header: tuple[str, ...] = ()
    file_per_bag: bool = False
    key_is_sheet: bool = False

    def read(self, path: Path, features: Features, table: Path | None = None) -> Dataset:
        """New bags with these features, and with their labels and groups if they have any."""
        how: dict[str, Any] = {name: self.reading.get(name) for name in _HOW}
        if self.key_is_sheet and not any(has_sheet(p, how["key"]) for p in (path, table)):
            how["key"] = None
        bag, label, group, file = map(self.reading.get, ("bag", "label", "group", "file"))
        # The features' names help to find the header, but a vector's parts are not in it.
        words = [name for name in features.names or () if not re.search(r"_\d+$", name)]
        stated = how | {"header": True} if features.names else how
        header = column_names(path, stated, [] if file else words) if path.is_file() else None
        options = replace(self._columns(path, header, features), **how)
        if path.is_dir() or table is not None:
            header = column_names(path, how | {"table": table}, [])
        if label is None:
            others = (name for name in header or () if name not in (features.names or ()))
            label = next((name for name in others if fold(name) in LABEL_NAMES), None)
        if table is None and isinstance(label, str) and not _has(header, label):
            return _read(path, None, options, features)
        labelled = replace(
            options,
            labelled=True,
            bag=None if options.one_bag else bag,
            label=label,
            group=group if _has(header, group) else None,
            take_max=self.reading.get("mixed_labels") == "max",
            ignore=tuple(name for name in options.ignore if name not in (label, group)),
        )
        try:
            return _read(path, table, labelled, features)
        except ValueError as error:
            if table is not None:
                raise
            new = _read(path, None, options, features)
            if label is not None:
                reason = f"as its labels cannot be read: {error}"
                warn(f"{path.name} is predicted but not scored, {reason}", stacklevel=2)
            return new

    def _columns(self, path: Path, header: list[str] | None, features: Features) -> Options:
        """Which columns of a new file hold the bag and what describes an instance."""
        bag, label, group, file = map(self.reading.get, ("bag", "label", "group", "file"))
        keep, ignore = (tuple(self.reading.get(name, ())) for name in ("keep", "ignore"))
        is_one_bag = False
        if self.file_per_bag:
            keep, ignore = tuple(name for name in keep if name not in self.header), ()
            ids = [
                *as_tuple(file),
                *(n for n in (*as_tuple(bag), *BAG_NAMES) if isinstance(n, str)),
            ]
            is_one_bag = path.is_file() and not any(_has(header, name) for name in ids)
            if is_one_bag or (file is None and not isinstance(bag, str)):
                bag = file = None
        elif features.names and header:
            known = [str(name) for name in (*features.names, *keep, *ignore)]
            others = set(map(fold, known)) - {fold(str(name)) for name in as_tuple(bag)}
            is_one_bag = others.issuperset(map(fold, header))  # no column could hold bag ids
            keep, ignore = tuple(name for name in keep if _has(header, name)), ()
        elif features.names or path.is_dir():
            ignore = ()
        else:  # by position, so the columns must be those of the first file
            ignore += tuple(name for name in (group, label) if name is not None)
        return Options(
            bag=None if is_one_bag else bag,
            one_bag=is_one_bag,
            file=file,
            keep=keep,
            ignore=ignore,
            labelled=False,
            features=features.names,
            n_features=features.width,
            text_features=tuple(map(features.name, features.categories)),
            as_frame=bool(features.categories),
        )


def _has(header: list[str] | None, name: Any) -> bool:
    """Whether a file may have this column. Only a name can be seen to be absent."""
    return not isinstance(name, str) or fold(name) in map(fold, header or ())


def _read(path: Path, table: Path | None, options: Options, features: Features) -> Dataset:
    try:
        new = layouts.read(path, table, options)
    except ValueError as refusal:
        if "as_frame=True" not in str(refusal):
            raise
        new = layouts.read(path, table, replace(options, as_frame=True))
    if new.bags[0].shape[1] != features.width:
        raise ValueError(
            f"{path} has {new.bags[0].shape[1]} features, but the training bags have "
            f"{features.width}. Give both files the same columns, or a header."
        )
    if features.names and new.feature_names:  # matched, but perhaps spelt otherwise
        return replace(new, bags=list(map(features.named, new.bags)), feature_names=features.names)
    return new
