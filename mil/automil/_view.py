"""What every view does."""

from typing import Any

import numpy as np

from mil.automil._instances import Batch, Training
from mil.automil._saved import upgraded


class View:
    """One way to describe a bag, and a model of the label from that description."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(upgraded(type(self).__name__, state))

    def learn(self, training: Training, rng: np.random.Generator) -> None:
        """Learn from the sample whatever `describe` needs."""

    def describe(self, batch: Batch) -> np.ndarray:
        """An array with one row per bag."""
        raise NotImplementedError

    def scan(self, block: Batch) -> np.ndarray:
        """What `merge` needs to know of one block of a large bag."""
        return np.empty(0)

    def merge(self, whole: Batch, scanned: np.ndarray) -> np.ndarray:
        """The description of a large bag, from its blocks' scans, one after another."""
        return self.describe(whole)

    def fit(self, described: np.ndarray, training: Training) -> np.ndarray:
        """Learn from all training bags, and return their held-out outputs."""
        raise NotImplementedError

    def is_idle(self) -> bool:
        """Whether the fitted view gives every new bag the mean target."""
        return False

    def predict(self, described: np.ndarray) -> np.ndarray:
        """The outputs of new bags, of shape (n_bags, n_problems)."""
        raise NotImplementedError
