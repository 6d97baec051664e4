"""How this folder's files were made. Run it in a checkout of 8471eca, with this folder's path."""

import contextlib
import hashlib
import json
import os
import pickle
import sys
import tempfile
import warnings
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import is_regressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import mil
from mil.datasets import make_bags
from mil.evaluation import compare

METHODS = ("predict", "decision_function", "predict_proba", "predict_interval", "explain")
RUN = ["run", "musk", "ensemble", "--datasets", "musk1"]
RUN += ["--repeats", "1", "--folds", "2", "--seed", "3"]
# Each kind of object that the report can save: its table, and its parameters.
REPORTS = {
    "automil": ("raw", {"methods": "AutoMIL"}),
    "automil-threshold": ("clean", {"methods": "AutoMIL", "sensitivity": 0.9}),
    "milpis": ("clean", {"methods": "MILPIS"}),
    "miles-pipeline-threshold": ("raw", {"methods": "MILES", "sensitivity": 0.9}),
    "mind-pipeline": ("raw", {"methods": "MInD"}),
    "linear": ("raw", {"methods": "Pooled linear"}),
    "linear-threshold": ("clean", {"methods": "Pooled linear", "sensitivity": 0.9}),
    "forest": ("clean", {"methods": "Pooled forest"}),
    "boosting": ("clean", {"methods": "Pooled boosting"}),
    "real-elm": ("real", {"methods": "ELM-MIL"}),
    "real-linear": ("real", {"methods": "Pooled linear"}),
    "real-forest": ("real", {"methods": "Pooled forest"}),
    "real-boosting": ("real", {"methods": "Pooled boosting"}),
}


def outputs(model, bags):
    return {m: getattr(model, m)(bags) for m in (*METHODS, "transform") if hasattr(model, m)}


def pickled(model, bags, target):
    model.set_params(**{key: 0 for key in model.get_params() if key.endswith("random_state")})
    model.fit(bags[:24], target[:24])
    return pickle.dumps((model, bags, target, outputs(model, bags[24:])))


def models():
    from milbook.variants import PairRule

    bags, y = make_bags(30, bag_size=(2, 5), n_features=3, n_classes=3, random_state=0)
    labels = {"text": np.array(["normal", "cancer", "cancer"])[y], "three": y}
    steps = ("BagScaler", "BagPooler", "InstanceTransformer")
    kinds = {name: getattr(mil, name)() for name in mil.__all__ if name not in steps}
    kinds["pooled"] = make_pipeline(
        mil.InstanceTransformer(SimpleImputer()), mil.BagScaler(), mil.BagPooler(),
        LogisticRegression(),
    )  # fmt: skip
    kinds["variant"] = PairRule(rule="random")
    for name, model in kinds.items():
        tasks = {"real": [bag[:, 0].max() for bag in bags]} if is_regressor(model) else labels
        for task, target in tasks.items():
            yield f"models/{name}-{task}.pickle", pickled(model, bags, target)
    first = mil.MILD(pos_label="cancer")
    yield "models/MILD-pos_label.pickle", pickled(first, bags, labels["text"])


def table(kind):
    """Fifty slides of tiles. A raw table has gaps, words, and codes of which some are numbers."""
    bags, y = make_bags(50, bag_size=(2, 5), n_features=3, separation=6, random_state=0)
    names = np.array(["normal", "cancer"])
    labels = [bag[:, 0].max().round(3) for bag in bags] if kind == "real" else names[y]
    tiles = pd.concat(
        pd.DataFrame(bag.round(3), columns=["a", "b", "c"]).assign(slide=f"s{i}", dx=label)
        for i, (bag, label) in enumerate(zip(bags, labels, strict=True))
    )
    if kind != "raw":
        return tiles
    rng = np.random.default_rng(0)
    return tiles.assign(
        b=tiles.b.mask(rng.random(len(tiles)) < 0.1),
        stain=rng.choice(["HE", "IHC"], len(tiles)),
        grade=rng.choice(["1", "2", "X"], len(tiles)),
    )


def bags_of(file):
    slides = pd.read_csv(file).groupby("slide", sort=False)
    return [rows.drop(columns=["slide", "dx"]) for _, rows in slides]


def reports():
    cells = json.loads(Path("notebooks/your_data.ipynb").read_text("utf-8"))["cells"]
    first, *rest = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for kind in ("clean", "raw", "real"):
            table(kind).to_csv(f"{kind}.csv", index=False)
            yield f"tables/{kind}.csv", Path(f"{kind}.csv").read_bytes()
        for name, (kind, parameters) in REPORTS.items():
            names = {}
            exec(first, names)
            names |= {"path": f"{kind}.csv", "bag": "slide", "label": "dx", "folds": 2, "jobs": 1}
            names |= {"save_model": f"{name}.pkl", "resume": "folds", **parameters}
            names["pos_label"] = None if kind == "real" else "cancer"
            for cell in rest:
                exec(cell, names)
            saved = Path(f"{name}.pkl").read_bytes()
            yield f"reports/{name}.pkl", saved
            expected = outputs(pickle.loads(saved), bags_of(f"{kind}.csv"))
            yield f"expected/{name}.pickle", pickle.dumps(expected)


def written(folder, name):
    for path in sorted(Path(folder).rglob("*.gz")):
        yield f"{name}/{path.relative_to(folder).as_posix()}", path.read_bytes()


def store():
    from milbook.cli import main

    with tempfile.TemporaryDirectory() as cache:
        os.environ["MIL_CACHE"] = cache
        main(RUN, standalone_mode=False)
        yield from written(cache, "cache")


def comparison(folder, **options):
    bags, y = make_bags(30, bag_size=(2, 5), n_features=3, random_state=0)
    own = {"plain": (bags, y), "grouped": (bags, y, np.arange(30) // 2), "musk1": "musk1"}
    given = {
        "Mine": mil.MILD(),
        "Pooled": make_pipeline(mil.BagScaler(), mil.BagPooler(), LogisticRegression()),
    }
    return compare(given, own, repeats=1, folds=3, seed=1, folder=folder, **options)


def compare_folder():
    with tempfile.TemporaryDirectory() as folder:
        yield "scores.csv", comparison(folder).scores.to_csv(index=False)
        yield from written(folder, "folder")


def reference():
    root = Path("book/reference")
    files = (path for path in sorted(root.glob("*/*.gz")) if path.parent.name != "measurements")
    sums = {
        p.relative_to(root).as_posix(): hashlib.sha256(p.read_bytes()).hexdigest() for p in files
    }
    yield "reference.json", json.dumps(sums)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with zipfile.ZipFile(Path(sys.argv[1]) / "files.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for part in (models, reports, store, compare_folder, reference):
            for name, content in part():
                archive.writestr(name, content)
