"""How this folder's files were made. Run it in a checkout of 89861ba, with this folder's path."""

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
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import mil
from mil.datasets import make_bags
from mil.evaluation import compare

METHODS = ("predict", "decision_function", "predict_proba", "predict_interval", "explain")
RUN = ["run", "prototypes", "readings", "details", "--datasets", "musk1"]
RUN += ["--repeats", "1", "--folds", "2", "--seed", "3"]


def pickled(model, bags, target):
    model.set_params(**{key: 0 for key in model.get_params() if key.endswith("random_state")})
    model.fit(bags[:24], target[:24])
    methods = [method for method in (*METHODS, "transform") if hasattr(model, method)]
    return pickle.dumps((model, bags, target, {m: getattr(model, m)(bags[24:]) for m in methods}))


def models():
    from mil.experiments.variants import PairRule

    bags, y = make_bags(30, bag_size=(2, 5), n_features=3, n_classes=3, random_state=0)
    labels = {"text": np.array(["healthy", "ill", "ill"])[y], "three": y}
    kinds = {name: getattr(mil, name)() for name in mil.__all__ if not name.endswith("ler")}
    kinds["pooled"] = make_pipeline(mil.BagScaler(), mil.BagPooler(), LogisticRegression())
    kinds["variant"] = PairRule(rule="random")
    for name, model in kinds.items():
        tasks = {"real": [bag[:, 0].max() for bag in bags]} if is_regressor(model) else labels
        for task, target in tasks.items():
            yield f"models/{name}-{task}.pickle", pickled(model, bags, target)
    bags, y = make_bags(30, bag_size=(20, 40), n_features=3, random_state=1)
    frames = [pd.DataFrame(bag, columns=list("abc")).assign(constant=1.0) for bag in bags]
    yield "models/AutoMILClassifier-frames.pickle", pickled(mil.AutoMILClassifier(), frames, y)


def written(folder, name):
    for path in sorted(Path(folder).rglob("*.gz")):
        yield f"{name}/{path.relative_to(folder).as_posix()}", path.read_bytes()


def store():
    from mil.cli import main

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


def notebooks():
    for path in sorted(Path("notebooks").glob("*.ipynb")):
        notebook = json.loads(path.read_text("utf-8"))
        for cell in (cell for cell in notebook["cells"] if cell["cell_type"] == "code"):
            cell.update(outputs=[], execution_count=None)
        yield f"notebooks/{path.name}", json.dumps(notebook)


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
        for part in (models, store, compare_folder, notebooks, reference):
            for name, content in part():
                archive.writestr(name, content)
