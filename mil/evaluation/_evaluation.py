"""An evaluation is a method on a data set under a protocol. Its folds are the unit of work."""

import hashlib
import json
import re
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import joblib
import numpy as np
from sklearn.base import clone

from mil._search import Split
from mil.datasets._named_sets import benchmark
from mil.evaluation._fingerprint import fingerprint
from mil.evaluation._keys import describe, is_versioned
from mil.evaluation._protocols import Protocol
from mil.evaluation._statistics import overlap

FoldId = tuple[int, int]  # (repeat, fold)
Fold = dict[str, Any]


def id_of(fold: Fold) -> FoldId:
    """Which of its evaluation's folds this is."""
    return fold["repeat"], fold["fold"]


@dataclass(frozen=True, eq=False)
class Evaluation:
    """`method` and `variant` are only labels.

    `checksum` is given for a user's own data. One with a `stored_key` has no estimator, and
    stands for what the reference holds under that key. `cv` holds a user's own splits, run after
    run, in place of the protocol's.
    """

    dataset: str
    method: str
    estimator: Any
    variant: str = ""
    protocol: Protocol = field(default_factory=Protocol)
    repeats: int = 10
    seed: int = 0
    checksum: str | None = None
    stored_key: str | None = None
    cv: tuple[Split, ...] | None = None

    @property
    def row(self) -> str:
        """The name in a table."""
        return f"{self.method}, {self.variant}" if self.variant else self.method

    @cached_property
    def shareable(self) -> bool:
        """Whether stored folds may be used unasked: a named set, and code that has a version."""
        return self.checksum is None and is_versioned(self.estimator)

    @cached_property
    def identity(self) -> dict[str, Any]:
        """All that decides a fold's result, but for its number."""
        identity = describe(self.estimator) | {
            "dataset": (not self.checksum and benchmark(self.dataset).stored_as) or self.dataset,
            "checksum": self.checksum or benchmark(self.dataset).checksum,
            "protocol": asdict(self.protocol),
            "seed": self.seed,
        }
        if self.cv:
            identity["cv"] = joblib.hash([part.tolist() for split in self.cv for part in split])
        if not is_versioned(self.estimator):  # two may differ in ways that no key can see
            identity["name"] = self.row
        return json.loads(json.dumps(identity, sort_keys=True))

    @cached_property
    def key(self) -> str:
        """Where the folds are, within any store."""
        if self.stored_key:
            return self.stored_key
        digest = hashlib.sha256(json.dumps(self.identity).encode()).hexdigest()
        name = re.sub(r"\W", "_", self.identity["estimator"])
        return f"{'own' if self.checksum else self.identity['dataset']}/{name}-{digest[:16]}"

    @cached_property
    def fingerprint(self) -> str | None:
        """What a stored fold of outside code must match, beside the key."""
        return None if is_versioned(self.estimator) else fingerprint(clone(self.estimator))

    @property
    def fold_ids(self) -> list[FoldId]:
        """Every (repeat, fold)."""
        return [(r, f) for r in range(self.repeats) for f in range(self.protocol.folds)]

    def splits(self, y: np.ndarray, repeat: int, groups: np.ndarray | None) -> list[Split]:
        """The (training, test) positions of each fold of one repeat."""
        if self.cv is None:
            return self.protocol.splits(y, self.seed, repeat, groups)
        return list(self.cv[repeat * self.protocol.folds : (repeat + 1) * self.protocol.folds])

    @property
    def overlap(self) -> float:
        """Test bags for each training bag."""
        if self.cv is None:
            return overlap(self.protocol.folds)
        return sum(len(test) for _, test in self.cv) / sum(len(train) for train, _ in self.cv)
