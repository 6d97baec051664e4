"""Both papers' claims, by key, and as tables."""

from collections import Counter
from html import escape

from milbook.claims import elm_mil, milpis
from milbook.claims.evidence import Evidence
from milbook.claims.rules import Check, Claim, Untestable, verdict_of
from milbook.views.table import Markup, Table

CLAIMS = {"MILPIS": milpis.CLAIMS, "ELM-MIL": elm_mil.CLAIMS}


def verdict(evidence: Evidence, paper: str, key: str) -> str:
    """The verdict on one claim."""
    claim = CLAIMS[paper][key]
    return verdict_of(claim.checks(evidence) if isinstance(claim, Claim) else [])


def _sign(check: Check) -> str:
    return {True: "✓", False: "✕", None: "?"}[check.holds] if check.testable else "–"


def _text(check: Check) -> str:
    return f"{_sign(check)} {check.subject}: {check.figures}. {check.note}".strip()


def _link(text: str, target: str) -> str:
    chapter, mark, table = target.partition("#")
    return f'<a href="{chapter}.html{mark}{table}">{escape(text)}</a>'


def _verdict_cell(checks: list[Check], remark: str) -> Markup:
    """The verdict, its first check and a remark. The other checks fold away."""
    word = verdict_of(checks)
    # The claim itself links to the first check's table.
    links = [f" {_link('Its table', c.table)}" * (c.table != checks[0].table) for c in checks]
    lines = [f"<small>{escape(_text(c))}{to}</small>" for c, to in zip(checks, links, strict=True)]
    html = f'<span class="verdict {word.replace(" ", "-")}">{word}</span>{"".join(lines[:1])}'
    if others := checks[1:]:
        counts = ", ".join(f"{n} {sign}" for sign, n in Counter(map(_sign, others)).items())
        html += f"<details><summary>Other checks: {counts}</summary>{''.join(lines[1:])}</details>"
    html += f"<small>{escape(remark)}</small>" if remark else ""
    evidence = " | ".join(filter(None, [*map(_text, checks), remark]))
    return Markup(f"{word}: {evidence}", html, {"": word, "evidence": evidence})


def table(evidence: Evidence, paper: str, *, main: bool) -> Table:
    """A paper's `main` claims, or all its others."""
    body = {}
    for claim in CLAIMS[paper].values():
        if main != (isinstance(claim, Claim) and claim.main):
            continue
        if isinstance(claim, Untestable):
            checks, target, remark = [], claim.chapter, claim.reason
        elif checks := claim.checks(evidence):
            target, remark = checks[0].table, claim.limit and f"Limit: {claim.limit}"
        else:
            target, remark = "data", "It needs a data set that has not been fetched."
        html = f"{_link(claim.text, target)} <small>{escape(claim.where)}</small>"
        body[Markup(f"{claim.where}: {claim.text}", html)] = {
            "Verdict": _verdict_cell(checks, remark)
        }
    kind = "main" if main else "other"
    caption = f"The {paper} paper's {kind} claims. Each links to the table of its numbers."
    return Table(caption, body, "Claim", text=["Verdict"])
