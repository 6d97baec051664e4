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

from mil._parameters import check_jobs
from mil._paths import cache_folder, source_root
from mil._resources import thread_map
from mil.evaluation._runner import Run
from mil.evaluation._store import BUILD_STARTED
from milbook import catalogue
from milbook.parameters import check_settings, choose
from milbook.views.style import FOR_THE_SITE

_BOOK_EXTRA = ("ipykernel", "jupyter_book", "papermill", "sphinx-mathjax-offline")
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


def refresh(names: Sequence[str] = (), *, jobs: int = -1) -> None:
    """Rerun the checkout's notebooks with their default parameters, and store the outputs.

    Parameters
    ----------
    names : sequence of str, default=()
        Notebooks such as "musk"; all of them if empty. One that fails is left as it was.
    jobs : int, default=-1
        Notebooks to run at a time. -1 is one for each core.
    """
    require_book_extra()
    check_jobs("jobs", jobs)
    root = source_root()
    if not (root / "pyproject.toml").is_file():
        raise RuntimeError(
            "Only a checkout's notebooks can be refreshed. "
            "`mil-book build` runs an installed copy's into a folder of your own."
        )
    known = {path.stem: path for path in sorted(root.glob("notebooks/*.ipynb"))}
    chosen = dict.fromkeys(Path(name).stem for name in names) or known
    if unknown := [name for name in chosen if name not in known]:
        raise RuntimeError(f"No notebook is called {unknown[0]!r}. Choose from {', '.join(known)}.")
    _run_all(lambda path: _run(path, {}), [known[name] for name in chosen], jobs)
    if "index" in chosen and (root / HEADLINE).exists():
        (root / HEADLINE).write_bytes(first_figure(known["index"]))


def first_figure(path: Path) -> bytes:
    """A notebook's first picture, as PNG."""
    import nbformat

    cells = nbformat.read(path, as_version=4).cells
    forms = (output.get("data", {}) for cell in cells for output in cell.get("outputs", ()))
    return base64.b64decode(next(form["image/png"] for form in forms if "image/png" in form))


def run_contents(
    source: Path,
    parameters: dict[str, Any],
    jobs: int,
    only: Sequence[str] = (),
    **environment: str,
) -> None:
    """Run the contents' notebooks, or `only` some, each with the parameters that it declares."""
    import nbformat
    from papermill import inspect_notebook
    from sphinx_external_toc.parsing import parse_toc_yaml

    check_jobs("jobs", jobs)
    check_settings(parameters)
    file = source / "_toc.yml"
    try:
        contents = parse_toc_yaml(file)
        patterns = [name.removesuffix(".ipynb") for name in (*contents, *contents.globs())]
        given = {}
        for file in (path for pattern in patterns for path in source.glob(f"{pattern}.ipynb")):
            declared = inspect_notebook(nbformat.read(file, as_version=4))
            given[file] = {name: parameters[name] for name in declared if name in parameters}
    except Exception as error:  # the parsers share no narrower type
        raise RuntimeError(f"Could not read {file.relative_to(source)}: {error}") from error
    if only:
        names = choose("notebooks", [Path(name).stem for name in only], (f.stem for f in given))
        given = {file: values for file, values in given.items() if file.stem in names}
    if unused := set(parameters).difference(*given.values(), ["recompute"]):
        raise RuntimeError(f"No notebook has a parameter called {min(unused)!r}.")
    environment |= {BUILD_STARTED: str(time.time())}
    selection = {name: parameters[name] for name in catalogue.SELECTING if name in parameters}
    chosen = catalogue.select(catalogue.EXPERIMENTS, **selection)  # which also checks the names
    if parameters.get("recompute") == "all" and not only:
        # Computed here, the folds get a progress bar. The notebooks then find them stored.
        Run("all", jobs).get(chosen)
        jobs = 1  # what is left includes timings, which need the machine to themselves
    _run_all(lambda path: _run(path, given[path], **environment), list(given), jobs)


def drop_solutions(source: Path) -> None:
    """Take the cells that are tagged `solution` out of a build's notebooks."""
    import nbformat

    for path in source.glob("notebooks/*.ipynb"):
        notebook = nbformat.read(path, as_version=4)
        notebook.cells = [c for c in notebook.cells if "solution" not in c.metadata.get("tags", ())]
        nbformat.write(notebook, path)


def _run_all(run: Callable[[Path], str | None], notebooks: list[Path], jobs: int) -> None:
    """Go on past a failure, so that one run shows them all."""

    def timed(path: Path) -> str | None:
        start = time.monotonic()
        failure = run(path)
        outcome = "ran" if failure is None else "FAILED"
        tqdm.write(f"{path.name} {outcome} in {time.monotonic() - start:.0f} s", file=sys.stderr)
        return None if failure is None else f"{path.name} failed:\n{failure}"

    if failures := list(filter(None, thread_map(timed, notebooks, jobs, "Running notebooks"))):
        raise RuntimeError(COLOUR_CODE.sub("", "\n\n".join(failures)))


def _run(path: Path, parameters: dict[str, Any], **environment: str) -> str | None:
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
