"""Three files: `data.csv` with one column per instance, `bagids.csv` and `labels.csv`."""

from pathlib import Path

import numpy as np

from mil.datasets._dataset import Dataset
from mil.datasets._readers.assemble import from_matrix
from mil.datasets._readers.cells import parse_numbers
from mil.datasets._readers.files import check_memory, check_size, errors_about
from mil.datasets._readers.options import Options
from mil.datasets._readers.text import TextFile

NAMES = ("data.csv", "bagids.csv", "labels.csv")


def read_three_files(data: Path, ids: Path, labels: Path, options: Options) -> Dataset:
    """Without the file of labels, the bags are unlabelled."""
    bag_ids = _entries(ids, options)
    rows = []
    with errors_about(data.name):
        file = TextFile(data, options.encoding)
        check_memory(2 * len(file.content))
        for number, line in file.lines("#"):
            rows.append(parse_numbers(line.split("," if "," in line else None), number))
            if len(rows[-1]) != len(bag_ids):
                raise ValueError(
                    f"line {number} has {len(rows[-1])} values, but {ids.name} lists "
                    f"{len(bag_ids)} instances. Is a file truncated, or this one not transposed?"
                )
        counts = rows and len(bag_ids) > 3 and rows[0][0] in (0, 1) and all(np.diff(rows[0]) == 1)
        if counts and options.header is None:
            raise ValueError(
                "its first row counts the columns, so it may be a header. "
                "Pass header=True or header=False."
            )
        rows = rows[1:] if counts and options.header else rows
        check_size(len(bag_ids), len(rows), bytes_each=17)
    X = np.array(rows).reshape(len(rows), len(bag_ids)).T
    flags = _entries(labels, options) if options.labelled and labels.exists() else None
    return from_matrix(X, bag_ids, flags, options)


def _entries(path: Path, options: Options) -> list[str]:
    with errors_about(path.name):
        return [line for _, line in TextFile(path, options.encoding).lines("#")]
