"""What every chapter does beside its experiment: check its parameters, and export its results."""

from collections.abc import Iterable, Mapping, MutableMapping
from typing import Any

import pandas as pd

from mil.evaluation import Comparison
from milbook import measure, reference, status
from milbook.export import Export
from milbook.groups import method_of
from milbook.parameters import checked, choose, whole_numbers
from milbook.prose import listed, say
from milbook.stats import means
from milbook.views.table import number, title

# These choose a table's rows and columns. All other parameters change what a cell means.
_ROWS_AND_COLUMNS = ("methods", "datasets")


class Chapter:
    """A notebook's parameters, and the record of what it computed.

    `namespace` is the notebook's `globals()`, and `names` are its parameters. Any other variable
    there is refused as a misspelt parameter, of which papermill only warns. A chapter that
    `follows` no paper takes its usual settings from "the book".
    """

    def __init__(
        self, namespace: MutableMapping[str, Any], /, *names: str, follows: str = "the paper"
    ) -> None:
        self._follows = follows
        self.parameters = checked(namespace, **{name: namespace[name] for name in names})
        self._recompute = self.parameters.get("recompute", "check")
        self._papers: dict[str, Any] = {}
        self._unfinished: set[str] = set()
        self._computed: dict[str, Any] = {}
        results = self.parameters.get("results")
        self._export = None if results is None else Export(results)
        self._describe()

    def names(
        self, parameter: str, *, paper: Iterable[str], among: Iterable[str] = ()
    ) -> list[str]:
        """A parameter as a list of names, each one of the `paper`'s or `among` the others."""
        usual, given = list(paper), self.parameters[parameter]
        chosen = choose(parameter, usual if given is None else given, [*usual, *among])
        return self._settle(parameter, chosen, usual)

    def numbers(
        self, parameter: str, *, paper: Iterable[int], low: int, high: int | None = None
    ) -> list[int]:
        """A parameter as a rising list of whole numbers from `low` to `high`."""
        usual, given = list(paper), self.parameters[parameter]
        chosen = whole_numbers(parameter, usual if given is None else given, low, high)
        return self._settle(parameter, chosen, usual)

    def count(self, parameter: str, *, paper: int | None) -> Any:
        """`repeats` or `folds`, for which None stands for the paper's number."""
        return self._settle(parameter, self.parameters[parameter] or paper, paper)

    def _settle(self, parameter: str, value: Any, paper: Any) -> Any:
        self.parameters[parameter], self._papers[parameter] = value, paper
        return value

    def only(self, models: Mapping[str, Any]) -> dict[str, Any]:
        """Some models, less the variants of each method that the parameter `methods` leaves out."""
        left_out = set(self._papers["methods"]) - set(self.parameters["methods"])
        return {row: model for row, model in models.items() if method_of(row) not in left_out}

    @property
    def how(self) -> dict[str, Any]:
        """The arguments of `compare` that change no result. A set that is absent stops nothing."""
        jobs, scheduler = self.parameters.get("jobs"), self.parameters.get("scheduler")
        return {
            "n_jobs": jobs,
            "scheduler": scheduler,
            "recompute": self._recompute,
            "strict": False,
        }

    @property
    def unchecked(self) -> dict[str, Any]:
        """The same as `how`, for stored folds that another call or chapter rechecks."""
        return self.how | ({"recompute": "missing"} if self._recompute == "check" else {})

    @property
    def differences(self) -> dict[str, Any]:
        """The parameters that differ from the paper's. Any seed is as good as another."""

        def plain(value: Any) -> Any:
            return set(value) if isinstance(value, list) else value

        given = {name: self.parameters[name] for name in self._papers}
        return {name: v for name, v in given.items() if plain(v) != plain(self._papers[name])}

    @property
    def papers_protocol(self) -> bool:
        """Whether a result may stand beside the paper's: at most rows and columns differ."""
        return self.differences.keys() <= set(_ROWS_AND_COLUMNS)

    def has(self, *names: str) -> bool:
        """Whether the run follows the paper's protocol, and has these methods and data sets.

        Without names, it must have all of the paper's.
        """
        usual = {name for part in _ROWS_AND_COLUMNS for name in self._papers.get(part, ())}
        run = {name for part in _ROWS_AND_COLUMNS for name in self.parameters.get(part) or ()}
        return self.papers_protocol and set(names or usual) <= run - self._unfinished

    def _what_differs(self) -> str:
        changes = [
            f"`{name}` is {', '.join(map(str, value)) if isinstance(value, list) else value}"
            for name, value in self.differences.items()
        ]
        absent = [f"the data of {title(name)} are absent" for name in sorted(self._unfinished)]
        return "; ".join(changes + absent) or "its models or data were changed"

    def summarise(self, scores: pd.DataFrame) -> None:
        """In place of the commentary, say how the run differs from the paper's, and who led."""
        metric, spec = ("accuracy", ".1f") if "accuracy" in scores else ("mse", ".4f")
        sentences = [f"This run differs from {self._follows}'s: {self._what_differs()}."]
        for dataset, column in means(scores, metric).items():
            ranked = column.dropna().sort_values(ascending=metric == "mse", kind="stable")
            values = listed(f"{number(value, spec)} for {row}" for row, value in ranked[:3].items())
            what = "mean accuracy in %" if metric == "accuracy" else "mean squared error"
            best = ", for the best three methods," if len(ranked) > 3 else ""
            sentences.append(f"On {title(dataset)}, the {what}{best} is {values}.")
        say(" ".join(sentences))

    def leave_out(self) -> None:
        """Say why a part that needs the paper's settings is not shown."""
        say(
            f"*This part needs {self._follows}'s settings, but in this run {self._what_differs()}.*"
        )

    def record(self, **experiments: Comparison | Iterable[Comparison]) -> None:
        """Say where some comparisons' folds came from. `mil-book run` knows them by these names."""
        origins = []
        for name, given in experiments.items():
            runs = [given] if isinstance(given, Comparison) else list(given)
            name = name.replace("_", "-")
            for run in runs:
                self._unfinished |= reference.unfinished(run)
                reference.declare(name, run)
            if runs:
                self._computed[name] = status.combined([run.origin for run in runs])
                origins.append(self._computed[name])
        if origins:
            status.show_folds(status.combined(origins))
        self._describe()

    def times(self, run: Comparison, methods: Iterable[str] | None = None) -> pd.DataFrame:
        """The seconds of one repeat of a comparison, by phase, with a row for each trial.

        They are the book's only if it timed the same models on the same splits. Otherwise all are
        measured now, one after the other.
        """
        frame, stored = measure.timing.times(run, methods, self._recompute)
        self._note_measurement("timing", stored)
        return frame

    def measured(self, name: str, **settings: Any) -> pd.DataFrame:
        """A measurement's rows, with the machine that made them in `attrs["provenance"]`.

        It is the book's own, unless the `settings` differ or `recompute` is "all".
        """
        settings, content, reason = measure.other_settings(name, settings), None, ""
        if settings and self._recompute == "none":
            raise ValueError(
                f'recompute="none", but the reference has no {name} for this {listed(settings)}. '
                'Use recompute="check" to measure it.'
            )
        if settings:
            content = measure.measure(name, fresh=self._recompute == "all", **settings)
        elif self._recompute == "all":
            try:
                content = measure.measure(name)
            except (FileNotFoundError, ModuleNotFoundError) as error:
                reason = str(error)
        self._note_measurement(name, content is None, reason)
        content = content or measure.replay(name)
        frame = pd.DataFrame(content["value"])
        frame.attrs["provenance"] = content["provenance"][0]
        return frame

    def _note_measurement(self, name: str, stored: bool, reason: str = "") -> None:
        if stored:
            again = f"To make it again, run: mil-book measure {name}. {reason}".strip()
            status.show_box(f"The measurement “{name}” is stored with the book.", [again])
        else:
            status.show_box(f"The measurement “{name}” was made on this machine.")
        self._computed[name] = "stored" if stored else "measured"
        self._describe()

    def save_scores(self, scores: pd.DataFrame) -> None:
        """Export the scores behind the chapter's main table or figure, as `scores.csv`."""
        if scores.empty:
            raise ValueError(
                f"Nothing could be computed, as {self._what_differs()}. Run `mil-book fetch`."
            )
        if self._export:
            self._export.write("scores.csv", lambda path: scores.to_csv(path, index=False))
            self._describe()

    def show(self, result: Any, name: str) -> None:
        """Show a table or a figure, and export it as NAME.csv or NAME.pdf.

        A table gets `name` as its address within the page.
        """
        from IPython.display import display

        is_table = isinstance(result, pd.DataFrame)
        if is_table and hasattr(type(result), "labelled"):
            result = result.labelled(name)
        display(result)
        if self._export:
            kind, save = ("csv", result.to_csv) if is_table else ("pdf", result.savefig)
            self._export.write(f"{name}.{kind}", save)
            self._describe()

    def _describe(self) -> None:
        if self._export:
            run = {"parameters": self.parameters, "differs_from_paper": list(self.differences)}
            self._export.describe(run | {"computed": self._computed} | measure.provenance())
