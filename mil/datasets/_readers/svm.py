"""Andrews' sparse text: `instance:bag:label index:value ...`, with indices from 1."""

import re

import numpy as np

from mil._warn import warn
from mil.datasets._dataset import Dataset
from mil.datasets._readers.assemble import from_matrix
from mil.datasets._readers.cells import parse_numbers
from mil.datasets._readers.files import MAX_FEATURES, check_memory, check_size
from mil.datasets._readers.options import Options
from mil.datasets._readers.text import TextFile

LINE = re.compile(r"[^\s:,;]++:([^\s:,;]++):([^\s:,;]*+)((?:\s++[0-9]++:[^\s:]++)*+)\s*")


def read_svm(file: TextFile, options: Options) -> Dataset:
    """Absent features are 0, and the largest index gives the number of features."""
    check_memory(2 * len(file.content))
    numbers, ids, labels, rows, width = [], [], [], [], 0
    for number, line in file.lines("#"):
        found = LINE.fullmatch(line.partition("#")[0])
        if not found:
            raise ValueError(
                f"line {number} is not 'instance:bag:label index:value ...'. Is it truncated?"
            )
        pairs = parse_numbers(found[3].replace(":", " ").split(), number)
        indices = pairs[::2]
        if (outside := indices[(indices < 1) | (indices > MAX_FEATURES)]).size:
            raise ValueError(
                f"line {number} has the feature index {outside[0]:.0f}, but indices run from 1 to "
                f"the limit of {MAX_FEATURES:,}."
            )
        if len(set(indices.tolist())) < len(indices):
            raise ValueError(f"line {number} gives a feature index twice.")
        width = max(width, int(indices.max(initial=0)))
        numbers.append(number)
        ids.append(found[1])
        labels.append(found[2])
        rows.append(pairs)
    n_features = options.n_features or width
    check_size(len(rows), max(width, n_features), bytes_each=17)
    X = np.zeros((len(rows), max(width, n_features)))
    for instance, pairs in zip(X, rows, strict=True):
        instance[pairs[::2].astype(int) - 1] = pairs[1::2]
    if width > n_features:
        warn(f"The features after the first {n_features} were left out: training had none of them.")
    return from_matrix(X[:, :n_features], ids, labels, options, lambda row: f"line {numbers[row]}")
