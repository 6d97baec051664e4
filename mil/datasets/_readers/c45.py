"""C4.5: rows without a header, described by a `.names` file beside them."""

import re
from dataclasses import replace
from pathlib import Path

from mil._warn import warn
from mil.datasets._dataset import Dataset
from mil.datasets._readers.assemble import Membership
from mil.datasets._readers.delimited import from_rows
from mil.datasets._readers.files import errors_about
from mil.datasets._readers.long_table import read_table
from mil.datasets._readers.options import Options
from mil.datasets._readers.table import Table
from mil.datasets._readers.text import TextFile

_ID_NAME = re.compile(r"(^|[\W_])(id|name|instance|conformation)s?([\W_]|$)", re.IGNORECASE)


def schema_of(path: Path, encoding: str | None) -> list[tuple[str, str]] | None:
    """The attributes' names and types, unless there is no `.names` file or it is only prose."""
    names = path.with_suffix(".names")
    if path.suffix not in (".data", ".test") or not names.is_file():
        return None
    with errors_about(names.name):
        lines = TextFile(names, encoding).lines("|")
    text = "\n".join(line.partition("|")[0] for _, line in lines)
    entries = [entry.partition(":") for entry in re.split(r"\.(?:\s|$)", text) if entry.strip()]
    schema = [(name.strip(), kind.strip()) for name, _, kind in entries[1:]]
    sound = all(kind and "\n" not in name for name, kind in schema)
    return schema if sound and any(kind.startswith("continuous") for _, kind in schema) else None


def read_c45(file: TextFile, options: Options) -> Dataset:
    """The first attribute is the bag, the second may name the instance, and the class is last."""
    schema = schema_of(file.path, options.encoding) or []
    names = [name for name, _ in schema]
    lines, rows = [0], [[*names, "class"]]
    for number, line in file.lines("|"):
        row = line.partition("|")[0].strip().removesuffix(".").split(",")
        if len(row) - len(names) not in (0, 1):
            raise ValueError(
                f"line {number} has {len(row)} values, but the .names file declares "
                f"{len(names)} and a class. Is the file truncated?"
            )
        lines.append(number)
        rows.append(row)
    options = replace(
        options,
        bag=0 if options.bag is None and not options.one_bag else options.bag,
        label=-1 if options.label is None else options.label,
    )
    table = from_rows(rows, options, lambda row: f"line {lines[row]}", known_header=True)
    kinds = [kind for _, kind in schema]
    spare = {len(names), *(j for j, kind in enumerate(kinds) if kind in ("ignore", "label"))}
    categories = frozenset(j for j, kind in enumerate(kinds) if not kind.startswith("continuous"))
    members = Membership(table.column(options.bag), table.place)
    leading = categories & {0, 1} - spare - set(map(table.find, options.columns))
    spare |= {j for j in leading if _names_instances(table, j, names[j], members)}
    return read_table(replace(table, spare=frozenset(spare), categories=categories), options)


def _names_instances(table: Table, j: int, name: str, members: Membership) -> bool:
    """Whether a nominal attribute tells the instances apart, and so is no feature."""
    column = table.columns[j]
    if _ID_NAME.search(name) or column.is_unique:
        return True
    if members.never_repeats(column):
        warn(
            f"{name!r} never repeats within a bag, so it was taken to name the instances. "
            "If so, pass it as ignore=; if it is a feature, declare it continuous."
        )
        return True
    return False
