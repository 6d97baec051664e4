"""Run the book's notebooks through papermill. Needs the `book` extra."""

import base64
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any

from tqdm import tqdm

from mil._paths import cache_folder, source_root
from mil._resources import thread_map
from mil.evaluation._store import BUILD_STARTED
from milbook import measure, reference
from milbook.groups import method_of
from milbook.parameters import check_settings, choose, parts
from milbook.views.style import FOR_THE_SITE

_BOOK_EXTRA = (
    "ipykernel",
    "jupyter_book",
    "papermill",
    "sphinx-mathjax-offline",
    "sphinx_reredirects",
)
_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    "JUPYTER_PREFER_ENV_PATH": "1",  # this environment's kernel, not the user's
    "MPLBACKEND": "module://matplotlib_inline.backend_inline",  # a user's Agg would drop figures
    "PYTHONUTF8": "1",
    FOR_THE_SITE: "1",
}
# What `compare` writes while it works, which is of no use on a finished page.
_PROGRESS = re.compile(r"^Computing [\d,]+ folds.*\n|^\r.* gone, .*\n?", re.MULTILINE)
# The README shows the front page's figure.
HEADLINE = "book/_static/headline.png"
COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")


def require_book_extra() -> None:
    """Say how to install what is missing, before any work starts."""
    if missing := [name for name in _BOOK_EXTRA if find_spec(name) is None]:
        raise RuntimeError(
            f"This needs mil-book's `book` extra (missing: {', '.join(missing)}). Install "
            'mil-book again with it; in a checkout, that is `pip install -e ".[book]"`.'
        )


def call(command: list[str], folder: Path, **environment: str) -> subprocess.CompletedProcess[str]:
    """Run a program in the environment that the notebooks get, and capture its output."""
    return subprocess.run(
        command,
        cwd=folder,
        env=os.environ | _ENVIRONMENT | environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )


def contents(source: Path) -> dict[str, Path]:
    """The notebooks in the table of contents, by name. A reader's own copies are not among them."""
    from sphinx_external_toc.parsing import parse_toc_yaml

    try:
        toc = parse_toc_yaml(source / "_toc.yml")
    except Exception as error:  # the parser has no narrower type
        raise RuntimeError(f"Could not read _toc.yml: {error}") from error
    patterns = [name.removesuffix(".ipynb") for name in (*toc, *toc.globs())]
    return {path.stem: path for pattern in patterns for path in source.glob(f"{pattern}.ipynb")}


def _some(notebooks: dict[str, Path], names: Sequence[str]) -> list[Path]:
    stems = [Path(name).stem for name in names]
    return [notebooks[name] for name in choose("notebooks", stems or None, notebooks)]


def refresh(names: Sequence[str] = (), *, jobs: int = -1, scheduler: str | None = None) -> None:
    """Rerun the checkout's notebooks, and store their outputs and the folds that they asked for.

    Parameters
    ----------
    names : sequence of str, default=()
        Notebooks such as "musk"; all of them if empty. One that fails is left as it was.
    jobs : int, default=-1
        Notebooks to run at a time. -1 is one for each core.
    scheduler : str or None, default=None
        The address of a Dask scheduler, on which any new folds are computed.
    """
    require_book_extra()
    check_settings({"jobs": jobs, "scheduler": scheduler})
    root = source_root()
    if not (root / "pyproject.toml").is_file():
        raise RuntimeError(
            "Only a checkout's notebooks can be refreshed. "
            "`mil-book build` runs an installed copy's into a folder of your own."
        )
    notebooks = contents(root)
    chosen = _some(notebooks, names)
    measure.publish()
    with TemporaryDirectory(prefix="mil-book-") as scratch:
        journals = {path.stem: Path(scratch, path.stem) for path in chosen}

        def declaring(path: Path) -> str | None:
            journals[path.stem].touch()
            given = declared({"scheduler": scheduler}, path) if scheduler else {}
            return run(path, given, **{reference.JOURNAL: str(journals[path.stem])})

        run_all(declaring, chosen, jobs)
        entries = {name: reference.journal(path) for name, path in journals.items()}
    # A page that computed new folds, or used a scheduler, is now run as its readers will run it.
    changed = reference.update(entries, whole_book=not names)
    if again := chosen if scheduler else [notebooks[name] for name in changed]:
        run_all(lambda path: run(path, {}), again, jobs)
    if "index" in entries and (root / HEADLINE).exists():
        (root / HEADLINE).write_bytes(first_figure(notebooks["index"]))


def first_figure(path: Path) -> bytes:
    """A notebook's first picture, as PNG."""
    import nbformat

    cells = nbformat.read(path, as_version=4).cells
    forms = (output.get("data", {}) for cell in cells for output in cell.get("outputs", ()))
    return base64.b64decode(next(form["image/png"] for form in forms if "image/png" in form))


def declared(parameters: dict[str, Any], path: Path, *, share: bool = False) -> dict[str, Any]:
    """Those of some parameters that a notebook declares.

    With `share`, it gets only those of the chosen methods and data sets that it runs by default,
    and is left whole if it runs none of them.
    """
    import nbformat
    from papermill import inspect_notebook

    try:
        known = inspect_notebook(nbformat.read(path, as_version=4))
    except Exception as error:  # the parsers share no narrower type
        raise RuntimeError(f"Could not read notebooks/{path.name}: {error}") from error
    given = {name: value for name, value in parameters.items() if name in known}
    for name in given.keys() & {"methods", "datasets"} if share else ():
        usual = parts(known[name]["default"])
        given[name] = [part for part in given[name] if part in usual] or None
    return given


def importing_from(root: Path) -> dict[str, str]:
    """The environment in which a clone's notebooks use its own `mil`, and not this one."""
    paths = filter(None, [str(root), str(root / "book/src"), os.environ.get("PYTHONPATH")])
    return {} if root == source_root() else {"PYTHONPATH": os.pathsep.join(paths)}


def run_contents(
    source: Path,
    parameters: dict[str, Any],
    jobs: int,
    only: Sequence[str] = (),
    **environment: str,
) -> None:
    """Run the contents' notebooks, or `only` some, each with the parameters that it declares."""
    check_settings({"jobs": jobs})
    check_settings(parameters)
    if not only:
        lines = reference.index()
        known = {"methods": map(method_of, lines.name), "datasets": lines.dataset}
        parameters = parameters | {
            name: choose(name, parameters[name], known[name]) for name in parameters.keys() & known
        }
    given = {
        path: declared(parameters, path, share=not only) for path in _some(contents(source), only)
    }
    if unused := set(parameters).difference(*given.values(), ["recompute"]):
        raise RuntimeError(f"No notebook has a parameter called {min(unused)!r}.")
    environment |= {BUILD_STARTED: str(time.time())}
    if parameters.get("recompute") == "all":
        if not only:
            print("Everything is computed anew, which takes several hours.", file=sys.stderr)
        jobs = 1  # timings need the machine to themselves; each notebook's folds use all cores
    # Side by side, the short first chapters go last, so that no core waits long for another.
    order = list(given) if jobs == 1 else list(reversed(given))
    run_all(lambda path: run(path, given[path], **environment), order, jobs)


def drop_solutions(source: Path) -> None:
    """Take the cells that are tagged `solution` out of a build's notebooks."""
    import nbformat

    for path in source.glob("notebooks/*.ipynb"):
        notebook = nbformat.read(path, as_version=4)
        notebook.cells = [c for c in notebook.cells if "solution" not in c.metadata.get("tags", ())]
        nbformat.write(notebook, path)


def run_all(
    run: Callable[[Path], str | None], notebooks: list[Path], jobs: int, *, bar: bool = True
) -> None:
    """Go on past a failure, so that one run shows them all."""

    def timed(path: Path) -> str | None:
        start = time.monotonic()
        failure = run(path)
        outcome = "ran" if failure is None else "FAILED"
        tqdm.write(f"{path.name} {outcome} in {time.monotonic() - start:.0f} s", file=sys.stderr)
        return None if failure is None else f"{path.name} failed:\n{failure}"

    label = "Running notebooks" if bar else None
    if failures := list(filter(None, thread_map(timed, notebooks, jobs, label))):
        raise RuntimeError(COLOUR_CODE.sub("", "\n\n".join(failures)))


def run(path: Path, parameters: dict[str, Any], **environment: str) -> str | None:
    """Execute a notebook in place; or leave it as it is, and return what went wrong."""
    import nbformat
    import yaml

    with TemporaryDirectory(prefix="mil-book-") as scratch:
        output = Path(scratch) / path.name
        command = [sys.executable, "-m", "papermill", path.name, str(output)]
        command += ["--no-progress-bar", "--no-request-save-on-cell-execute"]
        if parameters:
            command += ["--parameters_yaml", yaml.safe_dump(parameters)]
        result = call(command, path.parent, **environment)
        if result.returncode:
            # What follows papermill's own traceback is the cell's, or the reason that none ran.
            _, marker, cell = result.stderr.rpartition("Exception encountered at")
            lines = (marker + cell).strip().splitlines()
            return "\n".join(lines if marker else lines[-3:])
        notebook = nbformat.read(output, as_version=4)
    _tidy(notebook)
    partial = path.with_name(f".{path.name}.partial")
    nbformat.write(notebook, partial)
    partial.replace(path)
    return None


def _tidy(notebook: Any) -> None:
    """Remove what differs from one run or machine to the next."""
    for key in ("papermill", "widgets"):
        notebook.metadata.pop(key, None)
    notebook.metadata.get("language_info", {}).pop("version", None)
    for cell in notebook.cells:
        for key in ("papermill", "execution"):
            cell.metadata.pop(key, None)
        if not cell.metadata.get("tags"):
            cell.metadata.pop("tags", None)
        elif "injected-parameters" in cell.metadata.tags:
            cell.metadata.tags.append("remove-cell")
        if cell.cell_type == "code":
            cell.outputs = _tidy_outputs(cell.outputs)


def _tidy_outputs(outputs: list[Any]) -> list[Any]:
    merged: list[Any] = []
    for output in outputs:
        # Where a stream is cut depends on timing.
        if output.output_type == "stream" and merged and merged[-1].get("name") == output.name:
            merged[-1].text += output.text
        else:
            merged.append(output)
    for output in merged:
        if output.output_type == "stream":
            output.text = _without_paths(_PROGRESS.sub("", output.text))
        for kind, content in output.get("data", {}).items():
            if kind.startswith("text/"):
                output.data[kind] = _without_paths(content)
    return [output for output in merged if output.get("text") != ""]


def _without_paths(text: str) -> str:
    folders = {
        gettempdir(): "<temporary>",
        str(Path.home()): "~",
        str(source_root()): ".",
        sys.prefix: "<environment>",
        str(cache_folder()): "<cache>",
        os.environ.get("MIL_DATA", "").rstrip(os.sep): "<data>",
    }
    for folder in sorted(filter(os.path.isabs, folders), key=len, reverse=True):
        text = re.sub(rf"(?<![\w./<]){re.escape(folder)}(?![\w-])", folders[folder], text)
    return text
