"""The tables, figures and page of the report on a reader's own data. Their text stays text."""

import base64
import math
from collections.abc import Collection, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn import metrics
from sklearn.calibration import calibration_curve

from mil.datasets import Dataset
from mil.evaluation import Comparison
from mil.evaluation._runner import duration
from mil.evaluation._statistics import LEVEL
from milbook.own_data import outcomes
from milbook.views.style import (
    GREY,
    INK,
    PALE,
    POSITIVE,
    Picture,
    legend_below,
    panels,
    picture,
)
from milbook.views.table import MISSING, Table, noted, number

SHOWN = 8
_METRICS = {"accuracy": "Accuracy", "balanced_accuracy": "Balanced accuracy", "auc": "AUC"}
# Findings that can raise a score, and that the folds cannot guard against.
_INFLATING = {
    "near copies", "shared instances", "single instances", "numbering", "label in a feature",
    "neighbours",
}  # fmt: skip
_COLOURS = (INK, "#009E73", "#CC79A7", POSITIVE, "#0072B2", "#56B4E9", "#E69F00")
_DASHES = ("-", "--", "-.", ":")
_PAGE_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 50rem; margin: 2rem auto; padding: 0 1rem }
img { max-width: 100% } div { overflow-x: auto } small { color: #555 }
table { border-collapse: collapse; margin: 1rem 0 } caption { text-align: left }
th, td { padding: .2rem .6rem; border-bottom: 1px solid #ddd; text-align: right }
th:first-child, .text { text-align: left }
"""


def _short(text: Any) -> str:
    return str(text) if len(str(text)) <= 24 else f"{str(text)[:23]}…"


def _interval(mean: float, low: float, high: float, spec: str = ".1f") -> Any:
    if np.isnan(low):
        return number(mean, spec)
    note = f"{number(low, spec)} to {number(high, spec)}"
    return noted(number(mean, spec), note, low=low, high=high)


def _digits_for(values: Any) -> str:
    """A format that shows three digits of what tells amounts apart, however large they are."""
    amounts = pd.to_numeric(pd.Series(values), errors="coerce")
    spread = amounts.max() - amounts.min() or amounts.abs().max()
    return f",.{max(2 - int(np.floor(np.log10(spread))), 0)}f" if spread > 0 else ".3g"


def counts(data: Dataset, regression: bool, positive: Any) -> Table:
    """Counts of bags, instances and features, by class."""
    sizes, y = np.array(list(map(len, data.bags))), np.asarray(data.y)
    parts = {} if regression else {f"Class {label}": y == label for label in np.unique(y)}
    body: dict[str, dict[str, str]] = {}
    for name, members in (parts | {"All": np.ones(len(sizes), bool)}).items():
        body[name] = {
            "Bags": number(int(members.sum()), ","),
            "Instances": number(int(sizes[members].sum()), ","),
            "Bag size": f"{sizes[members].min():,} to {sizes[members].max():,}",
        }
        if data.groups is not None:
            body[name]["Groups"] = number(len(set(data.groups[members])), ",")
    caption = f"The bags. An instance has {data.bags[0].shape[1]:,} features"
    if names := data.feature_names:
        listed = names if len(names) <= SHOWN else (*names[:4], "…", *names[-3:])
        caption += f": {', '.join(listed)}"
    if positive is not None:
        caption += f". The positive class is {positive}"
    return Table(f"{caption}.", body)


@picture
def sizes(data: Dataset, regression: bool) -> Figure:
    """The sizes and labels of the bags."""
    figure, (left, right) = panels(1, 2, 2.7)
    left.hist(list(map(len, data.bags)), 20, color=GREY, ec="white")
    left.set(xlabel="Instances in a bag", ylabel="Bags")
    if regression:
        right.hist(data.y, 20, color=GREY, ec="white")
        right.set(xlabel="Label", ylabel="Bags")
    else:
        classes, n_bags = np.unique(np.asarray(data.y), return_counts=True)
        right.barh(range(len(classes)), n_bags, color=GREY)
        right.set_yticks(range(len(classes)), map(_short, classes))
        right.set(xlabel="Bags", ylabel="Label")
    return figure


def plan(models: Collection[str], seconds: Mapping[str, float]) -> Table:
    """Which methods run, and roughly for how long."""
    body = {
        name: {
            "Time": MISSING if np.isnan(time) else duration(time),
            "Runs": "yes" if name in models else "no: too slow for these data",
        }
        for name, time in seconds.items()
    }
    times = [time for name, time in seconds.items() if name in models]
    caption = "Rough times for all folds on one core, from the size of the data."
    if not np.isnan(times).any():
        caption += f" In all, about {duration(sum(times))}."
    return Table(caption, body, "Method", text=["Runs"])


def scores(result: Comparison, data: Dataset) -> Table:
    """Each method's scores, with their intervals."""
    body: dict[str, dict[str, Any]] = {name: {} for name in result.scores.method.unique()}
    if "mse" in result.scores:
        roots = result.summary("mse").droplevel("dataset") ** 0.5
        for name, rows in result.predictions.groupby("method"):
            mean, low, high = roots.loc[str(name)]
            error = metrics.mean_absolute_error(rows.truth, rows.predicted)
            body[str(name)] = {
                "Root mean squared error": _interval(mean, low, high, _digits_for([mean])),
                "Mean absolute error": number(error, _digits_for([error])),
                "R²": number(metrics.r2_score(rows.truth, rows.predicted), ".2f"),
            }
    else:
        for metric, title in _METRICS.items():
            for (_, name), *values in result.summary(metric).itertuples():
                body[name][f"{title}, %"] = _interval(*values)
    whole = "" if data.groups is None else " Each group was kept whole."
    folds = result.scores.fold.nunique()
    return Table(
        f"Nested {folds}-fold cross-validation, with 95% intervals.{whole}", body, "Method"
    )


def _look(position: int) -> dict[str, str]:
    colour, dashes = _COLOURS[position % len(_COLOURS)], _DASHES[position % len(_DASHES)]
    return {"color": colour, "linestyle": dashes}


def _mean_roc(ax: Any, rows: pd.DataFrame, label: Any, column: str, /, **look: Any) -> None:
    """The mean of the folds' curves, since each fold's model has its own scale of scores."""
    grid, curves = np.linspace(0, 1, 201), []
    for _, fold in rows.groupby(["repeat", "fold"]):
        if (is_label := fold.truth == label).nunique() == 2:
            false, true, _ = metrics.roc_curve(is_label, fold[column])
            curves.append(np.interp(grid, false, true))
    if curves:
        ax.plot(100 * np.r_[0, grid], 100 * np.r_[0, np.mean(curves, axis=0)], **look)


def _calibration(ax: Any, rows: pd.DataFrame, label: Any, **look: Any) -> None:
    probability = rows.get(f"probability_{label}")
    if probability is not None and probability.notna().all():
        n_bins = int(np.clip(rows.bag.nunique() // 15, 2, 10))
        share, mean = calibration_curve(
            rows.truth == label, probability.clip(0, 1), n_bins=n_bins, strategy="quantile"
        )
        ax.plot(100 * mean, 100 * share, marker="o", markersize=4, clip_on=False, **look)


@picture
def curves(held_out: pd.DataFrame, methods: Sequence[str], positive: Any) -> Figure:
    """ROC and calibration curves, or predicted against true values. The best method is first."""
    best = held_out[held_out.method == methods[0]]
    figure, (left, right) = panels(1, 2, 4.0)
    if not held_out.columns.str.startswith("score").any():
        left.axline((best.truth.mean(),) * 2, slope=1, color=PALE, zorder=0)
        left.plot(best.truth, best.predicted, ".", color=INK, alpha=0.6)
        left.set(xlabel="True label", ylabel="Predicted label", title=methods[0])
        right.hist(best.predicted - best.truth, 20, color=GREY, ec="white")
        right.set(xlabel="Predicted minus true", ylabel="Bags", title="Its errors")
        return figure
    if "score" in held_out:
        lines = [(m, held_out[held_out.method == m], positive, "score") for m in methods]
        left.set_title(f"ROC for class {_short(positive)}")
    else:
        labels = np.unique(best.truth)
        lines = [(f"Class {_short(label)}", best, label, f"score_{label}") for label in labels]
        left.set_title(f"ROC of {methods[0]}, class by class")
    for position, (name, rows, label, column) in enumerate(lines):
        _mean_roc(left, rows, label, column, label=name, clip_on=False, **_look(position))
        _calibration(right, rows, label, **_look(position))
    right.set_title("Calibration" if right.lines else "Calibration: no probabilities")
    left.set(xlabel="False positives, %", ylabel="Sensitivity, %")
    right.set(xlabel="Predicted probability, %", ylabel="Bags of that class, %")
    for ax in (left, right):
        ax.plot([0, 100], [0, 100], color=PALE, zorder=0)
        ax.set(xlim=(0, 100), ylim=(0, 100))
    legend_below(figure, [left], columns=3)
    return figure


def findings(found: pd.DataFrame) -> Table:
    """What the audit found, with what to do about it."""
    if found.empty:
        return Table("The audit found nothing that would make a score mislead.", {})
    advice = found.groupby("check", sort=False).advice.agg(" ".join)
    body = {check: {"What it found, and what to do": text} for check, text in advice.items()}
    caption = "The audit's findings. Read them before any score."
    return Table(caption, body, "Check", text=["What it found, and what to do"])


def _beats_chance(result: Comparison, best: str, baseline: str, metric: str) -> bool:
    row = result.recommend(baseline).droplevel("dataset").loc[best]
    clear = bool(row.p < LEVEL and row.low > 0)
    if metric == "balanced_accuracy":  # as earlier copies of the notebook rank the methods
        chance = 100 / result.predictions.truth.nunique()
        return clear and result.summary(metric).droplevel("dataset").low[best] > chance
    return clear


def verdict(
    result: Comparison, best: str, baseline: str, metric: str, found: pd.DataFrame | None = None
) -> Table:
    """The best method's lead over each other, and whether to use it, given what was `found`."""
    leads = result.paired(best, metric).droplevel("dataset")
    spec, unit = (".3g", "squared error") if metric == "mse" else (".1f", "points")
    useful = not leads.lead.isna().all() and _beats_chance(result, best, baseline, metric)
    # Any method could have come out best, so the test allows for every pair of them.
    level = LEVEL / math.comb(len(leads) + 1, 2)
    clear = useful & (leads.lead > 0) & ((leads.p < level) | (leads.index == baseline))
    body = {
        rival: {
            f"Lead, {unit}": _interval(lead.lead, lead.low, lead.high, spec),
            "Clear": "yes" if clear[rival] else "no",
        }
        for rival, lead in leads.iterrows()
    }
    by = "mean squared error" if metric == "mse" else _METRICS[metric].replace("Bal", "bal")
    checks = list(dict.fromkeys((result.findings if found is None else found).check))
    if leads.lead.isna().all():
        advice = (
            "Do not rely on any of these models yet. No test fold holds both classes, so they have "
            "no AUC to be ranked by. Lower folds."
        )
    elif not useful:
        advice = (
            f"Do not rely on any of these models yet. {best} is the best by {by}, but luck could "
            "explain its lead over the baseline."
        )
    elif _INFLATING.intersection(checks):
        advice = (
            f"Do not rely on these scores yet. {best} is the best by {by}, and clearly beats the "
            "baseline, but a flaw in the data could explain that."
        )
    else:
        advice = f"Use {best}. It is the best by {by}, and clearly beats the baseline."
    if checks:
        advice += f" See the audit's findings: {', '.join(checks)}."
    return Table(advice, body, f"{best} against", text=["Clear"])


def external(scored: tuple[pd.DataFrame, int] | None) -> Table | None:
    """The scores of a second file with labels."""
    if scored is None:
        return None
    table, n_bags = scored
    if "mse" in table.index:
        mean, low, high = table.loc["mse"] ** 0.5
        cells = {"Root mean squared error": _interval(mean, low, high, _digits_for([mean]))}
    else:
        cells = {f"{name}, %": _interval(*table.loc[metric]) for metric, name in _METRICS.items()}
    caption = f"The fitted model on {n_bags:,} bags of the second file, with 95% intervals."
    return Table(caption, {"Second file": cells})


@picture
def importance(table: pd.DataFrame, n_bags: int, method: str, regression: bool) -> Figure:
    """The features that a model relies on most, with the deviation between shuffles."""
    top = table.head(12)
    figure, (ax,) = panels(1, 1, 1.2 + 0.24 * len(top))
    ax.barh(range(len(top)), top.importance, xerr=top["std"], color=GREY, ecolor=INK)
    ax.set_yticks(range(len(top)), map(_short, top.index))
    ax.invert_yaxis()
    loss = "Rise in squared error" if regression else "Fall in AUC, points"
    ax.set(xlabel=loss, ylabel="Shuffled feature", title=f"{method}, {n_bags:,} held-out bags")
    return figure


def rates(
    rows: pd.DataFrame, positive: Any, sensitivity: float | None, threshold: float | None
) -> Table | None:
    """The share of each class that one method's held-out predictions classify correctly."""
    if not rows.columns.str.startswith("score").any():
        return None
    correct = {"Its own threshold": rows.predicted == rows.truth}
    caption = "The per cent of each class that is correctly classified, with 95% intervals."
    if threshold is not None:
        called = outcomes.found_at(sensitivity, rows, positive)
        aim = "balance" if sensitivity is None else f"{100 * sensitivity:g}%"
        correct[f"Set for {aim}"] = called == (rows.truth == positive)
        caption += f" The model now predicts {positive} from a score of {threshold:.4g}."
        n_positive = rows.bag[rows.truth == positive].nunique()
        if n_positive / (n_positive + 1) < (sensitivity or 0):
            caption += f" With {n_positive} positive bags, no threshold can promise that much."
    body = {}
    for label, members in rows.groupby("truth"):
        term = " (sensitivity)" if label == positive else " (specificity)"
        body[f"{label}{term if 'score' in rows else ''}"] = {
            name: _interval(*outcomes.share_with_interval(values[members.index], members))
            for name, values in correct.items()
        }
    return Table(caption, body, "Class")


def predictions(table: pd.DataFrame, target: Path | None) -> Table:
    """The first predictions."""
    caption = "No second file was given, so these are the first training bags."
    if target is not None:
        caption = f"The first of {len(table):,} predictions. All go to {target}."
    shown = table.head(SHOWN).set_index("bag")
    amounts = ("score", "probability") if "score" in shown else ("prediction", "low", "high")
    spec = ".2f" if "score" in shown else _digits_for(table.get("prediction", ()))
    for name in shown.columns.intersection(list(amounts)):
        shown[name] = pd.Series([number(value, spec) for value in shown[name]], shown.index, object)
    return Table(caption, shown.to_dict("index"), "bag")


@picture
def evidence(
    data: Dataset,
    values: list[np.ndarray],
    coordinates: Sequence[str],
    method: str,
    by_file: bool = True,
) -> Figure:
    """The instances of the bags with the most and least evidence; a map if they have positions.

    With `by_file`, a column "file" says which of a bag's files an instance came from.
    """
    ranked = np.argsort([-scores.max() for scores in values], kind="stable")
    info = data.instance_info or []
    has_map = bool(info) and all(set(coordinates) <= set(rows) for rows in info)
    n_each = 2 if has_map else 4
    chosen = list(dict.fromkeys([*ranked[:n_each], *ranked[-n_each:]]))
    label = f"Instance's score, by {method}"
    if not has_map:
        figure, (ax,) = panels(1, 1, 3.0)
        for line, i in enumerate(chosen):
            ax.plot(values[i], np.full(len(values[i]), line), "|", color=GREY, markersize=9)
            ax.plot(values[i].max(), line, "o", color=POSITIVE)
        ax.set_yticks(range(len(chosen)), [_short(data.bag_ids[i]) for i in chosen])
        ax.set(xlabel=label, ylabel="Bag", ylim=(len(chosen) - 0.5, -0.5))
        return figure
    figure, axes = panels(2, 2, 6.0) if len(chosen) == 4 else panels(1, len(chosen), 3.6)
    shown = np.concatenate([values[i] for i in chosen])
    for ax, i in zip(axes, chosen, strict=True):
        order = np.argsort(values[i])  # so that the strongest lie on top
        title = f"Bag {_short(data.bag_ids[i])}"
        if by_file and "file" in info[i] and not info[i]["file"].is_unique:
            # each of a bag's files has its own coordinates
            source = info[i]["file"].to_numpy()[order]
            order, title = order[source == source[-1]], f"{title}, file {_short(source[-1])}"
        x, y = (
            pd.to_numeric(info[i][name], errors="coerce").to_numpy(float) for name in coordinates
        )
        dots = ax.scatter(
            x[order], y[order], np.clip(27_000 / len(order), 1, 80), values[i][order],
            marker="s", linewidths=0, vmin=shown.min(), vmax=shown.max(),
        )  # fmt: skip
        ax.set(title=title, aspect="equal", adjustable="datalim")
        ax.set(xlabel=_short(coordinates[0]), ylabel=_short(coordinates[1]))
        ax.invert_yaxis()  # as in an image
    figure.colorbar(dots, ax=axes, label=label, shrink=0.7)
    return figure


def page(title: str, sections: Mapping[str, Sequence[Any]]) -> str:
    """One HTML file that needs no other. A section holds text, tables, figures or None."""
    body = [f"<h1>{escape(title)}</h1>"]
    for heading, parts in sections.items():
        if not parts:
            continue
        body.append(f"<h2>{escape(heading)}</h2>")
        for part in parts:
            if isinstance(part, Picture):
                png = base64.b64encode(part._repr_png_()).decode()
                body.append(
                    f'<img alt="Figure: {escape(heading)}" src="data:image/png;base64,{png}">'
                )
            elif isinstance(part, Table):
                body.append(part._repr_html_())
            elif part is not None:
                body.append(f"<p>{escape(str(part))}</p>")
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(title)}</title><style>{_PAGE_STYLE}</style></head><body>\n"
        + "\n".join(body)
        + "\n</body></html>\n"
    )
