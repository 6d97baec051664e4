"""How much of the label the first instance of each bag gives away in the LJ files."""

from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.metrics import r2_score
from sklearn.model_selection import cross_val_predict

from mil.datasets import load
from mil.evaluation import audit, splits
from milbook.groups import MOLECULES


def leak() -> list[dict[str, Any]]:
    """The cross-validated R² of extra trees on one instance a bag, and what `audit` reports."""
    rows, rng = [], np.random.default_rng(0)
    for name in MOLECULES:
        data = load(name)  # in the order of the file, which `compare` would shuffle
        instances = {
            "first": [bag[0] for bag in data.bags],
            "another": [rng.choice(bag[1:]) for bag in data.bags],
        }
        row = {"dataset": name, "findings": list(audit(data).check)}
        for which, X in instances.items():
            trees, cv = ExtraTreesRegressor(random_state=0), splits(name, repeats=1)
            row[which] = r2_score(data.y, cross_val_predict(trees, X, data.y, cv=cv))
        rows.append(row)
    return rows
