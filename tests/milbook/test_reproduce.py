"""`mil-book reproduce`, on a small part of its work. CI runs the whole of it."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from milbook.cli import main
from milbook.site.reproduce import difference

# A fault that no key can see: MILPIS takes its pairs' positions from the bags in reverse order.
BREAK_MILPIS = """
from mil.numerics import pairs

right = pairs.closest_pairs
pairs.closest_pairs = lambda X, *rest: right(X[::-1].copy(), *rest)
"""


def reproduce(folder, *options):
    return CliRunner().invoke(main, ["reproduce", str(folder), "--jobs", "1", *options])


@pytest.mark.slow
def test_it_computes_every_fold_and_then_fails_on_a_broken_method(tmp_path, cache, monkeypatch):
    monkeypatch.delenv("MIL_DATA", raising=False)
    monkeypatch.delenv("MIL_REQUIRE_DATA", raising=False)
    part = ["--chapters", "musk,images", "--methods", "MILPIS", "--datasets", "musk1,fox"]
    done = reproduce(tmp_path / "out", *part)
    assert done.exit_code == 0, done.output
    assert "86.9 (86.2–87.5)" in done.stdout and "agree with the reference" in done.stdout
    assert "absent: Fox. To get them, run: mil-book fetch fox" in done.stdout
    assert len(pd.read_csv(tmp_path / "out/musk/scores.csv")) == 100

    # The first run's folds are now in the cache, and must not hide the fault.
    startup = tmp_path / "ipython/profile_default/startup"
    startup.mkdir(parents=True)
    (startup / "fault.py").write_text(BREAK_MILPIS)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    done = reproduce(tmp_path / "out", *part)
    assert done.exit_code == 1
    assert "MILPIS on MUSK1: the mean is" in done.stderr
    origin = json.loads((tmp_path / "out/musk/run.json").read_text())["computed"]["musk"]
    assert (origin["computed"], origin["stored"], origin["resumed"]) == (100, 0, 0)


def test_rounding_explains_a_few_near_ties_and_no_more():
    stored = 100 - 10.0 * np.random.default_rng(0).integers(4, size=(10, 10))

    def lowered(n_folds, n_raised=0):
        ours = stored.ravel().copy()
        ours[:n_folds] -= 10
        ours[n_folds : n_folds + n_raised] += 10
        return ours.reshape(10, 10)

    assert difference("MILES", stored, stored) is None
    assert difference("MILES", lowered(5), stored) is None
    assert "35 of 100 folds differ" in difference("MILES", lowered(20, 15), stored)
    assert difference("DD-SVM", lowered(20, 15), stored) is None
    assert "the mean is" in difference("DD-SVM", lowered(40), stored)


def test_a_wrong_selection_is_refused_before_anything_runs(tmp_path):
    done = reproduce(tmp_path / "out", "--methods", "APR")
    assert done.exit_code == 1 and "methods must be one or more of MILPIS" in done.stderr
    assert not (tmp_path / "out").exists()
