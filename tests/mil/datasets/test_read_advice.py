"""The code that a message recommends is run as it stands there, and gives the right bags."""

import re
import warnings

import numpy as np
import pandas as pd
import pytest

from mil.datasets import read_bags

ROWS = pd.DataFrame({"bag": ["a", "a", "b"], "label": [1, 1, 0], "u": [0.5, 1.5, 2.5]})
BAGS = [[[0.5], [1.5]], [[2.5]]]


def advice(source, pattern, **options):
    with pytest.raises((ValueError, TypeError)) as caught:
        read_bags(source, **options)
    return re.search(pattern, str(caught.value))[1]


def run(code, **names):
    return eval(code, {"pandas": pd, "numpy": np, "bag": "bag", "label": "label"} | names)


def bags_of(source, **options):
    return [bag.tolist() for bag in read_bags(source, **options).bags]


WRITERS = {
    "json": ("json", lambda _, path: ROWS.to_json(path)),
    "json records": ("json", lambda _, path: ROWS.to_json(path, orient="records", indent=1)),
    "json lines": ("json", lambda _, path: ROWS.to_json(path, orient="records", lines=True)),
    "stata": ("pandas", lambda _, path: ROWS.to_stata(path, write_index=False)),
    "feather": ("pyarrow", lambda _, path: ROWS.to_feather(path)),
    "hdf": ("tables", lambda _, path: ROWS.to_hdf(path, key="rows")),
    "spss": ("pyreadstat", lambda library, path: library.write_sav(ROWS, path)),
}


@pytest.mark.parametrize("kind", WRITERS)
def test_files_that_pandas_reads(tmp_path, kind):
    library, write = WRITERS[kind]
    write(pytest.importorskip(library), path := str(tmp_path / "rows"))
    assert bags_of(run(advice(path, r"Pass (pandas\..*\))"), path=path)) == BAGS


class Cells:
    """As much of AnnData as the advice uses. Barcodes repeat between samples."""

    __module__ = "anndata"
    obs = ROWS[["bag", "label"]].set_axis(["AAAC", "AAAG", "AAAC"])

    def to_df(self):
        return ROWS[["u"]].set_axis(self.obs.index)


def test_anndata_keeps_each_cell_in_its_own_bag():
    assert bags_of(run(advice(Cells(), r"with (adata.*)\.$"), adata=Cells())) == BAGS


def test_a_file_of_anndata(tmp_path):
    anndata = pytest.importorskip("anndata")
    strings = anndata.settings.override(allow_write_nullable_strings=True)
    with strings, warnings.catch_warnings(action="ignore"):  # of the repeated barcodes
        adata = anndata.AnnData(Cells().to_df(), Cells.obs.copy())
        adata.write_h5ad(tmp_path / "cells.h5ad")
    code = advice(tmp_path / "cells.h5ad", r"DataFrame (adata.*), with your")
    assert bags_of(run(code, adata=adata)) == BAGS


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_pytorch(tmp_path, dtype):
    torch = pytest.importorskip("torch")
    path, name = tmp_path / "a.pt", tmp_path / "a.npy"
    torch.save(torch.tensor(BAGS[0], dtype=getattr(torch, dtype), requires_grad=True), path)
    run(advice(path, r"with (numpy\.save.*)\.$"), torch=torch, path=path, name=name)
    assert bags_of(name) == BAGS[:1]


@pytest.mark.parametrize(("library", "make"), [("pyarrow", "table"), ("polars", "from_pandas")])
def test_tables_of_other_libraries(library, make):
    table = getattr(pytest.importorskip(library), make)(ROWS)
    assert bags_of(run("table" + advice(table, r"with (\.\w+\(\))"), table=table)) == BAGS


def test_an_array():
    array = ROWS[["u"]].to_numpy()
    frame = run(advice(array, r"with (pandas.*\))"), array=array)
    assert bags_of(frame.assign(bag=ROWS["bag"]), label=False) == BAGS


@pytest.mark.parametrize(
    ("column", "pattern", "width"),
    [(["x", "y", "x"], r"(ignore=\[.*\])", 1), ([1, None, 2], r"(as_frame=\w+)", 2)],
)
def test_arguments(column, pattern, width):
    rows = ROWS.assign(v=column)
    data = read_bags(rows, **run(f"dict({advice(rows, pattern)})"))
    assert [bag.shape for bag in data.bags] == [(2, width), (1, width)]
