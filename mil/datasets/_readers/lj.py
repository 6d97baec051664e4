"""The LJ sets: one number per line. Counts of features and bags, then size, values and label."""

from itertools import islice

import numpy as np

from mil.datasets._dataset import Dataset
from mil.datasets._readers.cells import parse_numbers
from mil.datasets._readers.files import check_memory, check_size
from mil.datasets._readers.options import Options
from mil.datasets._readers.text import TextFile


def read_lj(file: TextFile, options: Options) -> Dataset:
    """Labels are real numbers, and bags are numbered from 1."""
    check_memory(len(file.content))
    lines = file.lines("#")

    def take(count: int, what: str) -> tuple[int, np.ndarray]:
        found = list(islice(lines, count))
        if len(found) < count:
            raise ValueError(f"it ends before {what}. It is truncated, or a count is wrong.")
        try:
            return found[0][0], parse_numbers([text for _, text in found], 0)
        except ValueError:
            for number, text in found:
                parse_numbers([text], number)
            raise

    def take_count(what: str) -> int:
        number, (value,) = take(1, what)
        if value < 1 or value % 1:
            raise ValueError(f"line {number} has {value:g} for {what}, which is no count.")
        return int(value)

    n_features, n_bags = take_count("the number of features"), take_count("the number of bags")
    check_size(n_bags, n_features, bytes_each=0)
    bags, labels = [], []
    for bag in range(1, n_bags + 1):
        size = take_count(f"the size of bag {bag}")
        check_size(size, n_features, bytes_each=0)  # only what the file holds is allocated
        values = take(size * n_features + 1, f"the end of bag {bag}")[1]
        bags.append(values[:-1].reshape(size, n_features))
        labels.append(values[-1])
    if extra := next(lines, None):
        raise ValueError(f"line {extra[0]} lies beyond the {n_bags} bags that the file declares.")
    y = np.array(labels) if options.labelled else None
    return Dataset(bags, y, np.arange(1, n_bags + 1).astype(str))
