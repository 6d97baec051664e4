"""A sound file that is not read is named, and never called truncated or damaged."""

import gzip
import io
import pickle
import sqlite3
import zipfile
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from mil.datasets import read_bags

ROWS = pd.DataFrame({"bag": ["a", "a", "b"], "label": [1, 1, 0], "u": [0.5, 1.5, 2.5]})


def written(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


def zipped(*names):
    def write(buffer):
        with zipfile.ZipFile(buffer, "w") as archive:
            for name in names:
                archive.writestr(name, ROWS.to_csv())

    return written(write)


def assert_named(path, name, **options):
    with pytest.raises(ValueError) as caught:
        read_bags(path, **options)
    message = str(caught.value).removeprefix(str(path))
    assert name in message and "truncated" not in message and "damaged" not in message


FILES = {
    "torch.load": zipped("s/data.pkl", "s/data/0", "s/version"),
    "PyTorch": pickle.dumps(0x1950A86A20F9469CFC6C, protocol=2),
    "R data": gzip.compress(b"X\n\0\0\0\3\0\4\3\1"),
    "write.csv": gzip.compress(b"RDX3\nX\n\0\0\0\3"),
    ".npz": written(lambda file: np.savez(file, features=np.ones((2, 2)))),
    "pickled objects": written(lambda file: np.save(file, np.array([[1], [1, 2]], dtype=object))),
    "a file of its own": written(lambda file: np.save(file, np.ones((4, 3, 2)))),
    "pickle": gzip.compress(pickle.dumps(ROWS)),
    "OpenDocument": zipped("mimetype", "content.xml"),
    "archive of 2 files": zipped("train.csv", "test.csv"),
    "Stata": written(ROWS.to_stata),
    "JSON": ROWS.to_json(orient="records", lines=True).encode(),
    "HTML": ROWS.to_html().encode(),
    "sparse text": b"i0,p,1,1:4,3:2\ni1,p,1,2:1,3:7\n",
    "time-series": b"# a note\n@problemName Toy\n@data\n1,2,3:4,5,6:up\n2,1:5,4:down\n",
    "binary format": bytes(range(256)),
    "Impute": ROWS.assign(u=[1, 2, None]).to_csv().encode(),
}


@pytest.mark.parametrize("name", FILES)
def test_files(tmp_path, name):
    (tmp_path / "m").write_bytes(FILES[name])
    assert_named(tmp_path / "m", name)


def test_files_of_other_libraries(tmp_path):
    h5py, _ = map(pytest.importorskip, ("h5py", "pyarrow"))
    with h5py.File(tmp_path / "m.h5ad", "w") as file:
        file["X"], file["obs/bag"], file["var/name"] = np.ones((2, 1)), [1, 2], [1]
    assert_named(tmp_path / "m.h5ad", "AnnData", bag="bag", label="label")
    ROWS.to_feather(tmp_path / "m.feather")
    assert_named(tmp_path / "m.feather", "read_feather")
    with closing(sqlite3.connect(tmp_path / "m.db")) as database:
        ROWS.to_sql("rows", database)
    assert_named(tmp_path / "m.db", "SQLite")


def test_a_folder_of_pytorch_files(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.pt").write_bytes(FILES["torch.load"])
    ROWS.to_csv(tmp_path / "slides.csv")
    assert_named(tmp_path, "a.pt: it is a PyTorch file")


def test_what_macos_adds_to_a_zip_is_no_second_file(tmp_path):
    (tmp_path / "m").write_bytes(zipped("rows.csv", "__MACOSX/._rows.csv"))
    assert read_bags(tmp_path / "m").y.tolist() == [1, 0]


def test_another_librarys_table():
    table = pytest.importorskip("pyarrow").table(ROWS)
    with pytest.raises(TypeError, match=r"pyarrow's Table. Convert it with \.to_pandas\(\)"):
        read_bags(table)
