"""The book's figures: plain matplotlib to their user, and readable on a phone."""

import base64
import io
import json

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

from mil._paths import source_root
from milbook.views import phone
from milbook.views.style import FOR_THE_SITE, legend_below, panels, picture


@picture
def curves(n_rows, n_columns, **options):
    figure, axes = panels(n_rows, n_columns, 2.5 * n_rows, sharey=True, **options)
    for number, ax in enumerate(axes):
        ax.plot([0, 1], [0, 1], label=f"A long name for curve {number}")
        ax.text(0.5, 0.5, "small", size=8.4)
    axes[0].set_ylabel("Accuracy")
    legend_below(figure, axes)
    return figure


@pytest.fixture
def shown(monkeypatch):
    monkeypatch.setenv(FOR_THE_SITE, "1")

    def show(figure):
        calls = []
        monkeypatch.setattr("IPython.display.display", lambda data, **k: calls.append((data, k)))
        figure._ipython_display_()
        ((data, options),) = calls
        return data, options["metadata"].get("mil")

    return show


def test_a_picture_is_a_figure_that_can_be_saved(tmp_path):
    figure = curves(1, 2)
    assert isinstance(figure, Figure)
    figure.savefig(tmp_path / "x.pdf")
    assert (tmp_path / "x.pdf").read_bytes().startswith(b"%PDF")
    assert repr(picture(Figure)()) == repr(figure) == "<Picture>"


def test_the_users_settings_neither_matter_nor_change(shown):
    expected = shown(curves(1, 2))
    with mpl.rc_context({"font.size": 30, "savefig.dpi": 10}):
        assert shown(curves(1, 2)) == expected
        assert mpl.rcParams["font.size"] == 30


def test_showing_leaves_the_figure_as_it_was_and_adds_a_readable_one(shown):
    figure = curves(1, 4)
    _, site = shown(figure)
    assert (figure.get_figwidth(), len(figure.axes), len(figure.legends)) == (7.6, 4, 1)
    assert phone.smallest_text(figure) == 8.4
    assert Image.open(io.BytesIO(base64.b64decode(site["phone"]))).size == site["phone_size"]
    assert site["smallest_text"] * 358 >= 9
    assert not site["photograph"]


@pytest.mark.parametrize(
    ("shape", "asked", "expected"),
    [((1, 2), None, (2, 1)), ((1, 4), None, (2, 2)), ((3, 3), None, (3, 3)), ((1, 2), 2, (1, 2))],
)
def test_panels_flow_and_the_first_column_keeps_its_labels(shape, asked, expected):
    figure = curves(*shape)
    figure.draw_without_rendering()
    axes = phone.narrowed(figure, asked).axes
    assert axes[0].get_gridspec().get_geometry() == expected
    first = [ax.get_subplotspec().is_first_col() for ax in axes]
    assert [bool(ax.get_yticklabels()) for ax in axes] == first


def test_a_photograph_is_marked_so_that_the_dark_does_not_invert_it(shown):
    figure, (ax,) = panels(1, 1, 2)
    ax.imshow(np.zeros((4, 4, 3)))
    assert shown(figure)[1]["photograph"]


def test_outside_a_build_only_the_wide_drawing_is_made(shown, monkeypatch):
    for_the_site, _ = shown(curves(1, 1))
    monkeypatch.delenv(FOR_THE_SITE)
    assert shown(curves(1, 1)) == (for_the_site, None)


def test_overlapping_labels_are_found_but_not_slanted_neighbours_or_hidden_ticks(shown):
    figure, (ax,) = panels(1, 1, 3)
    ax.set_xticks(np.linspace(0, 1, 12), ["a long, slanted name"] * 12, rotation=45, ha="right")
    ax.set_yticks([0.5, 1.1, 1.11])
    ax.set_ylim(0, 1)
    for x, y, name in [(0.5, 0.8, "one"), (0.51, 0.81, "two"), (0.1, 0.2, "a wide label")]:
        ax.text(x, y, name)
    ax.annotate("near", (0.12, 0.2), (0.25, 0.2), arrowprops={"arrowstyle": "-"})
    assert shown(figure)[1]["overlaps"] == [
        "'one' and 'two'", "'one' and 'two' on a phone", "'a wide label' and 'near' on a phone",
    ]  # fmt: skip


def test_no_stored_figure_has_labels_that_overlap():
    found = [
        f"{path.stem}: {pair}"
        for path in source_root().glob("notebooks/*.ipynb")
        for cell in json.loads(path.read_bytes())["cells"]
        for output in cell.get("outputs", ())
        for pair in output.get("metadata", {}).get("mil", {}).get("overlaps", ())
    ]
    assert not found, "\n".join(found)
