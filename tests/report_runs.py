"""Small tables, and the report's cells run on them in this process, which spares a kernel."""

from functools import cache
from types import SimpleNamespace

import nbformat
import numpy as np
import pandas as pd

from mil._paths import source_root
from mil.datasets import make_bags

NOTEBOOK = source_root() / "notebooks/your_data.ipynb"
IDS = ["007", "7", "=1+1", "<b>", "$x$", *(f"s{i}" for i in range(35))]
LABELS = np.array(["$x^$ <b>", "=ill"])
BAGS, Y, TRUTH = make_bags(
    40, n_features=3, separation=8, return_instance_labels=True, random_state=0
)


def rows(labels=LABELS[Y], bags=BAGS, ids=IDS):
    frames = (
        pd.DataFrame(bag, columns=["area", "hue", "depth"]).assign(
            slide=name, diagnosis=label, patient=f"p{i // 2}"
        )
        for i, (bag, name, label) in enumerate(zip(bags, ids, labels, strict=True))
    )
    return pd.concat(frames)


@cache
def _cells():
    return [cell.source for cell in nbformat.read(NOTEBOOK, 4).cells if cell.cell_type == "code"]


def parameters(**changes):
    values = {}
    exec(_cells()[0], {}, values)
    del values["__annotations__"]
    usual = {"path": "slides.csv", "bag": "slide", "label": "diagnosis", "group": "patient"}
    return values | usual | {"methods": "MILES", "folds": 3, "jobs": 1} | changes


def run(until=None, **changes):
    """The notebook's variables after all its cells, or after the one that sets `until`."""
    namespace = parameters(**changes)
    for source in _cells()[1:]:
        if until not in namespace:
            exec(source, namespace)
    return SimpleNamespace(**namespace)


def read(**changes):
    """The variables when both files have been read, before any fit."""
    return run("counts", **changes)
