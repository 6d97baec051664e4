"""`as_frame=True` keeps gaps and text, and still refuses what is damaged."""

import numpy as np
import pandas as pd
import pytest

from mil.datasets import read_bags

RAW = """bag,label,dose,ward,ill,never
a,1,0.5,SICU,TRUE,
b,0,NA,,FALSE,
a,1,,MICU,,
b,0,2,?,TRUE,
"""


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "t.csv").write_text(text)
        return read_bags(tmp_path / "t.csv", **{"as_frame": True} | options)

    return read


def expected(dose, ward, ill):
    wards = pd.Categorical(ward, ["MICU", "SICU"])
    return pd.DataFrame({"dose": dose, "ward": wards, "ill": ill, "never": np.nan})


def assert_raw(data):
    a, b = data.bags
    pd.testing.assert_frame_equal(a, expected([0.5, np.nan], ["SICU", "MICU"], [1, np.nan]))
    pd.testing.assert_frame_equal(b, expected([np.nan, 2], [None, None], [0.0, 1.0]))
    assert data.y.tolist() == [1, 0] and data.feature_names == ("dose", "ward", "ill", "never")


@pytest.mark.parametrize("text", [RAW, RAW.replace(",", ";").replace(".", ",")])
def test_gaps_and_text_are_kept(read, text):
    assert_raw(read(text))


def test_a_dataframe_and_a_folder_give_the_same_bags(read, tmp_path):
    read(RAW)
    rows = pd.read_csv(tmp_path / "t.csv")
    assert_raw(read_bags(rows, as_frame=True))
    assert_raw(read_bags(rows.convert_dtypes(), as_frame=True))
    (tmp_path / "bags").mkdir()
    for name, bag in rows.groupby("bag"):
        bag.iloc[:, 2:].to_csv(tmp_path / "bags" / f"{name}.csv", index=False)
    assert_raw(read_bags(tmp_path / "bags", table=rows.iloc[:2, :2], as_frame=True))


def test_arrays_keep_their_gaps(tmp_path):
    np.save(tmp_path / "a.npy", [[1, np.nan]])
    (bag,) = read_bags(tmp_path / "a.npy", as_frame=True).bags
    pd.testing.assert_frame_equal(bag, pd.DataFrame([[1.0, np.nan]]))


def test_declared_categories_stay_categories():
    rows = pd.DataFrame({"bag": ["a", "b"], "label": [0, 1], "site": pd.Categorical([7, 3])})
    site = read_bags(rows, as_frame=True).bags[0]["site"]
    assert site.dtype == "category" and site.tolist() == [7]


@pytest.mark.parametrize("ignore", ["dose", "ward"])
def test_the_default_points_to_the_option(read, ignore):
    with pytest.raises(ValueError, match="as_frame=True"):
        read(RAW, as_frame=False, ignore=ignore)


def test_a_word_among_numbers_is_named(read):
    with pytest.warns(UserWarning, match="'dose' is mostly numbers.*line 3 has 'high'"):
        read(RAW.replace("NA", "high"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("NA", "inf", "line 3 has an infinite value"),
        ("NA", '"1,234.5"', "line 3 .* decimal="),
        ("a,1,,MICU", "a,1,MICU", "line 4 has 5 cells"),
        (",?,TRUE,\n", "", "line 5 has 3 cells"),
    ],
)
def test_damage_is_no_gap(read, old, new, message):
    with pytest.raises(ValueError, match=message):
        read(RAW.replace(old, new))
