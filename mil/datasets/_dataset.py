"""What every loader and reader returns."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:  # pandas is slow to import
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Bags with their labels and names.

    Attributes
    ----------
    bags : list of arrays or DataFrames of shape (n_instances, n_features)
        DataFrames come from `read_bags(..., as_frame=True)`.
    y : array of shape (n_bags,), or None
        One label per bag; None for a file without labels.
    bag_ids : array of str of shape (n_bags,)
    groups : array of str of shape (n_bags,), or None
        What each bag belongs to, such as a patient, if a group column was named.
    feature_names : tuple of str, or None
        None where the source does not name its features.
    instance_labels : list of arrays of shape (n_instances,), or None
        The true label of each instance, where the source gives it.
    instance_info : list of DataFrames, or None
        For each bag, a row for each instance with what describes it but is not a feature,
        such as a tile's name and position.
    """

    bags: list[Any]
    y: np.ndarray | None
    bag_ids: np.ndarray
    groups: np.ndarray | None = None
    feature_names: tuple[str, ...] | None = None
    instance_labels: list[np.ndarray] | None = None
    instance_info: "list[pd.DataFrame] | None" = None

    def __repr__(self) -> str:
        n_instances = sum(map(len, self.bags))
        return (
            f"Dataset({len(self.bags)} {'unlabelled ' if self.y is None else ''}bags, "
            f"{n_instances} instances, {self.bags[0].shape[1]} features)"
        )
