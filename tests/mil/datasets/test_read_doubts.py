"""Nothing but features becomes a feature, and nothing but a label a class or an id a bag."""

import zipfile

import numpy as np
import pandas as pd
import pytest

from mil.datasets import read_bags

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

# Longer than the rows from which the dialect is told.
ROWS = pd.DataFrame({"bag": np.arange(150) // 3, "label": np.arange(150) // 3 % 2})
ROWS[["u", "v", "w"]] = np.random.default_rng(0).normal(size=(150, 3)).round(4)
TEXT = ROWS.to_csv(index=False)


@pytest.fixture
def read(tmp_path):
    def save_and_read(content, **options):
        text = content if isinstance(content, str) else content.to_csv(index=False)
        (tmp_path / "rows.csv").write_text(text, "utf-8")
        return read_bags(tmp_path / "rows.csv", **options)

    return save_and_read


def with_column(name, values, at=0):
    rows = ROWS.copy()
    rows.insert(at, name, values)
    return rows


@pytest.mark.parametrize("name", ["X", "X.1", "X1", "V1", "...1", "rowid", "index", "Unnamed: 0"])
@pytest.mark.parametrize("index", [range(1, 151), range(149, -1, -1), [1, 2, 3] * 50])
def test_an_index_in_front(read, name, index):
    rows = with_column(name, index)
    assert read(rows).feature_names == read_bags(rows).feature_names == ("u", "v", "w")


@pytest.mark.parametrize("name", ["...3", "Unnamed: 0_x", "__index_level_0__", "index"])
def test_an_index_after_a_join(read, name):
    assert read(with_column(name, range(150), at=3)).feature_names == ("u", "v", "w")


def test_what_may_be_an_index_or_a_label(read):
    for name, values, message in [
        ("X", range(0, 300, 2), "R's row names"),
        ("n", range(150), "counts the rows"),
        ("instance_label", [0, 1] * 75, "If they are labels"),
    ]:
        with pytest.warns(UserWarning, match=message):
            assert read(with_column(name, values)).feature_names[0] == name
    assert read(with_column("X", [0, 256, 512] * 50)).feature_names[0] == "X"
    default_names = with_column("X", range(1, 151)).rename(columns={"u": "X1", "v": "X2"})
    assert read(default_names).feature_names == ("X1", "X2", "w")


def test_a_label_without_a_header_when_none_is_wanted(read):
    text = TEXT.partition("\n")[2]
    assert read(text, label=False).bags[0].shape == (3, 3)
    with pytest.warns(UserWarning, match="If it is the label"):
        read(text, bag=0, label=False)


@pytest.mark.parametrize(
    "header", ["1,2,3,4,5", "slide,y,400,410,420", "scan,y,0.5,0.6,0.9", "scan,y,90,17,40"]
)
def test_a_header_of_numbers(read, header):
    text = TEXT.replace("bag,label,u,v,w", header).replace(",1,", ",ill,").replace(",0,", ",well,")
    with pytest.raises(ValueError, match="header=True or header=False"):
        read(text, bag=0, label=1)
    assert len(read(text, bag=0, label=1, header=True).bags) == 50


def test_a_first_row_of_ordered_numbers(read):
    with pytest.raises(ValueError, match="header=True or header=False"):
        read("slide,400,500\na,5,3\n", bag=0, label=False)
    assert len(read("a,x,1,2,3\nb,y,5,4,6\n", bag=0, label=1).bags) == 2


def test_a_header_of_numbers_that_comes_again(read):
    text = TEXT.replace("u,v,w", "0,1,2")
    with pytest.raises(ValueError, match="line 152 repeats the header"):
        read(text + text)


PLACEHOLDERS = ["#DIV/0!", "#NAME?", "#¡VALOR!", "#NV", "Err:502", "[Not Available]", "'--", "nan"]


@pytest.mark.parametrize("cell", PLACEHOLDERS)
def test_a_placeholder_is_no_class_id_or_group(read, cell):
    for column, what in [("label", "label"), ("bag", "bag id"), ("site", "group")]:
        rows = ROWS.assign(site="s").astype(str)
        rows.loc[147:, column] = cell
        with pytest.raises(ValueError, match=f"line 149 .*has no {what}, but"):
            read(rows, group="site")


def test_other_placeholders_as_labels(read):
    with pytest.raises(ValueError, match=r"no label, but '\[Indeterminate"):
        read(TEXT + "z,[Indeterminate],1,2,3\n")
    with pytest.raises(ValueError, match="no label, but '#REF!'"):
        read(ROWS.assign(label="#REF!"))


def test_words_that_may_be_meant(read):
    with pytest.warns(UserWarning, match="'NA' was read as one bag id, from line 152") as caught:
        assert read(TEXT + "NA,1,1,2,3\n").bag_ids[-1] == "NA"
    assert caught[0].filename == __file__
    with pytest.warns(UserWarning, match="'S 1' and 's.*1' were read as two"):
        read(TEXT + "S 1,1,1,2,3\ns\xa01,1,1,2,3\n")
    with pytest.warns(UserWarning, match=r"'n\.k\.' was read as a class"):
        read(TEXT + "z,n.k.,1,2,3\n")
    assert read("bag,label,x\n#1,+,1\n#2,-,2\n").y.tolist() == ["+", "-"]


def test_long_ids(read, tmp_path):
    pyarrow, parquet = map(pytest.importorskip, ("pyarrow", "pyarrow.parquet"))
    ids = [2**60, 2**60 + 1]
    parquet.write_table(pyarrow.table({"bag": [*ids, None], "x": [1, 2, None]}), tmp_path / "m")
    assert read_bags(tmp_path / "m", label=False).bag_ids.tolist() == list(map(str, ids))
    for rounded in (np.float64(ids), np.float32([2**24, 2**24 + 1]), ["1.23457E+18"] * 2):
        with pytest.raises(ValueError, match="rounded"):
            read_bags(pd.DataFrame({"bag": rounded, "x": [1, 2]}))


def test_stray_quotes(read):
    lines = ROWS.assign(note="ok").to_csv(index=False).splitlines(keepends=True)

    def with_notes(notes):
        return "".join(line.replace("ok", notes.get(i, "ok")) for i, line in enumerate(lines, 1))

    for notes in ({140: '"', 141: '"'}, {140: '"big', 147: 'about 2"'}):
        with pytest.raises(ValueError, match=f"line 140 opens a quote.* line {max(notes)}"):
            read(with_notes(notes), ignore="note")
    sound = with_notes({3: '2" wide', 140: '"folded, torn,\nred, blue, 3 cuts"'})
    assert sum(map(len, read(sound, ignore="note").bags)) == 150


def test_merged_cells(tmp_path):
    pytest.importorskip("openpyxl")
    rows = ROWS[:6].assign(tile=list("abcdef"))
    rows.set_index(["bag", "label", "tile"]).to_excel(tmp_path / "m.xlsx", sheet_name="2024")
    data = read_bags(tmp_path / "m.xlsx", ignore="tile", key=2024)
    assert data.y.tolist() == [0, 1]
    np.testing.assert_array_equal(data.bags, rows[["u", "v", "w"]].to_numpy().reshape(2, 3, 3))


def test_formulas(tmp_path):
    pytest.importorskip("openpyxl")
    path = tmp_path / "m.xlsx"
    ROWS[:3].assign(label="=1*1").to_excel(path, index=False)
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}

    def store(result):
        with zipfile.ZipFile(path, "w") as archive:
            for name, part in parts.items():
                archive.writestr(name, part.replace(b"<v></v>", result).replace(b"<v />", result))

    for result in (b"<v></v>", b"<v>0</v>"):  # as openpyxl and XlsxWriter leave it
        store(result)
        with pytest.raises(ValueError, match=r"row 2 .*formula without a stored result"):
            read_bags(path)
        assert read_bags(path, label=False).feature_names == ("u", "v", "w")
    store(b"<v>1</v>")
    assert read_bags(path).y.tolist() == [1]


def test_row_names_that_outlived_a_filter(read):
    with pytest.warns(UserWarning, match="'V1' was read as a feature"):
        read(with_column("V1", range(0, 300, 2)))


def test_bag_ids_in_what_is_read_as_one_bag(read):
    with pytest.warns(UserWarning, match="'bag' became a feature"):
        read(ROWS.drop(columns="label"), bag=False)


def test_numbers_as_categories_in_parquet(tmp_path):
    ROWS.assign(site=pd.Categorical(np.arange(150) % 4)).to_parquet(tmp_path / "rows.parquet")
    with pytest.warns(UserWarning, match="'site', declared as categories"):
        read_bags(tmp_path / "rows.parquet")


def test_numeric_labels_at_the_end_of_flat_arff(read):
    rows = ROWS[["bag", "u", "v"]].assign(zero=0, wren=ROWS.bag % 3 // 2, robin=ROWS.label)
    head = "".join(f"@attribute {name} numeric\n" for name in rows)
    text = f"@relation birds\n{head}@data\n{rows.to_csv(index=False, header=False)}"
    with pytest.warns(UserWarning, match="^'wren', with one value for each bag"):
        read(text, label="robin")
    assert read(text, label="robin", ignore="wren").feature_names == ("u", "v", "zero")


def with_last_bag(column, text):
    rows = ROWS.assign(label=np.where(ROWS.label, "ill", "well"), bag=ROWS.bag.astype(str))
    rows.loc[147:, column] = text
    return rows


@pytest.mark.parametrize("column", ["bag", "label"])
@pytest.mark.parametrize(
    "text", ["(blank)", "(Missing)", r"\N", "<undefined>", "#\u041d/Д", "#I/T"]
)
def test_ids_and_labels_share_their_placeholders(read, column, text):
    with pytest.raises(ValueError, match=f"line 149 .*has no {column}"):
        read(with_last_bag(column, text))


@pytest.mark.parametrize("column", ["bag", "label"])
@pytest.mark.parametrize("text", ["None", "Pending", "-", "—"])
def test_ids_and_labels_share_their_doubtful_words(read, column, text):
    with pytest.warns(UserWarning, match="stands for a missing value"):
        data = read(with_last_bag(column, text))
    assert (data.bag_ids if column == "bag" else data.y)[-1] == text


@pytest.mark.parametrize("classes", [("-", "+"), ("[5,10]", "(10,20]"), ("[M+H]", "other")])
def test_signs_and_brackets_may_be_classes(read, classes):
    y = read(ROWS.assign(label=np.array(classes)[ROWS.label])).y
    assert y.tolist() == [*classes] * 25


def test_a_note_of_two_lines_is_no_stray_quote(read):
    rows = ROWS.assign(note="fine")
    rows.loc[4, "note"] = "folded\nsee slides a, b, c, d, e, 2"
    np.testing.assert_array_equal(read(rows, ignore="note").bags, read(ROWS).bags)


def test_a_negation_is_a_class_only_beside_what_it_negates():
    rows = pd.DataFrame({"bag": list("abc"), "u": [0.5, 1.5, 2.5]})
    assert read_bags(rows.assign(label=["ill", "Not ill", "ill"])).y[1] == "Not ill"
    with pytest.warns(UserWarning, match="'not seen' was read as a class"):
        read_bags(rows.assign(label=["ill", "not ill", "not seen"]))


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["0058", "058", "731"], "'0058' and '058'"),
        (["4.5", "5.25", "-9999"], "-9999 looks like a code"),
        (["ill", "well", "UNKNOWN"], "'UNKNOWN' looks like a code"),
        (["0.5", "1,250.75", "310"], "'1,250.75'. Use one decimal mark"),
        (["7,5", "12", "<5"], "'<5' is text"),
        (["wren", "robin", "wren;robin"], "'wren;robin' looks like a set"),
    ],
)
def test_labels_that_are_not_what_they_seem(read, labels, message):
    with pytest.raises(ValueError, match=rf"rows\.csv: .*{message}"):
        read(ROWS.assign(label=np.array(labels)[ROWS.bag % 3]))
