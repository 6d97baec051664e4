"""How the report reads its first file, and a second one like it."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from report_runs import BAGS, IDS, LABELS, Y, read, rows


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch, cache):
    monkeypatch.chdir(tmp_path)
    rows().to_csv("slides.csv", index=False)
    new = rows()[["depth", "slide", "hue", "area"]].rename(columns=str.upper)
    new.assign(note="x").to_csv("new.csv", index=False)
    return tmp_path


def test_one_more_csv_of_a_folder_is_one_bag():
    Path("slides").mkdir()
    for i, bag in enumerate(BAGS):
        pd.DataFrame(bag, columns=list("abc")).to_csv(f"slides/s{i}.csv", index=False)
    pd.DataFrame({"slide": [f"s{i}" for i in range(40)], "diagnosis": Y}).to_csv(
        "y.csv", index=False
    )
    pd.DataFrame(BAGS[0][:, ::-1], columns=list("cba")).to_csv("new.csv", index=False)
    new = read(path="slides", table="y.csv", group=None, predict="new.csv").new
    assert new.bag_ids.tolist() == ["new"]
    np.testing.assert_allclose(new.bags[0], BAGS[0])


def test_a_number_is_a_name_before_it_is_a_position(capsys):
    rows().rename(columns={"diagnosis": "1", "area": "2"}).to_csv("slides.csv", index=False)
    data = read(label=1, ignore="2").data
    assert re.search("label=1 is taken as the column named '1'.*'hue'", capsys.readouterr().err)
    assert (data.y.tolist(), data.feature_names) == (LABELS[Y].tolist(), ("hue", "depth"))
    assert read(label="1", bag="3", ignore=-6).data.feature_names == ("hue", "depth")


def test_a_sheet_may_be_named_by_a_number():
    with pd.ExcelWriter("slides.xlsx") as workbook:
        rows().head(3).to_excel(workbook, sheet_name="2023", index=False)
        rows(Y).query("slide != '=1+1'").to_excel(workbook, sheet_name="2024", index=False)
    assert len(read(path="slides.xlsx", key=2024).data.bags) == 39


def test_both_files_are_read_in_the_given_encoding():
    names = np.array(["здоров", "болен"])
    rows(names[Y]).rename(columns={"hue": "цвет"}).to_csv(
        "slides.csv", index=False, encoding="cp1251"
    )
    made = read(encoding="cp1251", pos_label="болен", predict="slides.csv")
    assert made.new.feature_names == ("area", "цвет", "depth")


def test_a_sparse_second_file_may_end_at_another_feature():
    for name, more in (("old.txt", " 3:1"), ("new.txt", "")):
        Path(name).write_text("".join(f"0:{i}:{i % 2} 1:{i} 2:1{more}\n" for i in range(10)))
    made = read(path="old.txt", predict="new.txt", bag=None, label=None, group=None)
    assert made.new.bags[4].tolist() == [[4, 1, 0]]


def test_a_second_file_without_names_goes_by_position():
    for name in ("slides.csv", "new.csv"):
        rows().to_csv(name, index=False, header=False)
    made = read(bag=3, label=4, group=5, predict="new.csv")
    np.testing.assert_array_equal(np.vstack(made.new.bags), np.vstack(made.data.bags))


def test_one_new_bag_needs_neither_an_id_nor_the_first_files_sheet():
    with pd.ExcelWriter("slides.xlsx") as book:
        rows()[:1].to_excel(book, sheet_name="About", index=False)
        rows(Y).query("slide != '=1+1'").to_excel(book, sheet_name="Tiles", index=False)
    pd.DataFrame(BAGS[0][:, ::-1], columns=["depth", "hue", "area"]).to_excel(
        "new.xlsx", index=False
    )
    new = read(path="slides.xlsx", key="Tiles", predict="new.xlsx").new
    assert new.bag_ids.tolist() == ["new"]
    np.testing.assert_allclose(new.bags[0], BAGS[0])


def test_new_bags_stay_apart_when_their_ids_are_also_kept():
    rows()[["slide", "area", "hue", "depth"]].to_csv("new.csv", index=False)
    assert read(keep="slide", predict="new.csv").new.bag_ids.tolist() == IDS


def test_labels_in_a_second_table_and_a_bag_of_two_columns():
    wells = rows(Y, ids=range(40)).eval("plate = slide // 10").eval("well = slide % 10")
    wells[["plate", "well", "area", "hue", "depth"]].to_csv("cells.csv", index=False)
    wells[["plate", "well", "diagnosis", "patient"]].drop_duplicates()[::-1].to_csv(
        "y.csv", index=False
    )
    for bag in ("plate,well", ["plate", "well"]):
        made = read(path="cells.csv", table="y.csv", bag=bag, predict="cells.csv")
        assert made.data.y.tolist() == Y.tolist()
        assert made.new.bag_ids.tolist() == made.data.bag_ids.tolist()
    labelled = made.request.layout.read(Path("cells.csv"), made.features, Path("y.csv"))
    assert labelled.y.tolist() == Y.tolist()


def test_a_name_with_a_comma_is_one_column():
    rows().rename(columns={"slide": "slide, id"}).to_csv("slides.csv", index=False)
    assert read(bag="slide, id", predict="slides.csv").new.bag_ids.tolist() == IDS


def test_guessed_columns_are_guessed_in_the_second_file_too():
    table = rows(Y).rename(columns={"diagnosis": "label", "slide": "bag"})
    table.to_csv("slides.csv", index=False)
    assert read(bag=None, label=None, predict="slides.csv").new.y.tolist() == Y.tolist()


def test_a_column_of_vectors_and_a_kept_column_that_is_gone():
    table = rows(Y).reset_index(drop=True)
    table["emb"] = list(table[["area", "hue", "depth"]].to_numpy())
    table[["slide", "diagnosis", "emb", "patient"]].to_parquet("old.parquet")
    table[["emb", "slide"]].to_parquet("new.parquet")
    new = read(path="old.parquet", group=None, keep="patient", predict="new.parquet").new
    np.testing.assert_array_equal(np.vstack(new.bags), np.vstack(BAGS))
