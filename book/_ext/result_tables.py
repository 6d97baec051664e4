"""Offer the reference's splits and predictions as CSV files, listed where a page asks for them."""

import csv
from html import escape
from pathlib import Path

from milbook import reference
from milbook.views.table import title

MARKER = "<!-- The site lists the files here. -->"
SPLITS = ("folds", "repeat", "fold", "bag", "truth")
PREDICTIONS = ("method", *SPLITS, "predicted", "score", "chapter")


def shown_rows():
    """The index's lines for the book's own splits, with true labels and nested tuning."""
    lines = reference.index().query("seed == 0 and noise == 0 and tuning == 'inner'")
    lines = lines[lines.experiment != "timing"].sort_values(
        "repeats", ascending=False, kind="stable"
    )
    return lines.drop_duplicates(["name", "key"]).sort_index()


def _rows(name, key):
    """One evaluation's test bags."""
    content = reference.stored(key)
    protocol = content["cell"]["protocol"]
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
    predictions = [
        (*row, line.chapter) for line in shown.itertuples() for row in _rows(line.name, line.key)
    ]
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
    for dataset, shown in shown_rows().groupby("dataset"):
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
