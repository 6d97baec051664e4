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
    encoding: str | None = None,
    keep: Column | Iterable[Column] = (),
    file: Column | None = None,
    unlisted: str = "error",
    as_frame: bool = False,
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
    bag : str, int or False, optional
        The column of bag ids, by name or by position from 0 (-1 is the last). It is guessed
        only where there is no doubt. False reads a whole table as one bag.
    label : str, int or False, optional
        The column of labels, guessed likewise. False reads the bags without labels.
    group : str or int, optional
        The column that says what each bag belongs to, such as a patient.
    ignore : str, int or a sequence of them, default=()
        Columns to leave out. All other columns, but for an index, are features.
    mixed_labels : {"error", "max"}, default="error"
        What to do where labels disagree within a bag: refuse, or take their maximum.
    table : path or DataFrame, optional
        For a folder of one file per bag, the table of labels, to which `bag`, `label`, `group`
        and `file` then refer. The default is the folder's only table or, among tables that are
        bags, `labels.csv`.
    key : str, optional
        The data set in each `.h5` file (by default "features" or "feats"), or the sheet of a
        workbook that has several.
    header : bool, optional
        Whether the table has a row of column names, where that is in doubt.
    decimal : {".", ","}, optional
        The decimal mark, where that is in doubt. Stating it also allows thousands separators.
    encoding : str, optional
        The encoding of text files, such as "cp1251" or "gbk". It is not needed for UTF-8,
        UTF-16 and Windows-1252.
    keep : str, int or a sequence of them, default=()
        Columns that describe the instances, such as a tile's name and position. They go into
        `instance_info`, and are not features. The `coords` of `.h5` files always go there.
    file : str or int, optional
        The column of the table of labels that gives each file's name or path. If `bag` is
        another column, such as the patient, all files with the same id there form one bag.
    unlisted : {"error", "skip"}, default="error"
        What to do with bag files that the table of labels does not list.
    as_frame : bool, default=False
        Whether to give each bag as a DataFrame, which keeps missing values as NaN and text
        columns as categories. Otherwise bags are arrays, and such cells are refused.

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
    TypeError
        If `path` is another library's table or array. The message says how to convert it.
    FileNotFoundError
        If a path does not exist.
    ImportError
        If Parquet, xlsx, `.h5` or `.zst` is read without the `io` extra.

    Warns
    -----
    UserWarning
        If a feature, an id or a class may be something else.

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
    >>> raw = rows.assign(area=[0.5, 1.0, None], stain=["HE", "IHC", "HE"])
    >>> read_bags(raw, bag="slide", label="ill", as_frame=True).bags[0]
       area stain
    0   0.5    HE
    1   NaN    HE
    """
    from mil.datasets._readers.layouts import read  # pandas is slow to import

    check_choice("mixed_labels", mixed_labels, ("error", "max"))
    check_choice("unlisted", unlisted, ("error", "skip"))
    check_choice("header", header, (None, True, False))
    check_choice("decimal", decimal, (None, ".", ","))
    check_choice("as_frame", as_frame, (False, True))
    options = Options(
        bag=None if bag is False else bag,
        one_bag=bag is False,
        label=None if label is False else label,
        group=group,
        ignore=_as_tuple(ignore),
        keep=_as_tuple(keep),
        file=file,
        skip_unlisted=unlisted == "skip",
        labelled=label is not False and not (bag is False and label is None),
        take_max=mixed_labels == "max",
        key=key,
        header=header,
        decimal=decimal,
        encoding=encoding,
        as_frame=as_frame,
    )
    return read(path, table, options)


def _as_tuple(columns: Column | Iterable[Column] | None) -> tuple[Column, ...]:
    if isinstance(columns, Iterable) and not isinstance(columns, str):
        return tuple(columns)
    return () if columns is None else (columns,)
