"""Stored folds and measurements: gzipped JSON, written atomically and checked on reading.

A user's store has one file a fold, so that runs can be killed or share it. The reference has
one file an evaluation. Both hold the same kind of document, described in the book's manual.
"""

import contextlib
import gzip
import hashlib
import json
import math
import os
import platform
import uuid
import zlib
from collections.abc import Iterable, Iterator
from datetime import date
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import psutil

from mil._paths import cache_folder, source_root
from mil._warn import warn
from mil.evaluation._evaluation import Evaluation, Fold, FoldId, id_of
from mil.evaluation._keys import without_digests

FORMAT = 1
BUILD_STARTED = "_MIL_BUILD_STARTED"
_SUFFIX = ".json.gz"


class StoreError(RuntimeError):
    """A store cannot be read or written."""


class DamagedFileError(StoreError):
    """A stored file is not what was written."""


@cache
def provenance() -> dict[str, Any]:
    """The software and hardware of this run."""
    processor = platform.processor() or platform.machine()
    with contextlib.suppress(OSError, IndexError):
        processor = Path("/proc/cpuinfo").read_text().split("model name\t: ")[1].splitlines()[0]
    packages = ("mil-book", "numpy", "scipy", "scikit-learn", "numba")
    return {
        "date": date.today().isoformat(),
        "system": f"{platform.system()} {platform.machine()}",
        "processor": processor,
        "cores": os.cpu_count(),
        "memory_gb": round(psutil.virtual_memory().total / 1e9),
        "versions": {"python": platform.python_version()} | {p: version(p) for p in packages},
    }


def _encode(value: Any) -> bytes:
    return json.dumps(value, separators=(",", ":"), allow_nan=False).encode()


def _write(path: Path, content: dict[str, Any]) -> None:
    digest = hashlib.sha256(_encode(content)).hexdigest()
    document = {"format": FORMAT, "sha256": digest, "content": content}
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(gzip.compress(_encode(document), mtime=0))
        partial.replace(path)
    except OSError as error:
        with contextlib.suppress(OSError):
            partial.unlink()
        raise StoreError(
            f"Cannot write {path}: {error.strerror or error}. What was stored before is intact. "
            "Free some space, or point MIL_CACHE (or `folder`) where you can write, and run again."
        ) from error


def read(path: Path) -> dict[str, Any]:
    """The content of a stored file, verified."""
    try:
        document = json.loads(gzip.decompress(path.read_bytes()))
        if document["format"] > FORMAT:
            raise StoreError(f"{path} was written by a newer mil-book. Upgrade to read it.")
        if hashlib.sha256(_encode(document["content"])).hexdigest() != document["sha256"]:
            raise ValueError("its checksum does not match")
    except (gzip.BadGzipFile, EOFError, zlib.error, ValueError, KeyError, TypeError) as error:
        raise DamagedFileError(f"{path} is damaged ({error}).") from error
    except OSError as error:
        raise StoreError(f"Cannot read {path}: {error.strerror}.") from error
    return document["content"]


class Store:
    """A folder of results. One that is `repairable` skips damaged files, naming each.

    Files written before the time `since` are passed over.
    """

    def __init__(self, root: Path, *, repairable: bool = True, since: float = -math.inf) -> None:
        self.root, self.repairable, self.since = root, repairable, since

    def _read(self, path: Path) -> dict[str, Any] | None:
        try:
            return (
                read(path) if os.path.exists(path) and path.stat().st_mtime >= self.since else None
            )
        except DamagedFileError as error:
            if not self.repairable:
                raise
            warn(f"{error} It will be computed again.")
            return None

    def path(self, name: str) -> Path:
        """The file of an evaluation's key, or of any other name."""
        return self.root / (name + _SUFFIX)

    def _files(self, key: str) -> Iterator[dict[str, Any]]:
        paths = [self.path(key), *sorted((self.root / key).glob("*" + _SUFFIX))]
        return filter(None, map(self._read, paths))

    def documents(self, evaluation: Evaluation) -> list[dict[str, Any]]:
        """The content of each sound file of an evaluation."""
        return list(self._files(evaluation.key))

    def documents_by_key(self, evaluation: Evaluation) -> dict[str, list[dict[str, Any]]]:
        """The same, also under any earlier keys that had a digest of the user's code."""
        found = {evaluation.key: self.documents(evaluation)}
        if not evaluation.versioned:
            wanted = without_digests(evaluation.identity)
            for path in sorted(self.root.glob(f"{evaluation.key.rsplit('-', 1)[0]}-*/")):
                key = path.relative_to(self.root).as_posix()
                first = None if key in found else next(self._files(key), None)
                if first and without_digests(first["cell"]) == wanted:
                    found[key] = list(self._files(key))
        return found

    def folds(self, evaluation: Evaluation) -> dict[FoldId, Fold]:
        """The evaluation's stored folds."""
        return {id_of(f): f for d in self.documents(evaluation) for f in d["folds"]}

    def put_fold(
        self, evaluation: Evaluation, fold: Fold, origin: dict[str, Any], batch: str
    ) -> None:
        """Store one fold, with the provenance of the process that computed it.

        The folds of one `batch` were made by code that gives the same outputs.
        """
        content = {"cell": evaluation.identity, "provenance": [origin], "folds": [fold]}
        content["batch"] = batch
        _write(self.path(f"{evaluation.key}/{fold['repeat']}-{fold['fold']}"), content)

    def put_evaluation(self, evaluation: Evaluation, documents: Iterable[dict[str, Any]]) -> None:
        """Store an evaluation's documents as one file."""
        origins: dict[bytes, Any] = {}
        folds: dict[FoldId, Fold] = {}
        for document in documents:
            origins |= {_encode(origin): origin for origin in document["provenance"]}
            folds |= {id_of(fold): fold for fold in document["folds"]}
        content = {"cell": evaluation.identity, "provenance": list(origins.values())}
        _write(
            self.path(evaluation.key), content | {"folds": [folds[i] for i in evaluation.fold_ids]}
        )

    def measurement(self, name: str) -> dict[str, Any] | None:
        """A stored measurement: its `value` and its `provenance`."""
        return self._read(self.path(f"measurements/{name}"))

    def put_measurement(self, name: str, content: dict[str, Any]) -> None:
        """Store a measurement."""
        _write(self.path(f"measurements/{name}"), content)

    def seconds_a_fold(self, evaluation: Evaluation) -> float | None:
        """What a fold of this evaluation took, or else one of the same method on the same data."""
        similar = sorted(self.root.glob(f"{evaluation.key.rsplit('-', 1)[0]}-*{_SUFFIX}"))
        for path in (self.path(evaluation.key), *similar):
            if content := self._read(path):
                return sum(f["seconds"]["total"] for f in content["folds"]) / len(content["folds"])
        return None


def user_store(*, fresh: bool = False) -> Store:
    """Where this user's runs go.

    A `fresh` one reads nothing, but for what the build under way has computed: its notebooks
    share many evaluations.
    """
    since = float(os.environ.get(BUILD_STARTED, math.inf)) if fresh else -math.inf
    return Store(cache_folder() / "results", since=since)


def reference_store() -> Store:
    """The results that ship with the book."""
    return Store(source_root() / "book" / "reference", repairable=False)
