"""The tables and the page of the report on a reader's own data. Their text stays text.

The page is read without the notebook, so each caption defines the terms that it is first to use.
"""

import base64
from collections.abc import Collection, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mil.datasets import Dataset
from mil.evaluation import Comparison
from mil.evaluation._runner import duration
from milbook.own_data.decision import Decision
from milbook.own_data.outcomes import share_with_interval
from milbook.views.style import Picture
from milbook.views.table import MISSING, Table, noted, number

SHOWN = 8
_METRICS = {
    "accuracy": ("Accuracy, %", "Accuracy is the share of bags that are classified correctly."),
    "balanced_accuracy": (
        "Balanced accuracy, %",
        "Balanced accuracy is the mean of that share within each class, so a rare class counts as "
        "much as a common one.",
    ),
    "auc": (
        "AUC, %",
        "AUC is how often a bag of a class scores above a bag of another: 50% is guessing, and "
        "100% is perfect.",
    ),
    "average_precision": (
        "Average precision, %",
        "Average precision is the precision for “{focus}”, averaged over all thresholds; guessing "
        "gives about that class's share of the bags.",
    ),
    "mae": (
        "Mean absolute error",
        "The mean absolute error (MAE) is how far a prediction is off on average, in the label's "
        "units.",
    ),
    "mse": (
        "Root mean squared error",
        "The root mean squared error is a similar average in which large errors count more.",
    ),
    "r2": (
        "R²",
        "R² is the share of the labels' variation that is predicted: 1 is perfect, and 0 is no "
        "better than guessing the mean.",
    ),
}
_INTERVAL = (
    "The small numbers are a 95% confidence interval: the range in which the true figure for new "
    "bags from the same source very likely lies."
)
_FIGURES = {
    "classes": "On the left, each line shows how many more bags are found as more false alarms are "
    "accepted (the ROC curve); the nearer to the top left corner, the better. On the right, a line "
    "near the diagonal means that the probabilities can be taken at their word (calibration).",
    "amounts": "On the left, each dot is a bag, and a perfect prediction lies on the line. The "
    "right side counts the errors of each size.",
    "reasons": "Each bar shows how much worse the model does when one feature is shuffled between "
    "bags. A long bar means that the model relies on the feature, and not that it is a cause.",
    "evidence": "These are the bags with the most evidence, and those with the least. Each mark is "
    "an instance, and a higher score is stronger evidence.",
}
_PAGE_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 50rem; margin: 2rem auto; padding: 0 1rem }
img { max-width: 100% } div { overflow-x: auto }
table { border-collapse: collapse; margin: 1rem 0; width: 100% }
caption { text-align: left; padding-bottom: .6rem; max-width: calc(100vw - 2rem) }
small { display: block; white-space: nowrap; color: #555 }
.opening { font-size: 1.15rem; border-left: 4px solid #0072B2; padding-left: 1rem }
th, td { padding: .2rem .6rem; border-bottom: 1px solid #ddd; text-align: right }
th:first-child, .text { text-align: left }
"""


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
    caption = (
        "A bag is one labelled case, such as a slide or a molecule, and its instances are the rows "
        "that describe it. Each instance has the same measurements, called features, and here "
        f"there are {data.bags[0].shape[1]:,}"
    )
    if names := data.feature_names:
        listed = names if len(names) <= SHOWN else (*names[:4], "…", *names[-3:])
        caption += f": {', '.join(listed)}"
    if not regression:
        caption += ". The bags with the same label form a class"
    if positive is not None:
        caption += f". The positive class, which is the one to look for, is “{positive}”"
    if data.groups is not None:
        caption += ". A group is a set of bags that belong together, such as one patient's"
    return Table(f"{caption}.", body)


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


def findings(found: pd.DataFrame) -> Table:
    """What the audit found, with what to do about it."""
    caption = "Before any model, an audit checks the data for flaws that make a score mislead."
    if found.empty:
        return Table(caption, {"All": {"Finding": "It found none."}}, "Check", text=["Finding"])
    advice = found.groupby("check", sort=False).advice.agg(" ".join)
    body = {check: {"What it found, and what to do": text} for check, text in advice.items()}
    return Table(caption, body, "Check", text=["What it found, and what to do"])


def _cells(table: pd.DataFrame) -> dict[str, Any]:
    """One cell for each metric among rows of mean, low and high."""
    cells = {}
    for metric in (metric for metric in _METRICS if metric in table.index):
        mean, low, high = table.loc[metric].to_numpy() ** (0.5 if metric == "mse" else 1)
        spec = _digits_for([mean]) if metric in ("mae", "mse") else ".1f"
        cells[_METRICS[metric][0]] = _interval(mean, low, high, ".2f" if metric == "r2" else spec)
    return cells


def scores(result: Comparison, baseline: str, focus: Any) -> Table:
    """Each method's scores, with their intervals. Precision is that for the class `focus`."""
    metrics = [metric for metric in _METRICS if metric in result.scores]
    summaries = pd.concat({m: result.summary(m).droplevel("dataset") for m in metrics}).swaplevel()
    body = {name: _cells(summaries.loc[name, :]) for name in result.scores.method.unique()}
    caption = [
        f"The bags were dealt into {result.scores.fold.nunique()} parts, called folds, with any "
        "group or copies kept together. Each method learnt from all folds but one and was tested "
        f"on that one, in turn; this is cross-validation. “{baseline}” is the baseline, which "
        "ignores the features. A pooled method sums a bag up by a few statistics of each feature; "
        "the other methods look at its instances.",
        *(_METRICS[metric][1].format(focus=focus) for metric in metrics),
        _INTERVAL
        if "mse" in metrics
        else "Each method has its own threshold here, which the final model may not keep.",
    ]
    return Table(" ".join(caption), body, "Method")


def verdict(decision: Decision, choice: str, regression: bool) -> Table:
    """The best method's difference from each other one, under the sentence of `choice`."""
    spec, unit = (".3g", "Less squared error") if regression else (".1f", "More AUC, points")
    body = {
        rival: {
            unit: _interval(lead.lead, lead.low, lead.high, spec),
            "Clear": "yes" if lead.clear else "no",
        }
        for rival, lead in decision.leads.iterrows()
    }
    caption = (
        f"{choice} Methods are ranked by {'squared error' if regression else 'AUC'}. A difference "
        "is clear if luck is unlikely to explain it. Where it is not, the other method may be as "
        "good. Having been picked as the best makes a score slightly optimistic."
    )
    return Table(caption, body, f"{decision.best} against", text=["Clear"])


def rates(decision: Decision, threshold: float | None) -> Table:
    """How many bags of each class the best method finds, and how often it is right to name it."""
    rows, body = decision.rows, {}
    is_right = rows.predicted == rows.truth
    for label in np.unique(rows.truth).tolist():
        members, called = rows.truth == label, rows.predicted == label
        body[label] = {
            "Bags": number(int(members.sum()), ","),
            "Found": number(int(is_right[members].sum()), ","),
            "Missed": number(int((~is_right)[members].sum()), ","),
            "Found, %": _interval(*share_with_interval(is_right[members], rows[members])),
            "Precision, %": _interval(*share_with_interval(is_right[called], rows[called])),
        }
    caption = [
        f"These are {decision.best}'s answers for bags that it had not seen. A bag is found if it "
        "is given its true class. Precision is how often the model is right when it names a class.",
        _INTERVAL,
    ]
    if threshold is None:
        return Table(
            " ".join([*caption, "A threshold is the score that it takes to name a class."]),
            body,
            "True class",
        )
    aim, positive = decision.sensitivity, decision.positive
    named = list(body)[1] if positive is None else positive
    purpose = "treat the classes alike" if aim is None else f"find {100 * aim:g}% of those bags"
    caption.append(
        f"The model answers “{named}” if it gives that a probability of at least "
        f"{100 * threshold:.3g}%. This threshold was set to {purpose}."
    )
    if (n := int(np.sum(rows.truth == named))) / (n + 1) < (aim or 0):
        caption.append(
            f"With only {n} such bags to learn from, no threshold can promise that much."
        )
    if positive is not None:
        caption.append(
            "The share found is also called sensitivity for the positive class, and specificity "
            "for the other."
        )
    return Table(" ".join(caption), body, "True class")


def external(table: pd.DataFrame | None, n_bags: int) -> Table | None:
    """The scores of a second file with labels."""
    caption = f"The second file has labels, so the final model was tested on {n_bags:,} bags of it."
    return None if table is None else Table(caption, {"Second file": _cells(table)})


def predictions(table: pd.DataFrame, target: Path | None, positive: Any = None) -> Table:
    """The first predictions."""
    caption = "No second file was given, so these are training bags, on which any model looks good."
    if target is not None:
        caption = f"These are the first of {len(table):,} predictions. All go to {target}."
    shown = table.head(SHOWN).set_index("bag")
    if "score" in shown:
        by_class = list(shown.filter(regex="^probability_"))
        shown, amounts, spec = shown.drop(columns=["score", *by_class]), ["probability"], ".2f"
        named = "the predicted class" if positive is None or by_class[2:] else f"“{positive}”"
        caption += f" The probability is that of {named}, for classes as common as in training."
    else:
        amounts = list(shown.filter(["prediction", "low", "high"]))
        spec = _digits_for(table.prediction)
        caption += " Nine labels in ten should lie between low and high." * ("low" in shown)
    for name in amounts:
        shown[name] = pd.Series([number(value, spec) for value in shown[name]], shown.index, object)
    if shown.top_instance.eq("").all():
        shown = shown.drop(columns="top_instance")
    else:
        caption += " top_instance is the bag's row with the most evidence, counted from 0."
    return Table(caption, shown.to_dict("index"), "bag")


def opening(sentences: Sequence[str]) -> str:
    """The report's first sentences, as HTML."""
    text = escape(" ".join(sentences)).replace("$", "<span>$</span>")
    return f'<p class="opening tex2jax_ignore">{text}</p>'


def explained(figure: Picture | None, kind: str) -> list[Any]:
    """A figure after the words that say how to read it; nothing if there is no figure."""
    return [_FIGURES[kind], figure] if figure else []


def page(title: str, sentences: Sequence[str], sections: Mapping[str, Sequence[Any]]) -> str:
    """One HTML file that needs no other. A section holds text, tables, figures or None."""
    body = [f"<h1>{escape(title)}</h1>", opening(sentences)]
    for heading, parts in sections.items():
        if all(part is None for part in parts):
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
