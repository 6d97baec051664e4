"""Tables and figures of the wider benchmark. Each takes means by (method, source) or by task."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from mil.evaluation._statistics import critical_difference, friedman
from milbook import published
from milbook.groups import BINARY
from milbook.views.style import INK, SEQUENTIAL, panels, picture
from milbook.views.table import Table, number, p_value, significant, title, with_interval
from milbook.views.timings import score_and_time

_METRICS = {"auc": "AUC", "balanced_accuracy": "Balanced accuracy"}


def rank_tests(auc: pd.DataFrame) -> tuple[float, float]:
    """Friedman's p-value and Nemenyi's critical difference, for methods by sources."""
    return friedman(auc.to_numpy()), critical_difference(*auc.shape)


def ranking(means: pd.DataFrame, ranks: pd.DataFrame) -> Table:
    """Each method's means and mean ranks over the sources, and its time."""
    body = {}
    for method in ranks.auc.sort_values(kind="stable").index:
        body[method] = {
            (name, column): number(table[metric][method])
            for metric, name in _METRICS.items()
            for column, table in (("mean, %", means), ("rank", ranks))
        } | {("Seconds", "per fold"): significant(means.seconds[method])}
    caption = "Means over the sources, each of which counts once. Rank 1 is the best."
    return Table(caption, body, "Method").labelled("ranking")


@picture
def shortfalls(auc: pd.DataFrame) -> Figure:
    """AUC by method (rows) and source, coloured by how far it is behind that source's best."""
    auc = auc.loc[auc.mean(axis=1).sort_values(ascending=False).index]
    behind = (auc.max() - auc).to_numpy()
    figure, (ax,) = panels(1, 1, 1.3 + 0.27 * len(auc))
    ax.imshow(behind, cmap=SEQUENTIAL, vmin=0, vmax=35, aspect="auto")
    for (i, j), value in np.ndenumerate(auc.to_numpy()):
        look = {"color": "white" if behind[i, j] > 22 else INK, "size": 8.5}
        weight = "bold" if behind[i, j] == 0 else None
        ax.text(j, i, number(value, ".0f"), ha="center", va="center", weight=weight, **look)
    ax.set_xticks(range(auc.shape[1]), auc.columns, rotation=45, ha="right", rotation_mode="anchor")
    ax.set_yticks(range(len(auc)), auc.index)
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    return figure


def against_time(means: pd.DataFrame) -> Figure:
    """Each method's mean AUC beside its mean time."""
    return score_and_time(means.rename(columns={"auc": "score"}), "Mean AUC, %", "Seconds per fold")


def leads(tests: pd.DataFrame) -> Table:
    """Differences in AUC between pairs of methods, with sources as the unit."""
    body = {
        pair: {
            "Lead in AUC": with_interval(row.lead, row.half_width, "+.1f"),
            "Sources ahead": f"{row.ahead:.0f} of {row.sources:.0f}",
            "p": p_value(row.p),
        }
        for pair, row in tests.iterrows()
    }
    caption = (
        "The first method's mean lead over the sources, in points, with its 95% interval. "
        "The p-values are from paired t-tests, and are not adjusted for one another."
    )
    return Table(caption, body, "Methods")


def tasks(values: pd.DataFrame, caption: str) -> Table:
    """A metric by method (rows) and task."""
    body = {m: {title(t): number(v) for t, v in row.items()} for m, row in values.iterrows()}
    return Table(caption, body, "Method")


def survey(accuracy: pd.DataFrame) -> Table:
    """The survey's accuracy on the papers' five sets, and ours by method (rows) and task."""
    figures = published.figures().query("measure == 'accuracy in the survey'")
    theirs = figures.pivot_table("value", "method", "dataset", sort=False)
    rows = {}
    for method in dict.fromkeys([*theirs.index, "AutoMIL"]):
        for origin, table in (("survey", theirs), ("ours", accuracy)):
            if method in table.index:
                rows[f"{method}, {origin}"] = table.loc[method].reindex(BINARY)
    body = {
        name: {title(t): number(v) for t, v in row.items()}
        | {"Mean": number(row.to_numpy().mean())}
        for name, row in rows.items()
    }
    caption = "Accuracy, %. The survey ran 10-fold CV ten times, and this page runs 5-fold CV once."
    return Table(caption, body, "Method")
