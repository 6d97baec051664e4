"""Lay a finished figure out again for a phone, so that its labels stay readable."""

import copy
import textwrap
from math import ceil
from typing import Any

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.text import Text

# A phone's column is about 358 px wide, where text of this size is 9.4 px high.
WIDTH, SMALLEST_POINTS = 4.5, 8.5
_SQUEEZE = 0.75  # a panel keeps at least this share of its width
_CHARACTER_WIDTH = 0.53 / 72  # in inches, for each point of font size


def narrowed(figure: Figure, columns: int | None = None) -> Figure:
    """A narrow copy of a drawn figure, with its panels in `columns`, or in as many as fit."""
    figure = copy.deepcopy(figure)  # its artists would remove themselves from the original
    axes = [ax for ax in figure.axes if ax.get_subplotspec() and ax.get_label() != "<colorbar>"]
    height = figure.get_figheight()
    if axes and _is_plain_grid(axes):
        old_rows, old_columns = _spec(axes[0]).get_gridspec().get_geometry()
        shown = [ax for ax in axes if ax.has_data() or ax.texts]
        columns = columns or min(old_columns, _columns_that_fit(figure, shown))
        rows = old_rows
        if columns != old_columns:
            rows = ceil(len(shown) / columns)
            for ax in set(axes) - set(shown):
                figure.delaxes(ax)
            _regrid(figure, shown, rows, columns)
        height *= rows / old_rows
        if all(ax.get_aspect() != "auto" for ax in shown):
            growth = (WIDTH / columns) / (figure.get_figwidth() / old_columns)
            height = height * min(growth, 1.1) + 0.25 * rows
            figure.set_layout_engine("compressed")
        for ax in shown:
            for label in (ax.title, ax.xaxis.label):
                _wrap(label, (WIDTH - 0.5) / columns)
    for axis in figure.findobj(Axis):  # for the ticks that are yet to be made
        if any(float(label.get_fontsize()) < SMALLEST_POINTS for label in axis.get_ticklabels()):
            axis.set_tick_params(labelsize=SMALLEST_POINTS)
    for text in figure.findobj(Text):
        text.set_fontsize(max(text.get_fontsize(), SMALLEST_POINTS))
    figure.set_size_inches(WIDTH, height)
    for legend in list(figure.legends):
        _reflow(figure, legend)
    return figure


def smallest_text(figure: Figure) -> float:
    """The size in points of a figure's smallest label."""
    sizes = [text.get_fontsize() for text in figure.findobj(Text) if text.get_text()]
    return float(min(sizes, default=SMALLEST_POINTS))


def _spec(ax: Axes) -> Any:
    return ax.get_subplotspec()


def _is_plain_grid(axes: list[Axes]) -> bool:
    """Whether each panel has one place of the same grid to itself."""
    specs = [_spec(ax) for ax in axes]
    grid = specs[0].get_gridspec()
    return len({spec.num1 for spec in specs}) == len(specs) and all(
        spec.get_gridspec() is grid and spec.num1 == spec.num2 for spec in specs
    )


def _columns_that_fit(figure: Figure, axes: list[Axes]) -> int:
    if not axes:
        return 1
    inches = figure.get_figwidth()
    margin = axes[0].get_position(original=True).x0 * inches
    pitch = (inches - margin) / _spec(axes[0]).get_gridspec().ncols
    smallest = min([SMALLEST_POINTS, *(text.get_fontsize() for ax in axes for text in ax.texts)])
    needed = _SQUEEZE * pitch * SMALLEST_POINTS / float(smallest)
    columns = max(1, int((WIDTH - margin) / needed))
    if columns == 2 and len(axes) in (3, 9):  # two columns would break up rows of three
        return len(axes) // 3
    return columns


def _regrid(figure: Figure, axes: list[Axes], rows: int, columns: int) -> None:
    old_columns = _spec(axes[0]).get_gridspec().ncols
    grid = figure.add_gridspec(rows, columns)
    for position, ax in enumerate(axes):
        ax.set_subplotspec(grid[position])
    _move_outer_labels(
        [ax.yaxis for ax in axes], slice(0, None, old_columns), slice(0, None, columns)
    )
    _move_outer_labels([ax.xaxis for ax in axes], slice(-old_columns, None), slice(-columns, None))


def _labels(axis: Any) -> tuple[str, ...]:
    texts = (axis.label, *axis.get_ticklabels())
    return tuple(text.get_text() for text in texts if text.get_visible() and text.get_text())


def _move_outer_labels(every_axis: list[Any], old_edge: slice, new_edge: slice) -> None:
    """Where only the panels at the grid's edge were labelled, label those at its new edge."""
    labelled = [axis for axis in every_axis if _labels(axis)]
    if not set(labelled) <= set(every_axis[old_edge]) or len(set(map(_labels, labelled))) != 1:
        return
    model = labelled[0]
    if any(
        tuple(axis.get_view_interval()) != tuple(model.get_view_interval()) for axis in every_axis
    ):
        return
    name, size = model.label.get_text(), model.label.get_fontsize()
    side = "labelleft" if model.axis_name == "y" else "labelbottom"
    for axis in every_axis:
        is_outer = axis in every_axis[new_edge]
        axis.set_major_formatter(model.get_major_formatter())
        axis.set_tick_params(**{side: is_outer})
        axis.set_label_text(name if is_outer else "", size=size)


def _wrap(text: Text, inches: float) -> None:
    characters = int(inches / (_CHARACTER_WIDTH * float(text.get_fontsize())))
    lines = text.get_text().splitlines()
    text.set_text(
        "\n".join(textwrap.fill(line, characters, break_long_words=False) for line in lines)
    )


def _reflow(figure: Figure, legend: Any) -> None:
    """Put a legend below the panels, in as many columns as fit, and make room for its rows."""
    labels = [text.get_text() for text in legend.get_texts()]
    handles, old_height = legend.legend_handles, legend.get_window_extent().height
    for columns in range(len(labels), 0, -1):
        figure.legends.remove(legend)
        legend = figure.legend(
            handles, labels, loc="outside lower center", ncols=columns, columnspacing=1.2
        )
        if legend.get_window_extent().width <= figure.bbox.width:
            break
    more = (legend.get_window_extent().height - old_height) / figure.dpi
    figure.set_figheight(figure.get_figheight() + max(more, 0))
