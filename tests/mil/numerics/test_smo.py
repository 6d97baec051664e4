import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.svm import SVC

from mil._search import PAPER_GRID
from mil.numerics.smo import svm_path


@given(st.integers(0, 2**32 - 1), st.integers(4, 60), st.sampled_from(PAPER_GRID), st.booleans())
def test_the_warm_path_reaches_libsvms_solutions(seed, n, gamma, weighted):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, 3))
    X[-1] = X[0]  # a duplicate has no curvature
    signs = np.where(X[:, :2].T + rng.standard_normal((2, n)) > 0.3, 1.0, -1.0)
    signs[:, :2] = [1, -1]
    signs = np.ascontiguousarray(signs)
    weights = rng.uniform(0.2, 3, n) if weighted else np.ones(n)
    K = np.exp(-gamma * cdist(X, X, "sqeuclidean")).astype(np.float32)
    betas, intercepts = svm_path(K, signs, weights, np.array(PAPER_GRID))
    K = K.astype(float)
    for c, C in enumerate(PAPER_GRID):
        for y, beta, intercept in zip(signs, betas[c], intercepts[c], strict=True):
            svm = SVC(C=C, kernel="precomputed", tol=1e-6).fit(K, y, sample_weight=weights)
            best = np.zeros(n)
            best[svm.support_] = svm.dual_coef_[0]
            assert abs(beta.sum()) < 1e-9 * C * n
            assert ((y * beta >= 0) & (y * beta <= C * weights * (1 + 1e-12))).all()
            ours, theirs = (y @ b - b @ K @ b / 2 for b in (beta, best))
            np.testing.assert_allclose(ours, theirs, rtol=1e-3)
            np.testing.assert_allclose(K @ beta + intercept, svm.decision_function(K), atol=0.03)


def test_two_points_by_hand():
    """With k = 0.5 between them, the hard margin needs alpha = 1 / (1 - k) = 2."""
    K = np.array([[1, 0.5], [0.5, 1]], np.float32)
    betas, intercepts = svm_path(K, np.array([[1.0, -1.0]]), np.ones(2), np.array([0.5, 8, 64]))
    np.testing.assert_allclose(betas[:, 0], [[0.5, -0.5], [2, -2], [2, -2]])
    np.testing.assert_allclose(intercepts, 0, atol=1e-12)
