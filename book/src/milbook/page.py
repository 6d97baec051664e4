"""What a notebook needs of the book: checked parameters, results, and prose with its numbers."""

import os
from collections.abc import Iterable, Mapping, MutableMapping, Sequence
from typing import Any

from mil.datasets._benchmarks import BENCHMARKS
from mil.evaluation import Comparison
from mil.evaluation._evaluation import Evaluation
from mil.evaluation._runner import Run
from mil.evaluation._store import BUILD_STARTED
from milbook import catalogue, status
from milbook.experiment import Experiment
from milbook.parameters import checked, choose
from milbook.prose import Prose, fill
from milbook.results import Results
from milbook.views.table import title

# The values that made the reference results.
_REFERENCE = {"datasets": None, "methods": None, "repeats": None, "folds": None, "seed": 0}


def _share_of(selection: dict[str, Any], declared: list[Evaluation]) -> dict[str, Any]:
    """A page's share of the data sets and methods chosen for a whole build; if none, all of it."""
    book = catalogue.select(catalogue.EXPERIMENTS)
    datasets = choose("datasets", selection["datasets"], (e.dataset for e in book))
    methods = choose("methods", selection["methods"], (e.method for e in book))
    kept = [e for e in declared if e.dataset in datasets and e.method in methods]
    share = {"datasets": {e.dataset for e in kept}, "methods": {e.method for e in kept}}
    return {name: (sorted(own) or None) if selection[name] else None for name, own in share.items()}


def _task(dataset: str) -> str:
    """The `datasets` parameter names a set once, for its usual and its sound splits."""
    return dataset.removesuffix("-sound")


class Page:
    """A notebook's parameters, checked. `namespace` is searched only for misspelt ones.

    `experiments` name what the page runs, and so what `datasets` and `methods` may choose from.
    """

    def __init__(
        self,
        namespace: MutableMapping[str, Any],
        experiments: Sequence[str] = (),
        /,
        **parameters: Any,
    ) -> None:
        self.parameters = checked(namespace, **parameters)
        self._selection: dict[str, Any] = {
            name: parameters.get(name, usual) for name, usual in _REFERENCE.items()
        }
        declared = catalogue.select(experiments)
        if experiments and BUILD_STARTED in os.environ:
            self._selection |= _share_of(self._selection, declared)
        chosen = catalogue.select(experiments, **self._selection) if experiments else []
        self._other_methods = {e.method for e in declared} - {e.method for e in chosen}
        self._other_sets = {e.dataset for e in declared} - {e.dataset for e in chosen}
        changed = [
            f"{name} = {', '.join(value) if isinstance(value, list) else value}"
            for name, value in self._selection.items()
            if value != _REFERENCE[name]
        ]
        if changed and experiments:
            status.show_box(
                [
                    f"This page was run with {'; '.join(changed)}, not with the parameters of the "
                    "book's reference results. Its numbers follow this run. A conclusion is "
                    "left out if it no longer holds, or if its rows were not run."
                ]
            )
        elif changed:
            status.show_box([f"This page was run with {'; '.join(changed)}, unlike the book's."])

    @property
    def settings(self) -> dict[str, Any]:
        """The page's parameters as arguments of `compare`."""
        given = self.parameters
        return {name: self._selection[name] for name in ("repeats", "folds", "seed")} | {
            "n_jobs": given.get("jobs"),
            "scheduler": given.get("scheduler"),
            "recompute": given.get("recompute", "check"),
            "strict": False,  # a chapter goes on without a set, and says so
        }

    @property
    def unchecked(self) -> dict[str, Any]:
        """The same as `settings`, but stored folds are not computed again to check them."""
        checks = self.settings["recompute"] == "check"
        return self.settings | ({"recompute": "missing"} if checks else {})

    def arguments(self, experiment: Experiment) -> dict[str, Any]:
        """An experiment as the arguments of `compare`, with this page's parameters applied."""
        settings = self.settings if experiment.check else self.unchecked
        return settings | {
            "models": self.only(experiment.rows),
            "datasets": self.only(experiment.datasets),
            "repeats": settings["repeats"] or experiment.repeats,
            "folds": settings["folds"] or experiment.folds,
            "seed": settings["seed"] + experiment.seed,
            "noise": experiment.noise,
            "tuning": experiment.tuning,
        }

    def only(self, given: Mapping[str, Any] | Iterable[str]) -> dict[str, Any]:
        """Those of some models by name, or of some data sets' names, that the parameters chose."""
        if isinstance(given, Mapping):
            kept = (row for row in given if catalogue.method_of(row) not in self._other_methods)
            return {row: given[row] for row in kept}
        return {name: name for name in given if _task(name) not in self._other_sets}

    def results(
        self,
        *comparisons: Comparison,
        borrowed: Iterable[str] = (),
        measurements: Sequence[str] = (),
    ) -> Results:
        """Gather comparisons, `borrowed` experiments and measurements, and say their origin."""
        parts = [(comparison._evaluations, comparison._run) for comparison in comparisons]
        settings = self.unchecked
        protocol = {name: settings[name] for name in ("repeats", "folds", "seed")}
        if evaluations := [
            e
            for e in catalogue.select(borrowed, **protocol)
            if e.method not in self._other_methods and _task(e.dataset) not in self._other_sets
        ]:
            run = Run(settings["recompute"], settings["n_jobs"], settings["scheduler"])
            parts.append((evaluations, run.get(evaluations)))
        made, notes = status.get_measurements(measurements, settings["recompute"])
        status.show_box(status.fold_notes([run for _, run in parts]) + notes)
        return Results(parts, made)

    def say(self, template: str, /, *, when: Any = True, **values: Any) -> None:
        """Show Markdown with its `{fields}` filled in, if `when` holds. `fill` has the rules."""
        from IPython.display import display

        sets = [title(name) for name in self._other_sets if name in BENCHMARKS]
        if when and (text := fill(template, values, [*self._other_methods, *sets])):
            display(Prose(text))
