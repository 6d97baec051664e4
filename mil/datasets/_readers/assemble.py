"""From one row an instance to a `Dataset`: the checks that every layout shares."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from mil.datasets._dataset import Dataset
from mil.datasets._readers.cells import MISSING, TRUTH, decimal_mark, encode, to_number
from mil.datasets._readers.options import Options, fold

Place = Callable[[int], str]

# Text has no maximum, unless its meaning gives it one.
_RANKS = ({"negative": 0, "positive": 1}, {"neg": 0, "pos": 1}, {"no": 0, "yes": 1})


class Membership:
    """Which bag each row belongs to. `place` names a row for a message."""

    def __init__(self, ids: Any, place: Place) -> None:
        self.place = place
        self.codes, self.ids = encode(ids)
        if not len(self.ids):
            raise ValueError("it holds no instances.")
        for row in np.flatnonzero((self.ids == "")[self.codes])[:1]:
            raise ValueError(f"{place(row)} has no bag id. Give every row its bag's id.")
        self.order = np.argsort(self.codes, kind="stable")
        self.starts = np.flatnonzero(np.diff(self.codes[self.order], prepend=-1))
        self.first = self.order[self.starts]

    def dissent(self, values: np.ndarray) -> np.ndarray:
        """The rows whose value differs from that of their bag's first row."""
        return np.flatnonzero(values != values[self.first][self.codes])

    def _agree(self, values: np.ndarray, codes: np.ndarray, texts: Any, problem: str) -> None:
        for row in self.dissent(values)[:1]:
            first = self.first[self.codes[row]]
            found = " and ".join(f"{texts[codes[r]]!r} ({self.place(r)})" for r in (first, row))
            raise ValueError(f"bag {self.ids[self.codes[row]]!r} has {problem.format(found)}")

    def _require(self, missing: np.ndarray, what: str) -> None:
        for row in np.flatnonzero(missing)[:1]:
            raise ValueError(
                f"{self.place(row)} (bag {self.ids[self.codes[row]]!r}) has no {what}. "
                "Fill it in, or remove the row; the file may be truncated if that is its last."
            )

    def groups(self, cells: Any) -> np.ndarray:
        """One group a bag."""
        codes, texts = encode(cells)
        self._require((texts == "")[codes], "group")
        self._agree(codes, codes, texts, "the groups {}. A bag belongs to one group.")
        return texts[codes[self.first]].astype(str)

    def labels(self, cells: Any, options: Options) -> np.ndarray | None:
        """One label a bag, or None if no row has any."""
        if cells is None or not options.labelled:
            return None
        codes, texts = encode(cells)
        missing = np.array([text.lower() in MISSING for text in texts])
        if missing.all():
            return None
        self._require(missing[codes], "label")
        values = _label_values(texts, options.decimal)
        rank = values if values.dtype.kind != "U" else self._rank_text(codes, texts)
        if options.take_max and rank is not None:
            by_rank = np.lexsort((-rank[codes].astype(float), self.codes))
            return values[codes[by_rank[self.starts]]]
        remedy = (
            "Correct them, or code them as numbers and pass mixed_labels='max'."
            if rank is None
            else "Correct them, or pass mixed_labels='max' to take their maximum."
        )
        same = np.unique(values, return_inverse=True)[1]
        self._agree(same[codes], codes, texts, "labels that disagree: {}. " + remedy)
        return values[codes[self.first]]

    def _rank_text(self, codes: np.ndarray, texts: np.ndarray) -> np.ndarray | None:
        """The order of text labels, if they have one. Two spellings of one label are refused."""
        seen: dict[str, str] = {}
        for code, text in enumerate(texts):
            if (other := seen.setdefault(fold(text).rstrip("."), text)) != text:
                raise ValueError(
                    f"{self.place(int(np.argmax(codes == code)))} has the label {text!r}, and an "
                    f"earlier row has {other!r}. Spell each class in one way."
                )
        for ranks in _RANKS:
            if seen.keys() <= ranks.keys():
                return np.array([ranks[word] for word in seen])
        return None

    def split(self, ordered: np.ndarray) -> list[np.ndarray]:
        """Cut a matrix whose rows are in `order` into bags."""
        return [ordered[a:b] for a, b in pairwise([*self.starts.tolist(), len(ordered)])]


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
            for text in texts[np.isinf(values)]:
                raise ValueError(f"the label {text!r} is infinite.")
            whole = (values % 1 == 0).all() and np.abs(values).max() < 2**53
            return values.astype(int) if whole else values
    return texts.astype(str)


def check_finite(X: np.ndarray, place: Place) -> None:
    """Refuse missing and infinite values."""
    if not np.isfinite(X).all():
        row, column = divmod(int(np.argmin(np.isfinite(X))), X.shape[1])
        kind = "a missing" if np.isnan(X[row, column]) else "an infinite"
        raise ValueError(f"{place(row)} has {kind} value in feature {column + 1}. Impute it.")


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
    if not X.shape[1]:
        raise ValueError("it holds no features.")
    check_finite(X, place)
    bags = members.split(np.ascontiguousarray(X[members.order], dtype=float))
    return Dataset(bags, members.labels(labels, options), members.ids.astype(str))
