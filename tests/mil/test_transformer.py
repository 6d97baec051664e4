"""`InstanceTransformer` and `permutation_importance`, on arrays and on raw tables."""

import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler, TargetEncoder

from mil import MILD, AutoMILClassifier, BagPooler, InstanceTransformer
from mil.datasets import make_bags
from mil.evaluation import permutation_importance

BAGS, Y = make_bags(120, n_features=3, separation=6, random_state=0)


def test_it_equals_the_transformer_on_the_training_instances():
    step = pickle.loads(pickle.dumps(InstanceTransformer(PCA(2)).fit(BAGS[:20])))
    plain = PCA(2).fit(np.vstack(BAGS[:20]))
    for bag, found in zip(BAGS[20:30], step.transform(BAGS[20:30]), strict=True):
        np.testing.assert_allclose(found, plain.transform(bag))


def test_labels_reach_the_transformer_and_its_parameters_can_be_searched():
    model = make_pipeline(InstanceTransformer(SelectKBest(k=1)), MILD(random_state=0))
    search = GridSearchCV(model, {"instancetransformer__transformer__k": [1, 2]}, cv=2)
    assert search.fit(BAGS[:40], Y[:40]).best_estimator_[0].transformer_.get_support()[0]


def test_a_raw_table_is_filled_and_coded_from_the_training_bags():
    bags = [pd.DataFrame({"x": x, "site": s}) for x, s in [([1, None], "a"), ([5.0], "b")]]
    coder = OneHotEncoder(handle_unknown="ignore")
    both = make_column_transformer((SimpleImputer(), ["x"]), (coder, ["site"]))
    (new,) = (
        InstanceTransformer(both).fit(bags).transform([pd.DataFrame({"x": [np.nan], "site": "c"})])
    )
    assert np.asarray(new).tolist() == [[3, 0, 0]]


def test_the_transformers_own_fit_transform_is_used():
    class Negating(StandardScaler):
        def fit_transform(self, X, y=None):
            return -self.fit(X).transform(X)

    step = InstanceTransformer(Negating())
    np.testing.assert_allclose(step.fit_transform(BAGS)[0], -step.transform(BAGS)[0])


@pytest.mark.parametrize("y", [Y, np.arange(120) % 3, np.linspace(0, 1, 120)])
@pytest.mark.parametrize("nested", [False, True])
def test_a_target_encoder_learns_shared_codes_but_not_a_bags_own(y, nested):
    shared = np.round(4 * y)
    bags = [pd.DataFrame({"own": [f"s{i}"] * 6, "shared": code}) for i, code in enumerate(shared)]
    encoder = TargetEncoder()
    if nested:
        encoder = make_column_transformer((make_pipeline(encoder), ["own", "shared"]))
    step = InstanceTransformer(encoder)
    training = np.vstack(step.fit_transform(bags, y))
    new = np.vstack(pickle.loads(pickle.dumps(step)).transform(bags))
    own, common = np.split(np.arange(new.shape[1]), 2)
    assert np.ptp(training[:, own], axis=0).max() < 0.05 < 0.9 < np.ptp(new[:, own], axis=0).min()
    np.testing.assert_allclose(training[:, common], new[:, common], atol=0.05)


def test_set_output_gives_frames_and_the_same_model():
    plain = make_pipeline(InstanceTransformer(PCA(2)), MILD(C=1, gamma=1))
    framed = clone(clone(plain).set_output(transform="pandas")).fit(BAGS, Y)
    assert framed[0].transform(BAGS)[0].columns.tolist() == ["pca0", "pca1"]
    expected = plain.fit(BAGS, Y).decision_function(BAGS)
    np.testing.assert_allclose(framed.decision_function(BAGS), expected)


@pytest.mark.parametrize("backend", ["numpy_nullable", "pyarrow"])
def test_decimals_and_nullable_columns_reach_the_transformer_as_plain_ones(backend):
    bag = pd.DataFrame({"x": [Decimal(1), None, Decimal(4)], "site": ["a", None, "b"]})
    both = make_column_transformer((SimpleImputer(), ["x"]), (OneHotEncoder(), ["site"]))
    (found,) = InstanceTransformer(both).fit_transform([bag.convert_dtypes(dtype_backend=backend)])
    assert found.tolist() == [[1, 1, 0, 0], [2.5, 0, 0, 1], [4, 0, 1, 0]]


def test_what_is_no_transformer_is_named():
    with pytest.raises(TypeError, match="must be a scikit-learn transformer"):
        InstanceTransformer(PCA).fit(BAGS)


def test_importance_has_its_expected_size():
    """Shuffling a term of variance v adds 2v to the squared error."""
    rng = np.random.default_rng(0)
    means = rng.normal(size=(600, 3))
    bags = [np.tile(mean, (rng.integers(1, 6), 1)) for mean in means]
    y = means @ [1, 0, 2]
    model = make_pipeline(BagPooler("mean"), LinearRegression()).fit(bags, y)
    found = permutation_importance(model, bags, y, random_state=0)
    assert found.index.tolist() == [2, 0, 1]
    np.testing.assert_allclose(found.importance, [8, 2, 0], rtol=0.15, atol=1e-9)


@pytest.mark.filterwarnings("ignore:.*of its training bags")
def test_a_planted_category_is_one_feature_and_noise_has_none():
    rng = np.random.default_rng(0)
    sites = np.where(Y, rng.choice(["a", "b"], 120), rng.choice(["c", "d"], 120))
    bags = [pd.DataFrame({"noise": rng.normal(size=4), "site": site}) for site in sites]
    found = []
    for y in (Y, rng.permutation(Y)):
        model = AutoMILClassifier(random_state=0).fit(bags[:40], y[:40])
        found.append(permutation_importance(model, bags[40:], y[40:], random_state=0).importance)
    assert found[0].to_dict() == pytest.approx({"site": 50, "noise": 0}, abs=8)
    assert found[1].max() < 12
