"""Folds on a Dask cluster, on loopback."""

import os
import signal
import time

import pandas as pd
import pytest
from distributed import Client, LocalCluster
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

import mil
from mil.evaluation import _store, compare


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    ) as cluster:  # fmt: skip
        yield cluster


def workers(cluster):
    def forbid_loading():
        from mil.evaluation import _folds

        _folds.prepare = None  # the data must come from the client
        return os.getpid()

    with Client(cluster, set_as_default=False) as client:
        return set(client.run(forbid_loading).values())


def after_each_fold(monkeypatch, action):
    put, arrived = _store.Store.put_fold, []

    def put_and_act(self, *arguments):
        put(self, *arguments)
        arrived.append(None)
        action(len(arrived))

    monkeypatch.setattr(_store.Store, "put_fold", put_and_act)


def test_one_worker_takes_every_fold_and_a_late_one_gets_its_share(cluster, tmp_path, monkeypatch):
    (first,) = workers(cluster)
    pids = tmp_path / "pids"
    pids.mkdir()

    class Waiting(GaussianNB):
        """Notes its process. It is slow until a second one has fitted, so that folds are left."""

        def fit(self, X, y):
            (pids / str(os.getpid())).touch()
            time.sleep(1 if len(list(pids.iterdir())) < 2 else 0)
            return super().fit(X, y)

    after_each_fold(monkeypatch, lambda count: count == 1 and cluster.scale(2))
    models = {"Mine": make_pipeline(mil.BagPooler(), Waiting())}
    result = compare(models, ["musk1"], scheduler=cluster.scheduler_address, folder=tmp_path / "f")
    fitted = {int(path.name) for path in pids.iterdir()}
    assert len(result.scores) == 100
    assert first in fitted
    assert fitted == workers(cluster)
    assert len(fitted) == 2


def test_a_cluster_gives_the_serial_results_though_a_worker_dies(cluster, cache, monkeypatch):
    models, settings = {"Mine": mil.MILD()}, {"repeats": 4, "seed": 1, "recompute": "all"}
    serial = compare(models, ["musk1"], **settings)
    victim = min(workers(cluster))
    after_each_fold(monkeypatch, lambda count: count == 3 and os.kill(victim, signal.SIGKILL))
    result = compare(models, ["musk1"], scheduler=cluster.scheduler_address, **settings)
    pd.testing.assert_frame_equal(result.predictions, serial.predictions)


def test_a_failure_on_a_worker_is_located(cluster, cache):
    with pytest.raises(RuntimeError, match=r"Mine failed on musk1, repeat 0, fold \d\. ValueError"):
        compare({"Mine": mil.MILD(C=-1)}, ["musk1"], repeats=1, scheduler=cluster.scheduler_address)
