"""What keeps a fit within memory and spreads it over cores."""

import tracemalloc

import numpy as np
import psutil
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC, LinearSVC
from threadpoolctl import threadpool_info, threadpool_limits

import mil
from mil import _packed, _resources
from mil.datasets import make_bags

SELECTORS = pytest.mark.parametrize("kind", [mil.MILPIS, mil.DDSVM, mil.MILES, mil.MILD, mil.MILIS])
BAGS, Y = make_bags(60, bag_size=(3, 6), n_features=3, witness_rate=0.4, random_state=0)


@SELECTORS
@pytest.mark.parametrize("classifier", [None, LinearSVC(), KNeighborsClassifier()])
def test_a_cap_and_any_classifier(kind, classifier):
    model = kind(max_prototypes=20, classifier=classifier, random_state=0).fit(BAGS[:40], Y[:40])
    assert model.transform(BAGS).shape[1] == len(model.prototypes_) <= 20
    assert model.score(BAGS[40:], Y[40:]) >= 0.8
    assert len(model.explain(BAGS[:1])[0]) == len(BAGS[0])
    assert not hasattr(classifier, "classes_")


def test_a_classifiers_own_multi_class_rule_is_kept():
    bags, y = make_bags(80, n_classes=4, random_state=0)
    for classifier in (LogisticRegression(), SVC(decision_function_shape="ovo")):
        assert mil.MILPIS(classifier=classifier).fit(bags, y).score(bags, y) > 0.9


@SELECTORS
def test_batches_and_threads_change_nothing(kind, monkeypatch, capsys):
    expected = kind(random_state=0).fit(BAGS, Y)
    assert not capsys.readouterr().err
    monkeypatch.setattr(_packed, "BATCH_VALUES", 40)
    monkeypatch.setattr(kind, "_batch_rows", lambda self: 10)
    model = kind(n_jobs=2, verbose=True, random_state=0).fit(BAGS, Y)
    assert "Searching" in capsys.readouterr().err
    np.testing.assert_allclose(
        model.decision_function(BAGS), expected.decision_function(BAGS), atol=1e-4
    )


def test_threads_get_one_blas_thread_each():
    def blas_threads(_):
        return max(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")

    with threadpool_limits(2):
        assert _resources.thread_map(blas_threads, [1, 2], n_jobs=2) == [1, 1]
        assert blas_threads(None) == 2


@pytest.mark.parametrize("kind", [mil.MILPIS, mil.MILES, mil.MILD, mil.MILIS])
def test_float32_stays_float32_where_that_is_safe(kind):
    single = [bag.astype(np.float32) for bag in BAGS]
    model = kind(C=4, gamma=1).fit(single, Y)
    assert model.transform(single).dtype == model.prototypes_.dtype == np.float32
    exact = kind(C=4, gamma=1).fit(BAGS, Y).decision_function(BAGS)
    np.testing.assert_allclose(model.decision_function(single), exact, atol=0.02)
    np.testing.assert_allclose(model.decision_function(BAGS), exact, atol=0.02)
    huge = [bag * np.float32(1e25) for bag in single]  # its squares would overflow
    assert kind(C=4, gamma=1).fit(huge, Y).transform(huge).dtype == np.float64


@pytest.mark.parametrize(
    "model",
    [
        mil.MILPIS(max_prototypes=20, instance_scaling="standard"),
        mil.MILES(C=1, gamma=1, max_prototypes=20),
        mil.MILD(max_prototypes=2),
        mil.ELMMILClassifier(n_hidden=10),
    ],
)
def test_memory_mapped_bags_are_read_block_by_block(model, tmp_path, monkeypatch):
    monkeypatch.setattr(_packed, "BATCH_VALUES", 2**15)
    monkeypatch.setattr(mil.elm, "_VALUES_AT_ONCE", 2**15)
    monkeypatch.setattr(mil.ismil._base, "BATCH_VALUES", 2**15)
    np.save(tmp_path / "bags.npy", np.random.default_rng(0).standard_normal((200, 40, 500)))
    bags, y = np.load(tmp_path / "bags.npy", mmap_mode="r"), np.arange(200) % 2
    model.fit(bags[:8], y[:8])  # compiles
    tracemalloc.start()
    model.fit(bags, y).predict(bags)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < bags.nbytes / 5


@pytest.mark.parametrize(
    "kind", [mil.MILPIS, mil.DDSVM, mil.MILES, mil.MILD, mil.MILIS, mil.MILEnsemble]
)
def test_a_fit_too_large_is_refused_before_it_allocates(kind, monkeypatch):
    monkeypatch.setattr(_resources, "available_memory", lambda: 10**9)
    bags, y = np.zeros((20_000, 2, 1)), np.arange(20_000) % 2
    tracemalloc.start()
    with pytest.raises(MemoryError, match=r"needs about [\d.]+ GB, and 1.0 GB.*max_prototypes"):
        kind().fit(bags, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**8


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/", {"memory.max": "9000", "memory.stat": "anon 2000\nfile 6000"}),
        (
            "0::/slurm/job_1/task_0",
            {
                "slurm/job_1/task_0/memory.max": "max",
                "slurm/job_1/memory.max": "8000\n",
                "slurm/job_1/memory.stat": "anon 1000",
            },
        ),
        (
            "5:cpu,cpuacct:/other\n4:memory:/slurm/job_1/step_0\n0::/",
            {
                "memory/slurm/job_1/step_0/memory.limit_in_bytes": "9223372036854771712",
                "memory/slurm/job_1/memory.limit_in_bytes": "7500",
                "memory/slurm/job_1/memory.stat": "rss 0\ntotal_rss 500",
            },
        ),
        (
            "4:memory:/docker/abc",
            {"memory/memory.limit_in_bytes": "7000", "memory/memory.stat": "total_rss 0"},
        ),
    ],
)
def test_the_guard_sees_control_groups(membership, files, tmp_path, monkeypatch):
    monkeypatch.setattr(_resources, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(_resources, "_CGROUPS", tmp_path)
    assert _resources.available_memory() > 10**6
    for name, text in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert _resources.available_memory() == 7000


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_AS"), reason="this system has no such limit")
def test_the_guard_sees_a_limit_on_address_space():
    process = psutil.Process()
    before = process.rlimit(psutil.RLIMIT_AS)
    process.rlimit(psutil.RLIMIT_AS, (process.memory_info().vms + 10**8, before[1]))
    try:
        available = _resources.available_memory()
    finally:
        process.rlimit(psutil.RLIMIT_AS, before)
    assert available == pytest.approx(10**8, rel=0.1)
