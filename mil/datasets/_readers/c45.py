"""C4.5: rows without a header, described by a `.names` file beside them."""

import re
from dataclasses import replace
from pathlib import Path

from mil.datasets._dataset import Dataset
from mil.datasets._readers.delimited import from_rows
from mil.datasets._readers.files import TextFile, naming
from mil.datasets._readers.options import Options
from mil.datasets._readers.table import read_table


def schema_of(path: Path) -> list[tuple[str, str]] | None:
    """The attributes' names and types, unless there is no `.names` file or it is only prose."""
    names = path.with_suffix(".names")
    if path.suffix not in (".data", ".test") or not names.is_file():
        return None
    with naming(names.name):
        text = "\n".join(line.partition("|")[0] for _, line in TextFile(names).lines("|"))
    entries = [entry.partition(":") for entry in re.split(r"\.(?:\s|$)", text) if entry.strip()]
    schema = [(name.strip(), kind.strip()) for name, _, kind in entries[1:]]
    sound = all(kind and "\n" not in name for name, kind in schema)
    return schema if sound and any(kind.startswith("continuous") for _, kind in schema) else None


def read_c45(file: TextFile, schema: list[tuple[str, str]], options: Options) -> Dataset:
    """The first attribute is the bag, a nominal second one the instance, and the class is last."""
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
    unused = {
        j
        for j, (_, kind) in enumerate(schema)
        if kind == "ignore" or (j < 2 and not kind.startswith("continuous"))
    }
    options = replace(
        options,
        bag=0 if options.bag is None else options.bag,
        label=-1 if options.label is None else options.label,
    )
    table = from_rows(rows, options, lambda row: f"line {lines[row - 1]}", known_header=True)
    return read_table(replace(table, spare=frozenset({*unused, len(names)})), options)
