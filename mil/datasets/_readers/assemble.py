"""From one row per instance to a `Dataset`: the checks that every layout shares."""

import re
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from mil._labels import check_labels, check_leading_zeros
from mil._warn import warn
from mil.datasets._dataset import Dataset
from mil.datasets._readers import cells
from mil.datasets._readers.cells import TRUTH, decimal_mark, encode, first_true, to_number
from mil.datasets._readers.options import Options, fold

Place = Callable[[int], str]

KEEP_GAPS = "Impute it, or pass as_frame=True to keep missing values."
ONE_MARK = "Use one decimal mark; to allow thousands separators, pass it as decimal=."
# Text has no maximum, unless its meaning gives it one.
_RANKS = (("negative", "positive"), ("neg", "pos"), ("no", "yes"))
# Placeholders that may also be meant, as Namibia and sodium are.
_ALSO_NAMES = ("NA", "Na", "na", "Nan", "Null")
# Words that some tables use for a missing value, and others for an id or a class.
_PERHAPS_MISSING = (
    *("unknown", "missing", "none", "pending", "tbd", ".", "-", "–", "—", "n.a.", "n.d."),
    *("no data", "unspecified", "undetermined"),
)
_IF_MISSING = "If it stands for a missing value, fill in or remove its rows."
_BRACKETED_WORDS = re.compile(r"\[[A-Za-z ]{4,}\]")
_LONG_FLOAT = re.compile(r"\d([.,]\d+)?[eE]\+(1[1-9]|[2-9]\d)")
_ROUNDED = (
    "{} has the {} {}, which is rounded, so that different ids may have become one. "
    "Store the ids as text or as integers."
)


class Membership:
    """Which bag each row belongs to. `place` names a row for a message."""

    def __init__(self, ids: Any, place: Place) -> None:
        self.place = place
        self.codes, self.ids = encode(ids)
        if not len(self.ids):
            raise ValueError("it holds no instances.")
        if (row := first_true((self.ids == "")[self.codes])) is not None:
            raise ValueError(f"{place(row)} has no bag id. Give every row its bag's id.")
        self._single_precision = getattr(ids, "dtype", None) == np.float32
        self.order = np.argsort(self.codes, kind="stable")
        self.starts = np.flatnonzero(np.diff(self.codes[self.order], prepend=-1))
        self.first = self.order[self.starts]

    def check_ids(self) -> None:
        """Refuse ids under which the rows of several bags may have come together."""
        self._check_names(self.codes, self.ids, "bag id")
        if self._single_precision:
            code = int(np.argmax(np.abs(self.ids.astype(float))))
            if abs(float(self.ids[code])) >= 2**24:
                place = self.place(self.first[code])
                raise ValueError(_ROUNDED.format(place, "bag id", self.ids[code]))

    def _check_names(self, codes: np.ndarray, texts: np.ndarray, what: str) -> None:
        spellings: dict[str, str] = {}
        if twins := [text for text in texts if spellings.setdefault(fold(text), text) != text]:
            warn(
                f"The {what}s {spellings[fold(twins[0])]!r} and {twins[0]!r} were read as two. "
                "If they are one, spell it in one way."
            )
        for code, text in enumerate(texts):
            rounded = _LONG_FLOAT.fullmatch(text)
            doubtful = text in _ALSO_NAMES or _may_be_missing(text, texts)
            if not (rounded or doubtful or cells.is_missing(text)):
                continue
            place = self.place(int(np.argmax(codes == code)))
            if rounded:
                raise ValueError(_ROUNDED.format(place, what, text))
            if not doubtful:
                raise ValueError(f"{place} has no {what}{_instead(text)}")
            warn(f"{text!r} was read as one {what}, from {place} on. {_IF_MISSING}")

    def is_constant(self, column: pd.Series) -> bool:
        """Whether a column has one value per bag."""
        values = column.to_numpy() if cells.is_numeric(column) else encode(column)[0]
        return not self._differs_from_first(values).any()

    def never_repeats(self, column: pd.Series) -> bool:
        """Whether no value of a column comes twice in a bag."""
        codes, texts = encode(column)
        return len(np.unique(self.codes * len(texts) + codes)) == len(codes)

    def _differs_from_first(self, values: np.ndarray) -> np.ndarray:
        return values != values[self.first][self.codes]

    def _agree(self, values: np.ndarray, codes: np.ndarray, texts: Any, problem: str) -> None:
        if (row := first_true(self._differs_from_first(values))) is not None:
            first = self.first[self.codes[row]]
            found = " and ".join(f"{texts[codes[r]]!r} ({self.place(r)})" for r in (first, row))
            raise ValueError(f"bag {self.ids[self.codes[row]]!r} has {problem.format(found)}")

    def groups(self, column: Any) -> np.ndarray:
        """One group per bag."""
        codes, texts = encode(column)
        self._check_names(codes, texts, "group")
        self._agree(codes, codes, texts, "the groups {}. A bag belongs to one group.")
        return texts[codes[self.first]].astype(str)

    def labels(self, column: Any, options: Options) -> np.ndarray | None:
        """One label per bag, or None if no row has any."""
        if column is None or not options.labelled:
            return None
        codes, texts = encode(column)
        missing = np.array([cells.is_missing(text) for text in texts])
        bracketed = np.array([bool(_BRACKETED_WORDS.fullmatch(text)) for text in texts])
        if not bracketed.all():  # as clinical tables write every kind of placeholder
            missing |= bracketed
        if missing.all() and not any(map(cells.is_error, texts)):
            return None
        if (row := first_true(missing[codes])) is not None:
            bag, text = self.ids[self.codes[row]], texts[codes[row]]
            raise ValueError(f"{self.place(row)} (bag {bag!r}) has no label{_instead(text)}")
        check_leading_zeros(texts)
        values = _label_values(texts, options.decimal)
        rank = values if values.dtype.kind != "U" else _rank_words(texts)
        rows = self.first
        if options.take_max and rank is not None:
            rows = np.lexsort((-rank[codes].astype(float), self.codes))[self.starts]
        check_labels(y := values[codes[rows]])
        if values.dtype.kind == "U":
            self._check_classes(codes, texts)
        if options.take_max and rank is not None:
            return y
        remedy = (
            "Correct them, or code them as numbers and pass mixed_labels='max'."
            if rank is None
            else "Correct them, or pass mixed_labels='max' to take their maximum."
        )
        same = np.unique(values, return_inverse=True)[1]
        self._agree(same[codes], codes, texts, "labels that disagree: {}. " + remedy)
        return y

    def _check_classes(self, codes: np.ndarray, texts: np.ndarray) -> None:
        """Refuse two spellings of one class, and name a class that may be a placeholder."""
        seen: dict[str, str] = {}
        words = [text for text in texts if not cells.is_number(text)]
        lone = len(words) == 1 and len(texts) > 2
        doubtful = [word for word in words if lone or _may_be_missing(word, texts)]
        if doubtful and "+" not in words:
            warn(f"The label {doubtful[0]!r} was read as a class. {_IF_MISSING}")
        for code, text in enumerate(texts):
            if (other := seen.setdefault(fold(text).rstrip("."), text)) != text:
                raise ValueError(
                    f"{self.place(int(np.argmax(codes == code)))} has the label {text!r}, and an "
                    f"earlier row has {other!r}. Spell each class in one way."
                )

    def split(self, ordered: Any) -> list[Any]:
        """Cut a matrix or a DataFrame whose rows are in `order` into bags."""
        return cut(ordered, self.starts.tolist())


def cut(rows: Any, starts: list[int]) -> list[Any]:
    """The parts of a matrix or a DataFrame that begin at these rows."""
    bounds = pairwise([*starts, len(rows)])
    if isinstance(rows, pd.DataFrame):
        return [rows.iloc[a:b].reset_index(drop=True) for a, b in bounds]
    return [rows[a:b] for a, b in bounds]


def _rank_words(texts: np.ndarray) -> np.ndarray | None:
    words = [fold(text).rstrip(".") for text in texts]
    return next(
        (np.array([*map(pair.index, words)]) for pair in _RANKS if {*words} <= {*pair}), None
    )


def _may_be_missing(text: str, texts: np.ndarray) -> bool:
    """Whether a text may be a placeholder: "not provided" may, but not beside "provided"."""
    word = fold(text)
    if word.startswith("not "):
        return word.removeprefix("not ") not in map(fold, texts)
    return word in _PERHAPS_MISSING


def _instead(text: str) -> str:
    """The end of a message about a cell that lacks its value."""
    if text == cells.UNCALCULATED:
        return f", but {cells.describe(text)}. {cells.RECALCULATE}"
    return (f", but {text!r}" if text else "") + ". Fill it in, or remove the row."


def _label_values(texts: np.ndarray, decimal: str | None) -> np.ndarray:
    """Whole numbers, real numbers or truth values if all labels are such; otherwise text."""
    if all(text.lower() in TRUTH for text in texts):
        return np.array([text.lower() == "true" for text in texts])
    for mark in dict.fromkeys((decimal or ".", ".", ",")):
        numbers = [to_number(text, mark, mark == decimal) for text in texts]
        if None not in numbers:
            if mark == "," and decimal is None:
                decimal_mark(texts, doubtful=",")
            values = np.array(numbers, dtype=float)
            if np.isinf(values).any():
                raise ValueError(f"the label {texts[np.isinf(values)][0]!r} is infinite.")
            whole = (values % 1 == 0).all() and np.abs(values).max() < 2**53
            return values.astype(int) if whole else values
    if all(map(cells.is_number, texts)):
        raise ValueError(f"the labels are numbers, such as {max(texts, key=len)!r}. {ONE_MARK}")
    return texts.astype(str)


def check_finite(X: np.ndarray, place: Place, options: Options) -> None:
    """Refuse infinite values, and missing ones unless the bags are to be DataFrames."""
    if (at := first_true(np.isinf(X) if options.as_frame else ~np.isfinite(X))) is not None:
        row, column = divmod(at, X.shape[1])
        missing = np.isnan(X[row, column])
        kind, remedy = ("a missing", KEEP_GAPS) if missing else ("an infinite", "Correct it.")
        raise ValueError(f"{place(row)} has {kind} value in feature {column + 1}. {remedy}")


def numbered(row: int) -> str:
    """The place of a row in a layout without lines."""
    return f"instance {row + 1}"


def from_matrix(
    X: np.ndarray, ids: Any, labels: Any, options: Options, place: Place = numbered
) -> Dataset:
    """Bags from a matrix, with a bag id and perhaps a label for each of its rows."""
    for what, column in (("bag ids", ids), ("labels", labels)):
        if column is not None and len(column) != len(X):
            raise ValueError(
                f"it has {len(X)} instances but {len(column)} {what}. Each instance needs one: "
                "is something truncated or transposed?"
            )
    members = Membership(ids, place)
    members.check_ids()
    if not X.shape[1]:
        raise ValueError("it holds no features.")
    check_finite(X, place, options)
    bags = members.split(np.ascontiguousarray(X[members.order], dtype=float))
    return Dataset(bags, members.labels(labels, options), members.ids.astype(str))
