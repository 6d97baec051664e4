"""Building and refreshing, on a tiny book; and what the real book's sources must satisfy."""

import os
import shutil
import subprocess
import tomllib
from pathlib import Path

import nbformat
import pytest
import yaml
from click.testing import CliRunner
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import mil
from mil.evaluation import _store, compare
from milbook import measure, reference
from milbook.cli import main
from milbook.site import notebooks, publishing, site

CHECKOUT = Path(__file__).parents[2]
CONFIG = "only_build_toc_files: true\nexecute: {execute_notebooks: 'off'}\nrepository: {url: ''}\n"


def write_notebook(path, parameters, code):
    cells = [
        new_markdown_cell(f"# {path.stem}"),
        new_code_cell(parameters, metadata={"tags": ["parameters"]}),
        new_code_cell(code, outputs=[new_output("stream", text="stored output")]),
    ]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    nbformat.write(new_notebook(cells=cells, metadata={"kernelspec": kernel}), path)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def book(tmp_path, monkeypatch):
    root = tmp_path / "a checkout"
    (root / "book").mkdir(parents=True)
    (root / "notebooks").mkdir()
    (root / "pyproject.toml").touch()
    (root / "CITATION.cff").touch()
    (root / "_config.yml").write_text(CONFIG)
    (root / "_toc.yml").write_text(
        "format: jb-book\nroot: notebooks/one\n"
        "chapters: [{file: notebooks/two.ipynb}, {file: book/page}]\n"
    )
    (root / "book/page.md").write_text("# Page\n")
    write_notebook(root / "notebooks/one.ipynb", 'mode: str = "a"', "print(mode * 3)")
    write_notebook(
        root / "notebooks/two.ipynb",
        "seed: int = 0",
        "import os\nprint('mode' in dir(), os.environ['OPENBLAS_NUM_THREADS'], os.getcwd())",
    )
    write_notebook(root / "notebooks/draft.ipynb", "seed: int = 0", "raise KeyError('unwritten')")
    for module in (notebooks, site):
        monkeypatch.setattr(module, "source_root", lambda: root)
    store = _store.Store(root / "book/reference", repairable=False)
    for module in (measure, reference):
        monkeypatch.setattr(module, "reference_store", lambda: store)
    store.root.mkdir()
    reference.update({}, whole_book=True)
    monkeypatch.setenv("MIL_CACHE", str(tmp_path / "cache"))
    for name in ("GITHUB_REPOSITORY", "GITHUB_SHA"):
        monkeypatch.delenv(name, raising=False)
    return root


@pytest.fixture
def quick_pages(monkeypatch):
    """In place of Sphinx, which is slow to start: an empty page for each Markdown file."""

    def render(source, **environment):
        html = source.parent / "html"
        html.mkdir()
        for path in source.rglob("*.md"):
            (html / f"{path.stem}.html").touch()
        return html

    monkeypatch.setattr(site, "_render", render)


def test_build_runs_the_contents_with_their_own_parameters(book, tmp_path, monkeypatch):
    (book / ".git").mkdir()
    monkeypatch.setenv("GITHUB_REPOSITORY", "owner/name")
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    before = contents(book)
    index = site.build(tmp_path / "out", {"mode": "xy"}, jobs=2)
    assert index.is_file()
    one, two = ((index.parent / f"notebooks/{name}.html").read_text() for name in ("one", "two"))
    assert "xyxyxy" in one
    assert "stored output" not in one
    assert "# Parameters" not in one
    assert "False 1" in two
    assert "/v2/gh/owner/name/HEAD?urlpath=lab/tree/notebooks/one.ipynb" in one
    assert contents(book) == before


@pytest.mark.slow
def test_a_full_rerun_computes_each_fold_anew_and_once(book, quick_pages):
    call = 'compare({"A": mil.MILD()}, ["musk1"], repeats=1, folds=2, progress=False'
    eval(call + ")", {"compare": compare, "mil": mil})
    code = f"import mil\nfrom mil.evaluation import compare\nrun = {call}, recompute=recompute)\n"
    code += "print(run.origin['computed'], run.origin['resumed'])"
    for name in ("one", "two"):
        write_notebook(book / f"notebooks/{name}.ipynb", 'recompute: str = "check"', code)
    site.build(book.parent / "out", {"recompute": "all"})
    runs = (
        nbformat.read(book.parent / f"out/source/notebooks/{n}.ipynb", 4) for n in ("one", "two")
    )
    assert [run.cells[-1].outputs[0].text for run in runs] == ["2 0\n", "0 2\n"]


def test_in_a_whole_build_each_page_takes_its_share_of_the_selection(book):
    path = book / "notebooks/one.ipynb"
    write_notebook(path, 'methods: str = "MILPIS,MILD"  # the rows', "methods")
    for chosen, share in [(["MILD", "APR"], ["MILD"]), (["APR"], None)]:
        given = {"methods": chosen, "seed": 7}
        assert notebooks.declared(given, path, share=True) == {"methods": share}
        assert notebooks.declared(given, path) == {"methods": chosen}


@pytest.mark.slow
def test_refresh_stores_what_the_notebooks_ask_for_and_drops_the_rest(book):
    def refreshed(model):
        code = f"""import mil
from mil.evaluation import compare
from milbook import Chapter
Chapter(globals(), "seed").record(trial=compare({{"A": {model}}}, ["musk1"], repeats=1, folds=2))"""
        write_notebook(book / "notebooks/two.ipynb", "seed: int = 0", code)
        notebooks.refresh()  # which passes over the reader's failing draft
        (line,) = reference.index().itertuples()
        assert (line.chapter, line.experiment, line.name, line.folds) == ("two", "trial", "A", 2)
        assert [path.name for path in book.rglob("*.gz")] == [f"{line.key[6:]}.json.gz"]
        return reference.evaluations(reference.index())[0].estimator

    assert refreshed("mil.MILPIS(n_pairs=2)").n_pairs == 2
    assert refreshed("mil.MILPIS(embedding_scaling=None)").embedding_scaling is None


def test_a_warning_fails_the_build_and_keeps_the_earlier_site(book, tmp_path):
    index = site.build(tmp_path / "out", {}, execute=False)
    page = (index.parent / "notebooks/one.html").read_text()
    assert "stored output" in page
    assert "mybinder" not in page
    earlier = contents(index.parent)
    (book / "book/page.md").write_text("# Page\n\n{ref}`nowhere`\n")
    with pytest.raises(RuntimeError, match=r"\nbook/page.md:3: WARNING: undefined label"):
        site.build(tmp_path / "out", {}, execute=False)
    assert contents(index.parent) == earlier


def test_a_rebuild_replaces_only_its_own_files(book, tmp_path, quick_pages):
    html = site.build(tmp_path, {}, execute=False).parent
    for name in ("CNAME", "mine.html"):
        (html / name).write_text("mine")
    (book / "book/page.md").rename(book / "book/moved.md")
    site.build(tmp_path, {}, execute=False)
    assert {path.name for path in html.glob("[!.]*")} == {"CNAME", "mine.html", "moved.html"}
    (book / "book/mine.md").touch()
    with pytest.raises(RuntimeError, match=r"would overwrite .*mine.html"):
        site.build(tmp_path, {}, execute=False)
    assert (html / "mine.html").read_text() == "mine"


def test_a_rebuild_keeps_a_notebook_that_was_edited(book, tmp_path, quick_pages, capsys):
    site.build(tmp_path, {}, execute=False)
    one, two = (tmp_path / f"source/notebooks/{name}.ipynb" for name in ("one", "two"))
    one.write_text("mine")
    write_notebook(book / "notebooks/two.ipynb", "seed: int = 1", "seed")
    for _ in range(2):
        site.build(tmp_path, {}, execute=False)
        assert one.read_text() == "mine"
        assert f"Kept {one}" in capsys.readouterr().err
    assert two.read_bytes() == (book / "notebooks/two.ipynb").read_bytes()


def test_an_edit_is_kept_in_a_folder_that_the_first_release_built(book, tmp_path, quick_pages):
    site.build(tmp_path, {}, execute=False)
    manifest = tmp_path / "source/.mil-book-files"
    names = [line.split("\t")[0] for line in manifest.read_text().splitlines()]
    manifest.write_text("\n".join(names))
    for name in names:
        os.utime(tmp_path / "source" / name, (0, 0))
    (tmp_path / "source/notebooks/one.ipynb").write_text("mine")
    (book / "book/page.md").write_text("# New\n")
    site.build(tmp_path, {}, execute=False)
    assert (tmp_path / "source/notebooks/one.ipynb").read_text() == "mine"
    assert (tmp_path / "source/book/page.md").read_text() == "# New\n"


def test_the_command_builds_the_clone_that_it_is_run_in(book, quick_pages, monkeypatch):
    monkeypatch.setattr(notebooks, "source_root", lambda: CHECKOUT)
    (book / "mil").mkdir()
    (book / "mil/_paths.py").touch()
    (book / "mil/__init__.py").write_text("WHOSE = 'the clone'")
    code = "import mil\nprint(mil.WHOSE, seed + 1)"
    write_notebook(book / "notebooks/two.ipynb", "seed: int = 0", code)
    monkeypatch.chdir(book / "notebooks")
    done = CliRunner().invoke(main, ["build", "../out", "-p", "seed", "7", "--notebooks", "two"])
    assert done.exit_code == 0, done.output
    one, two = (nbformat.read(book / f"out/source/notebooks/{n}.ipynb", 4) for n in ("one", "two"))
    assert two.cells[-1].outputs[0].text == "the clone 8\n"
    assert one.cells[-1].outputs[0].text == "stored output"


def test_build_refuses_bad_requests(book, tmp_path):
    (tmp_path / "used/html").mkdir(parents=True)
    (tmp_path / "used/html/index.html").write_text("mine")
    (tmp_path / "file").touch()
    for folder, parameters, message in [
        (tmp_path / "used", {}, "did not make"),
        (tmp_path / "file", {}, "Could not build"),
        (book / "book/out", {}, "among the book's sources"),
        (tmp_path / "out", {"mdoe": "a"}, "parameter called 'mdoe'"),
    ]:
        with pytest.raises(RuntimeError, match=message):
            site.build(folder, parameters, jobs=1)
    with pytest.raises(ValueError, match="jobs must be"):
        site.build(tmp_path / "out", {}, jobs=0)
    assert (tmp_path / "used/html/index.html").read_text() == "mine"
    (book / "notebooks/one.ipynb").write_text("{")
    with pytest.raises(RuntimeError, match=r"Could not read notebooks.one\.ipynb"):
        site.build(tmp_path / "out", {})


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(notebooks, "find_spec", lambda name: None)
    with pytest.raises(RuntimeError, match="`book` extra"):
        site.build(tmp_path, {})
    with pytest.raises(RuntimeError, match="`book` extra"):
        notebooks.refresh()


@pytest.mark.slow
def test_refresh_is_repeatable_and_spares_a_failing_notebook(book):
    shutil.copy(book / "notebooks/draft.ipynb", book / "notebooks/one.ipynb")
    before = contents(book)
    two = book / "notebooks/two.ipynb"
    with pytest.raises(RuntimeError, match=r"(?s)^one.ipynb failed.*KeyError: 'unwritten'"):
        notebooks.refresh(["one", "two"])
    after = contents(book)
    assert [path for path in after if after[path] != before.get(path)] == [two]
    assert nbformat.read(two, 4).cells[-1].outputs[0].text == "False 1 ./notebooks\n"
    notebooks.refresh(["notebooks/two.ipynb"])
    assert contents(book) == after


def test_a_page_keeps_warnings_but_no_progress_bar(book):
    code = """import sys, mil
from mil.datasets import make_bags
from mil.evaluation import compare
compare({"Mine": mil.BagMarginSVM(C=1, gamma=1)}, {"own": make_bags(20, random_state=0)}, folds=2)
print("A warning", file=sys.stderr)"""
    write_notebook(book / "notebooks/two.ipynb", "seed: int = 0", code)
    notebooks.refresh(["two"])
    (output,) = nbformat.read(book / "notebooks/two.ipynb", 4).cells[-1].outputs
    assert "A warning" in output.text
    assert "Computing" not in output.text and "gone" not in output.text


def test_refresh_refuses_unknown_names_and_installed_copies(book):
    with pytest.raises(ValueError, match=r"one or more of one, two; got .'three'"):
        notebooks.refresh(["three"])
    (book / "pyproject.toml").unlink()
    with pytest.raises(RuntimeError, match="Only a checkout"):
        notebooks.refresh()


@pytest.mark.parametrize(
    ("remote", "expected"),
    [
        ("git@github.com:owner/name.git", "owner/name"),
        ("https://user:secret@github.com/owner/na.me/", "owner/na.me"),
        ("ssh://git@github.com/owner/name", "owner/name"),
        ("https://example.org/github.com/owner/name", None),
        ("../name", None),
    ],
)
def test_the_repository_comes_from_a_github_remote(book, remote, expected):
    (book / "inner").mkdir()
    subprocess.run(["git", "init", "-q"], cwd=book, check=True)
    subprocess.run(["git", "remote", "add", "origin", remote], cwd=book, check=True)
    assert site._github_repository(book) == expected
    assert site._github_repository(book / "inner") is None


def test_pins_and_the_conda_environment_follow_pyproject():
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text("utf-8"))["project"]
    lines = (CHECKOUT / "constraints.txt").read_text().splitlines()
    pins = dict(line.split(" ;")[0].split("==") for line in lines if not line.startswith("#"))
    # No make command installs the attention extra, so it has no pins.
    extras = (
        group for name, group in project["optional-dependencies"].items() if name != "attention"
    )
    for group in (project["dependencies"], *extras):
        for needed in map(Requirement, group):
            assert pins[canonicalize_name(needed.name)] in needed.specifier, needed
    conda = yaml.safe_load((CHECKOUT / "environment.yml").read_text())["dependencies"]
    for needed in project["dependencies"]:
        assert needed.replace("matplotlib", "matplotlib-base") in conda


def test_a_teachers_build_has_no_solution_and_all_the_rest(tmp_path):
    path = tmp_path / "notebooks/primer.ipynb"
    publishing.copy(CHECKOUT / "notebooks/primer.ipynb", path)
    before = nbformat.read(path, 4).cells
    notebooks.drop_solutions(tmp_path)
    kept = [cell for cell in before if "solution" not in cell.metadata.get("tags", ())]
    assert nbformat.read(path, 4).cells == kept != before
