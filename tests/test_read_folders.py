"""Folders of one file a bag."""

import sys

import numpy as np
import pandas as pd
import psutil
import pytest

from mil.datasets import read_bags

BAGS = {"7": [[1, 2]], "007": [[3, 4], [5, 6]], "a.1": [[7, 8]]}
TABLE = "patient,slide,diagnosis\n01,7.svs,ill\n01,007.ome.tif,well\n02,a.1,ill\n"


@pytest.fixture
def folder(tmp_path):
    for name, bag in BAGS.items():
        np.save(tmp_path / f"{name}.npy", np.float32(bag))
    (tmp_path / "._7.npy").write_text("left by macOS")
    (tmp_path / "slides.csv").write_text(TABLE)
    return tmp_path


def assert_bags(data):
    assert dict(zip(data.bag_ids, (bag.tolist() for bag in data.bags), strict=True)) == BAGS
    assert all(bag.dtype == np.float32 for bag in data.bags)


def test_npy(folder):
    data = read_bags(folder, bag="slide", label="diagnosis", group="patient")
    assert_bags(data)
    assert data.bag_ids.tolist() == list(BAGS)
    assert (data.y.tolist(), data.groups.tolist()) == (["ill", "well", "ill"], ["01", "01", "02"])


@pytest.mark.parametrize(
    "text",
    [
        "slide,diagnosis\n7,ill\n007,well\na.1,ill\n",
        "7,ill\n007,well\na.1,ill\n",
        "Slides\n\nLabel;File;Age\nill;7.npy;50\nwell;007.npy;\nill;a.1.npy;61\n",
    ],
)
def test_the_tables_columns_are_guessed(folder, text):
    (folder / "slides.csv").write_text(text)
    assert_bags(data := read_bags(folder))
    assert data.y.tolist() == ["ill", "well", "ill"]


def test_a_table_from_elsewhere_or_none(folder):
    frame = pd.DataFrame({"slide": ["a.1", "7", "007"], "label": [2, 0, 1]})
    assert_bags(data := read_bags(folder, table=frame))
    assert data.y.tolist() == [2, 0, 1]
    assert read_bags(folder, label=False).y is None
    (folder / "slides.csv").unlink()
    assert_bags(data := read_bags(folder))
    assert data.y is None
    with pytest.raises(ValueError, match="pass table="):
        read_bags(folder, label="diagnosis")


def test_no_file_stays_open(folder):
    data = read_bags(folder, label=False)
    assert not [file for file in psutil.Process().open_files() if file.path.endswith(".npy")]
    assert all(bag.flags.owndata for bag in data.bags)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (TABLE + "02,a.2,ill\n", "no file, from line 5 on: 'a.2'"),
        (TABLE.replace("02,a.1,ill\n", ""), r"no label: 'a\.1\.npy'"),
        (TABLE.replace("well", ""), r"line 3 \(bag '007'\) has no label"),
        (TABLE + "01,7.ndpi,well\n", "bag '7' has labels that disagree"),
    ],
)
def test_a_bad_table(folder, table, message):
    (folder / "slides.csv").write_text(table)
    with pytest.raises(ValueError, match=rf"slides\.csv: .*{message}"):
        read_bags(folder, label="diagnosis")


class Tripwire:
    def __reduce__(self):
        return pytest.fail, ("A pickle was loaded.",)


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.ones((1, 3)), "3 features, but 007.npy has 2"),
        (np.ones(2), r"shape \(2,\)"),
        (np.ones((0, 2)), r"shape \(0, 2\)"),
        (np.array([[1, np.nan]]), "instance 1 has a missing value in feature 2"),
        (np.array([[Tripwire()]]), "plain numbers"),
    ],
)
def test_a_bad_bag(folder, array, message):
    np.save(folder / "7.npy", array)
    with pytest.raises(ValueError, match=rf"7\.npy: .*{message}"):
        read_bags(folder, label=False)


def test_a_header_that_claims_a_billion_instances(folder):
    with (folder / "7.npy").open("wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": (10**9, 2)}
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(ValueError, match=r"7\.npy: it is truncated"):
        read_bags(folder, label=False)


def test_h5(tmp_path, monkeypatch):
    h5py = pytest.importorskip("h5py")

    def save(name, key, **content):
        with h5py.File(tmp_path / f"{name}.h5", "w") as file:
            file.create_dataset(key, **content)
            file["coords"] = [[0, 9]]

    for (name, bag), key in zip(BAGS.items(), ("features", "feats", "feats"), strict=True):
        save(name, key, data=np.float16(bag))
    assert_bags(read_bags(tmp_path))
    assert read_bags(tmp_path, key="coords").bags[0].tolist() == [[0, 9]]
    save("7", "embedding", data=[[1, 2]])
    with pytest.raises(ValueError, match=r"7\.h5: .*'coords', 'embedding'.*key="):
        read_bags(tmp_path)
    save("7", "feats", shape=(10**9, 2), dtype="f4", chunks=True)
    with pytest.raises(ValueError, match=r"7\.h5: .*past the limit"):
        read_bags(tmp_path)
    (tmp_path / "7.h5").write_bytes((tmp_path / "7.h5").read_bytes()[:500])
    with pytest.raises(ValueError, match=r"7\.h5: it is truncated"):
        read_bags(tmp_path)
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(ImportError, match=r"io extra"):
        read_bags(tmp_path)


def test_what_is_not_such_a_folder(folder):
    with pytest.raises(ValueError, match="Pass the folder"):
        read_bags(folder / "7.npy")
    (folder / "empty").mkdir()
    with pytest.raises(ValueError, match="neither"):
        read_bags(folder / "empty")
    (folder / "7.h5").touch()
    with pytest.raises(ValueError, match="the same id"):
        read_bags(folder)
