"""Prose whose numbers are filled in by code, and which is silent on what was not run."""

import re
import textwrap
from collections.abc import Collection, Mapping
from numbers import Integral
from typing import Any

import numpy as np

from milbook.views.table import number

# Formulas come first, so that their braces are passed over.
_FIELD = re.compile(r"\$\$.*?\$\$|\$.*?\$|\{(\w+)(?::([^{}]*))?\}")
_CONDITION = re.compile(r"\{if (not )?(\w+)\}")
_SENTENCE_END = re.compile(r"(?:(?<=[.!?])|(?<=[.!?]\*\*)) (?=[A-Z\[*{])")
_REFERS_BACK = re.compile(r"(It|Its|That|This|These|Those|They|Their|So|But|And|Both|There)\b")
_OMIT = "\0"


def _shown(value: Any, spec: str | None) -> str:
    if isinstance(value, str):
        return value
    if np.isnan(value):
        return _OMIT
    return number(value, spec or (",.0f" if isinstance(value, Integral) else ".1f"))


def fill(template: str, values: Mapping[str, Any], left_out: Collection[str] = ()) -> str:
    """Markdown with each `{name}` or `{name:spec}` replaced by its value.

    A paragraph is one line. A sentence is dropped if an `{if name}` or `{if not name}` in it
    does not hold, if one of its values is NaN, if it names something that was `left_out`, or if
    it refers back to a dropped sentence.
    """
    names = re.compile("|".join(rf"(?<![\w-]){re.escape(n)}(?![\w-])" for n in left_out) or "(?!)")
    lines = []
    for line in textwrap.dedent(template).strip().splitlines():
        kept, dropped = [], False
        for sentence in _SENTENCE_END.split(line):
            text = _FIELD.sub(lambda m: _shown(values[m[1]], m[2]) if m[1] else m[0], sentence)
            text = _CONDITION.sub(lambda m: "" if bool(values[m[2]]) != bool(m[1]) else _OMIT, text)
            follows = dropped and _REFERS_BACK.match(text)
            dropped = bool(follows or _OMIT in text or names.search(text))
            if not dropped:
                kept.append(text)
        if kept or not line:
            lines.append(" ".join(kept))
    return "\n".join(lines).strip()


class Prose:
    """Markdown that shows itself in a notebook, and reads as text anywhere else."""

    def __init__(self, text: str) -> None:
        self.text = text

    def _repr_markdown_(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return self.text
