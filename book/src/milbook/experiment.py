"""An experiment, as a notebook declares it."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any


@dataclass(frozen=True, eq=False)
class Experiment:
    """Models by name, on named data sets. Several with one `name` form one experiment.

    `repeats`, `folds`, `noise` and `tuning` are as in `compare`, and `seed` is added to the
    page's. A `suffix` follows each model's name. Without `check`, a page shows the stored folds and
    computes none again. `listed_as` follows a plain name in the reference's index alone, where
    another experiment has that name for other settings.
    """

    name: str
    models: Mapping[str, Any]
    datasets: Sequence[str]
    _: KW_ONLY
    repeats: int | None = None
    folds: int | None = None
    seed: int = 0
    noise: int = 0
    tuning: str = "inner"
    suffix: str = ""
    check: bool = True
    listed_as: str = ""

    @property
    def rows(self) -> dict[str, Any]:
        """The models by their names in a table."""
        ending = f", {self.suffix}" if self.suffix else ""
        return {name + ending: model for name, model in self.models.items()}
