"""What the first release's notebooks call. Readers have copies of those; new ones use `Page`."""

import re
from collections.abc import MutableMapping, Sequence
from typing import Any

from mil.evaluation._runner import Run
from milbook import catalogue, status
from milbook.parameters import check_settings, no_such_parameter, plain_names
from milbook.results import Results
from milbook.views.table import number


def read_parameters(namespace: MutableMapping[str, Any]) -> dict[str, Any]:
    """A notebook's parameters from its `globals()`, checked: its annotated plain variables."""
    declared = list(namespace.get("__annotations__") or plain_names(namespace))
    # These notebooks define other names before this call, so only the cell that papermill
    # injected can show a misspelt one.
    injected = (cell for cell in namespace.get("In", ()) if cell.startswith("# Parameters\n"))
    given = (name for cell in injected for name in re.findall(r"(?m)^(\w+) = ", cell))
    if unknown := [name for name in given if name not in declared]:
        raise ValueError(no_such_parameter(unknown[0], declared))
    values = {name: namespace[name] for name in declared if name in namespace}
    check_settings(values)
    return values


class Chapter:
    """A notebook's checked parameters and results; `borrowed` experiments are not rechecked."""

    def __init__(
        self,
        namespace: MutableMapping[str, Any],
        experiments: Sequence[str] = (),
        *,
        borrowed: Sequence[str] = (),
        measurements: Sequence[str] = (),
    ) -> None:
        self.parameters = values = read_parameters(namespace)
        self.recompute = values.get("recompute", "check")
        settings = {name: values[name] for name in catalogue.SELECTING if name in values}
        self.cells = catalogue.select([*experiments, *borrowed], **settings)
        self.measurements = measurements
        self._own = {(e.row, e.dataset) for e in catalogue.select(experiments)}

    def run(self) -> Results:
        """Get the results, and say where they came from."""
        jobs, scheduler = self.parameters.get("jobs", 1), self.parameters.get("scheduler")
        run = Run(self.recompute, jobs, scheduler)
        run.get([e for e in self.cells if (e.row, e.dataset) in self._own])
        run.recompute = "missing" if self.recompute == "check" else self.recompute
        run.get(self.cells)
        measurements, notes = status.get_measurements(self.measurements, self.recompute)
        status.show_box(status.fold_notes([run]) + notes)
        return Results([(self.cells, run)], measurements)


def glue(spec: str = ".1f", /, **values: Any) -> None:
    """Hand values to the prose of a page that Sphinx builds."""
    from myst_nb import glue as glue_one

    for name, value in values.items():
        glue_one(name, value if isinstance(value, str) else number(value, spec), display=False)
