"""Folds on a Dask cluster, on loopback."""

import os
import re
import signal
import socket
import ssl
import subprocess
import sys
import time
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path

import dask
import pandas as pd
import psutil
import pytest
from distributed import Client, LocalCluster
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

import mil
from mil.evaluation import _store, compare

PAGE = Path(__file__).parents[3] / "book" / "manual" / "cluster.md"


def local_cluster():
    return LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None,
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )  # fmt: skip


@pytest.fixture(scope="module")
def cluster():
    with local_cluster() as cluster:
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


@pytest.mark.slow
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


def assert_the_killer_is_named(**where):
    home = os.getpid()

    class Dying(GaussianNB):
        def fit(self, X, y):
            if os.getpid() != home:
                os._exit(1)
            return super().fit(X, y)

    steps = {"Sound": GaussianNB(), "Hungry": Dying()}
    models = {name: make_pipeline(mil.BagPooler(), step) for name, step in steps.items()}
    with pytest.raises(RuntimeError, match=r"Hungry failed on musk1, .*worker died") as failure:
        compare(models, ["musk1"], repeats=1, folds=3, **where)
    assert set(failure.value.result.scores.method) == {"Sound"}


@pytest.mark.slow
def test_a_fold_that_kills_a_local_worker_is_named(cache):
    assert_the_killer_is_named(n_jobs=2)


@pytest.mark.slow
def test_a_fold_that_kills_a_dask_worker_is_named(cache):
    settings = {
        "distributed.scheduler.allowed-failures": 1,
        # By default, a LocalCluster gives up a worker that is down again 15 s after a death.
        "distributed.deploy.lost-worker-timeout": "1h",
    }
    with dask.config.set(settings), local_cluster() as cluster:
        assert_the_killer_is_named(scheduler=cluster.scheduler_address)


# In place of the command, which would run a whole chapter. It waits while the test looks around.
CLIENT = f"""#!{sys.executable}
import sys
from sklearn.dummy import DummyClassifier
from mil.evaluation import compare
address = sys.argv[sys.argv.index("--scheduler") + 1]
result = compare(dict(Mine=DummyClassifier()), ["musk1"], repeats=1, folds=2, scheduler=address)
print(len(result.scores))
sys.stdout.flush()
sys.stdin.read()
"""
STAND_INS = {
    "mil-book": CLIENT,
    "hostname": "#!/bin/sh\necho 127.0.0.1",
    "srun": '#!/bin/sh\nexec "$@"',
}


def is_greeted(port, keys, with_key):
    """Dask speaks first, to whoever it admits."""
    context = ssl.create_default_context(cafile=keys / "cert.pem")
    context.check_hostname = False
    if with_key:
        context.load_cert_chain(keys / "cert.pem", keys / "key.pem")
    with suppress(OSError), context.wrap_socket(socket.create_connection(port, 10)) as connection:
        return bool(connection.recv(1))
    return False


def http_status(port):
    with closing(HTTPConnection(*port, timeout=30)) as connection:
        connection.request("GET", "/health")
        return connection.getresponse().status


@pytest.mark.slow
@pytest.mark.parametrize("protocol", ["tcp", "tls"])
def test_the_manuals_recipes_on_loopback(protocol, tmp_path, cache):
    (script,) = (
        s for s in re.findall(r"(?s)```bash\n(.*?)```", PAGE.read_text()) if f"{protocol}:" in s
    )
    for name, text in STAND_INS.items():
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o700)
    path = os.pathsep.join([str(tmp_path), str(Path(sys.executable).parent), os.environ["PATH"]])
    env = os.environ | {"PATH": path, "HOME": str(tmp_path), "SLURM_JOB_ID": str(os.getpid())}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["bash", "-c", script], env=env, cwd=tmp_path, **pipes) as job:
        n_folds = job.stdout.readline().strip()
        assert n_folds == "2"
        started = psutil.Process(job.pid).children(recursive=True)
        sockets = [one for process in started for one in process.net_connections()]
        ports = [one.laddr for one in sockets if one.status == "LISTEN"]
        assert {port.ip for port in ports} == {"127.0.0.1"}
        if protocol == "tls":
            (keys,) = tmp_path.glob("mil-job.*")
            assert keys.stat().st_mode & 0o077 == 0
            greeting = [port for port in ports if is_greeted(port, keys, with_key=True)]
            assert len(greeting) == 3  # the scheduler, the worker and its nanny
            assert not any(is_greeted(port, keys, with_key=False) for port in greeting)
            assert {http_status(port) for port in ports if port not in greeting} == {404}
        job.stdin.close()
        assert job.wait(60) == 0
    assert not list(tmp_path.glob("mil-job.*"))
    alive = psutil.wait_procs(started, timeout=10)[1]
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)
