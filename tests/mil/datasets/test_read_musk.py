"""MUSK1 as other people saved it must equal the copy in the package."""

import os
from pathlib import Path

import numpy as np
import pytest

from mil.datasets import read_bags

FILES = (
    "musk1.csv",
    "uci/clean1.data",
    "c45/musk1.data",
    "musk1.arff",
    "musk1norm.svm",
    "musk1norm_matlab.mat",
    "musk1_prtools.mat",
    "three-files",
)


@pytest.fixture
def formats():
    folders = [Path(__file__).resolve().parents[4] / "shared" / "formats"]
    if data := os.environ.get("MIL_DATA"):
        folders.append(Path(data).expanduser().parent / "formats")
    for folder in filter(Path.is_dir, folders):
        return folder
    pytest.skip("Other people's copies of MUSK1 are not in a 'formats' folder beside $MIL_DATA.")


def standardise(X):
    return (X - X.mean(axis=0)) / X.std(axis=0)


@pytest.mark.parametrize("name", FILES)
def test_the_same_92_bags(formats, musk1, name):
    data = read_bags(formats / name)
    assert len(data.bags) == len(set(data.bag_ids)) == 92
    assert list(map(len, data.bags)) == list(map(len, musk1.bags))
    positive = data.y == np.unique(data.y)[1]
    assert positive.sum() == 47 and (positive == musk1.y).all()
    found, expected = np.vstack(data.bags), np.vstack(musk1.bags)
    if "norm" in name:
        np.testing.assert_allclose(standardise(found), standardise(expected), atol=1e-5)
    else:
        np.testing.assert_array_equal(found, expected)


def test_a_newer_matlab_object_gets_advice(formats):
    with pytest.raises(ValueError, match=r"newer MATLAB object.*export plain arrays"):
        read_bags(formats / "musk1_opaque.mat")
