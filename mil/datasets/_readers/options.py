"""What the caller says about a file."""

import unicodedata
from dataclasses import dataclass
from numbers import Integral

Column = str | int

BAG_NAMES = ("bag", "bag id", "bagid", "bag name")
LABEL_NAMES = ("label", "labels", "class", "bag label", "target")


def fold(name: str) -> str:
    """A name without what people vary: letter case, spacing, underscores and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


@dataclass(frozen=True)
class Options:
    """The arguments of `read_bags`, as the readers use them."""

    bag: Column | None = None
    label: Column | None = None
    group: Column | None = None
    ignore: tuple[Column, ...] = ()
    labelled: bool = True
    take_max: bool = False
    key: str | None = None
    header: bool | None = None
    decimal: str | None = None
    # For a second file that must match a first: the only features to read, in this order.
    features: tuple[str, ...] | None = None
    # For a second file that is sparse: the first one's number of features.
    n_features: int | None = None
    keep: tuple[Column, ...] = ()
    file: Column | None = None
    one_bag: bool = False
    skip_unlisted: bool = False
    encoding: str | None = None
    as_frame: bool = False
    # For a second file: the features that are text in the first, though they may look like numbers.
    text_features: tuple[str, ...] = ()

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
        return [c for c in (self.bag, self.label, self.group, self.file) if c is not None]

    @property
    def columns(self) -> list[Column]:
        """Every column that the caller mentions."""
        return [*self.roles, *self.ignore, *self.keep]

    @property
    def names(self) -> set[str]:
        """The folded names that mark a row as the header."""
        return {fold(c) for c in self.columns if isinstance(c, str)} | {*BAG_NAMES}
