"""Build the book's site in a folder of the user's. Needs the `book` extra."""

import os
import re
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mil._paths import source_root
from milbook.site import notebooks, publishing

_SOURCES = ("_config.yml", "_toc.yml", "CITATION.cff", "book", "notebooks")
_GITHUB_REMOTE = re.compile(r"(?:\w+://)?(?:[^@/]+@)?github\.com[:/]([\w.-]+/[\w.-]+?)(?:\.git)?/?")


def build(
    folder: Path,
    parameters: dict[str, Any],
    *,
    jobs: int = -1,
    execute: bool = True,
    only: Sequence[str] = (),
    root: Path | None = None,
    solutions: bool = True,
) -> Path:
    """Build the site, with warnings as errors, and return its index page.

    Parameters
    ----------
    folder : Path
        Receives the sources with the executed notebooks in `source`, and the site in `html`.
        Only an earlier build's unedited files are replaced, and a failed build keeps the site.
    parameters : dict
        Each notebook is given those that its parameters cell declares.
    jobs : int, default=-1
        Notebooks to run at a time. -1 is one for each core.
    execute : bool, default=True
        If False, the pages show the notebooks' stored outputs, and `parameters` is unused.
    only : sequence of str, default=()
        The notebooks to run, such as "musk"; all of them if empty.
    root : Path or None, default=None
        A clone to build, with its own `mil`, in place of this package's sources.
    solutions : bool, default=True
        If False, the exercises' solutions are in neither the pages nor the notebooks.
    """
    notebooks.require_book_extra()
    root, folder = root or source_root(), Path(folder).expanduser().resolve()
    if missing := [name for name in _SOURCES if not (root / name).exists()]:
        raise RuntimeError(f"{root} lacks {', '.join(missing)}. Restore or reinstall mil-book.")
    if any(folder.is_relative_to(root / name) for name in _SOURCES):
        raise RuntimeError(f"{folder} is among the book's sources. Choose another folder.")
    environment = notebooks.importing_from(root)
    try:
        for part in ("source", "html"):
            publishing.claim(folder / part)
        with TemporaryDirectory(prefix="mil-book-") as scratch:
            source = Path(scratch).resolve() / "source"
            _copy_sources(root, source)
            try:
                if execute:
                    notebooks.run_contents(source, parameters, jobs, only, **environment)
                if not solutions:
                    notebooks.drop_solutions(source)
                html = _render(source, **environment)
            finally:
                publishing.publish(source, folder / "source", keep_edits=True)
            publishing.publish(html, folder / "html")
    except OSError as error:
        raise RuntimeError(f"Could not build the book in {folder}: {error}") from error
    return folder / "html" / "index.html"


def _copy_sources(root: Path, source: Path) -> None:
    import yaml

    for name in _SOURCES:
        for path in (root / name, *(root / name).rglob("*")):
            relative = path.relative_to(root)
            is_source = path.is_file() and not relative.is_relative_to("book/src")
            if is_source and not any(p.startswith((".", "__pycache__")) for p in relative.parts):
                publishing.copy(path, source / relative)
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
    remote = notebooks.call(["git", "config", "--get", "remote.origin.url"], root).stdout.strip()
    match = _GITHUB_REMOTE.fullmatch(remote)
    return match[1] if match else None


def _render(source: Path, **environment: str) -> Path:
    """Turn the sources into pages beside them, and return the pages' folder."""
    print("Building the pages", file=sys.stderr)
    command = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()"]
    command += ["build", str(source), "--path-output", str(source.parent)]
    result = notebooks.call(
        [*command, "-W", "-n", "--keep-going", "-q"], source.parent, **environment
    )
    if result.returncode:
        # Sphinx's warnings come first, and then a traceback that only repeats that it failed.
        warnings, _, crash = result.stderr.partition("Traceback (most recent call last)")
        report = warnings.strip() + "\n" + "\n".join(_causes(crash))
        report = notebooks.COLOUR_CODE.sub("", report).replace(f"{source}{os.sep}", "").strip()
        raise RuntimeError(f"The pages did not build without warnings:\n{report}")
    return source.parent / "_build" / "html"


def _causes(traceback: str) -> list[str]:
    """The lines of a traceback that name an exception and give a message."""
    return re.findall(r"^[\w.]+(?:Error|Exception): .*\S.*$", traceback, flags=re.MULTILINE)
