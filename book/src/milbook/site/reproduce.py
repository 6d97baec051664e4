"""`mil-book reproduce`: both papers' tables and figures from the raw data, with nothing stored.

Each chapter is run through papermill, as far as its cell tagged `reproduced`.
"""

import math
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from tqdm import tqdm

from mil.datasets import benchmarks
from milbook import reference
from milbook.groups import SELECTORS, method_of
from milbook.parameters import choose
from milbook.prose import listed
from milbook.site import notebooks
from milbook.stats import Estimate
from milbook.views.table import title

# Each chapter's experiment for the paper's own table or figure, the slowest first.
CHAPTERS = {
    "corel": "corel",
    "images": "images",
    "musk": "musk",
    "elm_results": "elm",
    "regression": "regression",
    "noise": "noise",
    "pairs": "pairs",
}
METHODS = (*SELECTORS, "ELM-MIL")
# Rounding may move a mean by this share of its size, as it flips a bag here and there.
_NEGLIGIBLE = 0.0025
# It may also flip a near-tie between grid points, which changes a whole fold: in so many folds.
_NEAR_TIES, _SHARE_OF_NEAR_TIES = 2, 0.1
# These may climb to another local optimum in any fold, as they would under another seed.
_NOT_CONVEX = ("DD-SVM",)


def difference(method: str, ours: np.ndarray, stored: np.ndarray) -> str | None:
    """How two runs of the same folds differ, unless another processor's rounding can explain it.

    Both have a row for each repeat, and a score for each of its folds.
    """
    gap, changed = abs(ours.mean() - stored.mean()), (~np.isclose(ours, stored, rtol=1e-3)).sum()
    few = changed <= max(_NEAR_TIES, _SHARE_OF_NEAR_TIES * stored.size)
    within_spread = gap <= Estimate.of(stored.mean(axis=1)).half_width()
    if gap <= _NEGLIGIBLE * stored.mean() or (within_spread and (few or method in _NOT_CONVEX)):
        return None
    return (
        f"the mean is {ours.mean():.4g}, where the reference has {stored.mean():.4g}, and "
        f"{changed} of {stored.size} folds differ"
    )


def _problem(entry: reference.Entry) -> str | None:
    e = entry.evaluation
    stored = reference.stored_scores(e)
    if len(stored) == len(entry.scores):
        by_repeat = (np.reshape(scores, (e.repeats, -1)) for scores in (entry.scores, stored))
        found = difference(method_of(e.row), *by_repeat)
    else:
        found = "the reference has no such evaluation; if it was changed, run `make refresh`"
    noise = f" with {e.protocol.noise}% noise" if e.protocol.noise else ""
    return found and f"{e.row} on {title(e.dataset)}{noise}: {found}"


@contextmanager
def _progress(lines: pd.DataFrame) -> Iterator[None]:
    """Show a bar that counts the folds as the notebooks store them, each by its expected time."""
    lines = lines.drop_duplicates("key")
    costs = {key: reference.seconds_a_fold(key) for key in lines.key}
    n_folds, start, done = lines.repeats * lines.folds, time.time(), threading.Event()
    form = "{percentage:3.0f}%|{bar}| {elapsed} gone, {remaining} left{postfix}"

    def watch(bar: tqdm) -> None:
        while not done.wait(2 if sys.stderr.isatty() else 15):
            counts = {key: reference.folds_made_since(key, start) for key in costs}
            bar.n = min(math.fsum(costs[key] * count for key, count in counts.items()), bar.total)
            bar.set_postfix_str(f"{sum(counts.values()):,} of {n_folds.sum():,} folds")

    with tqdm(total=n_folds @ lines.key.map(costs), bar_format=form, leave=False) as bar:
        watcher = threading.Thread(target=watch, args=(bar,))
        watcher.start()
        try:
            yield
        finally:
            done.set()
            watcher.join()


def _copy_to_papers_result(source: Path, target: Path) -> None:
    import nbformat

    notebook = nbformat.read(source, as_version=4)
    tags = [cell.metadata.get("tags", ()) for cell in notebook.cells]
    ends = [position for position, own in enumerate(tags) if "reproduced" in own]
    if not ends:
        raise RuntimeError(f"{source} has no cell tagged `reproduced`. Restore the notebook.")
    notebook.cells = notebook.cells[: ends[-1] + 1]
    nbformat.write(notebook, target)


def _tables(path: Path) -> list[str]:
    import nbformat

    cells = nbformat.read(path, as_version=4).cells
    forms = (output.get("data", {}) for cell in cells for output in cell.get("outputs", ()))
    return [form["text/plain"] for form in forms if "<table" in form.get("text/html", "")]


def reproduce(
    root: Path,
    folder: Path,
    chapters: str | None = None,
    methods: str | None = None,
    datasets: str | None = None,
    jobs: int = -1,
) -> Iterator[str]:
    """Run the chapters of the book at `root` into `folder`, and yield what there is to print.

    The new means are compared with the reference only at the end. If any differs, that is an error.
    """
    notebooks.require_book_extra()
    lines = reference.index()
    lines = lines[lines.experiment == lines.chapter.map(CHAPTERS)]
    lines = lines[lines.chapter.isin(choose("chapters", chapters, CHAPTERS))]
    lines = lines[lines.name.map(method_of).isin(choose("methods", methods, METHODS))]
    lines = lines[lines.dataset.isin(choose("datasets", datasets, lines.dataset))]
    at_hand = lines.dataset.map(benchmarks().available)
    absent, lines = list(lines.dataset[~at_hand].unique()), lines[at_hand]
    left_out = (
        f"Left out, as the data are absent: {listed(map(title, absent))}. To get them, run: "
        f"mil-book fetch {' '.join(absent)}"
    )
    if lines.empty:
        raise ValueError(left_out if absent else "Nothing is selected.")
    folder, start = folder.expanduser().resolve(), time.monotonic()
    with TemporaryDirectory(prefix="mil-book-") as scratch:
        paths = [Path(scratch, f"{name}.ipynb") for name in CHAPTERS if name in {*lines.chapter}]

        def run(path: Path) -> str | None:
            _copy_to_papers_result(root / "notebooks" / path.name, path)
            own = lines[lines.chapter == path.stem]
            given = {"recompute": "all", "results": str(folder / path.stem), "jobs": jobs}
            given |= {"methods": _each(own.name.map(method_of)), "datasets": _each(own.dataset)}
            journal = {reference.JOURNAL: str(path.with_suffix(".journal"))}
            given = notebooks.declared(given, path)
            return notebooks.run(path, given, **journal | notebooks.importing_from(root))

        with _progress(lines):
            notebooks.run_all(run, paths, jobs, bar=False)
        paths.sort(key=lambda path: list(notebooks.contents(root)).index(path.stem))
        yield from (f"Chapter {p.stem}. {table}" for p in paths for table in _tables(p))
        entries = [e for path in paths for e in reference.journal(path.with_suffix(".journal"))]
    yield (
        f"{sum(len(entry.scores) for entry in entries):,} folds were computed from the raw data in "
        f"{(time.monotonic() - start) / 60:.1f} minutes. The tables and figures are in {folder}."
    )
    if absent:
        yield left_out
    if problems := list(filter(None, map(_problem, entries))):
        raise RuntimeError("These differ from the reference results:\n  " + "\n  ".join(problems))
    yield f"All {len(entries)} means agree with the reference results."


def _each(names: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(names))
