"""The ledger of claims, as tables."""

from collections.abc import Iterable
from html import escape

from milbook.claims import elm_mil, milpis
from milbook.claims.rules import Check, Claim, Outcome
from milbook.results import Results
from milbook.views.table import Markup, Table

CLAIMS = {"MILPIS": milpis.CLAIMS, "ELM-MIL": elm_mil.CLAIMS}
EXPERIMENTS = (
    "musk", "images", "corel", "noise", "pairs", "prototypes", "milpis-factorial", "gaps",
    "readings", "elm-factorial", "nearest", "regression", "baselines", "fresh",
)  # fmt: skip
MEASUREMENTS = ("timing", "complexity")
_SIGNS = {True: "✓", False: "✕", None: "?"}


def _line(check: Check) -> str:
    return f"{_SIGNS[check.holds]} {check.text}"


def _verdict(claim: Claim, outcome: Outcome) -> Markup:
    """The verdict, its first check and how far it bears on the paper. Other checks fold away."""
    lines = list(map(_line, outcome.checks))
    notes = [note for note in (outcome.reason, claim.limit and f"Limit: {claim.limit}") if note]
    html = f'<span class="verdict {outcome.verdict.replace(" ", "-")}">{outcome.verdict}</span>'
    html += "".join(f"<small>{escape(line)}</small>" for line in [*lines[:1], *notes])
    if len(lines) > 1:
        others = "".join(f"<small>{escape(line)}</small>" for line in lines[1:])
        counts = (f"{n} {sign}" for holds, sign in _SIGNS.items() if (n := outcome.count(holds)))
        summary = f"All {len(lines)} checks: {', '.join(counts)}"
        html += f"<details><summary>{summary}</summary>{others}</details>"
    evidence = "; ".join([*lines, *notes])
    return Markup(
        f"{outcome.verdict}: {evidence}", html, {"": outcome.verdict, "evidence": evidence}
    )


def _name(claim: Claim, paper: str = "") -> Markup:
    chapter, mark, table = claim.table.partition("#")
    where = f"{paper}, {claim.where}" if paper else claim.where
    link = f'<a href="{chapter}.html{mark}{table}">{escape(claim.text)}</a>'
    return Markup(f"{where}: {claim.text}", f"{link} <small>{escape(where)}</small>")


def _table(caption: str, results: Results, claims: Iterable[tuple[Markup, Claim]]) -> Table:
    body = {name: {"Verdict": _verdict(claim, claim.outcome(results))} for name, claim in claims}
    return Table(caption, body, "Claim", text=["Verdict"])


def verdict(results: Results, paper: str, words: str) -> str:
    """The verdict on the first of a paper's claims that has these words."""
    return next(claim for claim in CLAIMS[paper] if words in claim.text).outcome(results).verdict


def scorecard(results: Results) -> Table:
    """Both papers' main claims."""
    main = ((_name(c, paper), c) for paper, claims in CLAIMS.items() for c in claims if c.main)
    return _table("The main claims. Each links to the table of its numbers.", results, main)


def ledger(results: Results, paper: str, *_: str, main: bool | None = None) -> Table:
    """One paper's claims: all, the `main` ones or the others.

    The first release's notebook also names a reading, which is ignored: all are judged.
    """
    chosen = ((_name(claim), claim) for claim in CLAIMS[paper] if main in (None, claim.main))
    kind = {True: "main claims", False: "other claims", None: "claims"}[main]
    return _table(f"{paper}'s {kind}. Each links to the table of its numbers.", results, chosen)
