"""The `mil-book` command."""

import ast
from pathlib import Path
from typing import Any

import click

from mil._paths import clone_or_source_root, source_root
from mil.datasets._benchmarks import BENCHMARKS, downloads
from milbook import reference
from milbook.measure import MEASUREMENTS
from milbook.own_data.command import predict

_jobs = click.option("--jobs", default=-1, help="Processes to use; the default is all cores.")
_scheduler = click.option("--scheduler", metavar="ADDRESS", help="Run folds on this Dask cluster.")


class _Commands(click.Group):
    """Shows the errors that a user can mend as one message, without a traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (click.exceptions.Exit, click.Abort, BrokenPipeError):
            raise
        except (ValueError, OSError, RuntimeError, MemoryError, ModuleNotFoundError) as error:
            raise click.ClickException(str(error)) from error


def _typed(text: str) -> Any:
    """A value as papermill's -p reads it: True, False, None, a number, or else text."""
    try:
        value = ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text
    return value if isinstance(value, int | float | None) else text


@click.group(cls=_Commands)
@click.version_option(package_name="mil-book")
def main() -> None:
    """Rerun and build the book that reproduces MILPIS and ELM-MIL."""


main.add_command(predict)

_EXPERIMENTS = sorted(set(reference.index().experiment) - {"timing"})


@main.command(epilog=f"Experiments: {', '.join(_EXPERIMENTS)}.")
@click.argument("experiments", nargs=-1, type=click.Choice(_EXPERIMENTS), metavar="[EXPERIMENT]...")
@click.option("--datasets", help="Only these data sets, comma-separated.")
@click.option("--methods", help="Only these methods, comma-separated.")
@click.option("--repeats", type=int, help="Repeats, in place of the papers'.")
@click.option(
    "--folds", type=int, help="Cross-validation folds, in place of each set's own number."
)
@click.option("--seed", default=0, help="Seeds the splits and the models.")
@click.option("--fresh", is_flag=True, help="Trust nothing stored.")
@_jobs
@_scheduler
def run(experiments: tuple[str, ...], **settings: Any) -> None:
    """Compute experiments (by default, all), and print our results beside the papers'.

    Each fold is stored as it finishes, so a run that is stopped resumes where it was.
    """
    from milbook.experiments import run_experiments

    click.echo(run_experiments(experiments or _EXPERIMENTS, **settings))


@main.command(epilog=f"Measurements: {', '.join(MEASUREMENTS)}.")
@click.argument("names", nargs=-1, type=click.Choice(MEASUREMENTS), metavar="[MEASUREMENT]...")
def measure(names: tuple[str, ...]) -> None:
    """Rerun benchmarks and timings (by default, all) on an otherwise idle machine."""
    import pandas as pd

    from milbook.measure import measure as make

    for name in names or MEASUREMENTS:
        try:
            rows = pd.json_normalize(make(name)["value"])
        except (FileNotFoundError, ModuleNotFoundError) as error:
            if names:
                raise
            click.echo(f"\n{name}: skipped. {error}")
        else:
            click.echo(f"\n{name}\n{rows.to_string(index=False, float_format='{:.4g}'.format)}")


@main.command()
@click.argument("datasets", nargs=-1, type=click.Choice(BENCHMARKS), metavar="[DATASET]...")
def fetch(datasets: tuple[str, ...]) -> None:
    """Download data sets (by default, all that are not shipped), and verify their checksums."""
    for file in downloads(datasets):
        click.echo(f"ok  {file.fetch()}")


@main.command()
@click.argument("folder", default="_build", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--recompute",
    type=click.Choice(["check", "all", "none"]),
    default="check",
    help="Spot-check the reference results, compute everything anew, or only replot.",
)
@click.option(
    "-p",
    "--parameter",
    "parameters",
    type=(str, str),
    multiple=True,
    metavar="NAME VALUE",
    help="A notebook parameter, as for papermill. Each notebook that has it gets it.",
)
@click.option("--notebooks", help="Run only these, comma-separated; the rest show stored outputs.")
@click.option("--no-execute", is_flag=True, help="Use the notebooks' stored outputs.")
@click.option("--no-solutions", is_flag=True, help="Leave out the exercises' solutions.")
@_jobs
def build(
    folder: Path,
    recompute: str,
    parameters: tuple[tuple[str, str], ...],
    notebooks: str | None,
    no_execute: bool,
    no_solutions: bool,
    jobs: int,
) -> None:
    """Run the notebooks, and build the site in FOLDER. Within a clone, it builds that clone."""
    from milbook.site import site

    if no_execute and (parameters or notebooks):
        raise ValueError("--no-execute runs no notebook, so it takes no -p and no --notebooks.")
    root = clone_or_source_root()
    click.echo(f"Building from {root}", err=True)
    index = site.build(
        folder,
        {"recompute": recompute} | {name: _typed(value) for name, value in parameters},
        jobs=jobs,
        execute=not no_execute,
        only=notebooks.split(",") if notebooks else (),
        root=root,
        solutions=not no_solutions,
    )
    click.echo(f"The book is at {index}")


@main.command()
@click.argument(
    "folder", default="_build/reproduced", type=click.Path(file_okay=False, path_type=Path)
)
@click.option("--chapters", help="Only these chapters, comma-separated.")
@click.option("--methods", help="Only these methods, comma-separated.")
@click.option("--datasets", help="Only these data sets, comma-separated.")
@_jobs
def reproduce(folder: Path, **selection: Any) -> None:
    """Compute both papers' tables and figures from the raw data, and write them to FOLDER.

    No stored fold is used. At the end, every mean is compared with the book's.
    """
    from milbook.site.reproduce import reproduce as run_chapters

    for text in run_chapters(clone_or_source_root(), folder, **selection):
        click.echo(f"\n{text}")


@main.command()
@click.argument("names", nargs=-1, metavar="[NOTEBOOK]...")
@_jobs
@_scheduler
def refresh(names: tuple[str, ...], jobs: int, scheduler: str | None) -> None:
    """In a checkout, run notebooks (by default, all), and store their outputs and new folds."""
    from milbook.site import notebooks

    if source_root() != clone_or_source_root():
        raise RuntimeError(
            "Refreshing needs mil-book installed from this clone: run `make refresh`."
        )
    notebooks.refresh(names, jobs=jobs, scheduler=scheduler)
