"""Weka's ARFF and KEEL's form of it: relational, with one line per bag, or flat.

SciPy's reader fails on indented headers and on string attributes, and names no lines.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import takewhile

import numpy as np
import pandas as pd

from mil._warn import warn
from mil.datasets._dataset import Dataset
from mil.datasets._readers.assemble import Membership
from mil.datasets._readers.cells import encode, is_missing, listing
from mil.datasets._readers.delimited import from_rows
from mil.datasets._readers.long_table import read_table
from mil.datasets._readers.options import BAG_NAMES, LABEL_NAMES, Options, fold
from mil.datasets._readers.table import Table, locate
from mil.datasets._readers.text import TextFile

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]++)\s*(\{{|[a-z]+)", re.IGNORECASE)
_BEFORE_COMMENT = re.compile(rf"""(?:{_QUOTED}|[^'"%]++)*+""")
_WEIGHT = re.compile(r"[\s,]\{\s*([-+.\deE]+)\s*\}\s*$")
_BETWEEN_COMMAS = re.compile(rf"""\s*+({_QUOTED}|[^,'"]*+)\s*+,""")
_BETWEEN_SPACES = re.compile(rf"""{_QUOTED}|[^\s,'"]+""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


@dataclass
class _Header:
    """The attributes. `inner` are those within the relational one; the last two are KEEL's."""

    names: list[str] = field(default_factory=list)
    kinds: list[str] = field(default_factory=list)
    inner: range = range(0)
    inputs: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)

    def of_kind(self, *kinds: str) -> frozenset[int]:
        return frozenset(j for j, kind in enumerate(self.kinds) if kind in kinds)


def read_arff(file: TextFile, options: Options) -> Dataset:
    """The first attribute is the id, and the last the class, unless they are within the bag."""
    lines = file.lines("%")
    header = read_header(lines)
    if options.bag is None and not options.one_bag and 0 not in header.inner:
        options = replace(options, bag=0)
    table = _read_rows(lines, header, options)
    table = replace(table, categories=header.of_kind("nominal", "date"))
    mentioned = {table.find(column) for column in options.columns}
    last = len(header.names) - 1
    labels = [j for j in _possible_labels(header, table, options) if j not in mentioned]
    spare = set(labels)
    if header.inputs:
        inputs = [name for name in header.inputs if table.has(name) or not header.inner]
        spare |= set(range(last + 1)) - {*header.inner, *map(table.find, inputs)}
    if options.label is None and labels:
        named = [j for j in labels if fold(header.names[j]) in LABEL_NAMES] or labels
        if len(named) > 1 and options.labelled:
            raise ValueError(
                f"it has several labels: {listing(header.names[j] for j in named)}. "
                "Pass label= to choose one."
            )
        options = replace(options, label=named[-1])
        labels.remove(named[-1])
    if labels and options.labelled and not header.outputs:
        warn(
            f"{listing(header.names[j] for j in labels)} may be other labels, and so were not "
            "read as features. Pass them as ignore= to silence this warning."
        )
    data = read_table(replace(table, spare=frozenset(spare)), options)
    outer = (header.names[j] for j in _of_whole_bags(header, table, options))
    if not options.features and (numbers := [n for n in outer if n in (data.feature_names or ())]):
        warn(
            f"{listing(numbers)}, with one value for each bag, became features of all its "
            "instances. If they are labels or ids, pass them as ignore=."
        )
    return data


def _of_whole_bags(header: _Header, table: Table, options: Options) -> list[int]:
    """The attributes outside the bag or, in a flat file, the last ones that no bag varies."""
    last = len(header.names) - 1
    if header.inner:
        return [j for j in range(last + 1) if j not in header.inner]
    members = Membership(table.column(options.bag), table.place)
    if len(members.ids) == len(members.codes):
        return []
    constant = takewhile(lambda j: members.is_constant(table.columns[j]), range(last, 0, -1))
    return sorted(j for j in constant if j == last or table.columns[j].nunique() > 1)


def _possible_labels(header: _Header, table: Table, options: Options) -> list[int]:
    """The declared outputs, or else the class and the categories that describe a whole bag."""
    if header.outputs:
        return [locate(name, header.names, len(header.names)) for name in header.outputs]
    last, nominal = len(header.names) - 1, header.of_kind("nominal")
    if header.inner:
        return [j for j in _of_whole_bags(header, table, options) if j in nominal or j == last]
    # In a flat file the labels come last, but so may features.
    trailing = list(takewhile(nominal.__contains__, range(last, 0, -1)))[::-1]
    members = Membership(table.column(options.bag), table.place)
    several = len(members.ids) < len(members.codes)
    labels = [j for j in trailing if several and members.is_constant(table.columns[j])]
    is_unnamed = options.label is None and not table.called(LABEL_NAMES)
    if is_unnamed and (last in nominal or all(map(is_missing, encode(table.columns[last])[1]))):
        return labels if last in labels else [last]
    return sorted({*labels, *table.called(LABEL_NAMES)}) if labels else []


def read_header(lines: Iterator[tuple[int, str]]) -> _Header:
    """The attributes, from the lines before the data."""
    header = _Header()
    bounds: list[int] = []
    for number, line in lines:
        keyword = line.split()[0].lower()
        found = _ATTRIBUTE.match(line)
        if found and found[2].lower() != "relational":
            header.names.append(_unquote(found[1]))
            header.kinds.append("nominal" if found[2] == "{" else found[2].lower())
        elif (found and not bounds) or (keyword == "@end" and len(bounds) == 1):
            bounds.append(len(header.names))
        elif keyword in ("@input", "@inputs", "@output", "@outputs"):
            listed = header.inputs if keyword.startswith("@in") else header.outputs
            listed += map(_unquote, _BETWEEN_SPACES.findall(line)[1:])
        elif keyword == "@data" and header.names and len(bounds) == len(set(bounds)) != 1:
            return replace(header, inner=range(*bounds or (0,)))
        elif keyword != "@relation":
            raise ValueError(
                f"line {number}, {line[:40]!r}, is out of place. The header lists attributes, "
                "at most one of them relational and closed by @end, and then @data."
            )
    raise ValueError("it has no @data line. Is it truncated?")


def _read_rows(lines: Iterator[tuple[int, str]], header: _Header, options: Options) -> Table:
    """One row per instance, with the values outside the bag repeated in each."""
    names, inner = header.names, header.inner
    is_one = options.bag is not None and not isinstance(options.bag, tuple)
    id_at = locate(options.roles[0], names, len(names)) if is_one else None
    numbers, weights = [0], set()

    def values(text: str, count: int, number: int) -> list[str]:
        found, weight = _split(text, count, number)
        weights.add(weight)
        return found

    def rows() -> Iterator[list[str]]:
        yield names
        seen: dict[str, int] = {}
        for number, line in lines:
            if not inner:
                numbers.append(number)
                yield values(line, len(names), number)
                continue
            outer = values(line, len(names) - len(inner) + 1, number)
            for instance in outer[inner.start].strip().split("\n"):
                row = outer.copy()
                row[inner.start : inner.start + 1] = values(instance, len(inner), number)
                if id_at is not None and seen.setdefault(row[id_at].strip(), number) != number:
                    raise ValueError(f"line {number} repeats the bag id {row[id_at]!r}.")
                numbers.append(number)
                yield row

    table = from_rows(rows(), options, lambda row: f"line {numbers[row]}", known_header=True)
    if weights - {"1", "1.0"}:
        warn("The file's weights were not read. Pass weights of bags to fit as sample_weight.")
    if 0 in inner and options.bag is None and not (options.one_bag or table.called(BAG_NAMES)):
        # The index is the row's place before blank rows were dropped.
        ids = np.unique(numbers[1:], return_inverse=True)[1][table.columns[0].index] + 1
        return replace(table, ids=pd.Series(ids))
    return table


def _split(text: str, count: int, number: int) -> tuple[list[str], str]:
    """The values on a line, and its weight."""
    if text.lstrip().startswith("{"):
        raise ValueError(f"line {number} is sparse ARFF. Apply Weka's SparseToNonSparse filter.")
    values, weight = text.split(","), "1"
    if re.search("['\"%{]", text):
        end = found.end() if (found := _BEFORE_COMMENT.match(text)) else 0
        if text[end : end + 1] in ("'", '"'):
            raise ValueError(f"line {number} has an unmatched quote. Is the file truncated?")
        text = text[:end]
        if found := _WEIGHT.search(text):
            text, weight = text[: found.start()].rstrip(", \t"), found[1]
        by_commas = not _BETWEEN_COMMAS.sub("", text + ",")
        values = list(map(_unquote, _BETWEEN_COMMAS.findall(text + ","))) if by_commas else []
    if len(values) != count and not re.search(r",\s*,", text):  # Weka also splits at any space
        values = list(map(_unquote, _BETWEEN_SPACES.findall(text)))
    if len(values) != count:
        raise ValueError(
            f"line {number} has {len(values)} values where the header declares {count}. "
            "Is the bag empty, or the file truncated?"
        )
    return values, weight


def _unquote(value: str) -> str:
    if not value.startswith(("'", '"')):
        return value.strip()
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), value[1:-1])
