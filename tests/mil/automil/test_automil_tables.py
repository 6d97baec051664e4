"""AutoMIL on raw DataFrames: gaps, categories, Booleans, and text that it cannot use."""

import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from mil import AutoMILClassifier, AutoMILRegressor
from mil.automil._columns import read_columns
from mil.automil._encoding import learn_encoding

pytestmark = pytest.mark.filterwarnings("ignore:.*of its training bags")
NAN = np.nan


def frames(n_bags, **columns):
    """Bags of four rows of noise, with further columns that are functions of the bag's number."""
    rng = np.random.default_rng(0)
    return [
        pd.DataFrame({"x": rng.normal(size=4)} | {k: make(i) for k, make in columns.items()})
        for i in range(n_bags)
    ]


def test_the_encoding_of_a_small_table():
    def bag(dose, ward, ill):
        return pd.DataFrame({"dose": dose, "ward": ward, "ill": ill, "empty": NAN})

    columns, packed = read_columns(
        [
            bag([1, NAN, 3], ["a", "b", None], True),
            bag([NAN], ["a"], pd.array([None], "boolean")),
            bag([8, 8], ["b", "only here"], False),
        ]
    )
    encode = learn_encoding(packed, list(columns.levels))
    # dose, ill; the gaps of dose, ward and ill; wards a and b
    assert encode(packed).stacked.tolist() == [
        [1, 1, 0, 0, 0, 1, 0],
        [2, 1, 1, 0, 0, 0, 1],
        [3, 1, 0, 1, 0, 0, 0],
        [5, 0.6, 1, 0, 1, 1, 0],
        [8, 0, 0, 0, 0, 0, 1],
        [8, 0, 0, 0, 0, 0, 0],
    ]
    new = [bag([7], ["new"], True).assign(empty="text"), bag([7], [NAN], False)]
    assert encode(columns.pack(new, False)).stacked.tolist() == [
        [7, 1, 0, 0, 0, 0, 0],
        [7, 0, 0, 1, 0, 0, 0],
    ]


@pytest.mark.parametrize(
    "column",
    [
        lambda i: [0.5, NAN if i % 2 else 0.5, 0.5, 0.5],
        lambda i: ["a", "bc"[i % 2], "a", None],
        lambda i: pd.Categorical([[1, 2, 3, 2][i % 4]] * 4),
        lambda i: [None, bool(i % 2), None, False],
    ],
    ids=["gap", "text", "numbered category", "boolean"],
)
def test_a_column_alone_carries_the_label(column):
    bags, y = frames(60, told=column), np.arange(60) % 2
    model = pickle.loads(pickle.dumps(AutoMILClassifier(random_state=0).fit(bags[:40], y[:40])))
    assert roc_auc_score(y[40:], model.decision_function(bags[40:])) == 1
    assert model.feature_names_in_.tolist() == ["x", "told"]
    assert [len(scores) for scores in model.explain(bags[:2])] == [4, 4]
    with pytest.raises(ValueError, match="other column names"):
        model.predict([bags[0][["told", "x"]]])


def test_a_gap_that_training_never_had_takes_the_mean_of_its_bag():
    bags = frames(20)
    model = AutoMILRegressor(random_state=0).fit(bags, [bag.x.mean() for bag in bags])
    with_gap, filled = model.predict([np.c_[[1, NAN, 2]], np.c_[[1, 1.5, 2]]])
    assert with_gap == pytest.approx(filled)


@pytest.mark.parametrize("dtype", [object, "category"])
@pytest.mark.parametrize(
    "ids", [lambda i: f"p{i}", lambda i: f"p{i // 2}", lambda i: [f"{i}-{k}" for k in range(4)]]
)
def test_an_id_is_named_and_left_out(ids, dtype):
    with pytest.warns(UserWarning, match="Column 'who' .* looks like an id"):
        columns, _ = read_columns([bag.astype({"who": dtype}) for bag in frames(40, who=ids)])
    assert (columns.levels, columns.unused) == ({}, {1})


@pytest.mark.parametrize("dtype", [object, "category"])
def test_a_stray_word_among_numbers_is_named(dtype):
    bags = frames(20, dose=lambda i: ["0.5", "1.5", "2.5", "high" if i == 7 else f"{i}"])
    bags = [bag.astype({"dose": dtype}) for bag in bags]
    with pytest.raises(ValueError, match="Column 'dose' should hold numbers, but bag 7 has 'high'"):
        AutoMILClassifier().fit(bags, np.arange(20) % 2)


def test_other_unusable_columns_are_named():
    with pytest.warns(UserWarning, match="Column 'stage' holds numbers but also '2a'"):
        read_columns(frames(9, stage=lambda i: "2a" if i == 3 else str(i % 3)))
    with pytest.raises(TypeError, match="Column 'day' holds datetime"):
        read_columns(frames(9, day=lambda i: pd.Timestamp(2020, 1, i + 1)))
    with pytest.raises(ValueError, match="Bag 0 has infinity"):
        read_columns(frames(9, ward=lambda i: "a", dose=lambda i: np.inf))
    with pytest.raises(ValueError, match="nothing to learn from"):
        AutoMILClassifier().fit([pd.DataFrame({"a": [NAN]})] * 4, [0, 1, 0, 1])


@pytest.mark.parametrize(
    ("codes", "read_as"),
    [
        (["01", "02", "9A"], [1, 2]),
        (["1.0", "2.5", "x"], [1, 2.5]),
        (["FALSE", "TRUE", "maybe"], [False, True]),
    ],
)
def test_codes_keep_their_meaning_when_they_are_read_as_numbers(codes, read_as):
    columns, _ = read_columns(frames(6, grade=lambda i: codes[i % 3]))
    new = columns.pack(frames(2, grade=read_as.__getitem__), False)
    assert [columns.levels[1][int(bag[0, 1])] for bag in new.arrays] == codes[:2]


def test_a_number_that_may_be_either_of_two_codes_is_refused():
    columns, _ = read_columns(frames(6, grade=lambda i: ["01", "1", "9A"][i % 3]))
    with pytest.raises(ValueError, match=r"'grade' has the number 1.*'01' or '1'"):
        columns.pack(frames(1, grade=lambda i: 1), False)


@pytest.mark.parametrize("backend", ["numpy_nullable", "pyarrow"])
def test_bands_decimals_and_nullable_columns_are_read_as_plain_ones(backend):
    bands = pd.cut([5, 15, NAN, 15], [0, 10, 20])
    common = {"ward": lambda i: ["a", None, "b", "a"], "n": lambda i: [1, 2, None, i]}
    plain = frames(
        6, age=lambda i: ["a", "b", None, "b"], dose=lambda i: [i, NAN, 1.5, 2], **common
    )
    exact = frames(
        6, age=lambda i: bands, dose=lambda i: [Decimal(i), None, Decimal("1.5"), 2], **common
    )
    found = read_columns([bag.convert_dtypes(dtype_backend=backend) for bag in exact])[1]
    np.testing.assert_array_equal(found.stacked, read_columns(plain)[1].stacked)


def test_a_first_gap_takes_the_mean_of_its_bag():
    bags = frames(12, dose=lambda i: [i, i + 1, i + 2, i + 3.0])
    model = AutoMILRegressor(random_state=0).fit(bags, np.arange(12.0))
    gap, filled = (bags[3].assign(dose=[3, value, 5, 7]) for value in (NAN, 5))
    assert model.predict([gap]) == model.predict([filled])
