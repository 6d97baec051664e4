"""Run the book's notebooks and build its site. Needs the `book` extra."""

import os
import re
import shutil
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
from mil.experiments.store import BUILD_STARTED

_SOURCES = ("_config.yml", "_toc.yml", "book", "notebooks")
_BOOK_EXTRA = ("ipykernel", "jupyter_book", "papermill", "sphinx-mathjax-offline")
# Lists the files that a build put in a folder: the only ones that the next build may replace.
_MANIFEST = ".mil-book-files"
_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    "JUPYTER_PREFER_ENV_PATH": "1",  # this environment's kernel, not the user's
    "MPLBACKEND": "module://matplotlib_inline.backend_inline",  # a user's Agg would drop figures
    "PYTHONUTF8": "1",
}
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")
_GITHUB_REMOTE = re.compile(r"(?:\w+://)?(?:[^@/]+@)?github\.com[:/]([\w.-]+/[\w.-]+?)(?:\.git)?/?")


def build(
    folder: Path, parameters: dict[str, Any], *, jobs: int = -1, execute: bool = True
) -> Path:
    """Build the site, with warnings as errors, and return its index page.

    Parameters
    ----------
    folder : Path
        Receives the sources with the executed notebooks in `source`, and the site in `html`.
        Only an earlier build's files are replaced, and a failed build keeps the earlier site.
    parameters : dict
        Each notebook is given those that its parameters cell declares.
    jobs : int, default=-1
        Notebooks to run at a time. -1 is one for each core.
    execute : bool, default=True
        If False, the pages show the notebooks' stored outputs, and `parameters` is unused.
    """
    _require_book_extra()
    root, folder = source_root(), Path(folder).expanduser().resolve()
    if missing := [name for name in _SOURCES if not (root / name).exists()]:
        raise RuntimeError(f"{root} lacks {', '.join(missing)}. Restore or reinstall mil-book.")
    if any(folder.is_relative_to(root / name) for name in _SOURCES):
        raise RuntimeError(f"{folder} is among the book's sources. Choose another folder.")
    try:
        for part in ("source", "html"):
            _claim(folder / part)
        with TemporaryDirectory(prefix="mil-book-") as scratch:
            source = Path(scratch).resolve() / "source"
            _copy_sources(root, source)
            try:
                if execute:
                    _run_contents(source, parameters, jobs)
                html = _render(source)
            finally:
                _publish(source, folder / "source")
            _publish(html, folder / "html")
    except OSError as error:
        raise RuntimeError(f"Could not build the book in {folder}: {error}") from error
    return folder / "html" / "index.html"


def refresh_notebooks(names: Sequence[str] = (), *, jobs: int = -1) -> None:
    """Rerun the checkout's notebooks with their default parameters, and store the outputs.

    Parameters
    ----------
    names : sequence of str, default=()
        Notebooks such as "musk"; all of them if empty. One that fails is left as it was.
    jobs : int, default=-1
        Notebooks to run at a time. -1 is one for each core.
    """
    _require_book_extra()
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


def _require_book_extra() -> None:
    if missing := [name for name in _BOOK_EXTRA if find_spec(name) is None]:
        raise RuntimeError(
            f"This needs mil-book's `book` extra (missing: {', '.join(missing)}). Install "
            'mil-book again with it; in a checkout, that is `pip install -e ".[book]"`.'
        )


def _files(folder: Path) -> set[str]:
    paths = (path for path in folder.rglob("*") if path.is_file() or path.is_symlink())
    return {path.relative_to(folder).as_posix() for path in paths}


def _claim(target: Path) -> None:
    """Make sure, before any long work, that `target` is empty or holds an earlier build."""
    target.mkdir(parents=True, exist_ok=True)
    if _files(target) and not (target / _MANIFEST).is_file():
        raise RuntimeError(
            f"{target} holds files that mil-book did not make. Move them, or choose another folder."
        )
    (target / _MANIFEST).touch()


def _publish(made: Path, target: Path) -> None:
    """Replace the earlier build's files in `target` by those in `made`, and keep all others."""
    manifest = target / _MANIFEST
    present, new = _files(target), _files(made)
    earlier = present.intersection(manifest.read_text("utf-8").splitlines())
    if taken := sorted(new & (present - earlier)):
        raise RuntimeError(
            f"The build would overwrite {target / taken[0]}, which mil-book did not make. "
            "Move it, or choose another folder."
        )
    for name in earlier:
        (target / name).unlink()
    manifest.write_text("\n".join(sorted(new)), "utf-8")
    for name in new:
        _copy(made / name, target / name)


def _copy(file: Path, to: Path) -> None:
    """Copy the contents alone, since an installed package's files may be read-only."""
    to.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(file, to)


def _copy_sources(root: Path, source: Path) -> None:
    import yaml

    for name in _SOURCES:
        for path in (root / name, *(root / name).rglob("*")):
            relative = path.relative_to(root)
            if path.is_file() and not any(
                p.startswith((".", "__pycache__")) for p in relative.parts
            ):
                _copy(path, source / relative)
    if repository := _github_repository(root):
        file = source / "_config.yml"
        config = yaml.safe_load(file.read_text("utf-8"))
        # The published commit where it is known, and otherwise the default branch.
        revision = os.environ.get("GITHUB_SHA", "HEAD")
        config["repository"] = {"url": f"https://github.com/{repository}", "branch": revision}
        config.setdefault("html", {})["use_repository_button"] = True
        config["launch_buttons"] = {
            "binderhub_url": "https://mybinder.org",
            "notebook_interface": "jupyterlab",
        }
        file.write_text(yaml.safe_dump(config, sort_keys=False), "utf-8")


def _github_repository(root: Path) -> str | None:
    """The checkout's "owner/name" on GitHub, if the environment or its remote gives one."""
    # An installed copy may sit in somebody else's repository or workflow.
    if not (root / ".git").exists():
        return None
    if repository := os.environ.get("GITHUB_REPOSITORY"):
        return repository
    if shutil.which("git") is None:
        return None
    remote = _call(["git", "config", "--get", "remote.origin.url"], root).stdout.strip()
    match = _GITHUB_REMOTE.fullmatch(remote)
    return match[1] if match else None


def _call(command: list[str], folder: Path, **environment: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command,
        cwd=folder,
        env=os.environ | _ENVIRONMENT | environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )


def _run_contents(source: Path, parameters: dict[str, Any], jobs: int) -> None:
    """Run every notebook of the table of contents, each with the parameters that it declares."""
    import nbformat
    from papermill import inspect_notebook
    from sphinx_external_toc.parsing import parse_toc_yaml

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
    if unused := set(parameters).difference(*given.values()):
        raise RuntimeError(f"No notebook has a parameter called {min(unused)!r}.")
    # A full rerun includes timings, which need the machine to themselves.
    jobs = 1 if parameters.get("recompute") == "all" else jobs
    started = {BUILD_STARTED: str(time.time())}
    _run_all(lambda path: _run(path, given[path], **started), list(given), jobs)


def _run_all(run: Callable[[Path], str | None], notebooks: list[Path], jobs: int) -> None:
    """Go on past a failure, so that one run shows them all."""
    if jobs == 0:
        raise RuntimeError("jobs must be a positive number, or -1 for all cores; got 0.")

    def timed(path: Path) -> str | None:
        start = time.monotonic()
        failure = run(path)
        outcome = "ran" if failure is None else "FAILED"
        tqdm.write(f"{path.name} {outcome} in {time.monotonic() - start:.0f} s", file=sys.stderr)
        return None if failure is None else f"{path.name} failed:\n{failure}"

    if failures := list(filter(None, thread_map(timed, notebooks, jobs, "Running notebooks"))):
        raise RuntimeError(_COLOUR_CODE.sub("", "\n\n".join(failures)))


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
        result = _call(command, path.parent, **environment)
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
            output.text = _without_paths(output.text)
        for kind, content in output.get("data", {}).items():
            if kind.startswith("text/"):
                output.data[kind] = _without_paths(content)
    return merged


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


def _render(source: Path) -> Path:
    """Turn the sources into pages beside them, and return the pages' folder."""
    print("Building the pages", file=sys.stderr)
    command = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()"]
    command += ["build", str(source), "--path-output", str(source.parent)]
    result = _call([*command, "-W", "-n", "--keep-going", "-q"], source.parent)
    if result.returncode:
        # Sphinx's warnings come first, and then a traceback that only repeats that it failed.
        warnings, _, crash = result.stderr.partition("Traceback (most recent call last)")
        report = warnings.strip() + "\n" + "\n".join(_causes(crash))
        report = _COLOUR_CODE.sub("", report).replace(f"{source}{os.sep}", "").strip()
        raise RuntimeError(f"The pages did not build without warnings:\n{report}")
    return source.parent / "_build" / "html"


def _causes(traceback: str) -> list[str]:
    """The lines of a traceback that name an exception and give a message."""
    return re.findall(r"^[\w.]+(?:Error|Exception): .*\S.*$", traceback, flags=re.MULTILINE)
