"""Labels in a second table, bags named by two columns, vectors, and columns of other types."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from mil.datasets import read_bags

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

X = np.random.default_rng(0).normal(size=(12, 30)).round(4)
CELLS = pd.DataFrame(
    {"plate": np.repeat(["01", "1"], 6), "well": np.tile(["A", "A", "B", "B", "C", "C"], 2)}
).assign(u=X[:, 0], v=X[:, 1])
WELLS = (
    CELLS[["plate", "well"]].drop_duplicates().assign(dx=[0, 1, 1, 1, 0, 0], site=list("aabbcc"))
)
BOTH = {"bag": ["plate", "well"], "label": "dx"}
IDS = ["01/A", "01/B", "01/C", "1/A", "1/B", "1/C"]


@pytest.fixture(params=["DataFrame", "csv", "parquet"])
def save(request, tmp_path):
    def save(frame, name="cells"):
        if request.param == "DataFrame":
            return frame
        getattr(frame, f"to_{request.param}")(tmp_path / name, index=False)
        return tmp_path / name

    return save


def assert_wells(data, width=2):
    assert data.bag_ids.tolist() == IDS and data.y.tolist() == WELLS.dx.tolist()
    np.testing.assert_allclose(np.vstack(data.bags), X[:, :width])


def test_two_columns_name_a_bag(save):
    assert_wells(read_bags(save(CELLS.merge(WELLS)), ignore="site", **BOTH))
    slashes = pd.DataFrame({"p": ["a/b", "a"], "w": ["c", "b/c"], "x": [0.5, 1.5]})
    assert len(read_bags(save(slashes), bag=[0, 1], label=False).bags) == 2
    with pytest.raises(ValueError, match="has no bag id"):
        read_bags(save(slashes.assign(w=["c", None])), bag=["p", "w"], label=False)


def test_two_columns_join_files(tmp_path):
    for i, row in enumerate(X):
        np.save(tmp_path / f"f{i}.npy", row[None, :2])
    table = CELLS.merge(WELLS)[["plate", "well", "dx"]].assign(field=[f"f{i}" for i in range(12)])
    assert_wells(read_bags(tmp_path, table=table, **BOTH))


def test_labels_in_a_second_table(save):
    cells, wells = save(CELLS.merge(WELLS[["plate", "well", "dx"]])), save(WELLS[::-1], "wells")
    data = read_bags(cells, table=wells, group="site", keep=["site"], **BOTH)
    assert_wells(data)
    assert data.groups.tolist() == [info.site[1] for info in data.instance_info] == list("aabbcc")
    assert read_bags(cells, table=wells, group="plate", **BOTH).groups[2:4].tolist() == ["01", "1"]


def test_the_columns_of_a_second_table_are_guessed():
    cells = pd.DataFrame({"bag": ["a", "b", "a"], "x": [0.5, 1.5, 2.5]})
    labels = pd.DataFrame({"bag": ["b", "a"], "outcome": ["ill", "well"]})
    assert read_bags(cells, table=labels).y.tolist() == ["well", "ill"]


def test_ids_that_only_one_table_has(save):
    cells = save(CELLS)
    with pytest.raises(ValueError, match="no row in the table of labels: '01/A'"):
        read_bags(cells, table=WELLS[1:], **BOTH)
    assert read_bags(cells, table=WELLS[1:], unlisted="skip", **BOTH).bag_ids.tolist() == IDS[1:]
    with pytest.warns(UserWarning, match="have no instances: '2/A'"):
        more = pd.concat([WELLS, WELLS[:1].assign(plate="2", dx=None)])
        assert_wells(read_bags(cells, table=more, **BOTH))
    with pytest.raises(ValueError, match="'01/A' has labels that disagree"):
        read_bags(cells, table=pd.concat([WELLS, WELLS[:1].assign(dx=1)]), **BOTH)


def with_vectors(vectors):
    return CELLS.merge(WELLS)[["plate", "well", "u", "dx"]].assign(e=list(vectors))


@pytest.mark.parametrize("kind", [np.array, list, np.ndarray.tolist])
def test_a_column_of_vectors(save, kind):
    source = save(with_vectors(map(kind, X[:, 1:])))
    data = read_bags(source, **BOTH)
    assert_wells(data, 30)
    assert data.feature_names == ("u", *(f"e_{k}" for k in range(29)))
    again = read_bags(source, features=data.feature_names[::-1], **BOTH)
    np.testing.assert_array_equal(np.vstack(again.bags)[:, ::-1], np.vstack(data.bags))


@pytest.mark.parametrize(
    "form", ["{{{},{},{}}}", "({}, {}, {})", "{} {} {}", "tensor([{}, {}, {}])"]
)
@pytest.mark.parametrize("separator", ",;\t")
def test_vectors_as_other_programs_print_them(tmp_path, form, separator):
    rows = with_vectors(form.format(*row) for row in X[:, 1:4])
    rows.to_csv(tmp_path / "t", sep=separator, index=False)
    assert_wells(read_bags(tmp_path / "t", **BOTH), 4)


def test_damaged_vectors(save):
    with pytest.raises(ValueError, match=r"has 3 numbers .* column 'e'"):
        read_bags(save(with_vectors([*X[1:], X[0, :3]])), **BOTH)
    with pytest.raises(ValueError, match="missing value in feature column 'e_0'"):
        read_bags(save(with_vectors([None, *X[1:]])), **BOTH)
    with pytest.raises(ValueError, match="cut short"):
        read_bags(save(with_vectors([str(np.ones(2000))] * 12)), **BOTH)


def test_codes_stay_text_on_request(save):
    rows = pd.DataFrame({"bag": ["a", "b"], "class": [0, 1], "grade": ["01", "2"], "x": [0.5, 1]})
    data = read_bags(save(rows), text="grade", features=["x", "grade"])
    assert [bag.to_numpy().tolist() for bag in data.bags] == [[[0.5, "01"]], [[1, "2"]]]
    assert data.y.tolist() == [0, 1]


@pytest.mark.parametrize("name", ["Class", "label", "target"])
def test_no_feature_is_dropped_for_its_name(tmp_path, name):
    cells = CELLS.rename(columns={"v": name}).assign(id=np.repeat(list("abc"), 4)).iloc[:, 2:]
    labels = pd.DataFrame({"id": list("abc"), "dx": [0, 1, 1]})
    for bag, rows in cells.groupby("id"):
        rows.to_csv(tmp_path / f"{bag}.csv", index=False)
    for source in (tmp_path, cells):
        for how in ({"table": labels, "label": "dx"}, {"label": False}):
            with pytest.warns(UserWarning, match="became features"):
                assert read_bags(source, bag="id", **how).feature_names == ("u", name)


def test_labels_under_a_second_name_are_no_feature():
    witnesses = CELLS.assign(label=np.repeat(WELLS.dx, 2).to_numpy() * np.tile([0, 1], 6))
    with pytest.raises(ValueError, match="'label' repeats the labels"), pytest.warns():
        read_bags(witnesses, table=WELLS, **BOTH)


@pytest.mark.parametrize("backend", ["numpy_nullable", "pyarrow"])
def test_columns_of_other_types(backend):
    plain = CELLS.merge(WELLS).assign(n=[None, *range(11)], on=[True, False, None] * 4)
    plain["age"] = pd.cut(np.arange(12), [-1, 5, 20])
    other = plain.convert_dtypes(dtype_backend=backend).assign(u=[*map(Decimal, plain.u)])
    expected = read_bags(plain.astype({"age": str}), as_frame=True, **BOTH)
    for decimal in (None, ","):
        data = read_bags(other, as_frame=True, decimal=decimal, **BOTH)
        pd.testing.assert_frame_equal(pd.concat(data.bags), pd.concat(expected.bags))
