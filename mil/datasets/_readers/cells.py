"""What the text of a cell means: a number, an id, a label or nothing."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

UNCALCULATED = "#FORMULA!"  # stands for a workbook's formula that has no stored result
RECALCULATE = "Open the workbook in a spreadsheet program, calculate it and save it."
_MISSING = re.compile(
    r"|\?|na|n/a|#n/a|nan|null|'?--|(?-i:\\N)|\((blank|missing|null)\)"
    r"|[\[<](not [a-z ]+|n/?a|null|missing|unknown|undefined|discrepancy|pending|completed)[\]>]",
    re.IGNORECASE,
)
# In any language: #DIV/0!, #NAME?, #¡VALOR!, #NV, #I/T, and LibreOffice's Err:502.
_SPREADSHEET_ERROR = re.compile(
    r"#[¡¿]?[^\W\d][\w/]*[!?]|#N[VDB]|#(?!(?i:n/a))[^\W\d]/[^\W\d]|#GETTING_DATA|#{3,}|Err:\d{3}"
)
TRUTH = {"false": 0.0, "true": 1.0}
_PLAIN = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
_GROUPED = {
    mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}([{other}'’\s])\d{{3}}(\1\d{{3}})*([{mark}]\d*)?")
    for mark, other in (".,", ",.")
}
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


def to_number(cell: str, decimal: str = ".", grouped: bool = False) -> float | None:
    """The number in a cell, if any; `grouped` allows thousands separators."""
    cell = cell.strip().replace("−", "-")
    if grouped and (match := _GROUPED[decimal].fullmatch(cell)):
        cell = cell.replace(match[1], "")
    if decimal == ",":
        cell = "" if "." in cell else cell.replace(",", ".")
    return float(cell) if _PLAIN.fullmatch(cell) else None


def is_error(cell: str) -> bool:
    """Whether a cell is what a spreadsheet shows for a formula that failed."""
    return bool(_SPREADSHEET_ERROR.fullmatch(cell))


def is_missing(cell: str) -> bool:
    """Whether a cell is empty, a placeholder for a missing value, or a spreadsheet's error."""
    return bool(_MISSING.fullmatch(cell)) or is_error(cell)


def is_word(cell: str) -> bool:
    """Whether a cell is neither missing nor a number, be it infinite or in another notation."""
    return describe(cell).startswith("the text") and not is_number(cell)


def is_numeric(column: pd.Series) -> bool:
    """Whether a column holds NumPy's numbers."""
    return isinstance(column.dtype, np.dtype) and column.dtype.kind in "fiub"


def is_number(cell: str) -> bool:
    """Whether a cell is a number in any notation."""
    return to_number(cell, ".", True) is not None or to_number(cell, ",", True) is not None


def decimal_mark(cells: Iterable[str], doubtful: str) -> str | None:
    """The mark of the first cell that settles it. Those in `doubtful` may part thousands."""
    doubt = None
    for cell in map(str.strip, cells):
        for mark in ".,":
            if mark in cell and to_number(cell, mark) is not None:
                if mark not in doubtful or not _EITHER_WAY.fullmatch(cell):
                    return mark
                doubt = doubt or cell
    if doubt:
        raise ValueError(
            f"{doubt!r} may have a decimal mark or a thousands separator. "
            "Pass decimal=',' or decimal='.'."
        )
    return None


def to_text(value: Any) -> str:
    """A value of any type as an id or a label: stripped, with 7.0 as "7" and nothing as ""."""
    if isinstance(value, bytes):
        value = value.decode(errors="backslashreplace")
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value).strip()
    if isinstance(value, float | np.floating) and value.is_integer() and abs(float(value)) < 2**53:
        return str(int(value))
    return "" if pd.isna(value) is True else str(value)


def encode(values: Any) -> tuple[np.ndarray, np.ndarray]:
    """Each value's position among the distinct texts, and those in order of appearance."""
    series = pd.Series(values)
    try:
        codes, distinct = series.factorize(use_na_sentinel=False)
    except TypeError:  # cells that hold lists
        codes, distinct = series.map(str).factorize()
    merged, texts = pd.factorize(np.array([to_text(value) for value in distinct], dtype=object))
    return merged[codes], texts


def to_categories(values: Any) -> pd.Categorical:
    """Cells as categories of text, in which every placeholder is a missing value."""
    codes, texts = encode(values)
    known = pd.Index(sorted(text for text in texts if not is_missing(text)), dtype=str)
    return pd.Categorical.from_codes(known.get_indexer(texts)[codes], known)


def first_true(mask: Any) -> int | None:
    """The position of the first true value, if any."""
    return int(np.argmax(mask)) if np.any(mask) else None


def is_monotonic(values: np.ndarray) -> bool:
    """Whether several numbers only rise, or only fall."""
    return len(values) > 1 and abs(np.sign(np.diff(values)).sum()) == len(values) - 1


def parse_numbers(tokens: Sequence[str], line: int) -> np.ndarray:
    """The finite numbers on one line of a file."""
    try:
        values = np.array(tokens, dtype=float)
        if np.isfinite(values).all() and "_" not in "".join(tokens):
            return values
    except ValueError:
        pass
    bad = next((t for t in tokens if not _PLAIN.fullmatch(t) or np.isinf(float(t))), "")
    raise ValueError(f"line {line} has {describe(bad)} where a number belongs.")


def describe(cell: str) -> str:
    """A cell that is no finite number, for a message."""
    if cell == UNCALCULATED:
        return "a formula without a stored result"
    if is_error(cell):
        return f"the spreadsheet error {cell}"
    if is_missing(cell):
        return "a missing value"
    if cell.lower().lstrip("+-") in ("inf", "infinity") or np.isinf(to_number(cell) or 0):
        return "an infinite value"
    return f"the text {cell[:40]!r}"


def listing(items: Iterable[Any], most: int = 8) -> str:
    """The first few items, for a message."""
    shown = [repr(str(item)[:80]) for item in items]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if shown[most:] else "")
