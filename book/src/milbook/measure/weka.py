"""Four baselines against Weka's, on the same splits, bag by bag. It needs Weka 3.6 and a JDK."""

import json
import os
import shutil
import subprocess
import time
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from mil import EMDD, CitationKNN, DiverseDensity, InstanceMarginSVM
from mil.datasets import load
from mil.evaluation import splits
from milbook.models import seeded

N_FOLDS = 5
_SMALL, _ALL = ("musk1", "buildings-horses"), ("musk1", "buildings-horses", "elephant")


def _as_given(X: np.ndarray, training: np.ndarray) -> np.ndarray:
    return X


def _within_range(X: np.ndarray, training: np.ndarray) -> np.ndarray:
    """Features in [0, 1], test bags too. Weka's own scaling then changes no ranking."""
    return np.clip((X - training.min(axis=0)) / np.ptp(training, axis=0), 0, 1)


def _standardised(X: np.ndarray, training: np.ndarray) -> np.ndarray:
    return (X - training.mean(axis=0)) / training.std(axis=0)


class Pairing(NamedTuple):
    """Our estimator, Weka's class and options, and the scaling of the features that both get."""

    ours: Any
    weka: str
    scale: Callable[[np.ndarray, np.ndarray], np.ndarray]
    datasets: Sequence[str]


_CITATION = CitationKNN(n_references=2, n_citers=4, instance_scaling="range")
_GAMMA = 2
_SVM = InstanceMarginSVM(C=10, gamma=_GAMMA)
_WEKA_SVM = '-C 10 -I 50 -K "weka.classifiers.functions.supportVector.RBFKernel -G {gamma}"'
PAIRINGS = {
    "Citation-kNN": Pairing(_CITATION, "CitationKNN -R 2 -C 4", _within_range, _ALL),
    "Citation-kNN, own scaling": Pairing(_CITATION, "CitationKNN -R 2 -C 4", _as_given, _ALL),
    "mi-SVM": Pairing(_SVM, f"MISVM -N 0 {_WEKA_SVM}", _within_range, _ALL),
    "mi-SVM, standardised": Pairing(_SVM, f"MISVM -N 2 {_WEKA_SVM}", _standardised, _SMALL),
    "EM-DD": Pairing(EMDD(), "MIEMDD", _as_given, _SMALL),
    "Diverse Density": Pairing(DiverseDensity(), "MIDD", _as_given, _SMALL),
}


def to_arff(bags: Sequence[np.ndarray], y: Sequence[int]) -> str:
    """Bags in Weka's relational format, without rounding."""
    lines = [
        "@relation bags",
        f"@attribute id {{{','.join(map(str, range(len(bags))))}}}",
        "@attribute bag relational",
        *(f"@attribute x{j} numeric" for j in range(bags[0].shape[1])),
        "@end bag",
        "@attribute class {0,1}",
        "@data",
    ]
    for i, (bag, label) in enumerate(zip(bags, y, strict=True)):
        instances = "\\n".join(",".join(map(repr, row)) for row in bag.tolist())
        lines.append(f'{i},"{instances}",{label}')
    return "\n".join(lines) + "\n"


class _Fold(NamedTuple):
    """The training bags come first."""

    bags: list[np.ndarray]
    y: np.ndarray
    n_train: int


_Outcome = tuple[float, list[int]]  # processor seconds, and the test bags' predicted classes


def _run_weka(classifier: str, folds: Sequence[_Fold]) -> list[_Outcome]:
    jar = Path(os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar"))
    if not (jar.is_file() and shutil.which("javac")):
        raise FileNotFoundError(
            f"This needs a Java development kit, and Weka 3.6 at {jar} or at WEKA_JAR. "
            "On Debian: apt-get install weka default-jdk-headless"
        )
    driver = Path(__file__).with_name("WekaFolds.java")
    command = ["java", "-cp", str(jar), str(driver)]
    with TemporaryDirectory() as folder:
        for number, fold in enumerate(folds):
            path = Path(folder) / f"{number}.arff"
            path.write_text(to_arff(fold.bags, fold.y.tolist()), "ascii")
            # Our gamma is in units of the mean squared distance between training instances.
            gamma = _GAMMA / (2 * np.vstack(fold.bags[: fold.n_train]).var(axis=0).sum())
            options = f"weka.classifiers.mi.{classifier.format(gamma=gamma)}"
            command += [str(path), str(fold.n_train), options]
        done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"Weka's {classifier} failed:\n{done.stderr}")
    return [json.loads(line) for line in done.stdout.splitlines()]


def _run_ours(estimator: Any, fold: _Fold, seed: int) -> _Outcome:
    model, n = seeded(estimator, seed), fold.n_train
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        start = time.thread_time()
        predicted = model.fit(fold.bags[:n], fold.y[:n]).predict(fold.bags[n:])
        return time.thread_time() - start, predicted.tolist()


def _folds(pairing: Pairing, dataset: str) -> tuple[list[_Fold], np.ndarray]:
    """The scaled folds, and the positions of their test bags, fold after fold."""
    data, folds, tested = load(dataset), [], []
    assert data.y is not None
    for train, test in splits(data, repeats=1, folds=N_FOLDS):
        training = np.vstack([data.bags[i] for i in train])
        varies = np.ptp(training, axis=0) > 0  # Weka's Citation-kNN divides by each range
        order = np.concatenate([train, test])
        bags = [pairing.scale(data.bags[i][:, varies], training[:, varies]) for i in order]
        folds.append(_Fold(bags, data.y[order], len(train)))
        tested.append(test)
    return folds, np.concatenate(tested)


def predictions(method: str, dataset: str, seed: int = 0) -> list[int]:
    """Our side alone: each bag's predicted class, in the data set's order."""
    folds, tested = _folds(PAIRINGS[method], dataset)
    outcomes = [_run_ours(PAIRINGS[method].ours, fold, seed) for fold in folds]
    return _in_order(outcomes, tested)


def _in_order(outcomes: Sequence[_Outcome], tested: np.ndarray) -> list[int]:
    return np.concatenate([predicted for _, predicted in outcomes])[np.argsort(tested)].tolist()


def agreement() -> list[dict[str, Any]]:
    """Both programs' predictions and processor times, and for EM-DD, those of a second seed."""
    rows = []
    for method, pairing in PAIRINGS.items():
        for dataset in pairing.datasets:
            folds, tested = _folds(pairing, dataset)
            # Each program does the first fold once before it counts, to compile its code.
            warmed = [folds[0], *folds]
            weka = _run_weka(pairing.weka, warmed)[1:]
            ours = [_run_ours(pairing.ours, fold, 0) for fold in warmed][1:]
            row = {
                "method": method,
                "dataset": dataset,
                "ours": _in_order(ours, tested),
                "weka": _in_order(weka, tested),
                "our_seconds": sum(seconds for seconds, _ in ours),
                "weka_seconds": sum(seconds for seconds, _ in weka),
            }
            if method == "EM-DD":  # the only one of Weka's four that draws random numbers
                row["ours_reseeded"] = predictions(method, dataset, seed=1)
                row["weka_reseeded"] = _in_order(_run_weka(f"{pairing.weka} -S 2", folds), tested)
            rows.append(row)
    return rows
