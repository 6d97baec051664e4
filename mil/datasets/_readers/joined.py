"""A long table of instances, with their bags' labels in a second table."""

from dataclasses import replace

import numpy as np
import pandas as pd

from mil._warn import warn
from mil.datasets._dataset import Dataset
from mil.datasets._readers import cohort, columns
from mil.datasets._readers.assemble import Membership
from mil.datasets._readers.cells import encode, listing
from mil.datasets._readers.files import errors_about
from mil.datasets._readers.long_table import read_table
from mil.datasets._readers.options import Options, fold
from mil.datasets._readers.sources import Source, name_of, open_labels, open_table
from mil.datasets._readers.workbook import has_sheet


def read_joined(source: Source, labels: Source, options: Options) -> Dataset:
    """The bags in the long table's order. `bag` names the columns that both tables have."""
    with errors_about(name_of(labels)):
        table = open_labels(labels, options, header=options.header is not False)
        if options.bag is None:
            guessed = columns.guess_bag(table, None, set())
            options = replace(options, bag=table.names[guessed] if table.names else guessed)
        outer, inner = cohort.divide(table, options)
        if options.group is not None and not table.has(options.group):
            outer, inner = replace(outer, group=None), replace(inner, group=options.group)
        label = cohort.find_label(table, outer)
        codes, listed = encode(table.column(options.bag))
    with errors_about(name_of(source)):
        key = options.key if has_sheet(source, options.key) else None
        inner = replace(inner, bag=options.bag, labels_apart=True, key=key)
        rows = open_table(source, inner)
        members = Membership(rows.column(options.bag), rows.place)
        is_listed = pd.Index(members.ids).isin(listed)
        if not (is_listed.all() or (options.skip_unlisted and is_listed.any())):
            raise ValueError(
                f"bags have no row in the table of labels: {listing(members.ids[~is_listed])}. Its "
                f"ids are {listing(listed, 3)}. Add their rows, or pass unlisted='skip'."
            )
        rows = rows.take(np.flatnonzero(is_listed[members.codes]))
        roles = cohort.role_names(table, [label, table.find(outer.group)])
        repeated = set(rows.called([*map(fold, roles)]))
        data = read_table(replace(rows, spare=rows.spare | repeated), inner)
    with errors_about(name_of(labels)):
        is_used = pd.Index(listed).isin(data.bag_ids)
        if unused := [name for name in listed[~is_used] if name]:
            warn(f"Ids in the table of labels have no instances: {listing(unused)}.")
        table = table.take(np.flatnonzero(is_used[codes]))
        owners = Membership(table.column(options.bag), table.place)
        at = pd.Index(owners.ids).get_indexer(data.bag_ids)
        y = owners.labels(None if label is None else table.columns[label], outer)
        if outer.group is not None:
            data = replace(data, groups=owners.groups(table.column(outer.group))[at])
    if outer.keep:
        kept = table.describe(outer).iloc[owners.first[at]].to_dict("records")
        infos = data.instance_info or [pd.DataFrame(index=range(len(bag))) for bag in data.bags]
        infos = [info.assign(**values) for info, values in zip(infos, kept, strict=True)]
        data = replace(data, instance_info=infos)
    return replace(data, y=None if y is None else y[at])
