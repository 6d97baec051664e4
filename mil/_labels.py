"""Labels that are not what they seem. The readers and `fit` refuse them by name."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

_NINES = [10.0**n - last for n in range(2, 10) for last in (1, 0.1, 0.01)]
_CODES = np.array([-1, -9, -999.25, *_NINES, *(-code for code in _NINES)])
# Surveys use these beside the nines, for "refused" and "does not know".
_COMPANIONS = [7, 8, 77, 88, 97, 98, 777, 888, 997, 998, 7777, 8888, 9997, 9998]
_SPARE = np.array([*_CODES[1:], *_COMPANIONS[2:], *(-code for code in _COMPANIONS)])
_MANY = 10  # distinct numbers, from which on they look like amounts and not like classes

_PLACEHOLDER = re.compile(r"|\?|#?n/a|<?na>?|n\.[ad]\.?|nan|null", re.IGNORECASE)
# Beside a single other class these are classes, as in "present" and "missing".
_NO_ANSWER = re.compile(
    r"\.|unk(nown)?|missing|tbd|no data|un(specified|determined|labell?ed)"
    r"|not (available|applicable|known|provided|reported|recorded|assessed|done)",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?")
_LIMIT = re.compile(r"[<>≤≥]")
_LIST = re.compile(r"\[.*\]|\{.*\}|\(['\"].*\)")


def check_labels(y: Any) -> None:
    """Refuse labels that a model would learn as something that they are not.

    These are a code for a missing value, amounts among which some are text such as "<5", several
    labels for one bag, and codes that differ only by leading zeros. `y` has one label per bag.
    """
    labels = np.asarray(y, dtype=None if hasattr(y, "dtype") else object).ravel()
    if labels.dtype.kind in "fiu":
        _refuse_missing_code(labels.astype(float))
        return
    if sets := [label for label in labels if isinstance(label, list | tuple | set | np.ndarray)]:
        raise _several_labels(sets[0])
    texts = [str(label).strip() for label in labels]
    distinct = list(dict.fromkeys(texts))
    words = [text for text in distinct if not _NUMBER.fullmatch(text)]
    numbers = np.array([float(t.replace(",", ".")) for t in texts if _NUMBER.fullmatch(t)])
    check_leading_zeros(distinct)
    _refuse_missing_word(words, len(distinct))
    _refuse_missing_code(numbers)
    if len(words) > 1 and len(set(numbers)) == 1 and numbers[0] in _CODES[1:]:
        raise _missing(f"{numbers[0]:.12g}", "If it is a class, give it a name.")
    _refuse_text_among_amounts(words, numbers)
    if words:
        _refuse_sets(distinct)


def check_leading_zeros(texts: Iterable[str]) -> None:
    """Refuse codes such as 058 and 0058, which are one as numbers and two as text."""
    seen: dict[str, str] = {}
    for text in filter(_NUMBER.fullmatch, texts):
        if (other := seen.setdefault(re.sub(r"^0+(?=\d)", "", text), text)) != text:
            raise ValueError(
                f"The labels {other!r} and {text!r} differ only by leading zeros. If they are one "
                "class, write it in one way. If they are two, put a letter before every code."
            )


def _missing(label: str, otherwise: str) -> ValueError:
    return ValueError(
        f"The label {label} looks like a code for a missing value, which a model would learn. "
        f"Leave out the bags that have it, or fill in their labels. {otherwise}"
    )


def _several_labels(label: object) -> ValueError:
    return ValueError(
        f"The label {label!r} looks like a set of labels, but a bag has only one. Make a yes-or-no "
        "label for each member of the sets, and fit a model to each. If every combination is a "
        "class of its own, give it a name of one word."
    )


def _refuse_missing_word(words: list[str], n_classes: int) -> None:
    for word in words:
        if _PLACEHOLDER.fullmatch(word) or (n_classes > 2 and _NO_ANSWER.fullmatch(word)):
            raise _missing(repr(word), "If it is a class, give it another name, such as 'other'.")


def _refuse_missing_code(numbers: np.ndarray) -> None:
    """A customary code is refused only where it stands apart from all the other labels."""
    values, counts = np.unique(numbers[np.isfinite(numbers)], return_counts=True)
    rounded = values.clip(-1e12, 1e12).round(3)  # single precision does not hold 999.9 exactly
    for at in np.flatnonzero(np.isin(rounded, _CODES)):
        others = values[~np.isin(rounded, [rounded[at], *_SPARE])]
        if len(others) > 1 and _stands_apart(rounded[at], counts[at] > 1, others):
            raise _missing(
                f"{rounded[at]:.12g}",
                f"The others lie between {others[0]:.6g} and {others[-1]:.6g}. If it is a class, "
                "give the classes names. If it is a true amount, add 0.002 to it.",
            )


def _stands_apart(code: float, repeats: bool, others: np.ndarray) -> bool:
    gap, spread = max(others[0] - code, code - others[-1]), others[-1] - others[0]
    many, fractions = len(others) >= _MANY, bool((others % 1).any())
    only_negative = code < 0 <= others[0]
    if code == -1:  # also a class, and the step below 0 on a scale
        return only_negative and repeats and many and (fractions or others[0] > 1)
    if only_negative and (repeats or fractions or gap > spread):
        return True
    # An honest outlier seldom has exactly this value, and hardly ever twice.
    return gap > (spread / 2 if repeats and many else 3 * spread)


def _refuse_text_among_amounts(words: list[str], numbers: np.ndarray) -> None:
    values = np.unique(numbers)
    is_scale = bool((np.diff(values) == 1).all())  # as in the classes 0, 1, 2 and ">2"
    limits = [word for word in words if _LIMIT.match(word)]
    fewest = 2 if (values % 1).any() else _MANY
    seldom_repeat = len(values) >= max(fewest, 2 * len(numbers) / 3, len(words))
    if (limits and (len(values) > _MANY or not is_scale)) or (words and seldom_repeat):
        raise ValueError(
            f"The labels are amounts, but {(limits or words)[0]!r} is text, so that every amount "
            "would be a class. Replace it by a number, such as the limit of detection, or leave "
            "out its bags, or divide all the amounts into classes."
        )


def _refuse_sets(labels: list[str]) -> None:
    """In "wren;robin" and "robin" a part leads one label and follows in another.

    It does not in "carcinoma, ductal" and "carcinoma, lobular", which are two classes.
    """
    parts = {}
    for label in labels:
        inner = label[1:-1] if _LIST.fullmatch(label) else label
        parts[label] = [part.strip(" '\"") for part in re.split("[;,|]", inner)]
    leading = {first for first, *_ in parts.values()}
    sets = [label for label, (first, *rest) in parts.items() if leading & set(rest) - {first, ""}]
    # These separators also occur in names, so all the parts must be labels, and more than once.
    words = {label: set(re.split(r"[\s/+&]+", label)) for label in labels}
    joined = [label for label, some in words.items() if len(some) > 1 and some <= words.keys()]
    if sets or len(joined) > 1:
        raise _several_labels((sets or joined)[0])
