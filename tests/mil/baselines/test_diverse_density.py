"""The Diverse Density numerics against slow versions and SciPy, and the baselines on them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import logsumexp
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import StratifiedKFold, cross_val_score

from mil import EMDD, DiverseDensity, DiverseDensityRegressor
from mil._packed import PackedBags
from mil.baselines._concept import best_cutoff
from mil.datasets import make_bags
from mil.numerics import diverse_density as dd
from mil.numerics.concepts import concepts_at, draw_starts, em_dd, lay_out, log_densities, nearest

SEEDS = st.integers(0, 9999)
KINDS = [dd.NOISY_OR, dd.REAL_VALUED]


def squared(concept, bag):
    t, w = np.split(concept, 2)
    return np.square(w * (bag - t)).sum(axis=1)


def slow_loss(concept, kind, bags, labels):
    loss = 0
    for bag, label in zip(bags, labels, strict=True):
        p = np.exp(-squared(concept, bag))
        if kind == dd.REAL_VALUED:
            loss -= np.log(1 + dd.SMOOTHING - np.hypot(label - p.max(), dd.SMOOTHING))
        else:
            log_none = np.log1p(-p).sum()
            loss -= np.log(-np.expm1(log_none)) if label else log_none
    return loss


def problem(kind, seed):
    """Random bags, their labels, a concept, and the bags as the compiled code takes them."""
    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, 5, 24)
    bags = PackedBags([rng.normal(size=(size, 3)) for size in sizes])
    labels = rng.uniform(size=24) if kind == dd.REAL_VALUED else np.arange(24) % 2.0
    data = bags.stacked, bags.offsets, labels
    return bags.arrays, labels, rng.normal(size=6), data


@pytest.mark.parametrize("kind", KINDS)
@given(seed=SEEDS)
def test_loss_and_gradient(kind, seed):
    bags, labels, concept, data = problem(kind, seed)
    gradient = np.empty(6)
    loss = dd.evaluate(concept, (kind, *data), gradient)
    assert loss == pytest.approx(slow_loss(concept, kind, bags, labels), rel=1e-7)
    differences = [
        slow_loss(concept + h, kind, bags, labels) - slow_loss(concept - h, kind, bags, labels)
        for h in 1e-6 * np.eye(6)
    ]
    np.testing.assert_allclose(gradient, np.divide(differences, 2e-6), rtol=1e-4, atol=1e-5)


def test_a_far_positive_bag_still_pulls():
    X, gradient = np.array([[100.0], [100.01]]), np.empty(2)
    loss = dd.evaluate(np.array([0.0, 1]), (dd.NOISY_OR, X, np.array([0, 2]), np.ones(1)), gradient)
    assert loss == pytest.approx(-logsumexp(-(X**2)))
    assert gradient[0] == pytest.approx(-200, rel=1e-3)


@pytest.mark.parametrize("label", [0.0, 1.0])
def test_many_instances_on_the_target(label):
    X, offsets, gradient = np.zeros((500, 1)), np.array([0, 500]), np.empty(2)
    loss = dd.evaluate(np.array([0.0, 1]), (dd.NOISY_OR, X, offsets, np.array([label])), gradient)
    assert loss == pytest.approx(0 if label else -500 * np.log(dd.FLOOR), abs=1e-6)
    assert not gradient.any()


def one_instance_a_bag(seed, n_bags, n_features):
    """Dense, sparse and constant features, of which only the first bags' are positive."""
    rng = np.random.default_rng(seed)
    X = 2 + rng.normal(size=(n_bags, n_features))
    X[rng.uniform(size=X.shape) > rng.choice([1, 0.05, 0], n_features)] = 2
    concept = np.r_[X[0] + 0.1, rng.normal(size=n_features) / np.sqrt(n_features)]
    return X, np.arange(n_bags) < n_bags // 3, concept


@given(SEEDS, st.integers(3, 60), st.integers(1, 30))
def test_an_m_step_is_a_noisy_or_search_on_bags_of_one(seed, n_bags, n_features):
    X, positive, start = one_instance_a_bag(seed, n_bags, n_features)
    ours, plain = start[None].copy(), start.copy()
    dd.m_steps(ours, X, np.arange(n_bags)[:, None], positive.sum(), lay_out(X), 3)
    dd.minimise(plain, (dd.NOISY_OR, X, np.arange(n_bags + 1), positive * 1.0), 3, 1e-3)
    np.testing.assert_allclose(ours[0], plain, atol=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_scipy_cannot_improve_on_the_minimum(seed):
    kind = dd.NOISY_OR
    bags, labels, concept, data = problem(kind, seed)
    loss, _, converged = dd.minimise(concept, (kind, *data), 500, 1e-10)
    polished = minimize(slow_loss, concept, (kind, bags, labels), method="L-BFGS-B")
    assert converged
    assert loss == pytest.approx(polished.fun, abs=1e-6)


def test_the_optimiser_keeps_pace_with_scipy():
    bags, y = make_bags(60, n_features=20, separation=3, random_state=0)
    bags = PackedBags(bags)
    data = dd.NOISY_OR, bags.stacked, bags.offsets, y.astype(float)

    def objective(concept):
        gradient = np.empty(40)
        return dd.evaluate(concept, data, gradient), gradient

    ours, theirs = [], []
    for start in concepts_at(bags.stacked[:15]):
        options = {"maxiter": 30}
        theirs.append(minimize(objective, start, jac=True, method="L-BFGS-B", options=options).fun)
        ours.append(dd.minimise(start, data, 30, 0.0)[0])
    assert np.median(ours) <= 1.1 * np.median(theirs)


@given(SEEDS, st.sampled_from([0, 1e8]), st.sampled_from([1, 1e5]), st.booleans())
def test_distances_near_zero_and_far_from_the_origin(seed, shift, spread, screen):
    rng = np.random.default_rng(seed)
    bags = PackedBags([shift + spread * rng.normal(size=(n, 4)) for n in (1, 600, 3, 450)])
    targets = bags.stacked[[0, 550, 602, 1050]] + np.array([[0], [1e-6], [1e-3], [1]])
    concepts = np.hstack([targets, rng.normal(size=(4, 4))])
    q, rows = nearest(bags.stacked, bags.owners, concepts, screen)
    slow = [[squared(concept, bag) for concept in concepts] for bag in bags.arrays]
    np.testing.assert_allclose(q, [[v.min() for v in bag] for bag in slow], rtol=1e-8)
    positions = rows - bags.offsets[:-1, None]
    np.testing.assert_array_equal(positions, [[v.argmin() for v in bag] for bag in slow])


def test_screening_tells_apart_what_single_precision_cannot():
    rng = np.random.default_rng(0)
    X = np.repeat(rng.normal(size=(6, 40)), 50, axis=0) + 1e-8 * rng.normal(size=(300, 40))
    owners, concepts = np.arange(300) // 100, rng.normal(size=(9, 80))
    slow = np.array([squared(concept, X) for concept in concepts]).T.reshape(3, 100, 9)
    rows = nearest(X, owners, concepts, screen=True)[1]
    np.testing.assert_array_equal(rows % 100, slow.argmin(axis=1))


@pytest.mark.parametrize("weight", [0.01, 1, 30])  # nearly every instance matches, some, or none
def test_many_densities_at_once(weight):
    rng = np.random.default_rng(0)
    bags = PackedBags([rng.normal(size=(size, 3)) for size in (1, 300, 2, 400, 5, 1)])
    labels, concepts = np.array([1.0, 1, 0, 0, 1, 0]), concepts_at(bags.stacked[::90], weight)
    data = dd.NOISY_OR, bags.stacked, bags.offsets, labels
    expected = [-dd.evaluate(concept, data, np.empty(6)) for concept in concepts]
    found = log_densities(bags.stacked, bags.owners, labels > 0, concepts)
    np.testing.assert_allclose(found, expected, rtol=1e-9)


@pytest.mark.filterwarnings("ignore:divide by zero")  # SciPy may try w = 0
def test_em_dd_against_a_slow_version():
    bags, y, witnesses = make_bags(
        30, n_features=2, separation=2.5, return_instance_labels=True, random_state=0
    )
    packed = PackedBags(bags)
    starts = concepts_at(packed.stacked[np.concatenate(witnesses) > 0][:4])
    found = em_dd(packed.stacked, packed.owners, y == 1, starts, 10, 100, 0.01)

    def e_step(concept):
        return [bag[[squared(concept, bag).argmin()]] for bag in bags]

    for concept, ours, our_loss in zip(starts, found.concepts, found.losses, strict=True):
        rounds = [(np.inf, concept)]
        while len(rounds) == 1 or rounds[-2][0] > 1.01 * rounds[-1][0]:
            concept = minimize(slow_loss, concept, (dd.NOISY_OR, e_step(concept), y)).x
            rounds.append((slow_loss(concept, dd.NOISY_OR, e_step(concept), y), concept))
        loss, concept = min(rounds, key=lambda entry: entry[0])
        assert our_loss == pytest.approx(slow_loss(ours, dd.NOISY_OR, e_step(ours), y))
        assert our_loss == pytest.approx(loss, rel=0.01)
        np.testing.assert_allclose(abs(ours), abs(concept), atol=0.02)


@given(SEEDS, st.integers(1, 30))
def test_starts_are_spread_over_the_positive_bags(seed, cap):
    sizes, positive = np.array([20, 5, 1, 4]), np.array([True, False, True, True])
    owners = np.repeat(range(4), sizes)
    rows = draw_starts(owners, positive, cap, np.random.default_rng(seed))
    counts = np.bincount(owners[rows], minlength=4)
    assert len(set(rows)) == min(cap, 25) and counts[1] == 0
    assert (counts >= np.minimum(sizes, counts.max() - 1))[positive].all()


def planted():
    """Bags whose concept is (3, 8000) in the first two features; the last one is constant."""
    rng = np.random.default_rng(0)
    bags, y = rng.uniform(0, 10, (60, 4, 5)), np.arange(60) % 2
    bags[y == 1, 2, :2] = rng.normal([3, 8], 0.1, (30, 2))
    return bags * [1, 1000, 1, 1, 0] + [0, 0, 0, 0, 7], y


@pytest.mark.parametrize("kind", [DiverseDensity, EMDD])
def test_finds_the_concept_in_the_users_units(kind):
    bags, y = planted()
    model = kind(random_state=0).fit(bags, y)
    (t,), (w,), (cutoff,) = model.concepts_, model.weights_, model.cutoffs_
    np.testing.assert_allclose(t[[0, 1, 4]], [3, 8000, 7], rtol=0.04)
    assert min(w[0], 1000 * w[1]) > 5 * w[2:].max()
    distances = np.linalg.norm(w * (bags - t), axis=2)
    scores = (cutoff - distances) / (cutoff + distances)
    np.testing.assert_allclose(model.explain(bags), scores, atol=1e-8)
    np.testing.assert_array_equal(model.predict(bags), distances.min(axis=1) < cutoff)


def test_without_caps_the_density_is_no_lower():
    bags, y = make_bags(30, separation=1.5, random_state=0)

    def loss(**caps):
        model = DiverseDensity(tol=1e-8, random_state=0, **caps).fit(bags, y)
        return slow_loss(np.r_[model.concepts_[0], model.weights_[0]], dd.NOISY_OR, bags, y)

    assert loss(max_starts=None, trial_iter=None) <= loss(max_starts=2, trial_iter=3) + 1e-6


@given(st.lists(st.tuples(st.integers(0, 6), st.booleans()), min_size=1))
def test_the_cutoff_gets_most_bags_right(bags):
    distances, positive = map(np.array, zip(*bags, (7, False), strict=True))
    cutoff = best_cutoff(distances.astype(float), positive)
    rivals = np.arange(distances.min() + 0.5, 7)
    assert sum((distances < cutoff) == positive) == max(
        sum((distances < rival) == positive) for rival in rivals
    )


@pytest.mark.parametrize("kind", [DiverseDensity, EMDD, DiverseDensityRegressor])
def test_warns_when_cut_short(kind):
    with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
        assert kind(max_iter=1, random_state=0).fit(*planted()).n_iter_ == 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", [DiverseDensity, EMDD])
def test_beats_chance_on_raw_musk1(kind, musk1):
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    assert cross_val_score(kind(random_state=0), musk1.bags, musk1.y, cv=folds).mean() > 0.7


def test_regression_on_labels_of_any_range():
    bags = np.random.default_rng(0).normal(size=(120, 4, 3))
    y = np.exp(-np.square(bags[..., :2] - 1).sum(axis=2)).max(axis=1)
    for labels in (y, 1e9 * y - 5e9, 1e-9 * y):
        model = DiverseDensityRegressor(random_state=0).fit(bags[:80], labels[:80])
        assert model.score(bags[80:], labels[80:]) > 0.99
    constant = DiverseDensityRegressor(random_state=0).fit(bags, np.full(120, -3.0))
    assert (constant.predict(bags) == -3).all()


@pytest.mark.filterwarnings("error")
def test_regression_on_lennard_jones(load_fetched):
    data = load_fetched("lj-80.166.1")
    model = DiverseDensityRegressor(random_state=0).fit(data.bags[::2], data.y[::2])
    assert model.score(data.bags[1::2], data.y[1::2]) > 0.5
