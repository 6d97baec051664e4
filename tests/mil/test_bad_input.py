"""Each mistake gets an error that names the bag, the cause and the remedy."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from mil import MILPIS, ELMMILRegressor
from mil._checks import check_same_order

BAG = np.ones((2, 3))
BAGS = [BAG, BAG * 2, BAG * 3]
FRAME = pd.DataFrame(BAG, columns=list("abc"))


@pytest.mark.parametrize(
    ("bad", "error", "message"),
    [
        (np.empty((0, 3)), ValueError, "Bag 1 is empty.*drop this bag"),
        ([], ValueError, "Bag 1 is empty"),
        ([[1, 2, 3], [4, np.nan, 6]], ValueError, "Bag 1 has NaN at instance 1, feature 'b'. Imp"),
        ([[1, 2, -np.inf]], ValueError, "Bag 1 has infinity at instance 0, feature 'c'"),
        ([[1, None, 3]], ValueError, "Bag 1 has NaN"),
        (BAG * 1e200, ValueError, "Bag 1 .* too large to square. Rescale"),
        (np.ones((2, 4)), ValueError, "Bag 1 has 4 features, but bag 0 has 3. Give"),
        (np.ones(3), ValueError, r"Bag 1 has shape \(3,\).*reshape"),
        (np.ones((2, 3, 1)), ValueError, r"Bag 1 has shape \(2, 3, 1\)"),
        ([[1, 2, 3], [1, 2]], ValueError, "Bag 1 has instances of differing lengths"),
        (np.ma.masked_equal(BAG, 1), ValueError, "Bag 1 has masked values"),
        (FRAME[["b", "a", "c"]], ValueError, "Bag 1 has other column names"),
        (FRAME.assign(a="x"), TypeError, "Bag 1 holds text in column 'a'.*Drop ids"),
        (BAG * 1j, TypeError, "Bag 1 holds complex"),
        (FRAME.astype("Float64").assign(a=pd.NA), TypeError, "Bag 1 holds missing values"),
    ],
)
def test_a_bad_bag(bad, error, message):
    with pytest.raises(error, match=message):
        MILPIS().fit([FRAME, bad, BAG], [0, 1, 0])


@pytest.mark.parametrize("flat", [BAG, BAG.tolist(), FRAME, sparse.csr_array(BAG)])
def test_one_flat_matrix(flat):
    with pytest.raises(ValueError, match=r"one flat matrix.*read_bags"):
        MILPIS().fit(flat, [0, 1])


def test_what_is_no_sequence_of_bags(musk1):
    for bad in (None, "bags.csv", {"a": BAG}):
        with pytest.raises(TypeError, match="in place of bags"):
            MILPIS().fit(bad, [0, 1])
    with pytest.raises(TypeError, match=r"Pass its \.bags"):
        MILPIS().fit(musk1, musk1.y)
    with pytest.raises(ValueError, match="no bags"):
        MILPIS().fit([], [])


@pytest.mark.parametrize(
    ("y", "error", "message"),
    [
        ([0, 0, 1, 1, 0, 0], ValueError, "one label per instance.*maximum"),
        ([[0, 0], [1], [0, 1, 1]], ValueError, "one label per instance"),
        (["a", "a", "a"], ValueError, "one class, 'a'"),
        (np.eye(3), ValueError, r"label matrix of shape \(3, 3\).*argmax"),
        ([0, 1], ValueError, "3 bags but 2 labels"),
        ([0, 1, np.nan], ValueError, "Bag 2 has a missing"),
        (["a", "b", np.nan], ValueError, "Bag 2 has a missing"),
        (["a", None, "b"], ValueError, "Bag 1 has a missing"),
        ([0, 0.5, 1], ValueError, "Bag 1 has the continuous label 0.5.*regressor"),
        (np.array(["a", 1, 2], object), TypeError, "mixes text and numbers"),
        (None, ValueError, "y is None"),
        (1, TypeError, "one label per bag"),
    ],
)
def test_bad_labels(y, error, message):
    with pytest.raises(error, match=message):
        MILPIS().fit(BAGS, y)


def test_a_regressor_takes_numbers():
    with pytest.raises(TypeError, match=r"Bag 0 has the label .*low.*classifier"):
        ELMMILRegressor().fit(BAGS, ["low", "high", "low"])


def test_new_bags_must_have_the_fitted_columns():
    model = MILPIS(C=1, gamma=1).fit([FRAME, FRAME * 2], [0, 1])
    with pytest.raises(ValueError, match="other column names"):
        model.predict([FRAME[["c", "b", "a"]]])


@pytest.mark.parametrize("value", [0, -1, [], [1, np.nan], np.inf, [[1, 2]], True, None])
def test_a_bad_grid(value):
    with pytest.raises(ValueError, match="C must be a positive number, or a sequence"):
        MILPIS(C=value).fit(BAGS, [0, 1, 0])


def test_columns_named_by_numbers_must_keep_their_order():
    spectra = FRAME.set_axis([400, 500.5, 600], axis=1)
    model = MILPIS(C=1, gamma=1).fit([spectra, spectra * 2], [0, 1])
    moved = spectra[[600, 500.5, 400]]
    with pytest.raises(ValueError, match=r"column 0 is 600\.0, not 400"):
        model.predict([moved])
    for same in (moved[model.feature_names_in_], FRAME, pd.DataFrame(FRAME.to_numpy())):
        assert model.decision_function([same]) == model.decision_function([spectra])


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("abc", "acb"),
        ("abc", "cad"),
        ([5, 7, 9], [7, 5, 9]),
        ([0, 1, 2], [2, 0, 1]),
        ([1, 2, 3], [4, 3, 1]),
    ],
)
def test_indexes_in_other_orders_are_refused(ours, theirs):
    bags, y, groups = (pd.Series(v, list(ours)) for v in (BAGS, [0, 1, 0], [1, 2, 3]))
    with pytest.raises(ValueError, match="index of y is in another order than that of the bags"):
        MILPIS(C=1, gamma=1).fit(bags, y).score(bags, y.set_axis(list(theirs)))
    with pytest.raises(ValueError, match="index of groups is in another order than that of y"):
        MILPIS().fit(BAGS, y, groups.set_axis(list(theirs)))


@pytest.mark.parametrize(
    ("ids", "rows"), [("cab", [0, 1, 2]), ([3, 1, 2], [0, 1, 2]), ([5, 2, 3], [4, 1, 2])]
)
def test_ids_beside_row_numbers_go_by_position(ids, rows):
    assert check_same_order(pd.Series(BAGS, list(ids)), y=pd.Series([0, 1, 0], rows)) is None


def test_a_groupby_is_named():
    grouped = FRAME.groupby([0, 1])
    for bags, y in ((grouped, [0, 1]), (list(grouped), [0, 1]), (BAGS[:2], grouped.a)):
        with pytest.raises(TypeError, match="groupby"):
            MILPIS().fit(bags, y)


@pytest.mark.parametrize("kind", [MILPIS, ELMMILRegressor])
def test_fit_refuses_a_code_for_a_missing_label(kind):
    with pytest.raises(ValueError, match="-9999 looks like a code for a missing value"):
        kind().fit(BAGS * 2, [0, 1, 0, 1, -9999, -9999])


def test_decimals_are_numbers_as_features_and_as_labels():
    bags, y = [FRAME * k for k in (1, 2, 3)], [0.5, 1.5, 2.0]
    model = ELMMILRegressor(random_state=0)
    expected = model.fit(bags, y).predict(bags)
    exact = [bag.map(Decimal) for bag in bags]
    np.testing.assert_array_equal(model.fit(exact, list(map(Decimal, y))).predict(exact), expected)
