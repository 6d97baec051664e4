"""The data sets of the two papers."""

import hashlib

import numpy as np

from mil._parameters import check_choice
from mil.datasets._dataset import Dataset
from mil.datasets._files import BUNDLED, REMOTE, find
from mil.datasets._readers import read_bags
from mil.datasets._readers.options import Options

FILES = {
    "musk1": ("musk1.npz",),
    "musk2": ("musk2.npz",),
    "elephant": ("elephant.npz",),
    "fox": ("Fox/data.csv", "Fox/bagids.csv", "Fox/labels.csv"),
    "tiger": ("Tiger/data.csv", "Tiger/bagids.csv", "Tiger/labels.csv"),
    "corel10": ("corel.npz",),
    "corel20": ("corel.npz",),
    "lj-16.30.2": ("LJ-16.30.2", "LJ-16.30.2.test"),
    "lj-80.166.1": ("LJ-80.166.1", "LJ-80.166.1.test"),
    "lj-160.166.1": ("LJ-160.166.1", "LJ-160.166.1.test"),
}

COREL_CATEGORIES = (
    "Africa", "Beach", "Buildings", "Buses", "Dinosaurs",
    "Elephants", "Flowers", "Horses", "Mountains", "Food",
    "Dogs", "Lizards", "Fashion", "Sunsets", "Cars",
    "Waterfalls", "Antiques", "Battleships", "Skiing", "Deserts",
)  # fmt: skip


def checksum(name: str) -> str:
    """A fingerprint of a data set's files, known without having them."""
    known = "".join((BUNDLED | REMOTE)[file] for file in FILES[name])
    return hashlib.sha256(known.encode()).hexdigest()[:16]


def load(name: str, *, subset: str = "train") -> Dataset:
    """Load one of the papers' data sets. Nothing is downloaded.

    Parameters
    ----------
    name : str
        "musk1", "musk2", "elephant", "corel10" and "corel20" ship with the package. "fox",
        "tiger", "lj-16.30.2", "lj-80.166.1" and "lj-160.166.1" are looked for in `$MIL_DATA`,
        then where `mil-book fetch` puts them.
    subset : {"train", "test"}, default="train"
        The LJ sets alone come with a second file of test bags.

    Returns
    -------
    Dataset
        Labels are 0 and 1, COREL's category numbers, or LJ's real values. In the LJ sets the
        first instance gives the label away, so shuffle within bags before you compare methods.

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
    name = name.lower() if isinstance(name, str) else name
    check_choice("name", name, FILES)
    molecules = name.startswith("lj")
    check_choice(f"subset of {name}", subset, ("train", "test") if molecules else ("train",))
    paths = [find(file) for file in FILES[name]]
    if molecules:
        return read_bags(paths[subset == "test"])
    if len(paths) == 3:
        # Each file is the first sound copy, so they need not share a folder.
        from mil.datasets._readers.three_files import read_three_files  # imports pandas

        return read_three_files(paths[0], paths[1], paths[2], Options(take_max=True))
    with np.load(paths[0]) as arrays:
        bags = np.split(arrays["instances"].astype(float), np.cumsum(arrays["sizes"])[:-1])
        y = arrays["labels"].astype(int)
    if name == "corel10":
        bags, y = bags[:1000], y[:1000]
    return Dataset(bags, y, np.arange(1, len(bags) + 1).astype(str))
