"""Putting a build's files into the user's folder, without harming any file of theirs."""

import hashlib
import shutil
import sys
from pathlib import Path

# Lists the files that a build put in a folder, each with its checksum after a tab.
_MANIFEST = ".mil-book-files"
# How long a build may take to copy its files.
_COPY_SECONDS = 10


def _files(folder: Path) -> set[str]:
    paths = (path for path in folder.rglob("*") if path.is_file() or path.is_symlink())
    return {path.relative_to(folder).as_posix() for path in paths}


def _checksum(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def copy(file: Path, to: Path) -> None:
    """Copy the contents alone, since an installed package's files may be read-only."""
    to.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(file, to)


def claim(target: Path) -> None:
    """Make sure, before any long work, that `target` is empty or holds an earlier build."""
    target.mkdir(parents=True, exist_ok=True)
    if (target / _MANIFEST).is_file():
        return
    if _files(target):
        raise RuntimeError(
            f"{target} holds files that mil-book did not make. Move them, or choose another folder."
        )
    (target / _MANIFEST).touch()


def _edited(target: Path, earlier: dict[str, str]) -> set[str]:
    """The earlier build's files that have changed since."""
    times = {name: (target / name).stat().st_mtime for name in earlier}
    built = min(times.values(), default=0) + _COPY_SECONDS
    return {
        name
        for name, checksum in earlier.items()
        # The first release listed no checksums.
        if (_checksum(target / name) != checksum if checksum else times[name] > built)
    }


def publish(made: Path, target: Path, *, keep_edits: bool = False) -> None:
    """Replace the earlier build's files in `target` by those in `made`, and keep all others."""
    manifest, present, new = target / _MANIFEST, _files(target), _files(made)
    lines = (line.partition("\t") for line in manifest.read_text("utf-8").splitlines())
    earlier = {name: checksum for name, _, checksum in lines if name in present}
    if taken := sorted(new & (present - earlier.keys())):
        raise RuntimeError(
            f"The build would overwrite {target / taken[0]}, which mil-book did not make. "
            "Move it, or choose another folder."
        )
    edited = _edited(target, earlier) if keep_edits else set()
    for name in sorted(edited):
        print(
            f"Kept {target / name}, which you edited. The site does not show your changes: for "
            "that, make them in a clone and build there.",
            file=sys.stderr,
        )
    for name in earlier.keys() - edited:
        (target / name).unlink()
    listed = {name: _checksum(made / name) for name in new} | dict.fromkeys(edited, "edited")
    manifest.write_text("".join(f"{name}\t{listed[name]}\n" for name in sorted(listed)), "utf-8")
    for name in new - edited:
        copy(made / name, target / name)
