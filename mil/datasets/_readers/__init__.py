"""`read_bags`, over one reader a file layout."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from mil._parameters import check_choice
from mil.datasets._dataset import Dataset
from mil.datasets._readers.options import Column, Options, as_tuple

if TYPE_CHECKING:
    import pandas as pd


def read_bags(
    path: "str | os.PathLike[str] | pd.DataFrame",
    *,
    bag: Column | Iterable[Column] | None = None,
    label: Column | None = None,
    group: Column | None = None,
    ignore: Column | Iterable[Column] = (),
    mixed_labels: str = "error",
    table: "str | os.PathLike[str] | pd.DataFrame | None" = None,
    key: str | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    keep: Column | Iterable[Column] = (),
    file: Column | None = None,
    unlisted: str = "error",
    as_frame: bool = False,
    features: str | Iterable[str] = (),
    text: Column | Iterable[Column] = (),
) -> Dataset:
    """Read your own bags. The layout is told by content, and nothing is unpickled.

    Parameters
    ----------
    path : path or DataFrame
        A table with one row per instance (CSV or TSV, perhaps compressed, Parquet, xlsx or a
        DataFrame); UCI or C4.5 data; Weka's or KEEL's ARFF; Andrews' `.svm` or `.mat`; an old
        PRTools `.mat`; an LJ file; a folder with `data.csv`, `bagids.csv` and `labels.csv`; a
        folder with one `.npy`, `.h5`, CSV, Parquet or xlsx file per bag; one such file; or, with
        `file`, a table that lists such files.
    bag : str, int, a sequence of them or False, optional
        The column of bag ids, by name or by position from 0 (-1 is the last), or several that
        name a bag together. It is guessed only where there is no doubt. False means one bag.
    label : str, int or False, optional
        The column of labels, guessed likewise. False reads the bags without labels.
    group : str or int, optional
        The column that says what each bag belongs to, such as a patient.
    ignore : str, int or a sequence of them, default=()
        Columns to leave out. All other columns, but for an index, are features.
    mixed_labels : {"error", "max"}, default="error"
        What to do where labels disagree within a bag: refuse, or take their maximum.
    table : path or DataFrame, optional
        The table of labels, for a long table or a folder of one file per bag. A folder's default
        is its only table or, among tables that are bags, `labels.csv`.
    key : str, optional
        The data set in each `.h5` file (by default "features" or "feats"), or the sheet of a
        workbook that has several.
    header : bool, optional
        Whether the table has a row of column names, where that is in doubt.
    decimal : {".", ","}, optional
        The decimal mark, where that is in doubt. Stating it also allows thousands separators.
    encoding : str, optional
        The encoding of text files, such as "cp1251" or "gbk". It is not needed for UTF-8,
        Windows-1252, and UTF-16 with a byte-order mark.
    keep : str, int or a sequence of them, default=()
        Columns that describe the instances, such as a tile's name and position. They go into
        `instance_info`, and are not features. The `coords` of `.h5` files always go there.
    file : str or int, optional
        The column of the table of labels that gives each file's name or path. If `bag` is
        another column, such as the patient, all files with the same id there form one bag.
    unlisted : {"error", "skip"}, default="error"
        What to do with bags that the table of labels does not list.
    as_frame : bool, default=False
        Whether to give each bag as a DataFrame, which keeps missing values as NaN and text
        columns as categories. Otherwise bags are arrays, and such cells are refused.
    features : str or a sequence of str, default=()
        The only features to read, in this order, such as those that a model was trained on.
    text : str, int or a sequence of them, default=()
        Features to keep as text, so that "01" stays a code. It implies `as_frame=True`.

    Returns
    -------
    Dataset
        Bags in the order in which they first appear. Ids and groups are text. Labels are
        numbers or Booleans if all of them are, otherwise text, and None for unlabelled bags.

    Raises
    ------
    ValueError
        If the content is ambiguous, wrong or too large. The message names the file, the line
        or bag, and the cause.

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
    check_choice("unlisted", unlisted, ("error", "skip"))
    check_choice("header", header, (None, True, False))
    check_choice("decimal", decimal, (None, ".", ","))
    check_choice("as_frame", as_frame, (False, True))
    ids = () if bag is False else as_tuple(bag)
    options = Options(
        bag=ids[0] if len(ids) == 1 else ids or None,
        one_bag=bag is False,
        label=None if label is False else label,
        group=group,
        ignore=as_tuple(ignore),
        keep=as_tuple(keep),
        file=file,
        skip_unlisted=unlisted == "skip",
        labelled=label is not False and not (bag is False and label is None),
        take_max=mixed_labels == "max",
        key=key,
        header=header,
        decimal=decimal,
        encoding=encoding,
        as_frame=as_frame or bool(as_tuple(text)),
        features=tuple(map(str, as_tuple(features))) or None,
        text_features=as_tuple(text),
    )
    data = read(path, table, options)
    if options.features and data.feature_names is None:
        raise ValueError(f"{path}: its features have no names, so leave out features=.")
    return data
