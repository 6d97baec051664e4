"""The field's own layouts: C4.5, ARFF, Andrews', PRTools, LJ and three files."""

import numpy as np
import pytest
from scipy import sparse
from scipy.io import savemat
from scipy.io.matlab import MatlabObject

from mil.datasets import read_bags
from mil.datasets._readers import layouts
from mil.datasets._readers.options import Options

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

X = np.array([[1.5, 0], [0, -2], [3, 4]])
NAMES = "| Molecules\nill, well.\nname: a,\n b.\npose_id: 1, 2.\n" + (
    "f1: continuous scale=0.001.\nnote: ignore.\nf2: continuous. | in nm\n"
)
DATA = "a,1,1.5,u,0,ill.\na,2,0,v,-2,ill.\n\nb,1,3,w,4,well | the last\n"
ARFF = r"""% Molecules
@RELATION 'two bags'
  @attribute id {a,'b, c'}
  @ATTRIBUTE bag RELATIONAL
    @attribute f1 numeric
    @attribute "f 2" real
  @End bag
  @attribute class{0,1}
@Data
a, "1.5,0\n0,-2", 1
% the second
'b, c','3, 4',0 % the last
"""
SVM = "# Molecules\n0:0:1 1:1.5\n1:0:1 2:-2\n2:1:-1 2:4 1:3 # the last\n"
LJ = "# Dimensions\n2\n# Examples\n2\n2\n1.5\n0\n0\n-2\n# Label\n1\n1\n3\n4\n0.25\n"


@pytest.fixture
def save(tmp_path):
    def write(name, content):
        if isinstance(content, dict):
            savemat(tmp_path / name, content, appendmat=False)
        else:
            (tmp_path / name).write_text(content)
        return tmp_path / name

    return write


def assert_bags(data, ids, y, names=None):
    assert [bag.tolist() for bag in data.bags] == [X[:2].tolist(), X[2:].tolist()]
    assert all(bag.dtype == float and bag.flags.c_contiguous for bag in data.bags)
    assert data.bag_ids.tolist() == ids
    assert (None if data.y is None else data.y.tolist()) == y
    assert data.feature_names == names


def test_c45(save):
    for path in (save("m.names", NAMES), save("m.data", DATA)):
        assert_bags(read_bags(path), ["a", "b"], ["ill", "well"], ("f1", "f2"))
    assert_bags(read_bags(path, label=False), ["a", "b"], None, ("f1", "f2"))
    for text, message in [
        (DATA.replace("3", "?"), "line 4 has a missing value in feature column 'f1'"),
        (DATA + "c,1,2", "line 5 has 3 values"),
    ]:
        with pytest.raises(ValueError, match=message):
            read_bags(save("m.data", text))


def test_uci_with_a_names_file_of_prose(save):
    save("m.names", "1. Title: Molecules.\n2. Source: a laboratory.\n")
    path = save("m.data", "a,a_1,1.5,0,1.\na,a_2,0,-2,1.\nb,b_1,3,4,0.\n")
    assert_bags(read_bags(path, bag=0, label=-1), ["a", "b"], [1, 0])


def test_arff(save):
    ids, names = ["a", "b, c"], ("f1", "f 2")
    assert_bags(read_bags(save("m", ARFF)), ids, [1, 0], names)
    unlabelled = ARFF.replace('", 1', '",?').replace("',0", "',?")
    assert_bags(read_bags(save("m", unlabelled)), ids, None, names)
    grouped = ARFF.replace("@End bag", "@end bag\n@attribute lab string")
    path = save("m", grouped.replace('", 1', '",01,1').replace("',0", "',02,0"))
    assert_bags(data := read_bags(path, group="lab"), ids, [1, 0], names)
    assert data.groups.tolist() == ["01", "02"]


def test_flat_arff(save):
    header = "".join(f"@attribute {name} numeric\n" for name in ("id", "f1", "f2", "class"))
    path = save("m", f"@relation r\n{header}@data\n1,1.5,0,1\n2,3,4,0\n1,0,-2,1\n")
    assert_bags(read_bags(path), ["1", "2"], [1, 0], ("f1", "f2"))


def flat(*attributes, rows, extra=""):
    header = "".join(f"@attribute {attribute}\n" for attribute in attributes)
    return f"@relation r\n@attribute id string\n{header}{extra}@data\n" + "\n".join(rows)


def test_a_flat_arffs_class_is_no_feature_whatever_its_name(save):
    rows = ["a,1.5,0,0", "a,0,-2,1", "b,3,4,0"]
    path = save("m", flat("f1 real", "f2 real", "musk {0,1}", rows=rows))
    assert_bags(read_bags(path, mixed_labels="max"), ["a", "b"], [1, 0], ("f1", "f2"))
    assert_bags(read_bags(path, label=False), ["a", "b"], None, ("f1", "f2"))


@pytest.mark.parametrize(
    "text",
    [
        flat(
            *("f1 real", "f2 real", "owl {0,1}", "jay {0,1}"),
            rows=["a,1.5,0,1,0", "a,0,-2,1,0", "b,3,4,0,1"],
        ),
        flat(
            *("bag relational", "f1 real", "f2 real\n@end bag", "owl {0,1}", "jay {0,1}"),
            rows=[r'a,"1.5,0\n0,-2",1,0', 'b,"3,4",0,1'],
        ),
    ],
)
def test_other_labels_are_no_features(save, text):
    path, ids, names = save("m", text), ["a", "b"], ("f1", "f2")
    with pytest.raises(ValueError, match="several labels: 'owl', 'jay'"):
        read_bags(path)
    with pytest.warns(UserWarning, match="'jay' may be other labels"):
        assert_bags(read_bags(path, label="owl"), ids, [1, 0], names)
    assert_bags(read_bags(path, label="jay", ignore="owl"), ids, [0, 1], names)
    assert_bags(read_bags(path, label=False), ids, None, names)


def test_a_number_outside_the_bag_is_a_feature_with_a_warning(save):
    text = ARFF.replace("@End bag", "@end bag\n@attribute age real")
    with pytest.warns(UserWarning, match="'age', with one value for each bag"):
        data = read_bags(save("m", text.replace('", 1', '",50,1').replace("',0", "',60,0")))
    assert data.bags[1].tolist() == [[3, 4, 60]]


def test_declared_categories_and_dates(save):
    rows = ["a,3,20240131,1", "a,1,20240201,1", "b,2,20240202,0"]
    path = save("m", flat("site {1,2,3}", "day date yyyyMMdd", "class {0,1}", rows=rows))
    with pytest.warns(UserWarning, match="'site', 'day', declared as categories or dates"):
        assert read_bags(path).feature_names == ("site", "day")


def test_a_nominal_second_attribute_of_c45(save):
    save("m.names", "0,1.\nname: a,b.\nring: 5,6.\nf: continuous.\n")
    with pytest.warns(UserWarning, match="'ring', declared as categories"):
        data = read_bags(save("m.data", "a,5,1,1.\na,5,2,1.\nb,6,3,0.\n"))
    assert data.bags[0].tolist() == [[5, 1], [5, 2]]
    with pytest.warns(UserWarning, match="'ring' never repeats within a bag"):
        data = read_bags(save("m.data", "a,5,1,1.\na,6,2,1.\nb,6,3,0.\n"))
    assert data.feature_names == ("f",)


def test_keel(save):
    text = flat(
        *("y real[0.0,1.0]", "f1 real [0, 3]", "f2 integer[-2,4]", "unused real"),
        rows=["a, 0.5, 1.5, 0, 9", "a, 0.5, 0, -2, <null>", "b, 1, 3, 4, 7"],
        extra="@inputs id, F1,f2\n@output y\n",
    )
    assert_bags(read_bags(save("m", text)), ["a", "b"], [0.5, 1], ("f1", "f2"))
    assert_bags(read_bags(save("m", text), label=False), ["a", "b"], None, ("f1", "f2"))


def test_keel_with_a_relational_attribute(save):
    path = save("m", ARFF.replace("@Data", "@inputs id, bag\n@outputs class\n@data"))
    assert_bags(read_bags(path), ["a", "b, c"], [1, 0], ("f1", "f 2"))


def test_a_flat_arffs_numeric_class(save):
    text = flat("f1 real", "f2 real", "activity real", rows=["a,1.5,0,7", "a,0,-2,7", "b,3,4,7"])
    assert_bags(read_bags(save("m", text.replace("7", "?"))), ["a", "b"], None, ("f1", "f2"))
    with pytest.warns(UserWarning, match="If they are labels"):
        read_bags(save("m", text), label=False)


def test_arff_with_tabs_or_weights(save):
    header, expected = ARFF[: ARFF.index("a, ")], (["a", "b, c"], [1, 0], ("f1", "f 2"))
    for rows in (
        "a\t'1.5\t0\\n0\t-2'\t1\n'b, c' '3 4' 0 % spaces\n",
        "a,'1.5,0\\n0,-2',1,{1}\n'b, c',\t'3,4',\t0\n",
    ):
        assert_bags(read_bags(save("m", header + rows)), *expected)
    with pytest.warns(UserWarning, match="weights were not read"):
        rows = "a,'1.5,0,{0.5}\\n0,-2',1, {2}\n'b, c','3,4',0 {3} % heavy\n"
        assert_bags(read_bags(save("m", header + rows)), *expected)


def test_a_second_sparse_file_takes_the_first_ones_width(save):
    path = save("m", SVM)
    assert layouts.read(path, None, Options(n_features=3)).bags[1].tolist() == [[3, 4, 0]]
    with pytest.warns(UserWarning, match="after the first 1 were left out"):
        assert layouts.read(path, None, Options(n_features=1)).bags[1].tolist() == [[3]]


def test_column_names(save):
    save("m.names", NAMES)
    for name, content, expected in [
        ("m", ARFF, ["id", "f1", "f 2", "class"]),
        ("m.data", DATA, ["name", "pose_id", "f1", "note", "f2", "class"]),
        ("m", "bag,1,x\na,0,2\n", ["bag", "1", "x"]),
        ("m", SVM, None),
    ]:
        assert layouts.column_names(save(name, content), None, Options()) == expected


def test_a_header_of_numbers_in_three_files(save):
    data = save("data.csv", "0,1,2,3\n5,6,7,9\n")
    save("bagids.csv", "a\na\nb\nb\n")
    with pytest.raises(ValueError, match="header=True or header=False"):
        read_bags(data)
    assert read_bags(data, header=True).bags[1].tolist() == [[7], [9]]
    assert read_bags(data, header=False).bags[1].tolist() == [[2, 7], [3, 9]]


def test_svm_and_lj(save):
    assert_bags(read_bags(save("m", SVM)), ["0", "1"], [1, -1])
    assert_bags(read_bags(save("m", SVM), label=False), ["0", "1"], None)
    mixed = save("m", SVM.replace("0:0:1", "0:0:-1"))
    assert_bags(read_bags(mixed, mixed_labels="max"), ["0", "1"], [1, -1])
    assert_bags(read_bags(save("m", LJ)), ["1", "2"], [1, 0.25])
    with pytest.raises(ValueError, match="leave out bag="):
        read_bags(save("m", LJ), bag=0)


def test_three_files(save):
    data = save("data.csv", "1.5\t3\t0\n0\t4\t-2\n")
    save("bagids.csv", "07\n7\n07\n")
    assert_bags(read_bags(data), ["07", "7"], None)
    save("labels.csv", "1\n0\n1\n")
    assert_bags(read_bags(data.parent), ["07", "7"], [1, 0])
    save("labels.csv", "1\n0\n")
    with pytest.raises(ValueError, match="3 instances but 2 labels"):
        read_bags(data.parent)
    save("data.csv", "1.5\t3\t0\n0\t4")
    with pytest.raises(ValueError, match=r"data\.csv: line 2 has 2 values"):
        read_bags(data.parent)


def test_andrews_matlab(save):
    arrays = {"features": sparse.csc_array(X), "bag_ids": np.uint8([1, 1, 2])}
    assert_bags(read_bags(save("m", arrays)), ["1", "2"], None)
    arrays["labels"] = sparse.csc_array([[1.0, 1, 0]])
    assert_bags(read_bags(save("m", arrays)), ["1", "2"], [1, 0])
    arrays |= {"features": X, "bag_ids": np.array(["07", "07", "7"], dtype=object)}
    assert_bags(read_bags(path := save("m", arrays)), ["07", "7"], [1, 0])
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(ValueError, match="truncated"):
        read_bags(path)


def prtools(nlab):
    lablist = np.empty((2, 4), dtype=object)
    lablist.fill(np.empty((0, 0)))
    lablist[0, 0], lablist[1, 1] = np.array(["negative", "positive"]), np.array([[1]])
    record = np.empty((1, 1), [(name, object) for name in ("data", "lablist", "nlab", "ident")])
    record[0, 0] = (
        X,
        lablist,
        np.uint8(nlab)[:, None],
        {"milbag": np.array(["a  ", "a  ", "bcd"])},
    )
    return {"x": MatlabObject(record, "dataset")}


def test_prtools(save):
    labels = ["positive", "negative"]
    assert_bags(read_bags(save("m", prtools([2, 2, 1]))), ["a", "bcd"], labels)
    assert_bags(read_bags(save("m", prtools([1, 2, 1])), mixed_labels="max"), ["a", "bcd"], labels)
    assert_bags(read_bags(save("m", prtools([0, 0, 0]))), ["a", "bcd"], None)


REFUSED = [
    (ARFF.replace("0,-2", "0,?"), "line 10 has a missing value in feature column 'f 2'"),
    (ARFF.replace("0,-2", "0"), "line 10 has 1 values where the header declares 2"),
    (ARFF.replace("'b, c','3", "a,'3"), "line 12 repeats the bag id 'a'"),
    (ARFF[:-17], "line 12 has an unmatched quote"),
    (ARFF[:48], "line 3|no @data"),
    (ARFF.replace("@End bag", ""), "line 9, '@Data', is out of place"),
    (ARFF + "{0 a}", "line 13 is sparse"),
    (SVM + "3:2:1 1000000000000:1", "line 5 has the feature index 1000000000000"),
    (SVM + "3:2:1 0:1", "line 5 has the feature index 0"),
    (SVM + "3:2:1 1:1 1:2", "line 5 gives a feature index twice"),
    (SVM + "3:2:1 1:nan", "line 5 has a missing value"),
    (SVM + "3:2:1 1:", "line 5 .*truncated"),
    (SVM + "3:1:1 1:1", "bag '1' has labels that disagree"),
    (SVM + "3:2:1 1000000:1\n" * 10**4, "values are past the limit"),
    ("30\n1000000000\n", "instances are past the limit"),
    ("30\n1\n1000000000\n1\n", "1,000,000,000 instances"),
    (LJ[:-5], "ends before the end of bag 2"),
    (LJ + "1\n", "line 16 lies beyond"),
    (LJ.replace("-2", "x"), "line 9 has the text 'x'"),
    ("2\n1\n0.5\n", "line 3 .*no count"),
    ({"bags": X}, "holds 'bags'.*export plain arrays"),
    ({"features": X, "bag_ids": [1, 2]}, "3 instances but 2 bag ids"),
    ({"features": X * np.nan, "bag_ids": [1, 1, 2]}, "instance 1 has a missing value"),
    ({"features": sparse.csc_array((10**9, 20)), "bag_ids": [1]}, "past the limit"),
    (prtools([1, 1, 3]), "outside its lablist"),
    ("MATLAB 7.3 MAT-file", "export plain arrays"),
]


@pytest.mark.parametrize(("content", "message"), REFUSED, ids=[case[1] for case in REFUSED])
def test_refusals_name_the_file_and_the_cause(save, content, message):
    with pytest.raises(ValueError, match=rf"bags\.dat: .*({message})"):
        read_bags(save("bags.dat", content))


def test_what_memory_cannot_hold_is_refused(save, monkeypatch):
    monkeypatch.setattr("mil._resources.available_memory", lambda: 10**8)
    with pytest.raises(ValueError, match="GB"):
        read_bags(save("m", "0:0:1 1000000:1\n" * 100))


def test_relational_arff_without_an_id_has_a_bag_a_line(tmp_path):
    (tmp_path / "m.arff").write_text(
        "@relation r\n@attribute series relational\n@attribute p numeric\n@end series\n"
        "@attribute pace {slow,fast}\n@data\n"
        "'0.5\\n1.5',slow\n% a note\n'0.5\\n1.5',slow\n'7',fast\n"
    )
    data = read_bags(tmp_path / "m.arff")
    assert [bag.ravel().tolist() for bag in data.bags] == [[0.5, 1.5], [0.5, 1.5], [7]]
    assert (data.bag_ids.tolist(), data.y.tolist()) == (["1", "2", "3"], ["slow", "slow", "fast"])
