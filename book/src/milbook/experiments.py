"""`mil-book run`: computing the experiments that the reference's index lists, in a terminal."""

from collections.abc import Sequence

import pandas as pd

from milbook import reference
from milbook.groups import method_of
from milbook.parameters import check_settings, choose
from milbook.views.scores import table

# The run on new seeds keeps the seeds and repeats that were fixed beforehand.
_FIXED = "fresh"


def _narrowed(lines: pd.DataFrame, datasets: str | None, methods: str | None) -> pd.DataFrame:
    method = lines.name.map(method_of)
    sets, names = choose("datasets", datasets, lines.dataset), choose("methods", methods, method)
    chosen = lines[lines.dataset.isin(sets) & method.isin(names)]
    if chosen.empty:
        raise ValueError(
            f"Nothing is selected: none of {', '.join(names)} runs on {', '.join(sets)} here."
        )
    return chosen


def _row(line: dict) -> str:
    """A method's name, followed by whatever is unusual in its protocol."""
    notes = {
        f"{line['noise']}% noise": line["noise"],
        f"tuning={line['tuning']}": line["tuning"] != "inner",
        f"seed {line['seed']}": line["experiment"] == _FIXED,
    }
    return ", ".join([line["name"], *(note for note, applies in notes.items() if applies)])


def run_experiments(
    names: Sequence[str],
    *,
    datasets: str | None,
    methods: str | None,
    repeats: int | None,
    folds: int | None,
    seed: int,
    fresh: bool,
    jobs: int,
    scheduler: str | None,
) -> str:
    """Compute some experiments, narrowed or changed, and return their tables as text."""
    check_settings(
        {"repeats": repeats, "folds": folds, "seed": seed, "jobs": jobs, "scheduler": scheduler}
    )
    lines = reference.index().drop(columns="chapter").drop_duplicates()
    lines = _narrowed(lines[lines.experiment.isin(names)], datasets, methods)
    free = lines.experiment != _FIXED
    lines = lines.assign(
        repeats=lines.repeats.mask(free, repeats or lines.repeats),
        folds=lines.folds.mask(free & (lines.folds > 1), folds or lines.folds),
        seed=lines.seed + seed * free,
    )
    lines["name"] = [_row(line) for line in lines.to_dict("records")]
    lines = lines.sort_values("repeats", ascending=False, kind="stable")
    lines = lines.drop_duplicates(["experiment", "dataset", "name"]).sort_index()
    wanted = reference.evaluations(lines)
    scores, origin = reference.compute(wanted, fresh=fresh, jobs=jobs, scheduler=scheduler)

    parts = []
    for name in dict.fromkeys(names):
        own = [s for s, of in zip(scores, lines.experiment, strict=True) if of == name and len(s)]
        if own:
            paper = None if repeats or folds else ""
            parts.append(repr(table(pd.concat(own, ignore_index=True), f"{name}:", paper=paper)))
    parts.append(
        f"{origin['computed']:,} folds computed, {origin['resumed']:,} taken from earlier runs."
    )
    if packages := ", ".join(origin["missing_packages"]):
        parts.append(f"Shown from the reference: the rows that need {packages}, which is absent.")
    if absent := ", ".join(origin["missing_data"]):
        parts.append(
            f"Not computed, and shown from the reference where it has them: {absent}. Run "
            "`mil-book fetch` to get the data."
        )
    return "\n\n".join(parts)
