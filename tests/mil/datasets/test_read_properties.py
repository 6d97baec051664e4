"""Every text layout gives back what was written, and damage raises nothing but ValueError."""

import csv
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mil.datasets import read_bags


def instances(bags):
    return [(i, label, row) for i, (label, bag) in enumerate(bags, 1) for row in bag]


def joined(items, separator=","):
    return separator.join(map(str, items))


def lines(items):
    return joined(items, "\n") + "\n"


def features(bags):
    return [f"f{j}" for j in range(len(bags[0][1][0]))]


def headed(bags):
    rows = [[i, label, *row] for i, label, row in instances(bags)]
    return {"m": lines(map(joined, [["bag", "label", *features(bags)], *rows]))}


def uci(bags):
    rows = ([i, f"pose{n}", *row, f"{y}."] for n, (i, y, row) in enumerate(instances(bags)))
    return {"m": lines(map(joined, rows))}


def c45(bags):
    schema = ["0,1,2.", "id: 1,2.", "pose_id: a,b.", *(f"{f}: continuous." for f in features(bags))]
    return {"m.data": uci(bags)["m"], "m.names": lines(schema)}


def arff(bags):
    header = ["@relation r", "@attribute id string", "@attribute bag relational"]
    header += [f"@attribute {name} numeric" for name in features(bags)]
    header += ["@end bag", "@attribute y {0,1,2}", "@data"]
    rows = [(i, joined(map(joined, bag), r"\n"), y) for i, (y, bag) in enumerate(bags, 1)]
    return {"m": lines(header + ['{},"{}",{}'.format(*row) for row in rows])}


def svm(bags):
    def pairs(row):
        return joined((f"{j}:{x}" for j, x in enumerate(row, 1) if x or j == len(row)), " ")

    return {"m": lines(f"{n}:{i}:{y} {pairs(x)}" for n, (i, y, x) in enumerate(instances(bags)))}


def lj(bags):
    body = [item for y, bag in bags for item in (len(bag), *np.ravel(bag), "# Label", y)]
    return {"m": lines(["# Dimensions", len(features(bags)), len(bags), *body])}


def three_files(bags):
    ids, labels, rows = zip(*instances(bags), strict=True)
    data = lines(joined(column, "\t") for column in zip(*rows, strict=True))
    return {"data.csv": data, "bagids.csv": lines(ids), "labels.csv": lines(labels)}


WRITERS = [headed, uci, c45, arff, svm, lj, three_files]
NUMBERS = st.floats(-1e30, 1e30).filter(lambda x: x == 0 or abs(x) > 1e-30)
SAMPLE = [(1, [[1.5, -2.0], [0.0, 3e-7]]), (0, [[4.25, 5.0]]), (1, [[6.0, 7.0], [8.0, 9.5]])]
JUNK = [bytes([byte]) for byte in b"\0\xff\x81\n\r\t ,;:.'\"\\{%#|@?-e0"]
JUNK += [b"", b"nan", b"1e999", b"9" * 13, b"\n@end\n", b"\xef\xbb\xbf", "²".encode()]


@st.composite
def labelled_bags(draw):
    width = draw(st.integers(1, 3))
    bag = st.lists(st.lists(NUMBERS, min_size=width, max_size=width), min_size=1, max_size=3)
    return draw(st.lists(st.tuples(st.integers(0, 2), bag), min_size=1, max_size=4))


def save_and_read(folder, files, writer):
    for name, content in files.items():
        (folder / name).write_bytes(content)
    options = {"bag": 0, "label": -1, "ignore": 1} if writer is uci else {}
    return read_bags(folder / next(iter(files)), **options)


def assert_equal(data, bags, ids):
    assert data.bag_ids.tolist() == ids
    assert data.y.tolist() == [label for label, _ in bags]
    for found, (_, bag) in zip(data.bags, bags, strict=True):
        # Older versions of pandas round the last digits.
        np.testing.assert_allclose(found, np.array(bag), rtol=1e-12, strict=True)


@pytest.mark.parametrize("writer", WRITERS)
@given(bags=labelled_bags(), end=st.sampled_from(["\n", "\r\n"]))
def test_round_trip(tmp_path, writer, bags, end):
    files = {name: text.replace("\n", end).encode() for name, text in writer(bags).items()}
    ids = [str(i + 1) for i in range(len(bags))]
    assert_equal(save_and_read(tmp_path, files, writer), bags, ids)


@pytest.mark.filterwarnings("ignore:.*bag id")
@given(
    bags=labelled_bags(),
    ids=st.lists(
        st.text("07.,;'\"# aé€", min_size=1).map(str.strip).filter(bool),
        min_size=4,
        max_size=4,
        unique=True,
    ),
    marks=st.sampled_from([",.", ",,", ";.", ";,", "\t.", "\t,"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    title=st.sampled_from(["", "Results, 2024\n\n"]),
)
def test_round_trip_of_any_ids_in_any_dialect(tmp_path, bags, ids, marks, encoding, title):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=marks[0])
    writer.writerow([*features(bags), "Label", "Bag"])
    for i, label, row in instances(bags):
        writer.writerow([*(f"{x:.16e}".replace(".", marks[1]) for x in row), label, ids[i - 1]])
    files = {"m": (title + text.getvalue()).encode(encoding)}
    assert_equal(save_and_read(tmp_path, files, headed), bags, ids[: len(bags)])


@pytest.mark.filterwarnings("error", "ignore::UserWarning")
@pytest.mark.parametrize("writer", WRITERS)
def test_damaged_copies(tmp_path, writer, n_copies=150):
    rng = np.random.default_rng(0)
    refused = 0
    for _ in range(n_copies):
        files = {name: text.encode() for name, text in writer(SAMPLE).items()}
        for name in rng.choice(list(files), size=rng.integers(1, 4)):
            at, cut = rng.integers(len(files[name]) + 1), rng.choice([0, 1, 1, 5, 1000])
            files[name] = files[name][:at] + JUNK[rng.integers(len(JUNK))] + files[name][at + cut :]
        try:
            data = save_and_read(tmp_path, files, writer)
        except ValueError as error:
            assert type(error) is ValueError and str(error).startswith(str(tmp_path))
            refused += 1
        else:
            assert len(data.bags) == len(data.bag_ids) > 0
            assert all(bag.size and np.isfinite(bag).all() for bag in data.bags)
    assert refused > n_copies / 4
