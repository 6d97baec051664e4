"""From a file, perhaps compressed, to text."""

import bz2
import codecs
import gzip
import io
import lzma
import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Any, TextIO

from bs4 import UnicodeDammit

from mil.datasets._readers import foreign
from mil.datasets._readers.files import check_memory, import_optional, library_errors

_BLOCK = 2**24
_DECOMPRESSORS: dict[bytes, Any] = {
    b"\x1f\x8b": gzip.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": lambda file: import_optional("pyarrow").input_stream(file, "zstd"),
}


class TextFile:
    """A file that has been unpacked and decoded. `content` is its text in UTF-8."""

    def __init__(self, path: Path, encoding: str | None) -> None:
        self.path = path
        check_memory(3 * path.stat().st_size)
        stored = path.read_bytes()
        self.content = _as_utf8(_unpack(stored), encoding)
        self.is_as_stored = self.content is stored

    def lines(self, comment: str | tuple[str, ...]) -> Iterator[tuple[int, str]]:
        """Each stripped line that is neither blank nor a comment, with its number."""
        for number, line in enumerate(map(str.strip, open_text(self.content)), 1):
            if line and not line.startswith(comment):
                yield number, line


def open_text(content: bytes) -> TextIO:
    """UTF-8 in memory as a file, with every kind of line end as a line feed."""
    return io.TextIOWrapper(io.BytesIO(content), "utf-8")


def _as_utf8(content: bytes, encoding: str | None) -> bytes:
    """Beautiful Soup tries the encodings in order. Where none fits, it guesses, and we refuse."""
    if not content:
        raise ValueError("it is empty.")
    foreign.refuse_binary(content)
    wanted = [codecs.lookup(encoding).name] if encoding else ["utf-8", "cp1252"]
    found = UnicodeDammit(content, user_encodings=wanted)
    text, declared = found.unicode_markup or "", found.detector.sniffed_encoding
    fits = found.original_encoding in ([declared] if declared else wanted)
    # At a NUL, pandas would end the cell without a word.
    if text and (not fits or found.contains_replacement_characters or "\0" in text):
        raise ValueError(foreign.why_not_text(content, declared or wanted[0]))
    return content if found.original_encoding == "utf-8" and not declared else text.encode()


def _unpack(content: bytes) -> bytes:
    """The one file within whatever pandas unpacks: gzip, bzip2, xz, Zstandard, zip and tar."""
    for start, decompressor in _DECOMPRESSORS.items():
        if content.startswith(start):
            content = _read_all(decompressor(io.BytesIO(content)))
            break
    archive: Any
    if content.startswith(b"PK\x03\x04"):
        with library_errors("a zip archive"):
            archive = zipfile.ZipFile(io.BytesIO(content))
        name = _only_file([item.filename for item in archive.infolist() if not item.is_dir()])
        if archive.getinfo(name).flag_bits & 1:
            raise ValueError("it is a zip archive with a password. Unpack it first.")
        with library_errors("a zip archive"):
            member = archive.open(name)
        return _read_all(member)
    if content[257:263] in (b"ustar\0", b"ustar ") and b"\0" in content[:257]:
        with library_errors("a tar archive"):
            archive = tarfile.TarFile(fileobj=io.BytesIO(content))
            names = [item.name for item in archive if item.isfile()]
        return _read_all(archive.extractfile(_only_file(names)))
    return content


def _only_file(names: list[str]) -> str:
    names = [name for name in names if not PurePosixPath(name).name.startswith(".")]  # macOS's
    foreign.refuse_archive(names)
    return names[0]


def _read_all(file: IO[bytes]) -> bytes:
    """Read in blocks, since a small file may unpack to more than the memory holds."""
    content = io.BytesIO()
    while True:
        with library_errors("compressed as it seems"):
            block = file.read(_BLOCK)
        if not block:
            return content.getvalue()
        content.write(block)
        check_memory(content.tell())
