"""What the report and `mil-book predict` write: files that are whole or untouched, and warnings."""

import csv
import os
import re
import shutil
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

import pandas as pd

from milbook.own_data.layout import is_number

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")


def check(
    outputs: Mapping[str, Path], inputs: list[Path], may_replace: Callable[[Path], bool], how: str
) -> None:
    """Refuse a file that must not or cannot be written. `how` allows one to be replaced."""
    taken: dict[Path, str] = {}
    for name, target in outputs.items():
        given = f"{name}={str(target)!r}"
        if target.exists() and any(path.exists() and target.samefile(path) for path in inputs):
            raise ValueError(f"{given} is one of the input files. Choose another.")
        if (target.exists() and not target.is_file()) or not target.parent.is_dir():
            raise ValueError(f"{given} must be a file in a folder that exists.")
        if target.exists() and not may_replace(target):
            raise FileExistsError(f"{target} exists. Choose another name, or pass {how}.")
        if (other := taken.setdefault(target.resolve(), name)) != name:
            raise ValueError(f"{given} is also the file of {other}. Give each its own.")


def write(contents: Mapping[Path, bytes]) -> None:
    """Write every file under another name, and rename them only when all are on the disk."""
    drafts = {path: path.resolve().with_name(f".{uuid4().hex}.part") for path in contents}
    try:
        for path, draft in drafts.items():
            with draft.open("xb") as file:
                if path.exists():  # a private file stays private
                    shutil.copymode(path, draft)
                file.write(contents[path])
                file.flush()
                os.fsync(file.fileno())
        for path, draft in drafts.items():
            draft.replace(path.resolve())
    except OSError as error:
        raise OSError(error.errno, f"{path} could not be written: {error.strerror}") from error
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


def _as_text(value: Any) -> Any:
    """An apostrophe stops a spreadsheet from running text as a formula."""
    risky = isinstance(value, str) and _FORMULA.match(value) and not is_number(value)
    return f"'{value}" if risky else value


def to_csv(table: pd.DataFrame) -> bytes:
    """A table as CSV, with all text quoted."""
    safe = table.map(_as_text).rename(columns=_as_text)
    return safe.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n").encode()


@contextmanager
def noting_warnings(notes: list[str]) -> Iterator[None]:
    """Show each warning once, without the code that raised it, and add it to `notes`."""

    def note(message: Warning | str, *details: Any, **more: Any) -> None:
        if str(message) not in notes:
            notes.append(str(message))
            print(f"Warning: {message}", file=sys.stderr)

    with warnings.catch_warnings():
        warnings.showwarning = note
        yield
