"""Which method to use, whether to trust it, and the three sentences that say so."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mil.evaluation import Comparison
from milbook.own_data.calibration import OWN_THRESHOLD, found_at, worth_moving
from milbook.own_data.outcomes import share_with_interval
from milbook.prose import listed

_LEVEL = 0.05
# Findings that can raise a score, and that the folds cannot guard against.
_INFLATING = {
    "near copies", "shared instances", "single instances", "numbering", "label in a feature",
    "neighbours",
}  # fmt: skip


@dataclass(frozen=True)
class Decision:
    """The methods from best to worst, and what the best one did on bags that it had not seen.

    `leads` has its lead over each other method, and whether that is `clear`. `rows` are its
    predictions in the first run, by the rule that the saved model gets: its own threshold, or
    one that is `moved`. `findings` are the audit's.
    """

    ranking: list[str]
    beats_chance: bool
    leads: pd.DataFrame
    findings: list[str]
    rows: pd.DataFrame
    positive: Any
    sensitivity: float | None
    moved: bool

    @property
    def best(self) -> str:
        """The name of the best method."""
        return self.ranking[0]

    @property
    def flaws(self) -> list[str]:
        """The findings that could explain a good score."""
        return [check for check in self.findings if check in _INFLATING]


def decide(
    result: Comparison,
    held_out: pd.DataFrame,
    baseline: str,
    found: pd.DataFrame,
    positive: Any = None,
    sensitivity: float | None = None,
) -> Decision:
    """Rank the methods, test the best against chance and the others, and choose its threshold."""
    ranked = result.recommend(baseline).droplevel("dataset")
    best, beats_chance = ranked.index[0], bool(ranked.recommended.iloc[0])
    leads = result.paired(best, "mse" if "mse" in result.scores else "auc").droplevel("dataset")
    # Any method could have come out best, so the test allows for every pair of them.
    passes = (leads.p < _LEVEL / math.comb(len(leads) + 1, 2)) | (leads.index == baseline)
    leads["clear"] = beats_chance & (leads.lead > 0) & passes
    rows, moved = held_out[held_out.method == best], False
    if "score" in rows:
        other, one = sorted(np.unique(rows.truth).tolist(), key=lambda label: label == positive)
        moved = sensitivity is not None or worth_moving(rows, one)
        called = found_at(sensitivity, rows, one) if moved else rows.score >= OWN_THRESHOLD
        rows = rows.assign(predicted=np.where(called, one, other))
    findings, rows = list(dict.fromkeys(found.check)), rows[rows["repeat"] == 0]
    return Decision(
        list(ranked.index), beats_chance, leads, findings, rows, positive, sensitivity, moved
    )


def summary(decision: Decision, result: Comparison, baseline: str) -> list[str]:
    """Three sentences: which model, how often it is right and wrong, and how far to trust that."""
    best, n_methods = decision.best, len(decision.ranking)
    rank = f"the best of the {n_methods} methods" if n_methods > 1 else "the only method"
    if "mse" in result.scores:
        record, expected = _errors(decision.rows, result, best, baseline)
    else:
        record, expected = _mistakes(decision.rows, result, best, decision.positive)
    record = (
        f"Tested on {len(decision.rows):,} bags (labelled cases) that it had not seen, {record}."
    )
    if not decision.beats_chance:
        choice = f"Do not rely on any model yet, not even on {best}, {rank} tried."
        trust = "With so weak a pattern or so few bags, luck alone could explain that result"
    elif decision.flaws:
        choice = f"Do not rely on these scores yet, not even on those of {best}, {rank} tried."
        trust = "That is better than luck, but a flaw in the data could explain it"
    else:
        choice = f"Use {best}, {rank} tried."
        trust = f"It does clearly better than luck, and on new bags from the same source {expected}"
    if decision.findings:
        trust += f"; see what the check of the data found ({listed(decision.findings)})"
    return [choice, record, f"{trust}."]


def _mistakes(rows: pd.DataFrame, result: Comparison, best: str, positive: Any) -> tuple[str, str]:
    is_right = rows.predicted == rows.truth
    record = f"it was right for {is_right.sum():,} and wrong for {(~is_right).sum():,}"
    counts = is_right.groupby(rows.truth).agg(["sum", "size"])
    if len(counts) == 2 and positive is not None:
        (found, n_positive), (cleared, n_other) = (
            counts.loc[positive],
            counts.drop(positive).iloc[0],
        )
        alarms = found + n_other - cleared
        record += (
            f": it found {found:,} of the {n_positive:,} labelled “{positive}”, and raised a false "
            f"alarm for {n_other - cleared:,} of the {n_other:,} others"
        )
        if 2 * n_positive < n_other and alarms:
            record += f", so {found:,} of its {alarms:,} alarms were true"
    elif len(counts) <= 4:
        shares = (f"{k:,} of the {n:,} labelled “{label}”" for label, k, n in counts.itertuples())
        record += f": it recognised {listed(shares)}"
    share, low, high = share_with_interval(is_right, rows)
    # The cross-validation's interval also allows for the luck of the training bags.
    mean, *ends = result.summary("accuracy").droplevel("dataset").loc[best]
    ends = np.clip([low, high, *(share + end - mean for end in ends)], 0, 100).tolist()
    low, high = np.nanmin(ends), np.nanmax(ends)
    return record, f"it should be right {low:.0f}% to {high:.0f}% of the time"


def _errors(rows: pd.DataFrame, result: Comparison, best: str, baseline: str) -> tuple[str, str]:
    errors = result.summary("mae").droplevel("dataset")
    guesses = result.predictions.query("method == @baseline and repeat == 0")
    off, guess_off = ((part.predicted - part.truth).abs().to_numpy() for part in (rows, guesses))
    mean, low, high, plain = map(_amount, (*errors.loc[best], errors["mean"][baseline]))
    record = (
        f"it was off by {mean} on average, where always guessing the mean label was off by "
        f"{plain}; it came closer than that guess for {np.sum(off < guess_off):,} bags, and "
        f"not for {np.sum(off >= guess_off):,}"
    )
    return record, f"it should be off by {low} to {high} on average"


def _amount(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
