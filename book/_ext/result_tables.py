"""Offer the reference's splits and predictions as CSV files, listed where a page asks for them."""

import csv
from collections import defaultdict
from dataclasses import replace
from html import escape
from pathlib import Path

from mil._paths import source_root
from mil.evaluation._store import read, reference_store
from milbook import catalogue
from milbook.views.table import title

MARKER = "<!-- The site lists the files here. -->"
SPLITS = ("folds", "repeat", "fold", "bag", "truth")
PREDICTIONS = ("method", *SPLITS, "predicted", "score", "chapter")


def shown_rows():
    """By data set, the chapter of each (name in its tables, key) on the book's first splits."""
    shown = defaultdict(dict)
    for notebook in sorted(source_root().glob("notebooks/*.ipynb")):
        for experiment in catalogue.declared_in(notebook):
            for e in catalogue.evaluations(replace(experiment, listed_as="")):
                if e.seed == 0:
                    shown[e.dataset].setdefault((e.row, e.key), notebook.stem)
    return shown


def _rows(name, key):
    """One evaluation's test bags; none if its labels were flipped or its tuning saw test bags."""
    content = read(reference_store().path(key))
    protocol = content["cell"]["protocol"]
    if protocol["noise"] or protocol["tuning"] != "inner":
        return
    for fold in content["folds"]:
        place = (name, protocol["folds"], fold["repeat"] + 1, fold["fold"] + 1)
        for i, (bag, decision) in enumerate(zip(fold["test"], fold["decision"], strict=True)):
            if "truth" in fold:
                score = "" if isinstance(decision, list) else decision
                yield (*place, bag + 1, fold["truth"][i], fold["predicted"][i], score)
            else:
                yield (*place, bag + 1, "", decision, "")


def write_tables(dataset, shown, folder):
    """Write a data set's two files, from its part of `shown_rows`."""
    predictions = [(*row, chapter) for pair, chapter in shown.items() for row in _rows(*pair)]
    splits = sorted({row[1 : 1 + len(SPLITS)] for row in predictions})
    tables = {"splits": [SPLITS, *splits], "predictions": [PREDICTIONS, *predictions]}
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{dataset}-{kind}.csv" for kind in tables]
    for path, rows in zip(paths, tables.values(), strict=True):
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows(rows)
    return paths


def list_tables(app, docname, source):
    if MARKER not in source[0]:
        return
    lines = ["| Data set | Splits | Predictions |", "|---|---|---|"]
    for dataset, shown in sorted(shown_rows().items()):
        links = [
            f'<a href="{"../" * docname.count("/")}tables/{escape(path.name)}" download>'
            f"{escape(path.name)}</a> ({path.stat().st_size / 1000:,.0f} kB)"
            for path in write_tables(dataset, shown, Path(app.outdir, "tables"))
        ]
        lines.append(f"| {' | '.join([title(dataset), *links])} |")
    source[0] = source[0].replace(MARKER, "\n".join(lines))


def setup(app):
    app.connect("source-read", list_tables)
    return {"parallel_read_safe": True}
