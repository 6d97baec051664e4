"""From a benchmark's files to a `Dataset`. The files have passed their checksums."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mil.datasets._dataset import Dataset
from mil.datasets._readers import read_bags
from mil.datasets._readers.options import Options


def bundled(paths: Sequence[Path], n_bags: int | None = None) -> Dataset:
    """The first `n_bags` bags of a file that ships with the package; by default, all."""
    with np.load(paths[0]) as arrays:
        instances = arrays["instances"].astype(float, order="C")  # some are stored by column
        bags = np.split(instances, np.cumsum(arrays["sizes"])[:-1])
        y = arrays["labels"].astype(int)
    return Dataset(bags[:n_bags], y[:n_bags], np.arange(1, len(bags) + 1).astype(str)[:n_bags])


def three_files(paths: Sequence[Path]) -> Dataset:
    """Features, bag ids and labels. Each is the first sound copy, so their folders may differ."""
    from mil.datasets._readers.three_files import read_three_files  # imports pandas

    return read_three_files(paths[0], paths[1], paths[2], Options(take_max=True))


def lennard_jones(paths: Sequence[Path]) -> Dataset:
    """The first of the files."""
    return read_bags(paths[0])


def _by_bag(ids: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
    """Cut rows into bags. In these files, the rows of one bag follow each other."""
    return np.split(np.ascontiguousarray(rows), np.flatnonzero(np.diff(ids)) + 1)


def _from_rows(ids: np.ndarray, labels: np.ndarray, X: np.ndarray) -> Dataset:
    first = np.flatnonzero(np.diff(ids, prepend=-1))
    return Dataset(_by_bag(ids, X), labels[first].astype(int), ids[first].astype(int).astype(str))


def label_bag_features(paths: Sequence[Path]) -> Dataset:
    """A table without a header: the bag's label, its id, and the features."""
    rows = np.loadtxt(paths[0], delimiter=",", encoding="ascii")
    return _from_rows(rows[:, 1], rows[:, 0], rows[:, 2:])


def hockey(paths: Sequence[Path]) -> Dataset:
    """A row has the bag's id and label, the post's id and label, and the features."""
    rows = np.loadtxt(paths[0], comments="%", encoding="ascii")
    data = _from_rows(rows[:, 0], rows[:, 1], rows[:, 4:])
    return replace(data, instance_labels=_by_bag(rows[:, 0], rows[:, 3].astype(int)))


def birds(paths: Sequence[Path], species: int) -> Dataset:
    """Recordings, positive if they hold a species. Segments that nobody labelled stay -1."""
    features, bag_labels, instance_labels = paths
    rows = np.loadtxt(features, delimiter=",", skiprows=1, encoding="ascii")
    ids = rows[:, 0].astype(int)
    lines = [line.split(",") for line in bag_labels.read_text("ascii").splitlines()[1:]]
    positive = [int(bag) for bag, *heard in lines if str(species) in heard]
    singers = np.loadtxt(instance_labels, int, delimiter=",", skiprows=1, encoding="ascii")[:, 1]
    truth = np.where(singers == -1, -1, singers == species)
    data = _from_rows(ids, np.isin(ids, positive), rows[:, 1:])
    return replace(data, instance_labels=_by_bag(ids, truth))


def in_angstroms(musk: Dataset) -> Dataset:
    """MUSK with its hundredths of an ångström made whole ones, as Chen and Wang (2004) use it."""
    return replace(musk, bags=[bag / 100 for bag in musk.bags])


def standardised(data: Dataset) -> Dataset:
    """Each feature standardised over the whole file, as in the widely used copy of MUSK."""
    X = np.vstack(data.bags)
    mean, deviation = X.mean(axis=0), X.std(axis=0)
    return replace(data, bags=[(bag - mean) / deviation for bag in data.bags])
