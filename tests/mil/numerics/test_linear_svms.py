"""The solvers of MILES and MILIS, against HiGHS and the conditions for an optimum."""

import numpy as np
import pytest
from scipy.optimize import linprog

from mil._search import PAPER_GRID
from mil.numerics import lp
from mil.numerics.lp import l1_svm_path
from mil.numerics.squared_hinge import squared_hinge_path

CS = np.array(PAPER_GRID)
KINDS = ["plain", "duplicates", "constant", "whole numbers", "wide", "narrow", "tiny"]


def problem(kind, seed, n_classes=2):
    """Features, one row of signs for each binary problem, and unequal weights for odd seeds."""
    rng = np.random.default_rng(seed)
    n = n_classes + seed % 2 if kind == "tiny" else 30
    Z = rng.uniform(size=(n, 1 if kind == "tiny" else 45))
    if kind == "duplicates":  # equal rows may have opposite labels
        Z = Z[rng.integers(0, 20, n)][:, rng.integers(0, 10, 45)]
    elif kind == "constant":
        Z[:, seed % 3 :] = seed % 2
    elif kind == "whole numbers":
        Z = Z.round()
    elif kind in ("wide", "narrow"):
        x = rng.normal(size=(n, 1))
        Z = np.exp(-{"wide": 1e-3, "narrow": 1e3}[kind] * (x - x.T) ** 2)
    codes = rng.permutation(np.arange(n) % n_classes)
    signs = np.where(codes == np.arange(n_classes)[:, None], 1.0, -1.0)
    return Z, signs, np.where(codes, 1, 0.3) if seed % 2 else np.ones(n)


def assert_optimal(Z, signs, weights, Cs):
    """Compare with the textbook primal programme, whose variables are w+, w-, slacks and b."""
    coefs, intercepts = l1_svm_path(Z, signs[:1], weights, Cs)
    y, (n, p) = signs[0, :, None], Z.shape
    constraints = np.hstack([-y * Z, y * Z, -np.eye(n), -y])
    bounds = [(0, None)] * (2 * p + n) + [(None, None)]
    for C, w, b in zip(Cs, coefs[:, 0], intercepts[:, 0], strict=True):
        prices = np.r_[np.ones(2 * p), C * weights, 0]
        optimum = linprog(prices, constraints, -np.ones(n), bounds=bounds).fun
        value = np.abs(w).sum() + C * weights @ np.maximum(1 - signs[0] * (Z @ w + b), 0)
        assert value == pytest.approx(optimum, rel=1e-5)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(2))
def test_our_simplex_alone_reaches_the_optimum(monkeypatch, kind, seed):
    monkeypatch.delattr(lp, "_by_highs")
    assert_optimal(*problem(kind, seed), CS[::2])


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_the_1_norm_svm_is_optimal_on_many_problems(kind):
    for seed in range(2, 12):
        assert_optimal(*problem(kind, seed, n_classes=2 + seed % 3), CS)


def test_a_spoilt_answer_is_noticed_and_replaced(monkeypatch):
    path = lp._path

    def spoilt(Z, y, costs, values, out, bounds):
        path(Z, y, costs, values, out, bounds)
        out[costs[:, 0] > 1] *= 1.001

    monkeypatch.setattr(lp, "_path", spoilt)
    assert_optimal(*problem("plain", 0), CS[::2])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("n_classes", [2, 4])  # more than two problems share a factorisation
@pytest.mark.parametrize("guessed", [False, True])
def test_the_squared_hinge_is_at_its_minimum(kind, n_classes, guessed):
    Z, signs, weights = problem(kind, 1, n_classes)
    guess = np.random.default_rng(0).normal(0, 3, signs.shape) if guessed else None
    for C, w in zip(CS, squared_hinge_path(Z, signs, weights, CS, guess), strict=True):
        slack = np.maximum(1 - signs * (w @ Z.T), 0)
        np.testing.assert_allclose(w, 2 * C * (weights * signs * slack) @ Z, atol=1e-7 * max(C, 1))


def test_a_huge_cost_on_dependent_rows_gives_the_least_loss():
    Z, signs, weights = problem("duplicates", 0, 4)
    path = squared_hinge_path(Z, signs, weights, np.array([1e6, 1e20]))
    large, huge = np.square(np.maximum(1 - signs * (path @ Z.T), 0)).sum(axis=2)
    np.testing.assert_allclose(huge, large, rtol=0.01, atol=1e-3)
