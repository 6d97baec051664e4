"""A table's cells by column, and finding a column in it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mil.datasets._readers import cells
from mil.datasets._readers.assemble import Membership, Place
from mil.datasets._readers.options import Column, Options, fold


@dataclass(frozen=True)
class Table:
    """Cells by column, and what the source says about them."""

    columns: list[pd.Series]
    names: list[str] | None  # None without a header
    place: Place
    decimal: str | None = None
    spare: frozenset[int] = frozenset()  # never features
    categories: frozenset[int] = frozenset()  # declared as categories or dates
    header_guessed: bool = False
    ends_within_line: bool = False  # as a truncated file does
    ids: pd.Series | None = None  # each row's bag, where the layout tells it without a column

    def find(self, column: Column | tuple[Column, ...] | None) -> int | None:
        """The position of a column that the caller mentions. Several together have none."""
        if column is None or isinstance(column, tuple):
            return None
        return locate(column, self.names, len(self.columns))

    def has(self, column: Column) -> bool:
        """Whether a column is a position, or one of the names."""
        return not isinstance(column, str) or bool(self.called([fold(column)]))

    def column(self, column: Column | tuple[Column, ...] | None) -> pd.Series:
        """A column's cells, or those of several as "1/C03". For None, `ids` or one id for all."""
        if isinstance(column, tuple):
            parts = [Membership(self.column(part), self.place) for part in column]
            for part in parts:
                part.check_ids()
            first, *later = (pd.Series(p.ids).str.replace("/", "%2F").take(p.codes) for p in parts)
            return first.str.cat([part.to_numpy() for part in later], sep="/")
        if (j := self.find(column)) is not None:
            return self.columns[j]
        return pd.Series("1", range(len(self.columns[0]))) if self.ids is None else self.ids

    def take(self, rows: np.ndarray) -> "Table":
        """Some rows, which messages still call by their old places."""
        columns = [column.iloc[rows] for column in self.columns]
        return replace(self, columns=columns, place=lambda row: self.place(int(rows[row])))

    def describe(self, options: Options) -> pd.DataFrame:
        """The columns to keep, under the names by which the caller asks for them."""
        kept = {}
        for column in options.keep:
            name = self.names[column] if self.names and not isinstance(column, str) else column
            values = self.column(column).reset_index(drop=True)
            kept[str(name)] = _as_numbers(values, options.decimal or self.decimal)
        return pd.DataFrame(kept)

    def called(self, names: Sequence[str]) -> list[int]:
        """The positions of the columns that have one of these folded names."""
        return [j for j, name in enumerate(self.names or ()) if fold(name) in names]

    def title(self, j: int) -> str:
        """A column as the caller would name it."""
        return repr(self.names[j]) if self.names and self.names[j] else str(j)

    def overview(self) -> str:
        """The columns, for a message."""
        return _overview(self.names, len(self.columns))


def filled_rows(columns: list[pd.Series]) -> np.ndarray:
    """The positions of the rows that are not blank in all these columns."""
    blank = np.arange(len(columns[0]))
    for column in columns[::-1]:
        part = column.iloc[blank]
        if part.dtype.kind == "O":
            blank = blank[[not cells.to_text(cell) for cell in part]]
        else:
            blank = blank[part.isna().to_numpy()]
        if not blank.size:
            break
    return np.delete(np.arange(len(columns[0])), blank)


def _as_numbers(column: pd.Series, decimal: str | None) -> pd.Series:
    """Text as numbers if all of it is, unless that would change an id such as 007."""
    if column.dtype.kind != "O":
        return column
    codes, texts = cells.encode(column)
    decimal = decimal or cells.decimal_mark(texts, doubtful="") or "."
    numbers = [np.nan if cells.is_missing(t) else cells.to_number(t, decimal) for t in texts]
    is_id = any(re.fullmatch(r"0\d+|\d{16,}", text) for text in texts)
    if is_id or None in numbers:
        return pd.Series(texts[codes])
    values = np.array(numbers, dtype=float)[codes]
    whole = all(text.lstrip("+-").isdigit() for text in texts)
    return pd.Series(values.astype(int) if whole else values)


def _overview(names: list[str] | None, width: int) -> str:
    if names is None:
        return f"It has no header, so its columns go by position, 0 to {width - 1}."
    return f"Its columns are {cells.listing(names)}."


def locate(column: Column, names: list[str] | None, width: int) -> int:
    """The position of a column, by position, exact name or folded name."""
    if isinstance(column, str):
        found = [j for j, name in enumerate(names or ()) if name == column.strip()]
        found = found or [j for j, name in enumerate(names or ()) if fold(name) == fold(column)]
    else:
        found = [int(column) % width] if -width <= column < width else []
    if len(found) != 1:
        amount = "more than one" if found else "no"
        raise ValueError(f"it has {amount} column {column!r}. {_overview(names, width)}")
    return found[0]
