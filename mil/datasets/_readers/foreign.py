"""Sound files that are not read: what each is, and how to export it."""

import re

from mil.datasets._readers.cells import listing

_AS_TABLE = "Export a table with one row per instance as CSV"
_TORCH = (
    "a PyTorch file, which could run code and is never read. Export each bag with "
    "numpy.save(name, torch.load(path).detach().float().numpy())"
)
# By position, and not by the cells' names, which repeat between samples.
FROM_ANNDATA = "adata.to_df().assign(**{c: adata.obs[c].array for c in (bag, label)})"
ANNDATA = (
    f"an AnnData file. Pass the DataFrame {FROM_ANNDATA}, with your columns of bag ids and labels"
)

# By how the file starts.
_BINARY = {
    rb"\x80\x02\x8a\x0al\xfc\x9cF": _TORCH,
    rb"\x80[\x02-\x05]": "a pickle, which could run code and is never read. Save it as CSV",
    rb"\x93NUMPY[^\n]*'\|O'": (
        "a NumPy array of pickled objects, which could run code and is never read. "
        "Save each bag as its own .npy file of plain numbers"
    ),
    rb"RD[ABX][23]\n|[XB]\n\0\0\0[\x02\x03]|A\n[23]\n\d+\n": (
        "an R data file (.rds or .RData). In R, export the table with write.csv"
    ),
    rb"ARROW1\0|FEA1.\0|\xff{4}..\0\0": "an Arrow or Feather file. Pass pandas.read_feather(path)",
    rb".{4}\0{4}\{\"": "a safetensors file. Export each bag with numpy.save",
    rb"\xd0\xcf\x11\xe0": "an old or encrypted Excel file. Save it as xlsx or CSV",
    rb"SQLite format 3\0": f"an SQLite database. {_AS_TABLE}",
    rb"\$FL[23]@": "an SPSS file. Pass pandas.read_spss(path)",
    rb"<stata_dta>|[q-s][\x01\x02]\x01\0": "a Stata file. Pass pandas.read_stata(path)",
    rb"\0{12}\xc2\xea\x81\x60": "a SAS file. Pass pandas.read_sas(path)",
    rb"7z\xbc\xaf": "a 7-Zip archive. Unpack it first",
    rb"Rar!\x1a": "a RAR archive. Unpack it first",
    rb"\x04\x22\x4d\x18": "compressed with LZ4. Unpack it first",
    rb"%PDF-": f"a PDF document. {_AS_TABLE}",
    rb"\x89PNG|\xff\xd8\xff|II[*+]\0|MM\0[*+]|.{128}DICM": "an image. Extract its features first",
}
# By the name of a file within the archive.
_ARCHIVES = {
    r".*/data\.pkl|.*/constants\.pkl": _TORCH,
    r"[^/]*\.npy": (
        "an archive of NumPy arrays (.npz). Open it with numpy.load and pass a DataFrame, "
        "or unpack it if each array is a bag"
    ),
    r"content\.xml": "an OpenDocument file. Save it as xlsx or CSV",
    r"xl/workbook\.bin": "a binary Excel workbook (.xlsb). Save it as xlsx or CSV",
    r"Index/Document\.iwa": "an Apple Numbers file. Export it as xlsx or CSV",
    r"word/document\.xml": f"a Word document. {_AS_TABLE}",
    r".*\.xlsx|xl/workbook\.xml": "a workbook within an archive. Unpack it first",
}
# By the first lines that are no comments.
_TEXT = {
    r".*[\s,]\d+:[-+.\deE]+[\s,]+\d+:[-+.\deE]+$": (
        "sparse text (index:value), as of MILL or LIBSVM, but only Andrews' form is read. "
        "Start each line with instance:bag:label, and put spaces between the pairs"
    ),
    r"\{.*\}\n\{": "JSON Lines. Pass pandas.read_json(path, lines=True)",
    r"[\[{]\s*([\[{\"]|$)": "JSON. Pass pandas.read_json(path)",
    r"(?i)@(problemname|timestamps|univariate)\b": (
        f"a time-series file (.ts) of sktime or aeon. {_AS_TABLE}: each time step is an "
        "instance, and each series a bag"
    ),
    r"<[?!a-zA-Z].*>$": f"HTML or XML. {_AS_TABLE}",
    r"version https://git-lfs": "a Git LFS pointer. Fetch the data with git lfs pull",
}


def refuse_binary(content: bytes) -> None:
    """Refuse a known binary format."""
    if kinds := [kind for start, kind in _BINARY.items() if re.match(start, content, re.DOTALL)]:
        raise ValueError(f"it is {kinds[0]}.")


def refuse_archive(names: list[str]) -> None:
    """Refuse an archive that is a format of its own, or that holds more than one file."""
    for member, kind in _ARCHIVES.items():
        if any(re.fullmatch(member, name) for name in names):
            raise ValueError(f"it is {kind}.")
    if len(names) != 1:
        raise ValueError(
            f"it is an archive of {len(names)} files: {listing(names, 3)}. Unpack it first."
        )


def refuse_text(lines: str) -> None:
    """For text that did not read as a table, say what else it is."""
    if kinds := [kind for start, kind in _TEXT.items() if re.match(start, lines, re.MULTILINE)]:
        raise ValueError(f"it is {kinds[0]}.") from None


def why_not_text(content: bytes, encoding: str) -> str:
    """The message for bytes that are not text in this encoding, or that hold a NUL."""
    text = content.decode(encoding, "replace")
    if "\0" in text:
        return (
            "it has NUL bytes, so it is a binary format where a table of text belongs, or UTF-16 "
            "that needs encoding='utf-16-le' or 'utf-16-be'. If it is compressed, unpack it."
        )
    line = len((text.partition("\ufffd")[0] + ".").splitlines())
    return (
        f"line {line} is not {encoding}. If the file is not damaged or truncated, pass encoding= "
        "to name its code page, such as 'cp1251' or 'gbk'."
    )
