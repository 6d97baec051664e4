"""`read_bags`, over one reader a file layout."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from mil._parameters import check_choice
from mil.datasets._dataset import Dataset
from mil.datasets._readers.options import Column, Options

if TYPE_CHECKING:
    import pandas as pd


def read_bags(
    path: "str | os.PathLike[str] | pd.DataFrame",
    *,
    bag: Column | None = None,
    label: Column | None = None,
    group: Column | None = None,
    ignore: Column | Iterable[Column] = (),
    mixed_labels: str = "error",
    table: "str | os.PathLike[str] | pd.DataFrame | None" = None,
    key: str | None = None,
    header: bool | None = None,
    decimal: str | None = None,
) -> Dataset:
    """Read your own bags. The layout is told by content, and nothing is unpickled.

    Parameters
    ----------
    path : path or DataFrame
        A table with one row an instance (CSV, TSV, gzip, Parquet, xlsx or a DataFrame); UCI or
        C4.5 data; Weka's ARFF; Andrews' `.svm` or `.mat`; an old PRTools `.mat`; an LJ file; a
        folder with `data.csv`, `bagids.csv` and `labels.csv`; or a folder with one `.npy` or
        `.h5` file a bag.
    bag : str or int, optional
        The column of bag ids, by name or by position from 0 (-1 is the last). It is guessed
        only where there is no doubt.
    label : str, int or False, optional
        The column of labels, guessed likewise. False reads the bags without labels.
    group : str or int, optional
        The column that says what each bag belongs to, such as a patient.
    ignore : str, int or a sequence of them, default=()
        Columns to leave out. All other columns are features.
    mixed_labels : {"error", "max"}, default="error"
        What to do where labels disagree within a bag: refuse, or take their maximum.
    table : path or DataFrame, optional
        For a folder of one file a bag, the table of labels, to which the column arguments
        then refer. The default is the folder's only table.
    key : str, optional
        The data set in each `.h5` file (by default "features" or "feats"), or the sheet of a
        workbook that has several.
    header : bool, optional
        Whether the table has a row of column names, where that is in doubt.
    decimal : {".", ","}, optional
        The decimal mark, where that is in doubt. Stating it also allows thousands separators.

    Returns
    -------
    Dataset
        Bags in the order in which they first appear. Ids and groups are text. Labels are
        numbers if all of them are, and None for unlabelled bags.

    Raises
    ------
    ValueError
        If the content is ambiguous, wrong or too large. The message names the file, the line
        or bag, and the cause.
    FileNotFoundError
        If a path does not exist.
    ImportError
        If Parquet, xlsx or `.h5` is read without the `io` extra.

    Examples
    --------
    >>> import pandas as pd
    >>> from mil.datasets import read_bags
    >>> rows = pd.DataFrame(
    ...     {"slide": ["007", "7", "007"], "ill": [1, 0, 1], "area": [0.5, 1.0, 2.5]}
    ... )
    >>> data = read_bags(rows, bag="slide", label="ill")
    >>> data
    Dataset(2 bags, 3 instances, 1 features)
    >>> data.bag_ids.tolist(), data.y.tolist(), data.feature_names
    (['007', '7'], [1, 0], ('area',))
    """
    from mil.datasets._readers.layouts import read  # pandas is slow to import

    check_choice("mixed_labels", mixed_labels, ("error", "max"))
    check_choice("header", header, (None, True, False))
    check_choice("decimal", decimal, (None, ".", ","))
    options = Options(
        bag=bag,
        label=None if label is False else label,
        group=group,
        ignore=tuple(ignore)
        if isinstance(ignore, Iterable) and not isinstance(ignore, str)
        else (ignore,) * (ignore is not None),
        labelled=label is not False,
        take_max=mixed_labels == "max",
        key=key,
        header=header,
        decimal=decimal,
    )
    return read(path, table, options)
