"""What `compare` returns: its folds as tables, tests and a figure."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mil._parameters import check_choice, check_count, check_number
from mil.datasets._named_sets import unknown
from mil.evaluation import _statistics as statistics
from mil.evaluation._evaluation import Evaluation, id_of
from mil.evaluation._metrics import ERRORS, LABELS, POSITIVE_METRICS, fold_score
from mil.evaluation._protocols import prepare
from mil.evaluation._runner import Run
from mil.evaluation._scores import MUTUAL_TRAINING, Scores, decision

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas.io.formats.style import Styler

_FOLD = ["method", "dataset", "repeat", "fold"]


class Comparison:
    """The results of `compare`.

    Each method takes a `metric`. For classes they are in %: "accuracy" (the default),
    "balanced_accuracy", "auc", and the positive class's "precision" and "average_precision". Real
    labels have "mse" (the default), "mae" and "r2". Intervals are at 95%. They and the tests speak
    of new bags from the same source. An error is the larger of two: that between folds, corrected
    for the overlap of training sets (Nadeau and Bengio, 2003), and that between the test bags, or
    their groups.
    """

    # A result that an earlier release pickled has none of these.
    _units: Mapping[str, np.ndarray | None] = {}
    _findings: Mapping[str, pd.DataFrame] = {}
    _positives: Mapping[str, int | None] = {}

    def __init__(
        self,
        evaluations: Sequence[Evaluation],
        run: Run,
        units: Mapping[str, np.ndarray | None] | None = None,
        findings: Mapping[str, pd.DataFrame] | None = None,
        positives: Mapping[str, int | None] | None = None,
    ) -> None:
        self._evaluations, self._run = list(evaluations), run
        self._units, self._findings, self._positives = units or {}, findings or {}, positives or {}

    def __repr__(self) -> str:
        methods = ", ".join({e.row: None for e in self._evaluations})
        datasets = ", ".join({e.dataset: None for e in self._evaluations})
        return f"<Comparison of {methods} on {datasets}: {len(self.scores):,} folds>"

    @cached_property
    def scores(self) -> pd.DataFrame:
        """One row per fold: method, dataset, repeat, fold, each metric, seconds and n_test.

        A metric is NaN where a fold cannot have it, as AUC if all its `n_test` bags are of one
        class. With more classes than two, AUC is the mean of each against the rest. `seconds` is
        processor time; a stored rival's comes from the book's machine.
        """
        rows = [
            dict(zip(_FOLD, (method, dataset, *id_of(fold)), strict=True))
            | {metric: fold_score(fold, metric, s.positive, s.y) for metric in s.metrics}
            | {"seconds": fold["seconds"]["total"], "n_test": len(fold["test"])}
            for (dataset, method), s in self._by_row.items()
            for fold in s.folds
        ]
        return pd.DataFrame(rows) if rows else pd.DataFrame(columns=[*_FOLD, "seconds", "n_test"])

    @property
    def origin(self) -> dict[str, Any]:
        """Where the folds came from.

        They were `stored` in the book's reference, `resumed` from an earlier call, or `computed`
        now. Of the stored ones, `rechecked` were computed again and agreed; methods too slow for
        that are `unchecked`. `missing_data` and `missing_packages` name what could not be run.
        """
        run = self._run
        return {
            "stored": len(run.replayed),
            "rechecked": len(run.checked),
            "computed": run.computed,
            "resumed": run.resumed,
            "missing_data": list(run.missing_data),
            "missing_packages": sorted(run.missing_packages),
            "unchecked": sorted(run.unchecked),
        }

    def recheck(self, method: str, repeats: int | None = None) -> None:
        """Compute again each fold of a method that came from the book's reference.

        With `repeats`, only those of so many runs. Sets that have not been fetched are passed
        over. A fold that disagrees raises a `RuntimeError`.
        """
        check_count("repeats", repeats, optional=True)
        models = [e for e in self._evaluations if not e.stored_key]
        if not (chosen := [e for e in models if e.row == method]):
            raise unknown("model", method, (e.row for e in models), " to recheck")
        self._run.recheck([replace(e, repeats=repeats or e.repeats) for e in chosen])

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """One row per test bag: method, dataset, repeat, fold, bag, truth, predicted, score.

        `bag` is the bag's position in the data. With two classes, a higher `score` favours the
        one that sorts last; with more, each has a column `score_CLASS`. On your own data, a
        model with `predict_proba` adds columns `probability_CLASS`. Real labels have no
        score, and their truth is NaN if the set has not been fetched.
        """
        parts = [self._predictions(e) for e in self._evaluations if self._run.of(e)]
        return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=_FOLD)

    def _labels(self, dataset: str) -> np.ndarray | None:
        try:
            return (self._run.own.get(dataset) or prepare(dataset)).y
        except FileNotFoundError:
            return None

    def _predictions(self, evaluation: Evaluation) -> pd.DataFrame:
        folds, y = self._run.of(evaluation), self._labels(evaluation.dataset)
        sizes = [len(fold["test"]) for fold in folds]
        columns: dict[str, Any] = {"method": evaluation.row, "dataset": evaluation.dataset}
        columns |= {name: np.repeat([f[name] for f in folds], sizes) for name in ("repeat", "fold")}
        columns["bag"] = bags = np.concatenate([fold["test"] for fold in folds])
        decision = np.concatenate([fold["decision"] for fold in folds])
        if "truth" not in folds[0]:
            columns |= {"truth": np.nan if y is None else y[bags], "predicted": decision}
            return pd.DataFrame(columns)
        classes = np.arange(max(decision[0].size, 2)) if y is None else np.unique(y)
        for name in ("truth", "predicted"):
            columns[name] = classes[np.concatenate([fold[name] for fold in folds])]
        if decision.ndim == 1:
            columns["score"] = decision
        else:
            columns |= {f"score_{c}": decision[:, i] for i, c in enumerate(classes)}
        if "probabilities" in folds[0]:
            shares = np.concatenate([fold["probabilities"] for fold in folds])
            columns |= {f"probability_{c}": shares[:, i] for i, c in enumerate(classes)}
        return pd.DataFrame(columns)

    @cached_property
    def chosen(self) -> pd.DataFrame:
        """One row per fold: method, dataset, repeat, fold, and each parameter that a search chose.

        The searches are those of mil's models and scikit-learn's, also inside a `Pipeline`. A
        model that selects prototypes adds their number, `n_prototypes`.
        """
        rows = []
        for e in self._evaluations:
            for fold in self._run.of(e):
                row = dict(zip(_FOLD, (e.row, e.dataset, *id_of(fold)), strict=True))
                row |= {name: fold[name] for name in fold.keys() & {"n_prototypes"}}
                chosen = fold.get("searched", {}) | fold["chosen"]
                rows.append(row | {f"param_{k}" if k in row else k: v for k, v in chosen.items()})
        return pd.DataFrame(rows) if rows else pd.DataFrame(columns=_FOLD)

    @property
    def findings(self) -> pd.DataFrame:
        """What `audit` found in your own data: its columns, after a column `dataset`."""
        parts = [table.assign(dataset=name) for name, table in self._findings.items() if len(table)]
        columns = ["dataset", "check", "value", "bags", "advice"]
        return (
            pd.concat(parts, ignore_index=True)[columns] if parts else pd.DataFrame(columns=columns)
        )

    def _scores_of(self, evaluation: Evaluation) -> Scores:
        folds = self._run.of(evaluation)
        name, first = evaluation.dataset, folds[0]
        y = None if "truth" in first else self._labels(name)
        if evaluation.checksum is None:  # the benchmarks keep the test that their literature uses
            positive = 1 if np.ndim(first["decision"]) == 1 else None
            return Scores(folds, evaluation.overlap, y=y, positive=positive)
        units, positive = self._units.get(name), self._positives.get(name)
        return Scores(folds, evaluation.overlap, MUTUAL_TRAINING, units, y, positive, own=True)

    @cached_property
    def _by_row(self) -> dict[tuple[str, str], Scores]:
        """By (data set, method), for those with a finished fold."""
        finished = filter(self._run.of, self._evaluations)
        return {(e.dataset, e.row): self._scores_of(e) for e in finished}

    def _metric(self, metric: str | None) -> str:
        if not self._by_row:
            raise ValueError("No fold has finished, so there is nothing to summarise.")
        known = max((scores.metrics for scores in self._by_row.values()), key=len)
        if metric in POSITIVE_METRICS and "auc" in known and metric not in known:
            raise ValueError(f"{metric} needs a positive class. Name it to compare, as pos_label.")
        check_choice("metric", metric or known[0], known)
        return metric or known[0]

    def estimate(
        self, method: str, dataset: str, *, over: str | None = None, metric: str | None = None
    ) -> statistics.Estimate:
        """A method's mean on one set, or its lead `over` another, with the error for new bags.

        A lead is positive where `method` is better.
        """
        if dataset not in (datasets := [where for where, _ in self._by_row]):
            raise unknown("data set", dataset, datasets, " in this comparison")
        names = [name for where, name in self._by_row if where == dataset]
        if absent := [name for name in (method, over or method) if name not in names]:
            raise unknown("method", absent[0], names, f" on {dataset} in this comparison")
        ours, metric = self._by_row[dataset, method], self._metric(metric)
        if over is None:
            return ours.estimate(metric)
        theirs = self._by_row[dataset, over]
        return theirs.lead(ours, metric) if metric in ERRORS else ours.lead(theirs, metric)

    def summary(self, metric: str | None = None) -> pd.DataFrame:
        """Each method's `mean` on each set, with the `low` and `high` ends of its interval.

        Folds count by their number of bags. With a single split, the interval is that of the one
        fitted model. Precision and R² are those of all the folds together, and so is balanced
        accuracy where a test fold lacks a class. If test folds hold one class each, as in
        leave-one-out, AUC and average precision rank the bags of a whole run.
        """
        metric = self._metric(metric)
        rows = {key: [s.mean(metric), *s.interval(metric)] for key, s in self._by_row.items()}
        return _frame(rows, ["dataset", "method"], ["mean", "low", "high"])

    def _means(self, metric: str) -> pd.DataFrame:
        """Methods by data sets."""
        rows = {key: [scores.mean(metric)] for key, scores in self._by_row.items()}
        return _frame(rows, ["dataset", "method"], ["mean"])["mean"].unstack("dataset")

    def paired(
        self, method: str, metric: str | None = None, *, margin: float | None = None
    ) -> pd.DataFrame:
        """One method's lead over each other on each set, tested fold by fold.

        Parameters
        ----------
        method : str
        metric : str or None, default=None
        margin : float or None, default=None
            The largest difference that does not matter to you, in the metric's units.

        Returns
        -------
        DataFrame
            `lead` is positive where `method` is better, and `low` and `high` bound it. `p` is
            from the corrected t-test, and `holm` is adjusted for all the rows. An observed lead of
            at least `detectable` passes that adjusted test at 5%; a large p-value does not
            show that two methods are equal. With `margin`, `worse`, `equivalent` and `better`
            are the probabilities that the true lead lies below, within and above it (the
            Bayesian correlated t-test).
        """
        metric = self._metric(metric)
        check_choice("method", method, list(dict.fromkeys(name for _, name in self._by_row)))
        leads = {
            (dataset, rival): self.estimate(method, dataset, over=rival, metric=metric)
            for dataset, rival in self._by_row
            if rival != method and (dataset, method) in self._by_row
        }
        if not leads:
            raise ValueError(f"There is nothing to compare {method} with. Pass against=[...].")
        rows = {key: [lead.mean, *lead.interval(), lead.p_value()] for key, lead in leads.items()}
        table = _frame(rows, ["dataset", "rival"], ["lead", "low", "high", "p"])
        table["holm"] = statistics.holm(table.p.to_numpy())
        level = statistics.LEVEL / max(table.p.count(), 1)
        table["detectable"] = [lead.half_width(level) for lead in leads.values()]
        if margin is not None:
            check_number("margin", margin)
            table[["worse", "equivalent", "better"]] = [e.chances(margin) for e in leads.values()]
        return table

    def recommend(self, baseline: str | None = None) -> pd.DataFrame:
        """On each set, is the best method better than chance, given that it was picked as best?

        Classifiers are judged by AUC, which needs no threshold, and regressors by squared error.

        Parameters
        ----------
        baseline : str or None, default=None
            The name of a model that ignores the bags, which is then no candidate. Regressors
            must beat it, so they need one. Classifiers must beat an AUC of 50.

        Returns
        -------
        DataFrame
            Each set's methods, best first. `lead` is the `mean`'s lead over chance, and `low`
            and `high` bound it. `p` allows for the number of candidates (Bonferroni).
            `recommended` is true for the best method if it passes at 5%, and for no other.
            Whether it also beats the rest is a question for `paired`.
        """
        metric = "mse" if self._metric(None) == "mse" else "auc"
        names = list(dict.fromkeys(name for _, name in self._by_row))
        if baseline is None and metric == "mse":
            raise ValueError(
                "Regressors need a baseline to beat. Add make_pipeline(BagPooler(), "
                "DummyRegressor()) to the models, and pass its name."
            )
        check_choice("baseline", baseline, [*names, None])
        tables = {}
        for dataset in dict.fromkeys(dataset for dataset, _ in self._by_row):
            rows = {name: s for (where, name), s in self._by_row.items() if where == dataset}
            constant = rows.pop(baseline, None) if baseline else None
            if rows and (constant or metric == "auc"):
                tables[dataset] = decision(rows, constant, metric)
        if not tables:
            raise ValueError("There is no method to recommend but the baseline.")
        return pd.concat(tables, names=["dataset", "method"])

    def ranks(self, metric: str | None = None) -> pd.DataFrame:
        """Each method's mean `rank` over the sets that all have finished; 1 is the best.

        `friedman` is the p-value for any difference among them, which needs two sets. Only if it is
        small do two ranks that lie `critical` apart differ (Nemenyi). For two methods it is the
        exact sign test, which decides alone. All take the sets to be independent, which sets that
        share bags are not.
        """
        means = self._means(self._metric(metric)).dropna(axis=1)
        sign = -1 if self._metric(metric) in ERRORS else 1
        scores = sign * means.to_numpy()
        table = pd.DataFrame({"rank": statistics.mean_ranks(scores)}, means.index)
        table["friedman"] = statistics.friedman(scores)
        table["critical"] = (
            statistics.critical_difference(*scores.shape) if len(means) > 2 else np.nan
        )
        return table.sort_values("rank", kind="stable")

    def table(self, metric: str | None = None) -> "Styler":
        """Methods by data sets, as a paper prints it. Save it with `to_latex` or `to_html`.

        A cell holds the mean and its standard error. Each set's best is bold, and a dagger marks
        those that the test of `paired` does not tell from it, with Holm's rule within the set.
        """
        from mil.evaluation._table import paper_table

        metric = self._metric(metric)
        methods = list(dict.fromkeys(method for _, method in self._by_row))
        datasets = list(dict.fromkeys(dataset for dataset, _ in self._by_row))
        means = self._means(metric).loc[methods, datasets].rename_axis(index=None, columns=None)
        top = means.min() if metric in ERRORS else means.max()
        best = pd.DataFrame(np.isclose(means, top, rtol=1e-7, atol=0), methods, datasets)
        cells = pd.DataFrame("–", methods, datasets)
        digits = "#.3g" if metric in ERRORS else ".3f" if metric == "r2" else ".1f"
        for dataset in means.columns[best.any()]:
            winner, ran = best[dataset].idxmax(), means[dataset].dropna().index
            others = ran[~best.loc[ran, dataset]]
            leads = (self.estimate(winner, dataset, over=name, metric=metric) for name in others)
            p = np.array([lead.p_value() for lead in leads])
            tied = others[~(statistics.holm(p) < statistics.LEVEL)]
            for name in ran:
                found = self._by_row[dataset, name].estimate(metric)
                spread = "" if np.isnan(found.error) else f" ± {found.error:{digits}}"
                cells.loc[name, dataset] = f"{found.mean:{digits}}{spread}{'†' * (name in tied)}"
        caption = (
            f"{LABELS[metric]}: mean ± standard error. Bold is the best, and † marks those that "
            "a paired test at 5% does not tell from it."
        )
        return paper_table(cells, best, caption)

    def plot(self, metric: str | None = None, *, kind: str = "intervals") -> "Figure":
        """Draw the comparison. Save it with `savefig`.

        "intervals" shows each mean and interval, in one panel per data set. "ranks" is a
        critical-difference diagram of `ranks`, in which a bar joins methods not told apart.
        """
        from mil.evaluation._plot import critical_difference, intervals

        check_choice("kind", kind, ("intervals", "ranks"))
        if kind == "intervals":
            return intervals(self.summary(metric), LABELS[self._metric(metric)])
        if min(self._means(self._metric(metric)).dropna(axis=1).shape) < 2:
            raise ValueError("Ranks need two methods, and two data sets that all have finished.")
        return critical_difference(self.ranks(metric))


def _frame(rows: dict[Any, list[float]], index: list[str], columns: list[str]) -> pd.DataFrame:
    return pd.DataFrame(rows.values(), pd.MultiIndex.from_tuples(rows, names=index), columns)
