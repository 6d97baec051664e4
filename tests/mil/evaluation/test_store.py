"""Nothing is lost: not to a kill, a second run, a damaged file, a full disk or a dead worker."""

import errno
import gzip
import hashlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

import mil
from mil.evaluation import _store as store
from mil.evaluation._evaluation import Evaluation
from mil.evaluation._folds import fit_fold
from mil.evaluation._runner import Run

EVALUATION = Evaluation("musk1", "MILPIS", mil.MILPIS(), repeats=1)
NODES = (5, 10, 20, 40)
SCRIPT = f"""
from mil import ELMMILClassifier
from mil.evaluation import compare
compare({{n: ELMMILClassifier(n_hidden=n, C=1) for n in {NODES}}}, ["musk1"], repeats=2, seed=9)
"""
EVALUATIONS = [
    Evaluation("musk1", str(n), mil.ELMMILClassifier(n_hidden=n, C=1), repeats=2, seed=9)
    for n in NODES
]
N_FOLDS = sum(len(evaluation.fold_ids) for evaluation in EVALUATIONS)


def untimed(fold):
    return {name: value for name, value in fold.items() if name != "seconds"}


def outcome(run):
    return {
        (key, i): untimed(fold) for key, folds in run.folds.items() for i, fold in folds.items()
    }


@pytest.fixture(scope="module")
def serial():
    return {
        (c.key, i): untimed(fit_fold(c, i)[0]) for c in EVALUATIONS for i in reversed(c.fold_ids)
    }


def start_run():
    command = [sys.executable, "-c", SCRIPT]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def stored(cache):
    return {path: path.read_bytes() for path in cache.rglob("*.json.gz")}


def test_a_killed_run_resumes_without_redoing_folds(cache, serial):
    for n_files in (1, 30):
        process = start_run()
        while len(stored(cache)) < n_files and process.poll() is None:
            time.sleep(0.002)
        process.kill()
        process.wait()
    before = stored(cache)
    assert 30 <= len(before) < N_FOLDS
    run = Run().get(EVALUATIONS)
    assert (run.resumed, run.computed) == (len(before), N_FOLDS - len(before))
    assert before.items() <= stored(cache).items()
    assert outcome(run) == serial


def test_a_kill_in_mid_write_leaves_no_half_file(cache, monkeypatch):
    def die(path, data):
        with path.open("wb") as file:
            file.write(data[:20])
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "write_bytes", die)
        Run().get([EVALUATION])
    assert not stored(cache)
    assert Run().get([EVALUATION]).computed == 10


@pytest.mark.slow
def test_two_runs_share_a_store(cache, serial):
    assert [process.wait() for process in [start_run(), start_run()]] == [0, 0]
    run = Run().get(EVALUATIONS)
    assert (run.computed, outcome(run)) == (0, serial)


def test_local_workers_change_nothing(cache, serial, monkeypatch):
    monkeypatch.setattr("mil.evaluation._runner._SERIAL_SECONDS", 0)
    assert outcome(Run(jobs=2).get(EVALUATIONS)) == serial


def edited(data):
    document = json.loads(gzip.decompress(data))
    document["content"]["folds"][0]["score"] += 1
    return gzip.compress(json.dumps(document).encode())


@pytest.mark.parametrize(
    "damage",
    [
        edited,
        lambda data: data[:-9],
        lambda data: b"",
        lambda data: gzip.compress(b"[]"),
        bytes.upper,
    ],
)
def test_a_damaged_file_is_named_and_recomputed(cache, damage):
    expected = outcome(Run().get([EVALUATION]))
    path = min(stored(cache))
    path.write_bytes(damage(path.read_bytes()))
    with pytest.warns(UserWarning, match=f"{path.name} is damaged"):
        run = Run().get([EVALUATION])
    assert (run.computed, outcome(run)) == (1, expected)
    assert Run().get([EVALUATION]).computed == 0


def test_an_edited_reference_is_an_error(tmp_path):
    copy = store.Store(tmp_path, repairable=False)
    copy.path(EVALUATION.key).parent.mkdir()
    copy.path(EVALUATION.key).write_bytes(
        edited(store.reference_store().path(EVALUATION.key).read_bytes())
    )
    with pytest.raises(store.DamagedFileError, match="checksum"):
        copy.folds(EVALUATION)


def test_a_full_rebuild_trusts_only_its_own_folds(cache, monkeypatch):
    Run().get([EVALUATION])
    for path in stored(cache):
        os.utime(path, (0, 0))
    monkeypatch.setenv(store.BUILD_STARTED, str(time.time() - 60))
    assert [Run("all").get([EVALUATION]).computed for _ in range(2)] == [10, 0]


def test_a_store_of_format_1_opens(cache):
    """Users keep these files, so neither the key nor the layout may drift."""
    fold = {"repeat": 0, "fold": 3, "test": [5], "decision": [0.5], "score": 100.0}
    content = {"cell": EVALUATION.identity, "provenance": [{}], "folds": [fold]}
    digest = hashlib.sha256(json.dumps(content, separators=(",", ":")).encode()).hexdigest()
    path = cache / "results/musk1/MILPIS-ae15d8bf89a2a498/0-3.json.gz"
    path.parent.mkdir(parents=True)
    document = {"format": 1, "sha256": digest, "content": content}
    path.write_bytes(gzip.compress(json.dumps(document).encode()))
    assert store.user_store().folds(EVALUATION) == {(0, 3): fold}


def test_a_newer_format_is_left_alone(cache):
    Run().get([EVALUATION])
    min(stored(cache)).write_bytes(gzip.compress(b'{"format": 2}'))
    before = stored(cache)
    with pytest.raises(store.StoreError, match="newer mil-book"):
        Run().get([EVALUATION])
    assert stored(cache) == before


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS, errno.EACCES])
def test_a_full_or_read_only_disk_harms_nothing(cache, monkeypatch, code):
    def fail(path, data):
        with path.open("wb") as file:
            file.write(data[:20])
        raise OSError(code, os.strerror(code))

    Run().get([EVALUATION])
    before = stored(cache)
    monkeypatch.setattr(Path, "write_bytes", fail)
    with pytest.raises(store.StoreError, match=f"{os.strerror(code)}.*MIL_CACHE"):
        Run("all").get([EVALUATION])
    assert {path: path.read_bytes() for path in cache.rglob("*") if path.is_file()} == before
    assert Run().get([EVALUATION]).resumed == 10
