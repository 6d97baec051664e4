"""What the caller says about a file."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral

Column = str | int

BAG_NAMES = ("bag", "bag id", "bagid", "bag name")
LABEL_NAMES = ("label", "labels", "class", "bag label", "target")


def fold(name: str) -> str:
    """A name without what people vary: letter case, spacing, underscores and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def as_tuple(columns: Column | Iterable[Column] | None) -> tuple[Column, ...]:
    """No column, one or several, as a tuple."""
    if isinstance(columns, Iterable) and not isinstance(columns, str):
        return tuple(columns)
    return () if columns is None else (columns,)


@dataclass(frozen=True)
class Options:
    """The arguments of `read_bags`, as the readers use them."""

    bag: Column | tuple[Column, ...] | None = None
    label: Column | None = None
    group: Column | None = None
    ignore: tuple[Column, ...] = ()
    labelled: bool = True
    labels_apart: bool = False  # another table has them, so no column here is the label
    take_max: bool = False
    key: str | None = None
    header: bool | None = None
    decimal: str | None = None
    features: tuple[str, ...] | None = None
    # For a second file that is sparse: the first one's number of features.
    n_features: int | None = None
    keep: tuple[Column, ...] = ()
    file: Column | None = None
    one_bag: bool = False
    skip_unlisted: bool = False
    encoding: str | None = None
    as_frame: bool = False
    text_features: tuple[Column, ...] = ()
    all_text: bool = False  # as for a table of labels

    def __post_init__(self) -> None:
        wrong = [
            c for c in self.columns if isinstance(c, bool) or not isinstance(c, str | Integral)
        ]
        if wrong:
            raise ValueError(f"A column goes by its name or its position; got {wrong[0]!r}.")
        try:
            "".encode(self.encoding or "utf-8")
        except (LookupError, TypeError):
            raise ValueError(
                f"encoding must name a text encoding, such as 'cp1251'; got {self.encoding!r}."
            ) from None

    @property
    def roles(self) -> list[Column]:
        """The columns that the caller gives as bag, label, group or file."""
        given = (*as_tuple(self.bag), self.label, self.group, self.file)
        return [column for column in given if column is not None]

    @property
    def columns(self) -> list[Column]:
        """Every column that the caller mentions."""
        return [*self.roles, *self.ignore, *self.keep]

    @property
    def names(self) -> set[str]:
        """The folded names that mark a row as the header."""
        return {fold(c) for c in self.columns if isinstance(c, str)} | {*BAG_NAMES}
