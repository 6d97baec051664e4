"""Which column of a long table is the bag, the label, a feature or none of these."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from mil._warn import warn
from mil.datasets._dataset import Dataset
from mil.datasets._readers import cells
from mil.datasets._readers.assemble import Membership
from mil.datasets._readers.options import BAG_NAMES, LABEL_NAMES, Options, fold
from mil.datasets._readers.table import Table

# What pandas, readr and Arrow call a column that came without a name.
_UNNAMED = re.compile(r"Unnamed: \d+([._].*)?|\.\.\.\d+|__index_level_\d+__", re.IGNORECASE)
# What base R, older readr and data.table call it, but people call features so too.
_PERHAPS_UNNAMED = re.compile(r"X(\.\d+)?|X1|V1")
_SUCCESSORS = {"X": "Y", "X1": "X2", "V1": "V2"}
_INDEX_NAMES = ("index", "level 0", "row", "row number", "#", "rowid", "rowname", "row.names")
_OTHER_LABELS = (*LABEL_NAMES, "instance label", "instance labels", "slide label")
_FEWEST_COUNTED = 10  # in fewer rows, a feature may well be 1, 2, 3, ...


def guess_bag(table: Table, label: int | None, left_out: set[int | None]) -> int:
    """The column with the name of a bag id or, without a header, the only one that fits."""
    found = [j for j in table.called(BAG_NAMES) if j not in left_out]
    if table.names is None and len(table.columns) > 2:
        for j in {0, 1} - left_out - {label}:
            column = table.columns[j]
            if column.isna().any() or column.is_unique:
                continue
            members = Membership(column, table.place)
            others = (1 - j, -1) if label is None else (label,)
            if any(_is_class_of(table.columns[k], members) for k in others):
                found.append(j)
        if found == [1] and label is None and 0 not in left_out:
            # Unless it is the class, what stands before the ids may be anything.
            by_second = Membership(table.columns[1], table.place)
            found = found if _is_class_of(table.columns[0], by_second) else []
    if len(found) != 1:
        raise ValueError(
            "pass bag= to say which column holds the bag ids, or bag=False if it is all one bag. "
            + table.overview()
        )
    return found[0]


def guess_label(table: Table, free: list[int], members: Membership, options: Options) -> int | None:
    """The column of labels among the free ones. With label=False, it is still no feature."""
    found = [j for j in table.called(LABEL_NAMES) if j in free]
    if found and not (options.labelled or members.is_constant(column := table.columns[found[0]])):
        if column.nunique() > 2 and not options.take_max:  # a name alone does not make a label
            return None
        warn(f"{table.title(found[0])} was left out as labels. If it is a feature, rename it.")
    if table.names is None:
        edges = {0, 1, len(table.columns) - 1}.intersection(free)
        found = sorted(j for j in edges if _is_class_of(table.columns[j], members))
        if found and not options.labelled and options.bag is not None:
            warn(f"Column {found[0]} was read as a feature. If it is the label, pass ignore=.")
            return None
    if len(found) == 1:
        return found[0]
    # Whatever is constant within every bag could be a label.
    constant = (j for j in free if options.labelled and members.is_constant(table.columns[j]))
    if options.labelled and (j := next(iter(found or constant), None)) is not None:
        raise ValueError(
            f"column {table.title(j)} may hold the labels. Pass label= to name their column, "
            "or label=False if there are none."
        )
    return None


def _is_class_of(column: pd.Series, members: Membership) -> bool:
    """Whether a column has two values, one per bag, and fewer than there are bags."""
    return len(cells.encode(column)[1]) == 2 < len(members.ids) and members.is_constant(column)


def bookkeeping(table: Table, free: list[int], bag: int | None, members: Membership) -> set[int]:
    """The columns that are an index, UCI's instance names, or only a trailing separator."""
    if table.names is None:
        found = {j for j in free if j == len(table.columns) - 1 and table.columns[j].isna().all()}
        if bag == 0 and 1 in free and not cells.is_numeric(names := table.columns[1]):
            texts = cells.encode(names)[1]
            unique = len(members.ids) < len(names) and members.never_repeats(names)
            if unique and not any(map(cells.is_number, texts)):
                found.add(1)
        return found
    found, leading, others = set(), True, [table.names[j] for j in free]
    for j, (name, column) in enumerate(zip(table.names, table.columns, strict=True)):
        if not name or _UNNAMED.fullmatch(name):
            in_place = leading or (
                bool(name) and _is_whole(column) and members.never_repeats(column)
            )
            is_index = in_place and (_is_whole(column) or not cells.is_numeric(column))
            if is_index or column.isna().all():
                found.add(j)
            continue
        leading = leading and j in free and _is_named_index(name, column, others, members)
        if leading or (name in ("index", "level_0") and _counts_rows(column, members)):
            found.add(j)
    return found


def _is_named_index(name: str, column: pd.Series, names: list[str], members: Membership) -> bool:
    if fold(name) in _INDEX_NAMES:
        return _is_whole(column) and (column.is_unique or _counts_rows(column, members))
    # Not one of a series of features, nor a coordinate.
    alone = _PERHAPS_UNNAMED.fullmatch(name) and _SUCCESSORS.get(name) not in names
    if not alone or not _is_whole(column):
        return False
    if _counts_rows(column, members):
        return True
    if column.is_unique:  # as after filtering, or a feature
        warn(f"Column {name!r} was read as a feature. If it is R's row names, pass it as ignore=.")
    return False


def _is_whole(column: pd.Series) -> bool:
    return cells.is_numeric(column) and column.dtype != bool and bool((column % 1 == 0).all())


def _counts_rows(column: pd.Series, members: Membership) -> bool:
    """Whether a column numbers the rows from 0 or 1, in the whole table or within each bag."""
    if not _is_whole(column) or column.min() not in (0, 1):
        return False
    steps = column.to_numpy() - column.min()
    positions = np.argsort(members.order) - members.starts[members.codes]  # within each bag
    return np.array_equal(np.sort(steps), np.arange(len(steps))) or (
        len(members.ids) < len(steps) and np.array_equal(steps, positions)
    )


def refuse_labels_as_features(data: Dataset) -> None:
    """Refuse a feature with a label's name whose largest value in each bag tells the label."""
    for j, name in enumerate(data.feature_names or ()):
        if data.y is not None and fold(name) in _OTHER_LABELS:
            tops = [max(pd.DataFrame(bag).iloc[:, j].dropna(), default="") for bag in data.bags]
            n_pairs = len({*zip(tops, data.y, strict=True)})
            mirrors = len(set(data.y)) == len(set(tops)) == n_pairs <= len(tops) / 2
            if n_pairs > 1 and (mirrors or tops == data.y.tolist()):
                raise ValueError(
                    f"column {name!r} repeats the labels. Pass it as ignore= or keep=."
                )


def warn_of_features(
    table: Table, features: list[int], members: Membership, options: Options
) -> None:
    """Name the features that may be something else."""

    def titles(columns: Iterable[int]) -> str:
        return cells.listing(table.names[j] if table.names else j for j in sorted(columns))

    if not options.as_frame and (declared := table.categories.intersection(features)):
        warn(
            f"{titles(declared)}, declared as categories or dates, were read as magnitudes. "
            "Pass as_frame=True to keep categories, or pass them as ignore=."
        )
    if labels := set(table.called(_OTHER_LABELS)).intersection(features):
        warn(f"{titles(labels)} became features. If they are labels, pass them as ignore=.")
    if ids := set(table.called(BAG_NAMES)).intersection(features):
        warn(f"{titles(ids)} became a feature. If it holds ids, pass it as bag= or ignore=.")
    first = table.columns[features[0]]
    if len(features) > 1 and len(first) >= _FEWEST_COUNTED and _counts_rows(first, members):
        warn(
            f"Column {table.title(features[0])} counts the rows, but was read as a feature. "
            "If it is an index, pass it as ignore= or keep=."
        )
