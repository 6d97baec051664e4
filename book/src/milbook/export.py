"""The folder of files in which a chapter leaves its results for scripts to read."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

_RUN = "run.json"


class Export:
    """A results folder. Its `run.json` describes the run, and lists the files that it wrote."""

    def __init__(self, folder: str) -> None:
        self.folder, self.files = Path(folder).expanduser(), list[str]()
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            run = self.folder / _RUN
            earlier = json.loads(run.read_bytes())["files"] if run.exists() else []
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise ValueError(
                f"results must name a new folder, or an earlier run's; got {folder!r} ({error!r})."
            ) from error
        # A table of the earlier run must not pass for one of this run.
        for name in earlier:
            (self.folder / Path(name).name).unlink(missing_ok=True)

    def write(self, name: str, save: Callable[[Path], Any]) -> None:
        """Let `save` write a file under another name, and then rename it."""
        target, partial = self.folder / name, self.folder / f".partial-{name}"
        if name not in (*self.files, _RUN) and target.exists():
            raise ValueError(f"results would overwrite {target}, which no chapter wrote. Move it.")
        try:
            save(partial)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
        if name not in (*self.files, _RUN):
            self.files.append(name)

    def describe(self, run: dict[str, Any]) -> None:
        """Write `run.json`."""
        text = json.dumps(run | {"files": self.files}, indent=2, ensure_ascii=False, default=str)
        self.write(_RUN, lambda path: path.write_text(text + "\n", "utf-8"))
