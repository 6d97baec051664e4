"""Time the papers' methods in this checkout against another revision, on one thread.

    python benchmarks/against_release.py 8471eca

It needs the downloaded data sets, and takes about three minutes. The two versions run in their
own processes, turn about, so both meet the same machine. Time is processor time. Memory is the
peak that `tracemalloc` sees in a fit: NumPy's and Numba's arrays, but not a C++ solver's.
"""

import argparse
import os
import pickle
import re
import subprocess
import sys
import tempfile
import time
import tomllib
import tracemalloc
import warnings
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
# The folds that the papers' protocols run on each set.
FOLDS = dict.fromkeys(["musk1", "musk2", "elephant", "fox", "tiger"], 100)
FOLDS |= {"corel10": 5, "corel20": 5}
METHODS = ["MILES", "DDSVM", "MILIS", "MILPIS", "MILD", "ELMMILClassifier"]
MAIN_METHODS, MAIN_SETS = METHODS[:3], ["musk2", "elephant", "corel10"]


def serve() -> None:
    """Answer each request on the standard input with a fit's seconds, or its peak in bytes."""
    import mil

    warnings.simplefilter("ignore")
    requests: Any = sys.stdin.buffer
    while requests.peek():
        method, bags, y, trace = pickle.load(requests)
        model = getattr(mil, method)(random_state=0)
        if trace:
            tracemalloc.start()
        start = time.process_time()
        model.fit(bags, y)
        print(tracemalloc.get_traced_memory()[1] if trace else time.process_time() - start)
        tracemalloc.stop()


def start(folder: Path) -> subprocess.Popen[bytes]:
    """A process that serves the package in `folder`."""
    threads = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
    return subprocess.Popen(
        [sys.executable, "-u", "-c", f"import runpy; runpy.run_path({__file__!r})['serve']()"],
        cwd=folder,  # which comes first on the path
        env=os.environ | threads,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )


def ask(process: subprocess.Popen[bytes], *request: Any) -> float:
    """Send a request to `serve`, and wait for its answer."""
    assert process.stdin and process.stdout
    pickle.dump(request, process.stdin)
    process.stdin.flush()
    return float(process.stdout.readline())


def measure(old: subprocess.Popen[bytes], new: subprocess.Popen[bytes]) -> list[dict[str, Any]]:
    """Both versions' seconds for one fold of each method on each set, and some ratios of peaks."""
    from sklearn.model_selection import train_test_split
    from tqdm import tqdm

    from mil.datasets import load, make_bags

    rows = []
    for name in tqdm(FOLDS, leave=False):
        data, is_corel = load(name), name.startswith("corel")
        bags, _, y, _ = train_test_split(
            data.bags, data.y, test_size=0.5 if is_corel else 0.1, stratify=data.y, random_state=0
        )
        for method in METHODS[:-1] if is_corel else METHODS:  # ELM-MIL's paper has no COREL
            toy = make_bags(30, n_classes=3 if is_corel else 2, random_state=0)
            for process in (old, new):  # compiling is not timed
                ask(process, method, *toy, False)
            repeats = 1 if is_corel else 3  # the first may still compile code for this set
            times = [[ask(p, method, bags, y, False) for p in (old, new)] for _ in range(repeats)]
            before, after = map(min, zip(*times, strict=True))
            rows.append({"method": method, "set": name, "before": before, "after": after})
            if method in MAIN_METHODS and name in MAIN_SETS:
                before, after = (ask(process, method, bags, y, True) for process in (old, new))
                rows[-1]["memory"] = after / before
    return rows


def report(rows: list[dict[str, Any]]) -> None:
    """Print the ratios on the main sets, and the estimate for the whole workload."""
    import pandas as pd
    from scipy.stats import gmean

    frame = pd.DataFrame(rows).assign(speed=lambda f: f.before / f.after)
    for column, title in [("speed", "Times as fast"), ("memory", "Peak memory, new over old")]:
        table = frame.pivot_table(column, "method", "set").loc[MAIN_METHODS, MAIN_SETS]
        table["geometric mean"] = gmean(table, axis=1)
        print(f"\n{title}\n{table.rename_axis(index=None, columns=None).round(2)}")
    minutes = frame[["before", "after"]].mul(frame["set"].map(FOLDS) / 60, axis=0)
    minutes = minutes.groupby(frame["method"].to_numpy(), sort=False).sum()
    minutes.loc["All"] = minutes.sum()
    minutes["times as fast"] = minutes.before / minutes.after
    print(f"\nMinutes for all folds of the seven sets, estimated from one\n{minutes.round(2)}")


def export(revision: str, folder: Path) -> None:
    """Put a revision's package in `folder`, with any of its dependencies that are not installed."""
    command = ["git", "archive", revision, "mil", "pyproject.toml"]
    archive = subprocess.check_output(command, cwd=ROOT)
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    needed = tomllib.loads((folder / "pyproject.toml").read_text())["project"]["dependencies"]
    if absent := [r for r in needed if not any(distributions(name=re.split(r"[^\w-]", r)[0]))]:
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps"]
        subprocess.run([*install, "--target", str(folder), *absent], check=True)


def main() -> None:
    """Export the revision, measure and report."""
    parser = argparse.ArgumentParser(description="Time this checkout against a git revision.")
    parser.add_argument("revision")
    revision = parser.parse_args().revision
    with tempfile.TemporaryDirectory() as folder:
        export(revision, Path(folder))
        with start(Path(folder)) as old, start(ROOT) as new:
            report(measure(old, new))


if __name__ == "__main__":
    main()
