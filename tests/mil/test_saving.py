"""A saved model holds trees of our own, or says which versions it needs."""

import copy
import pickle

import numpy as np
import pytest
import sklearn
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import ExtraTreeRegressor

import mil
from mil import _saving
from mil._trees import Tree
from mil.datasets import make_bags

BAGS, Y = make_bags(20, n_features=3, separation=6, random_state=0)


@pytest.mark.parametrize("options", [{}, {"max_leaf_nodes": 9}, {"min_samples_leaf": 500}])
def test_our_tree_predicts_as_scikit_learns(options):
    X, new, y = np.random.default_rng(0).normal(size=(3, 200, 4)).astype(np.float32)
    theirs = ExtraTreeRegressor(random_state=0, **options).fit(X, y)
    ours = pickle.loads(pickle.dumps(Tree(theirs.tree_)))
    np.testing.assert_array_equal(ours.predict(new), theirs.predict(new))


def test_automil_holds_nothing_of_scikit_learns():
    assert b"sklearn." not in pickle.dumps(mil.AutoMILClassifier(random_state=0).fit(BAGS, Y))


@pytest.mark.parametrize(
    "model",
    [
        mil.MILPIS(classifier=LogisticRegression()),
        mil.SingleInstanceClassifier(),
        mil.InstanceTransformer(FunctionTransformer(lambda X: X)),
    ],
)
def test_a_model_that_cannot_load_says_what_to_install(model, monkeypatch):
    def refuse(self, state):
        raise TypeError("another layout")

    saved = pickle.dumps(model.fit(BAGS, Y))
    for same in (pickle.loads(saved), copy.copy(model), copy.deepcopy(model)):
        assert same.n_features_in_ == 3
    monkeypatch.setattr("sklearn.base.BaseEstimator.__setstate__", refuse)
    with pytest.raises(TypeError, match="another layout"):  # no version is to blame
        pickle.loads(saved)
    installed = _saving.versions() | {"scikit-learn": "2.0.0"}
    monkeypatch.setattr(_saving, "_installed", installed.get)
    with pytest.raises(pickle.UnpicklingError, match=f"scikit-learn=={sklearn.__version__}$"):
        pickle.loads(saved)


@pytest.mark.filterwarnings("error")
def test_a_pooled_pipeline_names_its_version_before_its_estimator_is_read():
    pooler = pickle.loads(pickle.dumps(mil.BagPooler().fit(BAGS)))
    pooler.versions_["scikit-learn"] = "1.2.2"
    with pytest.warns(UserWarning, match=r"pip install 'scikit-learn==1\.2\.2'"):
        pickle.loads(pickle.dumps(pooler))
