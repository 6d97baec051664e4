"""Opening files: compression, encodings, size limits and other libraries' errors."""

import codecs
import gzip
import importlib
import io
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from mil._resources import require_memory

MAX_FEATURES = 10**6
MAX_INSTANCES = 5 * 10**8
MAX_VALUES = 10**10
MAX_BYTES = 2**37
MAX_LINE = 2**28
_BLOCK = 2**20


def check_memory(n_bytes: float) -> None:
    """Refuse what the machine cannot hold, with the error that readers raise."""
    try:
        require_memory(n_bytes, "reading it", "Split the data, or reduce the features.")
    except MemoryError as error:
        raise ValueError(str(error)) from None


def check_size(n_instances: int, n_features: int, bytes_each: int = 8) -> None:
    """Refuse a matrix that is past the limits, before it is allocated."""
    n_values = int(n_instances) * int(n_features)
    for count, limit, what in (
        (n_features, MAX_FEATURES, "features"),
        (n_instances, MAX_INSTANCES, "instances"),
        (n_values, MAX_VALUES, "values"),
    ):
        if count > limit:
            raise ValueError(f"{count:,} {what} are past the limit of {limit:,}.")
    check_memory(n_values * bytes_each)


def check_shape(shape: Sequence[int]) -> None:
    """`check_size` for an array of any number of dimensions."""
    check_size(max(shape, default=1), math.prod(sorted(map(int, shape))[:-1]))


def need(module: str) -> Any:
    """Import a library of the `io` extra."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f"This file needs {module.partition('.')[0]}, which comes with the io extra: "
            'in a clone of mil-book, run pip install ".[io]".'
        ) from error


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Put the name of the file before each complaint about it."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from error.__cause__


@contextmanager
def decoding(kind: str) -> Iterator[None]:
    """Translate whatever another library raises on a damaged file."""
    try:
        yield
    except (FileNotFoundError, PermissionError):
        raise
    except Exception as error:
        raise ValueError(
            f"it is truncated, damaged or not {kind} ({error}). Save or copy it again."
        ) from error


def signature(path: Path) -> bytes:
    """The first bytes of a file."""
    with path.open("rb") as file:
        return file.read(16)


def _is_plain(text: str) -> bool:
    """Whether this is ASCII with line feeds alone, in which no cell can start with a space."""
    padded = " " in text and (text[0] == " " or any(f"{mark} " in text for mark in ",;|\t\n"))
    return text.isascii() and "\r" not in text and not padded


class TextFile:
    """A text file, perhaps gzipped, that has been checked to decode from end to end."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._zipped = signature(path).startswith(b"\x1f\x8b")
        start = next(self._blocks(), b"")
        if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            encodings = ["utf-16"]
        elif 0 in start[:2]:
            encodings = ["utf-16-le" if start[0] else "utf-16-be"]
        else:
            encodings = ["utf-8-sig"] + ["cp1252"] * (not start.startswith(codecs.BOM_UTF8))
        for self.encoding in encodings:
            try:
                self.n_characters = self._scan()
                return
            except UnicodeError:
                continue
        raise ValueError(
            "it is truncated, or is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8."
        )

    def _binary(self) -> Any:
        return gzip.open(self.path) if self._zipped else self.path.open("rb")

    def _blocks(self) -> Iterator[bytes]:
        with decoding("gzip" if self._zipped else "readable"), self._binary() as file:
            while block := file.read(_BLOCK):
                yield block

    def _scan(self) -> int:
        decoder = codecs.getincrementaldecoder(self.encoding)()
        size = unbroken = 0
        self._plain = self.encoding == "utf-8-sig"
        for block in self._blocks():
            text = decoder.decode(block)
            self._plain = self._plain and len(text) == len(block) and _is_plain(text)
            if "\0" in text:  # pandas would end the cell there without a word
                raise ValueError(
                    f"it has a NUL at character {size + text.index(chr(0)) + 1:,}, so it is "
                    "damaged or in a binary layout that is not read. Save it as CSV."
                )
            size += len(text)
            unbroken = 0 if "\n" in text or "\r" in text else unbroken + len(text)
            if size > MAX_BYTES or unbroken > MAX_LINE:
                raise ValueError(
                    f"it is past the limit of {MAX_BYTES:,} characters, or {MAX_LINE:,} a line."
                )
        decoder.decode(b"", final=True)
        return size

    @property
    def raw_path(self) -> Path | None:
        """The path, if pandas can take the bytes as they stand."""
        return self.path if self._plain and not self._zipped else None

    def open(self) -> TextIO:
        """The text, with every kind of line end as a line feed."""
        return io.TextIOWrapper(self._binary(), self.encoding)

    def lines(self, comment: str) -> Iterator[tuple[int, str]]:
        """Each stripped line that is neither blank nor a comment, with its number."""
        with self.open() as file:
            for number, line in enumerate(map(str.strip, file), 1):
                if line and not line.startswith(comment):
                    yield number, line
