"""An evaluation is a method on a data set under a protocol. Its folds are the unit of work."""

import hashlib
import json
import re
import uuid
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import joblib
import numpy as np

from mil._search import Split
from mil.datasets._named_sets import benchmark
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
    """`method` is only a label.

    `checksum` is given for a user's own data. One with a `stored_key` has no estimator, and
    stands for what the reference holds under that key. `cv` holds a user's own splits, run after
    run, in place of the protocol's. `call` tells this request from any other with the same key.
    """

    dataset: str
    method: str
    estimator: Any
    protocol: Protocol = field(default_factory=Protocol)
    repeats: int = 10
    seed: int = 0
    checksum: str | None = None
    stored_key: str | None = None
    cv: tuple[Split, ...] | None = None
    call: str = field(default_factory=lambda: uuid.uuid4().hex)

    @property
    def row(self) -> str:
        """The name in a table."""
        return self.method

    @cached_property
    def versioned(self) -> bool:
        """Whether the key covers all of the estimator's code."""
        return is_versioned(self.estimator)

    @property
    def shareable(self) -> bool:
        """Whether stored folds may be used unasked: a named set, and code that has a version."""
        return self.checksum is None and self.versioned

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
        if not self.versioned:  # two may differ in ways that no key can see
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
