"""Ship the book's sources in the wheel, as mil/_book.

A static `force-include` would copy them into an editable install too, which reads the checkout's.
"""

from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BookSources(BuildHookInterface):
    def initialize(self, version, build_data):
        if version == "editable":
            return
        root = Path(self.root)
        files = [root / "_config.yml", root / "_toc.yml", root / "CITATION.cff"]
        files += [path for name in ("book", "notebooks") for path in (root / name).rglob("*")]
        for path in files:
            relative = path.relative_to(root)
            is_source = path.is_file() and not relative.is_relative_to("book/src")
            if is_source and not any(
                part.startswith((".", "__pycache__")) for part in relative.parts
            ):
                build_data["force_include"][str(path)] = f"mil/_book/{relative.as_posix()}"
