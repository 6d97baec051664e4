"""Offer the reference's splits and predictions as CSV files, listed where a page asks for them."""

import csv
from collections import defaultdict
from html import escape
from pathlib import Path

from mil.evaluation._methods import stored
from mil.evaluation._store import read, reference_store
from milbook.views.table import title

MARKER = "<!-- The site lists the files here. -->"
SPLITS = ("folds", "repeat", "fold", "bag", "truth")
PREDICTIONS = ("method", *SPLITS, "predicted", "score")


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


def write_tables(dataset, keys, folder):
    """Write a data set's two files from the stored evaluations `keys`, which are by name."""
    predictions = [row for name, key in keys.items() for row in _rows(name, key)]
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
    keys = defaultdict(dict)
    for (name, dataset), line in stored().items():
        keys[dataset][name] = line["key"]
    lines = ["| Data set | Splits | Predictions |", "|---|---|---|"]
    for dataset in keys:
        links = [
            f'<a href="{"../" * docname.count("/")}tables/{escape(path.name)}" download>'
            f"{escape(path.name)}</a> ({path.stat().st_size / 1000:,.0f} kB)"
            for path in write_tables(dataset, keys[dataset], Path(app.outdir, "tables"))
        ]
        lines.append(f"| {' | '.join([title(dataset), *links])} |")
    source[0] = source[0].replace(MARKER, "\n".join(lines))


def setup(app):
    app.connect("source-read", list_tables)
    return {"parallel_read_safe": True}
