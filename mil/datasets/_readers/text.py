"""From a file, perhaps compressed, to text."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Any, TextIO

import chardet

from mil.datasets._readers import foreign
from mil.datasets._readers.files import check_memory, import_optional, library_errors

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_BLOCK = 2**24
_DECOMPRESSORS: dict[bytes, Any] = {
    b"\x1f\x8b": gzip.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": lambda file: import_optional("pyarrow").input_stream(file, "zstd"),
}


class TextFile:
    """A file that has been unpacked, and checked to decode from end to end."""

    def __init__(self, path: Path, encoding: str | None) -> None:
        self.path = path
        check_memory(2 * path.stat().st_size)
        stored = path.read_bytes()
        self.content = _unpack(stored)
        self.compressed = self.content is not stored
        foreign.refuse_binary(self.content)
        # Decoding a large file of ASCII would take half as long as parsing it, and tell nothing.
        self.is_ascii = not encoding and self.content.isascii() and b"\0" not in self.content
        self.encoding = "ascii" if self.is_ascii else encoding or _encoding_of(self.content)
        self.n_characters = len(self.content) if self.is_ascii else len(self._decode())

    def _decode(self) -> str:
        try:
            text = self.content.decode(self.encoding)
        except UnicodeDecodeError as error:
            raise ValueError(foreign.why_not_text(self.content, error)) from None
        if "\0" in text:  # pandas would end the cell there without a word
            raise ValueError(foreign.why_not_text(self.content))
        return text

    @property
    def ends_within_line(self) -> bool:
        """Whether the last line lacks its end, as in a truncated file."""
        return not self.content.rstrip(b"\0").endswith((b"\n", b"\r"))  # NUL is from UTF-16

    def open(self) -> TextIO:
        """The text without a byte-order mark, and with every kind of line end as a line feed."""
        text = io.TextIOWrapper(io.BytesIO(self.content), self.encoding)
        if text.read(1) != "\ufeff":
            text.seek(0)
        return text

    def lines(self, comment: str | tuple[str, ...]) -> Iterator[tuple[int, str]]:
        """Each stripped line that is neither blank nor a comment, with its number."""
        for number, line in enumerate(map(str.strip, self.open()), 1):
            if line and not line.startswith(comment):
                yield number, line


def _encoding_of(content: bytes) -> str:
    """Which of the documented encodings a file has. Where none fits, UTF-8 will name the line."""
    found = chardet.detect(
        content,
        max_bytes=len(content) + 1,
        include_encodings=_ENCODINGS,
        no_match_encoding="utf-8",
        compat_names=False,
    )
    return found["encoding"] or "utf-8"  # None is the answer for binary data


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
