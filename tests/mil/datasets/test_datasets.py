import hashlib
import threading
import time
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from click.testing import CliRunner

from mil.datasets import (
    COREL_CATEGORIES,
    _benchmarks,
    benchmarks,
    corel_name,
    load,
    make_bags,
    make_lennard_jones,
)
from mil.datasets._benchmarks import BENCHMARKS, downloads
from mil.datasets._files import File
from mil.datasets._generators import binding_energy
from milbook.cli import main


@pytest.mark.parametrize(
    ("name", "counts", "shape", "total"),
    [
        ("musk1", [45, 47], (476, 166), -4181318),
        ("musk2", [63, 39], (6598, 166), -50390474),
        ("elephant", [100, 100], (1391, 230), -1550.882845),
        ("fox", [100, 100], (1320, 230), -1034.22145),
        ("tiger", [100, 100], (1220, 230), 4195.072893),
        ("corel10", [100] * 10, (4306, 9), 89445.883095),
        ("corel20", [100] * 20, (7947, 9), 155704.240365),
    ],
)
def test_sets_have_their_known_sizes_and_sums(load_fetched, name, counts, shape, total):
    data = load_fetched(name)
    assert np.bincount(data.y).tolist() == counts
    assert np.vstack(data.bags).shape == shape
    assert np.vstack(data.bags).sum() == pytest.approx(total, abs=1e-5)
    assert len(set(data.bag_ids)) == len(data.bags)


@pytest.mark.parametrize(
    ("name", "counts", "shape"),
    [
        ("mutagenesis1", [63, 125], (10486, 7)),
        ("mutagenesis2", [29, 13], (2132, 7)),
        ("newsgroups1", [50, 50], (5443, 200)),
        ("newsgroups-hockey", [50, 50], (1982, 200)),
        ("protein", [168, 25], (26611, 9)),
        ("ucsb-breast", [32, 26], (2002, 708)),
        ("web1", [54, 21], (2212, 5863)),
    ],
)
def test_the_wider_sets_have_their_known_sizes(load_fetched, name, counts, shape):
    data = load_fetched(name)
    assert np.bincount(data.y).tolist() == counts
    assert np.vstack(data.bags).shape == shape
    assert len(set(data.bag_ids)) == len(data.bags)


def test_a_bag_of_posts_is_positive_if_one_is_about_hockey(load_fetched):
    data = load_fetched("newsgroups-hockey")
    assert np.concatenate(data.instance_labels).sum() == 67
    assert [labels.max() for labels in data.instance_labels] == data.y.tolist()


def test_the_birds_labelled_segments_agree_with_their_recordings(load_fetched):
    names = [name for name in BENCHMARKS if name.startswith("birds") and "ungrouped" not in name]
    species = [load_fetched(name) for name in names]
    positives = [data.y.sum() for data in species]
    assert positives == [197, 109, 165, 82, 20, 90, 15, 117, 89, 63, 79, 103, 46]
    for data in species:
        assert (len(data.bags), *np.vstack(data.bags).shape) == (548, 10232, 38)
        assert list(map(len, data.instance_labels)) == list(map(len, data.bags))
        assert (np.concatenate(data.instance_labels) != -1).sum() == 4998
        assert all(data.y[[1 in labels for labels in data.instance_labels]])
    assert sum((np.concatenate(data.instance_labels) == 1).sum() for data in species) == 4998


@pytest.mark.parametrize(
    ("name", "positive_regions", "negative_regions"),
    [("buses-dinosaurs", 759, 200), ("buildings-horses", 310, 389)],
)
def test_the_first_of_two_categories_is_positive(name, positive_regions, negative_regions):
    data = load(name)
    regions = np.bincount(data.y, weights=list(map(len, data.bags)))
    assert regions.tolist() == [negative_regions, positive_regions]


def test_checksums_are_those_in_released_stores():
    released = {
        "musk1": "3d28b86044ddffd1", "musk2": "ab2c32806e10972c", "elephant": "f4fcf0dcb087ef59",
        "fox": "001240bc9e8b2fbf", "tiger": "b2fdb090908002e6", "corel10": "0b3bfa06beef45a2",
        "corel20": "0b3bfa06beef45a2", "buses-dinosaurs": "0b3bfa06beef45a2",
        "lj-16.30.2": "fbff7313852a8247", "lj-80.166.1": "a7033a95592eb55a",
        "lj-160.166.1": "d98c66bc7564c6af",
    }  # fmt: skip
    assert {name: BENCHMARKS[name].checksum for name in released} == released


def test_corel_is_in_chen_and_wangs_order():
    regions = np.reshape(list(map(len, load("corel20").bags)), (20, 100)).sum(axis=1)
    assert regions[:10].tolist() == [484, 354, 310, 759, 200, 302, 446, 389, 338, 724]
    assert regions[10:].tolist() == [380, 280, 519, 352, 493, 256, 230, 432, 334, 365]


@pytest.mark.parametrize(
    ("name", "n_bags", "shape", "variance"),
    [
        ("lj-16.30.2", 60, (245, 30), 0.078),
        ("lj-80.166.1", 92, (359, 166), 0.060),
        ("lj-160.166.1", 92, (359, 166), 0.060),
    ],
)
def test_lj_sets(load_fetched, name, n_bags, shape, variance):
    data, shuffled = load_fetched(name), BENCHMARKS[name].prepared()
    assert len(data.bags) == len(load(name, subset="test").bags) == n_bags
    assert np.vstack(data.bags).shape == shape
    assert data.y.var() == pytest.approx(variance, abs=2e-3)
    still_first = [(a[0] == b[0]).all() for a, b in zip(data.bags, shuffled.bags, strict=True)]
    assert np.mean(still_first) < 0.5


def test_an_unknown_name_lists_the_known():
    with pytest.raises(ValueError, match=r"no data set 'musk'.*musk1, musk2"):
        load("musk")


def test_missing_and_damaged_files_say_what_to_do(cache, tmp_path, monkeypatch):
    monkeypatch.setenv("MIL_DATA", str(tmp_path))
    with pytest.raises(FileNotFoundError, match=r"mil-book fetch.*MIL_DATA"):
        load("lj-16.30.2")
    (tmp_path / "LJ-16.30.2").write_text("30\n")
    with pytest.raises(ValueError, match=r"LJ-16.30.2 is damaged.*mil-book fetch"):
        load("lj-16.30.2")


@pytest.fixture
def served(tmp_path, cache, monkeypatch):
    """A folder served on loopback, which holds the only two sets that `fetch` knows."""
    folder = tmp_path / "served"
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}/"
    records = {}
    for name, file, content in [("fox", "Fox/data.csv", b"1\t2\n"), ("web1", "web.csv", b"3\n")]:
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        (folder / file).write_bytes(content)
        files = (File(file, hashlib.sha256(content).hexdigest(), address),)
        records[name] = replace(BENCHMARKS[name], files=files)
    monkeypatch.setattr(_benchmarks, "BENCHMARKS", records)
    monkeypatch.delenv("MIL_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(time, "sleep", lambda seconds: None)  # the pause before another attempt
    yield folder
    server.shutdown()
    server.server_close()


def test_fetch_downloads_once_and_repairs(served, cache):
    assert CliRunner().invoke(main, ["fetch"]).exit_code == 0
    (served / "web.csv").unlink()
    (cache / "data/Fox/data.csv").write_text("damaged")
    assert CliRunner().invoke(main, ["fetch"]).exit_code == 0
    assert (cache / "data/Fox/data.csv").read_bytes() == b"1\t2\n"


def test_fetch_takes_only_the_named_sets(served, cache):
    assert CliRunner().invoke(main, ["fetch", "web1"]).exit_code == 0
    assert [path.name for path in cache.rglob("*.csv")] == ["web.csv"]


def test_fetch_tries_again_after_a_failure(served, cache, monkeypatch):
    (served / "web.csv").unlink()
    monkeypatch.setattr(time, "sleep", lambda seconds: (served / "web.csv").write_bytes(b"3\n"))
    assert CliRunner().invoke(main, ["fetch", "web1"]).exit_code == 0
    assert (cache / "data/web.csv").read_bytes() == b"3\n"


def test_fetch_keeps_nothing_that_fails_its_checksum(served, cache):
    (served / "Fox/data.csv").write_text("something else")
    result = CliRunner().invoke(main, ["fetch"])
    assert result.exit_code == 1
    assert "Could not fetch" in result.output
    assert not [path for path in cache.rglob("*") if path.is_file()]


def test_sets_that_share_files_download_them_once():
    assert len(downloads(["musk1", "birds-brcr", "birds-weta"])) == 3
    assert [file.name for file in downloads(["lj-16.30.2"])] == ["LJ-16.30.2", "LJ-16.30.2.test"]


@pytest.mark.parametrize("size", [5, 50])
def test_balance_and_witness_rate_do_not_depend_on_bag_size(size):
    bags, y, truth = make_bags(
        1000, bag_size=size, positive_rate=0.3, witness_rate=0.3,
        return_instance_labels=True, random_state=0,
    )  # fmt: skip
    truth = np.array(truth)
    assert y.sum() == 300
    np.testing.assert_array_equal(truth.max(axis=1), y)
    assert truth[y == 1].mean() == pytest.approx(0.3, abs=0.02)
    assert np.linalg.norm(np.array(bags)[truth == 1].mean(axis=0)) == pytest.approx(5, abs=0.1)


def test_lennard_jones_labels():
    sigma, ideal = np.array(1.75), np.array(10.0)
    gap = 2 ** (1 / 6) * sigma - sigma  # where the potential crosses zero
    np.testing.assert_allclose(
        binding_energy(ideal + np.array([0, gap]), ideal, sigma), [1, 0], atol=1e-12
    )
    _, y, truth = make_lennard_jones(200, return_instance_labels=True, random_state=0)
    np.testing.assert_array_equal(y, [labels.max() for labels in truth])
    assert y.min() < 0.3 < 0.7 < y.max() <= 1
    assert len({labels.argmax() for labels in truth}) > 2  # the position gives nothing away


def test_any_corel_categories_have_one_name():
    assert corel_name(" horses,BEACH") == corel_name(["Beach", "Horses"]) == "beach-horses"
    assert corel_name(["Dinosaurs", "Buses"]) in BENCHMARKS
    assert [corel_name(COREL_CATEGORIES[n - 1 :: -1]) for n in (10, 20)] == ["corel10", "corel20"]
    assert np.bincount(load("horses-beach").y).tolist() == [100, 100]
    assert np.unique(load(corel_name(COREL_CATEGORIES[1:])).y).tolist() == list(range(1, 20))
    with pytest.raises(ValueError, match="Did you mean 'Horses'"):
        load("beach-horse")
    for categories in (["Beach"], ["Beach", "beach", "Food"]):
        with pytest.raises(ValueError, match="two or more"):
            corel_name(categories)


def test_benchmarks_says_which_sets_are_there(cache, monkeypatch):
    monkeypatch.delenv("MIL_DATA", raising=False)
    table = benchmarks(["musk1", "fox", "horses-beach"])
    assert table.available.to_dict() == {"musk1": True, "fox": False, "beach-horses": True}
    assert table.loc["beach-horses", ["repeats", "folds"]].tolist() == [5, 1]


def test_the_plain_name_has_the_groups(load_fetched):
    assert len(set(load_fetched("mutagenesis1").groups)) == 126
    assert load_fetched("mutagenesis1-ungrouped").groups is None
