"""One kind of table for code, the terminal and the page. All text is escaped."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from html import escape
from itertools import groupby
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from mil.datasets._named_sets import benchmark

MISSING = "–"


@cache
def title(dataset: str) -> str:
    """A data set's name as the papers write it; a reader's own set keeps its name."""
    try:
        return benchmark(dataset).title
    except (TypeError, ValueError):
        return dataset


class Printed(str):
    """A number's text, which remembers the number."""

    value: float

    @classmethod
    def of(cls, text: str, value: float) -> "Printed":
        printed = cls(text)
        printed.value = value
        return printed


def number(value: float, spec: str = ".1f") -> str:
    """A number as the book prints it: a true minus sign, no signed zero, a dash for NaN."""
    if np.isnan(value):
        return Printed.of(MISSING, value)
    # The nudge rounds a decimal half, such as 63.65, away from zero whatever its binary error.
    text = format(value if isinstance(value, int) else value * (1 + 1e-12), spec)
    text = text.lstrip("+-") if set(text) <= set("+-0.") else text.replace("-", "−")
    return Printed.of(text, value)


def significant(value: float) -> str:
    """A positive number to two significant digits, or whole if it has more."""
    if not value > 0:
        return number(value, ".0f")
    power = int(f"{value:.1e}".partition("e")[2])  # after rounding, so 0.0999 is 0.10
    return number(value, f",.{max(1 - power, 0)}f")


def p_value(value: float) -> str:
    """A p-value to two decimals."""
    return Printed.of("<0.01", value) if value < 0.01 else number(value, ".2f")


@dataclass(frozen=True)
class Markup:
    """A cell whose HTML is ready made. `parts` fill the DataFrame, each in a column."""

    text: str
    html: str
    parts: Mapping[str, Any] = field(default_factory=dict, compare=False)

    def __str__(self) -> str:
        return self.text

    def bold(self) -> "Markup":
        """The same cell in bold, which plain text shows by a star."""
        return Markup(f"{self.text}*", f"<b>{self.html}</b>", self.parts)


def noted(text: str, note: str, **numbers: float) -> Markup:
    """A value with a small note, such as its interval; `numbers` are those in the note."""
    html = f"{escape(text)} <small>{escape(note)}</small>"
    parts: Mapping[str, Any] = numbers or {"note": note}
    return Markup(f"{text} ({note})", html, {"": text, **parts})


def with_interval(mean: float, half_width: float, spec: str = ".1f") -> Markup | str:
    """A mean and its interval."""
    if np.isnan(half_width):
        return number(mean, spec)
    return noted(number(mean, spec), f"±{half_width:{spec.lstrip('+')}}", **{"±": half_width})


def _html(value: Any) -> str:
    if isinstance(value, Markup):
        return value.html
    # Alone in its element, a dollar sign cannot open a formula in Jupyter.
    return escape(str(value)).replace("$", "<span>$</span>")


def _head(column: Any) -> tuple[str, str]:
    return column if isinstance(column, tuple) else ("", column)


def _fields(name: str, cell: Any) -> dict[str, Any]:
    """A cell's entries in the DataFrame: numbers as numbers, and a note in its own column."""
    parts = (cell.parts or {"": cell.text}) if isinstance(cell, Markup) else {"": cell}
    return {
        f"{name} {part}".strip(): np.nan if value == MISSING else getattr(value, "value", value)
        for part, value in parts.items()
    }


class Table(pd.DataFrame):
    """A DataFrame of numbers, which shows itself with a caption and as the book prints them.

    `rows` maps each row's name to its cells by column; a column may be (group, name). What is
    derived from a table, or changed in it, shows as any DataFrame does.
    """

    _metadata: ClassVar = ["caption", "rows", "corner", "text", "label", "_made"]

    def __init__(
        self,
        caption: Markup | str,
        rows: Mapping[Any, Mapping[Any, Any]],
        corner: str = "",
        text: Sequence[str] = (),
    ) -> None:
        records = [
            {k: v for c, cell in row.items() for k, v in _fields(" ".join(_head(c)), cell).items()}
            for row in rows.values()
        ]
        made = pd.DataFrame(records, pd.Index(map(str, rows), name=corner or None))
        super().__init__(made.copy())
        self.caption, self.rows, self.corner, self.text = caption, rows, corner, text
        self.label, self._made = "", made

    def labelled(self, label: str) -> Self:
        """Give the table an id in the page, for links to it."""
        self.label = label
        return self

    @property
    def _shown(self) -> list[Any]:
        return list(dict.fromkeys(column for row in self.rows.values() for column in row))

    def __repr__(self) -> str:
        if not self._made.equals(self):
            return super().__repr__()
        lines = [[self.corner, *(" ".join(_head(column)).strip() for column in self._shown)]]
        lines += [
            [str(name), *(str(row.get(column, MISSING)) for column in self._shown)]
            for name, row in self.rows.items()
        ]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        padded = ("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
        return "\n".join([str(self.caption), *padded])

    def _repr_html_(self) -> str:
        if not self._made.equals(self):
            return super()._repr_html_()
        columns = self._shown
        heads = list(map(_head, columns))
        kinds = [' class="text"' if column in self.text else "" for column in columns]
        head = ""
        if any(group for group, _ in heads):
            groups = groupby(group for group, _ in heads)
            spans = (f'<th colspan="{len(list(run))}">{_html(g)}</th>' for g, run in groups)
            head = f"<tr><th></th>{''.join(spans)}</tr>"
        names = (f"<th{k}>{_html(n)}</th>" for k, (_, n) in zip(kinds, heads, strict=True))
        head += f"<tr><th>{_html(self.corner)}</th>{''.join(names)}</tr>"
        body = "\n".join(
            f'<tr><th scope="row">{_html(name)}</th>'
            + "".join(
                f"<td{kind}>{_html(row.get(column, MISSING))}</td>"
                for kind, column in zip(kinds, columns, strict=True)
            )
            + "</tr>"
            for name, row in self.rows.items()
        )
        label = f' id="{escape(self.label)}"' if self.label else ""
        return (
            f'<div class="mil-table tex2jax_ignore"{label}><table><caption>{_html(self.caption)}'
            f"</caption>\n<thead>{head}</thead>\n<tbody>{body}</tbody></table></div>"
        )


def framed(frame: pd.DataFrame, caption: str, spec: str | Mapping[str, str] = ".1f") -> Table:
    """Any DataFrame of numbers as the book prints it; `spec` may be given column by column."""
    specs = dict.fromkeys(frame.columns, spec) if isinstance(spec, str) else spec

    def name(label: Any) -> str:
        return ", ".join(map(title, label)) if isinstance(label, tuple) else title(label)

    body = {
        name(label): {name(column): number(row[column], specs[column]) for column in specs}
        for label, row in frame.iterrows()
    }
    return Table(caption, body)
