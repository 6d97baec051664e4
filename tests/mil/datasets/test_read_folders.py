"""Folders of one file per bag."""

import sys

import h5py
import numpy as np
import pandas as pd
import psutil
import pytest

from mil.datasets import read_bags

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

BAGS = {"7": [[1, 2]], "007": [[3, 4], [5, 6]], "a.1": [[7, 8]]}
TABLE = "patient,slide,diagnosis\n01,7.svs,ill\n01,007.ome.tif,well\n02,a.1,ill\n"


@pytest.fixture
def folder(tmp_path):
    for name, bag in BAGS.items():
        np.save(tmp_path / f"{name}.npy", np.float32(bag))
    (tmp_path / "._7.npy").write_text("left by macOS")
    (tmp_path / "slides.csv").write_text(TABLE)
    return tmp_path


def assert_bags(data):
    assert dict(zip(data.bag_ids, (bag.tolist() for bag in data.bags), strict=True)) == BAGS
    assert all(bag.dtype == np.float32 for bag in data.bags)


def test_npy(folder):
    data = read_bags(folder, bag="slide", label="diagnosis", group="patient")
    assert_bags(data)
    assert data.bag_ids.tolist() == list(BAGS)
    assert (data.y.tolist(), data.groups.tolist()) == (["ill", "well", "ill"], ["01", "01", "02"])


@pytest.mark.parametrize(
    "text",
    [
        "slide,diagnosis\n7,ill\n007,well\na.1,ill\n",
        "7,ill\n007,well\na.1,ill\n",
        "Slides\n\nLabel;File;Age\nill;7.npy;50\nwell;007.npy;\nill;a.1.npy;61\n",
    ],
)
def test_the_tables_columns_are_guessed(folder, text):
    (folder / "slides.csv").write_text(text)
    assert_bags(data := read_bags(folder))
    assert data.y.tolist() == ["ill", "well", "ill"]


def test_a_table_from_elsewhere_or_none(folder):
    frame = pd.DataFrame({"slide": ["a.1", "7", "007"], "label": [2, 0, 1]})
    assert_bags(data := read_bags(folder, table=frame))
    assert data.y.tolist() == [2, 0, 1]
    assert read_bags(folder, label=False).y is None
    (folder / "slides.csv").unlink()
    assert_bags(data := read_bags(folder))
    assert data.y is None
    with pytest.raises(ValueError, match="pass table="):
        read_bags(folder, label="diagnosis")


def test_no_file_stays_open(folder):
    data = read_bags(folder, label=False)
    assert not [file for file in psutil.Process().open_files() if file.path.endswith(".npy")]
    assert all(bag.flags.owndata for bag in data.bags)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (TABLE + "02,a.2,ill\n", "no file, from line 5 on: 'a.2'"),
        (TABLE.replace("02,a.1,ill\n", ""), r"no label: 'a\.1\.npy'"),
        (TABLE.replace("well", ""), r"line 3 \(bag '007'\) has no label"),
        (TABLE + "01,7.ndpi,well\n", "bag '7' has labels that disagree"),
    ],
)
def test_a_bad_table(folder, table, message):
    (folder / "slides.csv").write_text(table)
    with pytest.raises(ValueError, match=rf"slides\.csv: .*{message}"):
        read_bags(folder, label="diagnosis")


class Tripwire:
    def __reduce__(self):
        return pytest.fail, ("A pickle was loaded.",)


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.ones((1, 3)), "3 features, but 007.npy has 2"),
        (np.ones(2), r"shape \(2,\)"),
        (np.ones((0, 2)), r"shape \(0, 2\)"),
        (np.array([[1, np.nan]]), "instance 1 has a missing value in feature 2"),
        (np.array([[Tripwire()]]), "plain numbers"),
    ],
)
def test_a_bad_bag(folder, array, message):
    np.save(folder / "7.npy", array)
    with pytest.raises(ValueError, match=rf"7\.npy: .*{message}"):
        read_bags(folder, label=False)


def test_a_header_that_claims_a_billion_instances(folder):
    with (folder / "7.npy").open("wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": (10**9, 2)}
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(ValueError, match=r"7\.npy: it is truncated"):
        read_bags(folder, label=False)


def test_h5(tmp_path, monkeypatch):

    def save(name, key, **content):
        with h5py.File(tmp_path / f"{name}.h5", "w") as file:
            file.create_dataset(key, **content)
            file["coords"] = [[0, 9]]

    for (name, bag), key in zip(BAGS.items(), ("features", "feats", "feats"), strict=True):
        save(name, key, data=np.float16(bag))
    assert_bags(read_bags(tmp_path))
    assert read_bags(tmp_path, key="coords").bags[0].tolist() == [[0, 9]]
    save("7", "embedding", data=[[1, 2]])
    with pytest.raises(ValueError, match=r"7\.h5: .*'coords', 'embedding'.*key="):
        read_bags(tmp_path)
    save("7", "feats", shape=(10**9, 2), dtype="f4", chunks=True)
    with pytest.raises(ValueError, match=r"7\.h5: .*past the limit"):
        read_bags(tmp_path)
    (tmp_path / "7.h5").write_bytes((tmp_path / "7.h5").read_bytes()[:500])
    with pytest.raises(ValueError, match=r"7\.h5: it is truncated"):
        read_bags(tmp_path)
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(ImportError, match=r"io extra"):
        read_bags(tmp_path)


def test_what_is_not_such_a_folder(folder):
    with pytest.raises(ValueError, match="Pass the folder"):
        read_bags(folder / "7.npy", label="diagnosis")
    (folder / "empty").mkdir()
    with pytest.raises(ValueError, match="neither"):
        read_bags(folder / "empty")
    (folder / "7.h5").touch()
    with pytest.raises(ValueError, match="the same id"):
        read_bags(folder)


def labels(**columns):
    return pd.DataFrame({"slide": list(BAGS), "label": [1, 0, 1]} | columns)


def test_h5_as_pathology_pipelines_write_it(tmp_path):
    for name, bag in BAGS.items():
        with h5py.File(tmp_path / f"{name}.h5", "w") as file:
            file["features"], file["coords"] = np.float32([bag]), np.array([bag]) * 256
            file["tile"] = [f"0{i}" for i in range(len(bag))]
    assert_bags(data := read_bags(tmp_path, table=labels(age=[5, 6, 7]), keep=["tile", "x", "age"]))
    expected = {"x": [768, 1280], "y": [1024, 1536], "tile": ["00", "01"], "age": [6, 6]}
    assert data.instance_info[1].to_dict("list") == expected
    single = read_bags(tmp_path / "007.h5")
    assert (single.bags[0].tolist(), single.bag_ids.tolist()) == (BAGS["007"], ["007"])
    assert list(single.instance_info[0]) == ["x", "y"]
    with pytest.raises(ValueError, match="no 'tiles' to keep"):
        read_bags(tmp_path, keep="tiles")
    with h5py.File(tmp_path / "007.h5", "a") as file:
        file["bag_ids"] = [1, 2]
    with pytest.raises(ValueError, match="'bag_ids' names several bags"):
        read_bags(tmp_path / "007.h5")


@pytest.mark.parametrize("pattern", ["site{i}/{name}.npy", "{name}/features.npy"])
def test_subfolders(tmp_path, pattern):
    paths = [pattern.format(i=i % 2, name=name) for i, name in enumerate(BAGS)]
    for path, bag in zip(paths, BAGS.values(), strict=True):
        (tmp_path / path).parent.mkdir(exist_ok=True)
        np.save(tmp_path / path, np.float32([bag]))
    windows = [path.replace("/", "\\") for path in paths]
    for entries in (list(BAGS), paths, windows, [str(tmp_path / path) for path in paths]):
        assert_bags(data := read_bags(tmp_path, table=labels(slide=entries)))
        assert data.y.tolist() == [1, 0, 1]
    labels(path=paths).to_csv(tmp_path / "list.csv")
    assert_bags(read_bags(tmp_path / "list.csv", file="path", bag="slide"))
    with pytest.raises(ValueError, match="Pass file='path'"):
        read_bags(tmp_path / "list.csv", bag="slide")


def test_the_same_name_in_two_subfolders(tmp_path):
    for value, path in enumerate(["a/1.npy", "b/1.npy", "b/2.npy"]):
        (tmp_path / path).parent.mkdir(exist_ok=True)
        np.save(tmp_path / path, [[value]])
    data = read_bags(tmp_path, table=labels(slide=["b/1", "a/1.svs", "2"]))
    assert [bag.item() for bag in data.bags] == [1, 0, 2]
    assert data.bag_ids.tolist() == ["b/1", "a/1", "2"]
    with pytest.raises(ValueError, match="another folder both lead to"):
        read_bags(tmp_path, table=labels(slide=["old/2", "b/2", "a/1"]), unlisted="skip")


def test_part_of_a_cohort(folder):
    with pytest.raises(ValueError, match="unlisted='skip'"):
        read_bags(folder, table=labels()[1:])
    data = read_bags(folder, table=labels()[1:], unlisted="skip")
    assert (data.bag_ids.tolist(), data.y.tolist()) == (["007", "a.1"], [0, 1])


def test_a_patients_slides_as_one_bag(folder):
    (folder / "slides.csv").write_text(TABLE.replace("well", "ill"))
    for options in ({"label": "diagnosis"}, {"label": 2, "file": "slide"}, {"label": False}):
        data = read_bags(folder, bag="patient", **options)
        assert [bag.tolist() for bag in data.bags] == [[[1, 2], [3, 4], [5, 6]], [[7, 8]]]
        assert data.bag_ids.tolist() == ["01", "02"]
        assert data.instance_info[0]["file"].tolist() == ["7", "007", "007"]
    with pytest.raises(ValueError, match="pass file="):  # patient 7 is not slide 7
        read_bags(folder, table=labels(patient=[7, 7, 7]), bag="patient")
    twice = labels(slide=["7", "7", "007"], patient=["p", "q", "q"], label=1)
    with pytest.raises(ValueError, match=r"puts 7\.npy into a second bag"):
        read_bags(folder, table=twice, bag="patient", unlisted="skip")


@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "csv.zip"])
def test_one_table_per_bag(tmp_path, suffix):
    for i, (name, bag) in enumerate(BAGS.items()):
        rows = pd.DataFrame(bag, columns=["u", "v"]).assign(slide=name, label=1, tile="t", note="n")
        rows.iloc[:, :: -1 if i else 1].to_csv(tmp_path / f"{name}.{suffix}")
    options = {"bag": "slide", "keep": "tile", "ignore": "note"}
    with pytest.raises(ValueError, match="pass table="):
        read_bags(tmp_path, **options)
    labels().to_csv(tmp_path / "labels.csv", index=False)
    data = read_bags(tmp_path, **options)
    assert [bag.tolist() for bag in data.bags] == list(BAGS.values())
    assert (data.feature_names, data.y.tolist()) == (("u", "v"), [1, 0, 1])
    assert data.instance_info[1].to_dict("list") == {"tile": ["t", "t"]}
    rows.assign(w=1).to_csv(tmp_path / f"a.1.{suffix}")
    with pytest.raises(ValueError, match=r"a\.1\.csv.*: only it or 7\.csv.* has 'w'"):
        read_bags(tmp_path, **options)


def test_tables_that_pandas_wrote_from_arrays(tmp_path):
    for name, bag in BAGS.items():
        pd.DataFrame(bag).to_csv(tmp_path / f"{name}.csv", index=False)
    with pytest.raises(ValueError, match="header=True or header=False"):
        read_bags(tmp_path, table=labels())
    data = read_bags(tmp_path, table=labels(), header=True)
    assert [bag.tolist() for bag in data.bags] == list(BAGS.values())


def test_a_label_repeated_in_the_bags_tables_is_no_feature(tmp_path):
    for slide in (1, 2):
        (tmp_path / f"{slide}.csv").write_text(f"slide,grade,u\n{slide},{slide},0.5\n")
    data = read_bags(tmp_path, table=pd.DataFrame({"slide": [1, 2], "grade": [1, 2]}))
    assert data.feature_names == ("u",)


def test_long_tables_are_not_taken_for_bags(tmp_path):
    for name in ("train", "test"):
        (tmp_path / f"{name}.csv").write_text("bag,u\n1,5\n2,6\n")
    with pytest.raises(ValueError, match="'bag' has several values"):
        read_bags(tmp_path, label=False)


def test_key_may_name_the_sheet_of_labels(tmp_path):
    for name, bag in BAGS.items():
        with h5py.File(tmp_path / f"{name}.h5", "w") as file:
            file["features"] = np.float32(bag)
    with pd.ExcelWriter(tmp_path / "cohort.xlsx") as book:
        pd.DataFrame({"note": ["read me"]}).to_excel(book, sheet_name="About")
        labels = pd.DataFrame({"slide": list(BAGS), "label": [1, 0, 1]})
        labels.to_excel(book, sheet_name="Labels", index=False)
    data = read_bags(tmp_path, bag="slide", key="Labels")
    assert_bags(data)
    assert data.y.tolist() == [1, 0, 1]


def test_a_path_never_leads_to_a_sibling_folders_file(tmp_path):
    for name in ("siteA/1.npy", "siteB/2.npy"):
        (tmp_path / name).parent.mkdir()
        np.save(tmp_path / name, np.ones((2, 2)))
    table = pd.DataFrame({"file": ["siteB/1.npy", "siteB/2.npy"], "label": [0, 1]})
    with pytest.raises(ValueError, match=r"ids have no file.*siteB/1"):
        read_bags(tmp_path, table=table, file="file")
    moved = table.assign(file=["/old/siteA/1.npy", "scans/2.svs"])
    assert read_bags(tmp_path, table=moved, file="file").bag_ids.tolist() == ["1", "2"]


def test_unlabelled_files_in_a_subfolder_are_named(folder):
    (folder / "late").mkdir()
    np.save(folder / "late/9.npy", np.ones((2, 2)))
    with pytest.warns(UserWarning, match=r"subfolders were not read: 'late/9\.npy'"):
        assert len(read_bags(folder, label=False).bags) == 3


def test_a_header_of_numbers_that_only_the_whole_folder_shows(tmp_path):
    for i in range(3):
        (tmp_path / f"{i}.csv").write_text(f"532.1,405.5\n0.{i},0.7\n0.4,0.{i}\n")
    with pytest.raises(ValueError, match="every file starts with the same row"):
        read_bags(tmp_path, label=False)
    assert read_bags(tmp_path, label=False, header=True).feature_names == ("532.1", "405.5")


def test_each_split_may_have_columns_of_its_own_length(tmp_path):
    for i in range(5):
        np.save(tmp_path / f"s{i}.npy", [[i]])
    text = "train,train_y,test,test_y,site\ns0,0,,,A\ns1,1,s3,1,B\ns2,0,s4,0,C\n"
    (tmp_path / "fold.csv").write_text(text)
    how = {"bag": "test", "label": "test_y", "keep": "site", "unlisted": "skip"}
    data = read_bags(tmp_path, **how)
    assert [bag.item() for bag in data.bags] == [3, 4] and data.y.tolist() == [1, 0]
    assert [info["site"].item() for info in data.instance_info] == ["B", "C"]
    (tmp_path / "fold.csv").write_text(text.replace("s4", ""))
    with pytest.raises(ValueError, match="line 4 has no bag id"):
        read_bags(tmp_path, **how)


def test_bags_and_their_list_both_with_the_default_header_of_pandas(tmp_path):
    bags = np.random.default_rng(0).normal(size=(4, 2, 3))
    for i, bag in enumerate(bags):
        pd.DataFrame(bag).to_csv(tmp_path / f"s{i}.csv", index=False)
    listing = pd.DataFrame([f"s{i}.csv" for i in range(4)]).assign(label=[0, 1, 0, 1])
    listing.to_csv(tmp_path / "labels.csv", index=False)
    np.testing.assert_allclose(read_bags(tmp_path, header=True).bags, bags)
    with pytest.warns(UserWarning, match="pass header=True"):
        read_bags(tmp_path, header=False)


@pytest.mark.parametrize(("holder", "attribute"), [("/", "extractor"), ("feats", "encoder_name")])
def test_features_from_two_extractors(tmp_path, holder, attribute):
    h5py = pytest.importorskip("h5py")

    def save(name, extractor):
        with h5py.File(tmp_path / f"{name}.h5", "w") as file:
            file["feats"] = np.ones((2, 2))
            file[holder].attrs.update({attribute: extractor, "slide": name})

    save("a", "one"), save("b", "one")
    assert len(read_bags(tmp_path).bags) == 2
    save("c", "two")
    with pytest.warns(UserWarning, match="one in a.h5.*two in c.h5"):
        read_bags(tmp_path)
