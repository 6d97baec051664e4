"""Long tables as people save them, and what is refused."""

import gzip
import io
import pickle
import re
import sys

import numpy as np
import pandas as pd
import pytest

from mil.datasets import read_bags

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

HEADER = "slide,diagnosis,patient,area,depth\n"
ROWS = [
    "007,ill,Zoë,1.5,-0.25\n",
    "007,ill,Zoë,1234.75,3\n",
    "7,well,01,2.25,1e-3\n",
    "N1,well,01,0.5,4\n",
    "N1,well,01,8,-2.5\n",
]
BODY = "".join(ROWS)
CLEAN = HEADER + BODY
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
NAMED = {"bag": "slide", "label": "diagnosis", "group": "patient"}
PLACED = {"bag": 0, "label": 1, "group": 2}


@pytest.fixture
def read(tmp_path):
    def save_and_read(content, **options):
        path = tmp_path / "rows.dat"  # the suffix must not matter
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_bags(path, **options)

    return save_and_read


def values(data):
    return [bag.tolist() for bag in data.bags]


def assert_clean(data, names=("area", "depth")):
    assert values(data) == [[[1.5, -0.25], [1234.75, 3]], [[2.25, 0.001]], [[0.5, 4], [8, -2.5]]]
    assert data.bag_ids.tolist() == ["007", "7", "N1"]
    assert data.y.tolist() == ["ill", "well", "well"]
    assert data.groups.tolist() == ["Zoë", "01", "01"]
    assert data.feature_names == names


def clean_frame():
    return pd.read_csv(io.StringIO(CLEAN), dtype={"patient": str}, keep_default_na=False)


FORMS = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "big-endian utf-16": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "windows-1252": CLEAN.encode("cp1252"),
    "decomposed accent": CLEAN.replace("ë", "e\u0308", 1),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned": "A title, with a comma\n" + CLEAN.replace(",", "   "),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "quoted decimal commas": re.sub(r"[^;\n]+", r'"\g<0>"', GERMAN).replace(";", ","),
    "excel's separator line": "sep=;\n" + GERMAN,
    "title": "Slides of 2024\n\n" + CLEAN,
    "padded title": "Slides,,,,\nExported,2024,,,\n,,,,\n" + CLEAN,
    "wide title": "a, b, c, d, e, f, g\n" + CLEAN,
    "two-row header": "ids,ids,ids,shape,shape\n" + CLEAN,
    "numpy's header": "# " + CLEAN,
    "blank rows": "\n" + HEADER + "\n" + "".join(row + " \n,,,,\n" for row in ROWS) + "\n",
    "pandas' index": clean_frame().to_csv(),
    "index saved twice": clean_frame().reset_index(names="Unnamed: 0").to_csv(),
    "named index": clean_frame().reset_index().to_csv(index=False),
    "r's row names": clean_frame().to_csv(index_label=False),
    "stray spaces": CLEAN.replace(",", " , ").replace("\n", " \n"),
    "no-break spaces": CLEAN.replace(",", "\xa0,"),
    "typographic minus": CLEAN.replace(",-", ",−"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "letter case": CLEAN.replace("slide,diagnosis", "Slide,DIAGNOSIS"),
    "scattered": HEADER + "".join(ROWS[i] for i in (0, 2, 3, 1, 4)),
    "column order": clean_frame().iloc[:, [3, 2, 4, 1, 0]].to_csv(index=False),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_bags(read, form):
    assert_clean(read(FORMS[form], **NAMED))


@pytest.mark.parametrize("text", [CLEAN, GERMAN, "Slides\n\n" + CLEAN])
def test_a_header_is_recognised_without_names(read, text):
    assert_clean(read(text, **PLACED))


@pytest.mark.parametrize("text", [BODY, "# made in 2024\n" + BODY, GERMAN.partition("\n")[2]])
def test_no_header(read, text):
    assert_clean(read(text, bag=0, label=-4, group=2), names=None)


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zip", "tar", "tar.gz", "tar.bz2", "tar.xz"])
def test_compressed_by_pandas(read, tmp_path, suffix):
    clean_frame().to_csv(path := tmp_path / f"rows.csv.{suffix}")
    assert_clean(read(path.read_bytes(), **NAMED))
    end = path.read_bytes().index(b"well") if suffix == "tar" else -30
    with pytest.raises(ValueError, match="truncated"):
        read(path.read_bytes()[:end], **NAMED)


def test_zstandard(read):
    content = pytest.importorskip("pyarrow").compress(CLEAN.encode(), "zstd", asbytes=True)
    assert_clean(read(content, **NAMED))
    with pytest.raises(ValueError, match="truncated"):
        read(content[:-10], **NAMED)


@pytest.mark.parametrize("word", ["Zoë", "µm²", "°C", "€", "É", "ÅÄÖ", "“x”", "½", "a–b"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_short_tables_in_the_documented_encodings(read, word, encoding):
    for end in ("", "0"):  # an even number of bytes could be UTF-16
        data = read(f"bag,label,{word}\n{word},1,2{end}\n".encode(encoding))
        assert (data.feature_names, data.bag_ids.tolist()) == ((word,), [word])


@pytest.mark.parametrize(
    ("word", "encoding"), [("рак", "cp1251"), ("良性", "gbk"), ("łagodny", "cp1250")]
)
def test_other_code_pages(read, word, encoding):
    content = f"bag,label,x\na,{word},1\n".encode(encoding)
    assert read(content, encoding=encoding).y.tolist() == [word]
    with pytest.raises(ValueError, match=r"line 2 is not utf-8"):
        read(content, encoding="utf-8")


@pytest.mark.parametrize("encoding", ["utf-16-le", "UTF-16BE", "utf-16", "utf-8-sig", "latin1"])
def test_a_stated_encoding_under_any_name(read, encoding):
    assert_clean(read(CLEAN.encode(encoding), encoding=encoding, **NAMED))


def test_windows_1252_that_resembles_utf_8(read):
    assert read("bag,label,x\na,„groß“,1\n".encode("cp1252")).y.tolist() == ["„groß“"]


def test_a_stated_encoding_names_a_stray_byte(read):
    content = (CLEAN + ROWS[-1] * 500).encode() + b"caf\xe9,well,01,1,2\n"
    with pytest.raises(ValueError, match=r"line 507 is not utf-8.*encoding="):
        read(content, encoding="utf-8", **NAMED)
    assert_clean(read(CLEAN.encode("utf-8-sig"), encoding="utf-8", **NAMED))


def test_columns_that_describe_instances(read):
    text = "bag;tile;x;f\na;007;0,5;1\nb;7;2;2\na;08;;3\n"
    data = read(text, keep=["tile", 2])
    assert values(data) == [[[1], [3]], [[2]]]
    first, second = data.instance_info
    pd.testing.assert_frame_equal(first, pd.DataFrame({"tile": ["007", "08"], "x": [0.5, None]}))
    assert second.to_dict("list") == {"tile": ["7"], "x": [2]}
    assert read(CLEAN, **NAMED).instance_info is None


def test_bags_carry_their_feature_names(read):
    assert {bag.feature_names for bag in read(CLEAN, **NAMED).bags} == {("area", "depth")}
    assert type(read(BODY, **PLACED).bags[0]) is np.ndarray


def test_a_whole_table_as_one_bag(read):
    data = read("u,v\n1,2\n3,4\n", bag=False)
    assert (values(data), data.bag_ids.tolist(), data.y) == ([[[1, 2], [3, 4]]], ["rows"], None)


def test_frames():
    frame = clean_frame()
    for form in (frame, frame.set_index("slide"), frame.convert_dtypes()):
        assert_clean(read_bags(form, **NAMED))
    assert_clean(read_bags(frame.reindex([0, 9, 1, 2, 3, 4]).rename_axis("n"), **NAMED))
    assert_clean(read_bags(frame.set_axis(range(5), axis=1), **PLACED), names=None)
    with pytest.warns(UserWarning, match="'area', 'depth', declared as categories"):
        assert_clean(read_bags(frame.astype("category"), **NAMED))
    assert frame.equals(clean_frame())


def test_parquet(read):
    pytest.importorskip("pyarrow")
    content = clean_frame().to_parquet()
    assert_clean(read(content, **NAMED))
    with pytest.raises(ValueError, match="truncated"):
        read(content[:-20], **NAMED)


def test_workbook(read):
    book = pytest.importorskip("openpyxl").Workbook()

    def content():
        book.save(buffer := io.BytesIO())
        return buffer.getvalue()

    for row in [["Slides"], [], list(clean_frame()), *clean_frame().to_numpy().tolist()]:
        book.active.append(row)
    book.active["A4"], book.active["A4"].number_format = 7, "000"
    book.active["A6"] = 7
    notes = book.create_sheet("Notes")
    assert_clean(read(content(), **NAMED))
    notes["A1"] = "Scanned twice"
    with pytest.raises(ValueError, match=r"key=.*'Sheet', 'Notes'"):
        read(content(), **NAMED)
    assert_clean(read(content(), key="Sheet", **NAMED))
    book.active["D7"] = None
    with pytest.raises(ValueError, match="row 7 has a missing value in feature column 'area'"):
        read(content(), key="Sheet", **NAMED)
    with pytest.raises(ValueError, match="truncated"):
        read(content()[:-50], **NAMED)


@pytest.mark.parametrize("module", ["openpyxl", "pyarrow.parquet"])
def test_a_missing_library_names_the_extra(read, monkeypatch, module):
    pytest.importorskip(module)
    frame, buffer = clean_frame(), io.BytesIO()
    frame.to_excel(buffer) if module == "openpyxl" else frame.to_parquet(buffer)
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=r"io extra"):
        read(buffer.getvalue())


@pytest.mark.parametrize(
    "template",
    ["{y},{bag},{x},5", "{bag},{y},{x},5", "{bag},{x},5,{y}", "{bag},pose {x},{x},5,{y}."],
)
def test_columns_are_guessed_without_a_header(read, template):
    rows = [("01", 1, 7), ("01", 1, 8), ("02", 0, 9), ("03", 1, 6)]
    data = read("\n".join(template.format(bag=bag, y=y, x=x) for bag, y, x in rows))
    assert values(data) == [[[7, 5], [8, 5]], [[9, 5]], [[6, 5]]]
    assert (data.bag_ids.tolist(), data.y.tolist()) == (["01", "02", "03"], [1, 0, 1])


def test_a_first_row_is_not_mistaken_for_a_header(read):
    data = read("a,target,4\nb,decoy,5\n", bag=0, label=1)
    assert values(data) == [[[4]], [[5]]]


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (("1.0", "1", "-1"), [1, -1]),
        (("0.5", "0.50", "2"), [0.5, 2.0]),
        (("0,5", "0,5", "2"), [0.5, 2.0]),
        (("TRUE", "True", "false"), [True, False]),
        (("low", "low", "1"), ["low", "1"]),
    ],
)
def test_label_types(read, labels, expected):
    y = read("Bag_ID;Class;x\na;{};1\na;{};2\nb;{};3\n".format(*labels)).y
    assert y.tolist() == expected and y.dtype.kind == np.array(expected).dtype.kind


def test_unlabelled(read):
    for text, options in [
        ("bag,x\na,1\na,2\n", {}),
        ("bag,label,x\na,?,1\na,,2\n", {}),
        ("bag,label,x\na,1,1\na,1,2\n", {"label": False}),
        ("a,u,1\na,u,2\n", {"bag": 0, "label": False, "ignore": 1}),
    ]:
        data = read(text, **options)
        assert data.y is None and values(data) == [[[1], [2]]]
    with pytest.warns(UserWarning, match="'label' was left out"):
        assert values(read("bag,label,x\na,0,1\na,1,2\n", label=False)) == [[[1], [2]]]


@pytest.mark.parametrize(("low", "high"), [(9, 10), (-1.5, 0.5), ("negative", "Positive")])
def test_maximum_of_labels(read, low, high):
    text = f"bag,label,x\na,{low},1\nb,{low},2\na,{high},3\na,{low},4\n"
    assert read(text, mixed_labels="max").y.tolist() == [high, low]
    with pytest.raises(ValueError, match=r"bag 'a'.*disagree.*line 2.*line 4.*mixed_labels"):
        read(text)


def test_doubts_are_settled_by_arguments(read):
    text = "bag;x\na;1,234\n"
    assert values(read(text, label=False, decimal=",")) == [[[1.234]]]
    assert values(read(text, label=False, decimal=".")) == [[[1234]]]
    assert values(read("bag;x\na;1.234,5\na;0,5\n", decimal=",")) == [[[1234.5], [0.5]]]
    text = "id,0,1,2\na,5,6,7\n"
    assert read(text, bag=0, label=False, header=True).feature_names == ("0", "1", "2")
    assert read(text, bag=0, label=False, header=False).bag_ids.tolist() == ["id", "a"]


def test_what_comes_after_the_sampled_rows(read):
    start = "bag;x\n" + "a;1\na;2\n" * 200
    data = read((start + "é;2,5\n").encode("cp1252"))
    assert data.bag_ids[-1] == "é" and values(data)[-1] == [[2.5]]
    for end, message in [
        ("b;1;2\n", "line 402 has 3 cells"),
        ('"b;1\n', "line 402 opens a quote"),
        ("b;1,234\n", "decimal="),
        ("b;1.234\n", "decimal="),
        ("b;1.5\nb;1,5\n", "line 403 has the text '1,5'"),
    ]:
        with pytest.raises(ValueError, match=message):
            read(start + end)


REFUSED = [
    ("", {}, "empty"),
    (HEADER, NAMED, "no rows"),
    (CLEAN, {}, "pass bag=.*'slide', 'diagnosis'"),
    (CLEAN, {"bag": "slide"}, "'diagnosis' may hold the labels"),
    (CLEAN, {"bag": "slid"}, "no column 'slid'.*'slide'"),
    (CLEAN, {"bag": 5}, "no column 5"),
    (CLEAN, {"bag": 0, "label": "slide"}, "both bag and label"),
    (CLEAN, {**NAMED, "ignore": ["area", -1]}, "no column is left"),
    (CLEAN, {"bag": 0, "label": 1}, r"line 2 has the text 'Zoë'.*ignore=\['patient'\]"),
    (CLEAN.replace("2.25", ""), NAMED, "line 4 has a missing value in feature column 'area'"),
    ("Title\n\n" + CLEAN.replace("2.25", "?"), NAMED, "line 6 has a missing value"),
    (CLEAN.replace("7,well", '"7\n",well').replace("0.5", "inf"), NAMED, "line 6 has an infinite"),
    (CLEAN[:-6], NAMED, "line 6 .*truncated"),
    (CLEAN + HEADER, NAMED, "line 7 has the text 'area'"),
    (CLEAN + "Total,,,9,9\n", NAMED, "line 7 .*'Total'.* no label"),
    (CLEAN.replace("\n7,", "\n,"), NAMED, "line 4 has no bag id"),
    (CLEAN.replace("1e-3", "1,5"), NAMED, "line 4 has a value there"),
    (BODY.replace("1e-3", "1,5"), PLACED, "line 3 has 6 cells"),
    (CLEAN.replace("Zoë", "Zed", 1), NAMED, "bag '007' has the groups 'Zed'"),
    (CLEAN.replace("Zoë", "", 1), NAMED, "line 2 .* no group"),
    (CLEAN.replace("7,well", "7,Well"), NAMED, "'well'.*'Well'"),
    (CLEAN.replace("ill", "well", 1), {**NAMED, "mixed_labels": "max"}, "code them as numbers"),
    (CLEAN.replace("depth", "area"), NAMED, "2 columns are called 'area'"),
    (CLEAN.replace("2.25", "2\0.25"), NAMED, "NUL"),
    (BODY.replace("1.5", "l.5"), PLACED, "header=True or header=False"),
    ("a,ill,?\nb,well,2\n", {"bag": 0, "label": 1}, "line 1 has a missing value"),
    ("id,0,1,2\na,5,6,7\n", {"bag": 0}, "header=True or header=False"),
    ("a,0,5,1\na,0,6,1\nb,1,7,0\nc,1,8,1\n", {}, "may hold the labels"),
    ("p,a,5,1\np,a,6,1\np,b,7,1\nq,c,8,0\nr,d,9,1\n", {}, "pass bag="),
    ("bag;x\na;1,234\n", {}, "'1,234' may have a decimal mark"),
    ("bag;x\na;1.234\n", {}, "'1.234' may have a decimal mark"),
    ("bag;x\na;0,5\na;1.234\n", {}, "line 3 .*one decimal mark"),
    (gzip.compress(CLEAN.encode(), mtime=0)[:-12], NAMED, "truncated"),
    (CLEAN.encode("utf-16")[:-1], NAMED, "truncated"),
    (pickle.dumps([1], protocol=4), {}, "pickle"),
    (b"\xd0\xcf\x11\xe0", {}, "Save it as xlsx"),
    (CLEAN, {"table": pd.DataFrame(), "bag": False}, "goes with a folder"),
    (CLEAN.encode("utf-16-be"), NAMED, "encoding='utf-16-le' or 'utf-16-be'"),
    (CLEAN.encode("utf-8-sig") + b"caf\xe9,well,01,1,2\n", NAMED, "line 7 is not utf-8"),
]


@pytest.mark.parametrize(("content", "options", "message"), REFUSED, ids=[r[2] for r in REFUSED])
def test_refusals_name_the_file_and_the_cause(read, content, options, message):
    with pytest.raises(ValueError, match=rf"rows\.dat: .*{message}"):
        read(content, **options)


def test_a_gzip_file_is_measured_as_it_unpacks(read, monkeypatch):
    monkeypatch.setattr("mil._resources._TRIVIAL_BYTES", 0)
    monkeypatch.setattr("mil._resources.available_memory", lambda: 10**6)
    with pytest.raises(ValueError, match="GB are available"):
        read(gzip.compress(b"1" * 3 * 10**6))


def test_bad_arguments(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        read_bags(tmp_path / "absent.csv")
    with pytest.raises(TypeError, match="path or a DataFrame"):
        read_bags(np.ones((2, 2)))
    for name, value in {
        "mixed_labels": "min",
        "decimal": ";",
        "header": 0,
        "bag": 1.5,
        "encoding": "dos",
        "unlisted": "drop",
    }.items():
        with pytest.raises(ValueError, match=f"got {value!r}"):
            read_bags(clean_frame(), **{name: value})


def test_a_title_and_an_id_do_not_outvote_the_headers_separator(tmp_path):
    (tmp_path / "m").write_text('Results, 2024\n\nbag;label;x\n";";0;0,0\n')
    assert read_bags(tmp_path / "m").bag_ids.tolist() == [";"]


def test_a_file_large_enough_for_pandas_to_read_in_parts(tmp_path):
    rows = [f"00{i % 7},{i % 7 % 2},{i}" + ",0.123456789" * 100 for i in range(50_000)]
    header = "bag,label," + ",".join(f"x{j}" for j in range(101))
    (tmp_path / "m").write_text("\n".join([header, *rows]))
    with pytest.warns(UserWarning, match="'x0' counts the rows"):
        data = read_bags(tmp_path / "m")
    assert data.bag_ids.tolist() == [f"00{i}" for i in range(7)]
    assert data.bags[3][:, 0].tolist() == list(range(3, 50_000, 7))
    rows[40_000] = rows[40_000].replace("0.123456789", "oops", 1)
    (tmp_path / "m").write_text("\n".join([header, *rows]))
    with pytest.raises(ValueError, match="line 40002 has"):
        read_bags(tmp_path / "m")
