"""Finding a benchmark set by its name."""

import difflib
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING, Any

from mil._parameters import check_choice
from mil.datasets._benchmarks import BENCHMARKS, COREL_CATEGORIES, Benchmark, corel_subset
from mil.datasets._dataset import Dataset
from mil.datasets._files import File

if TYPE_CHECKING:  # pandas is slow to import
    import pandas as pd

_CATEGORIES = [name.lower() for name in COREL_CATEGORIES]


def unknown(kind: str, name: Any, known: Iterable[str], where: str = "") -> ValueError:
    """The error for a name that is none of those known, with the nearest of them."""
    known = list(dict.fromkeys(known))
    lower = {option.lower(): option for option in known}
    close = difflib.get_close_matches(str(name).lower(), lower, 1)
    guess = f" Did you mean {lower[close[0]]!r}?" if close else ""
    plain = ", ".join(option for option in known if "," not in option)
    return ValueError(f"There is no {kind} {name!r}{where}.{guess} Choose from: {plain}.")


def corel_name(categories: str | Iterable[str]) -> str:
    """The name of the set that holds some of COREL's categories, for `load` and `compare`.

    Parameters
    ----------
    categories : list of str, or comma-separated str
        Two or more of `COREL_CATEGORIES`, in any order and case.

    Examples
    --------
    >>> from mil.datasets import COREL_CATEGORIES, corel_name
    >>> corel_name(["Horses", "Beach"]), corel_name(COREL_CATEGORIES[:10])
    ('beach-horses', 'corel10')
    """
    given = categories.split(",") if isinstance(categories, str) else list(categories)
    names = [str(name).strip().lower() for name in given]
    for name, written in zip(names, given, strict=True):
        if name not in _CATEGORIES:
            raise unknown("COREL category", written, COREL_CATEGORIES)
    if len(set(names)) < max(len(names), 2):
        raise ValueError(f"categories must be two or more of COREL's, each once; got {given}.")
    names.sort(key=_CATEGORIES.index)
    return f"corel{len(names)}" if names in (_CATEGORIES[:10], _CATEGORIES) else "-".join(names)


def benchmark_name(name: str) -> str:
    """A benchmark set's name as the package spells it. The name in its stored keys serves too."""
    lower = str(name).lower()
    if lower in BENCHMARKS:
        return lower
    if "-" in lower and set(lower.split("-")) & set(_CATEGORIES):
        return corel_name(lower.split("-"))
    for known, record in BENCHMARKS.items():
        if lower == record.stored_as:
            return known
    raise unknown("data set", name, BENCHMARKS)


def benchmark(name: str) -> Benchmark:
    """The record of a benchmark set."""
    name = benchmark_name(name)
    return BENCHMARKS.get(name) or corel_subset(name.title().split("-"))


def benchmarks(names: Iterable[str] | None = None) -> "pd.DataFrame":
    """Describe benchmark sets, without loading them.

    Parameters
    ----------
    names : list of str or None, default=None
        None is all of them, but for the further sets that `corel_name` can name.

    Returns
    -------
    DataFrame
        A row for each name. Sets with one `source` are not independent evidence. `repeats` and
        `folds` are the book's protocol, in which one fold is a split in halves. A set is
        `available` if it is `bundled` with the package or has been fetched. The other columns are
        `title`, `regression`, `credit` and `licence`.
    """
    import pandas as pd

    @cache  # sets share files
    def is_there(file: File) -> bool:
        try:
            return bool(file.find())
        except FileNotFoundError:
            return False

    names = [names] if isinstance(names, str) else BENCHMARKS if names is None else names
    records = {benchmark_name(name): benchmark(name) for name in names}
    columns = ["title", "source", "repeats", "folds", "regression", "credit", "licence", "bundled"]
    rows = [[getattr(record, column) for column in columns] for record in records.values()]
    table = pd.DataFrame(rows, pd.Index(list(records), name="name"), columns)
    return table.assign(available=[all(map(is_there, r.files)) for r in records.values()])


def load(name: str, *, subset: str = "train") -> Dataset:
    """Load a benchmark set. Nothing is downloaded.

    Parameters
    ----------
    name : str
        These ship with the package: "musk1", "musk2", "elephant", "corel10", "corel20", and any
        two or more of COREL's categories, such as "buses-dinosaurs". MUSK also comes in its other
        common forms, such as "musk1-angstroms" and "musk2-standardised".

        The others are looked for in `$MIL_DATA`, then where `mil-book fetch` puts them. The
        papers use "fox", "tiger", "lj-16.30.2", "lj-80.166.1" and "lj-160.166.1". The wider
        benchmark adds "mutagenesis1", "mutagenesis2", "newsgroups1", "newsgroups-hockey",
        "protein", "ucsb-breast", "web1", and 13 bird species such as "birds-brcr".

        The mutagenesis sets and the birds have `groups`, which keep identical molecules, or
        neighbouring recordings, in one fold. A name such as "birds-brcr-ungrouped" gives the same
        bags without them, for the customary splits.
    subset : {"train", "test"}, default="train"
        The LJ sets alone come with a second file of test bags.

    Returns
    -------
    Dataset
        Labels are 0 and 1, LJ's real values, or positions in `COREL_CATEGORIES`; of just two
        categories, the earlier is 1 and the other 0. In the LJ sets the first instance gives the
        label away, so shuffle within bags before you compare methods. The birds and
        "newsgroups-hockey" have `instance_labels`: 1, 0, or -1 if nobody labelled the instance.

    Raises
    ------
    FileNotFoundError
        If the set has not been fetched.
    ValueError
        If a file fails its checksum.

    Examples
    --------
    >>> from mil.datasets import load
    >>> load("musk1")
    Dataset(92 bags, 476 instances, 166 features)
    """
    record = benchmark(name)
    check_choice(f"subset of {name}", subset, ("train", "test")[: 1 + bool(record.test_files)])
    files = record.test_files if subset == "test" else record.files
    return record.parse([file.find() for file in files])
