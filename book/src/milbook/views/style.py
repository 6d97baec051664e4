"""One visual language: each method keeps its colour and marker in every figure."""

import base64
import io
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, ParamSpec, cast

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from PIL import Image

from milbook.groups import method_of
from milbook.views import labels, phone

P = ParamSpec("P")

# Okabe and Ito's colours, which colour-blind readers can tell apart; markers repeat the message.
POSITIVE, NEGATIVE, INK, GREY, PALE = "#D55E00", "#0072B2", "#222222", "#707070", "#DDDDDD"
FAINT = "#EEEEEE"  # grid lines and shaded bands
_METHODS = {
    "MILPIS": ("#D55E00", "o"),
    "DD-SVM": ("#CC79A7", "s"),
    "MILES": ("#0072B2", "^"),
    "MILD": ("#009E73", "D"),
    "MILIS": ("#E69F00", "v"),
    "ELM-MIL": ("#56B4E9", "P"),
    "MILEnsemble": (INK, "*"),
}
DIVERGING = mpl.colors.LinearSegmentedColormap.from_list("mil", ["#7FB8D8", "white", "#EAAE7F"])
SEQUENTIAL = mpl.colors.LinearSegmentedColormap.from_list("mil", ["#F2F6F9", NEGATIVE])
WIDTH = 7.6
_PHONE_DPI = 180
# Set for the notebooks that `mil-book` runs. No other run pays for a phone's drawing.
FOR_THE_SITE = "_MIL_FOR_THE_SITE"

# Figures carry their own white ground. In the dark, the site inverts lightness and keeps hue.
_SETTINGS: dict[Any, Any] = {
    "figure.facecolor": "white",
    "figure.constrained_layout.use": True,
    "savefig.dpi": 140,
    "pdf.fonttype": 42,  # text that journals accept, and that can be searched
    "font.size": 9.5,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.axisbelow": True,
    "grid.color": FAINT,
    "legend.frameon": False,
    "lines.markersize": 5.5,
    "text.parse_math": False,  # users' labels may hold dollar signs
}


def marks(row: str) -> dict[str, Any]:
    """Colour and marker for `plot`. The baselines share grey, and a variant is hollow."""
    look = dict(zip(("color", "marker"), _METHODS.get(method_of(row), (GREY, "X")), strict=True))
    return look | ({"markerfacecolor": "white", "linestyle": "--"} if row != method_of(row) else {})


@contextmanager
def _book_style() -> Iterator[None]:
    with mpl.rc_context():
        mpl.rcdefaults()
        mpl.rcParams.update(_SETTINGS)
        yield


class Picture(Figure):
    """A matplotlib figure that keeps the book's style, and shows itself in a notebook."""

    phone_columns: int | None = None

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        """Save the figure, as `Figure.savefig` does."""
        with _book_style():  # ticks are made only when the figure is drawn
            super().savefig(*args, **kwargs)

    def _repr_png_(self) -> bytes:
        return _png(self)

    def _ipython_display_(self) -> None:
        # This comes before the formatter that pyplot registers for all figures.
        from IPython.display import display

        png, metadata = _for_the_site(self) if FOR_THE_SITE in os.environ else (_png(self), None)
        forms = {"image/png": base64.b64encode(png).decode(), "text/plain": repr(self)}
        display(forms, raw=True, metadata={"mil": metadata} if metadata else {})

    def __repr__(self) -> str:
        return "<Picture>"


def panels(
    n_rows: int, n_columns: int, height: float, phone_columns: int | None = None, **options: Any
) -> tuple[Figure, Any]:
    """A figure of the page's width, and its axes as a flat array.

    On a phone the panels flow into `phone_columns`, by default as many as fit.
    """
    figure = Picture(figsize=(WIDTH, height))
    figure.phone_columns = phone_columns
    return figure, figure.subplots(n_rows, max(n_columns, 1), squeeze=False, **options).ravel()


def log_axis(axis: Any) -> None:
    """Make an axis logarithmic, with plain numbers at its ticks."""
    axis.axes.set(**{f"{axis.axis_name}scale": "log"})
    axis.set_major_formatter(mpl.ticker.FuncFormatter(lambda value, _: f"{value:,g}"))
    axis.set_minor_formatter(mpl.ticker.NullFormatter())


def legend_below(figure: Figure, axes: Any, columns: int = 6) -> None:
    """One legend for all the axes, with each label once."""
    found: dict[str, Any] = {}
    for ax in axes:
        handles, names = ax.get_legend_handles_labels()
        found |= zip(names, handles, strict=True)
    if found:
        figure.legend(found.values(), found.keys(), loc="outside lower center", ncols=columns)


def _png(figure: Figure, **options: Any) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", metadata={"Software": None}, **options)
    return buffer.getvalue()


def _proofread(figure: Figure, **options: Any) -> tuple[bytes, list[str]]:
    """A figure as PNG, and the labels that overlap in it."""
    drawings = []
    listener = figure.canvas.mpl_connect(
        "draw_event", lambda event: drawings.append(labels.overlaps(figure, event.renderer))
    )
    png = _png(figure, **options)
    figure.canvas.mpl_disconnect(listener)
    return png, drawings[-1]  # the earlier ones only measured the layout


def _for_the_site(figure: Picture) -> tuple[bytes, dict[str, Any]]:
    """A figure as PNG, and what the site needs to show it on a phone and in the dark."""
    png, overlaps = _proofread(figure)
    with _book_style():
        narrow = phone.narrowed(figure, figure.phone_columns)
    small, on_a_phone = _proofread(narrow, dpi=_PHONE_DPI, bbox_inches="tight", pad_inches=0.03)
    image = Image.open(io.BytesIO(small))
    buffer = io.BytesIO()
    photograph = any(np.asarray(part.get_array()).ndim == 3 for part in figure.findobj(AxesImage))
    if photograph:
        image.convert("RGB").save(buffer, "jpeg", quality=85)
    else:  # 256 colours are enough for a drawing, and keep the notebook small
        image.convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE).save(buffer, "png")
    return png, {
        "phone": base64.b64encode(buffer.getvalue()).decode(),
        "phone_size": image.size,
        # As a share of the drawing's width.
        "smallest_text": round(phone.smallest_text(narrow) / 72 * _PHONE_DPI / image.width, 4),
        "photograph": photograph,
        "overlaps": overlaps + [f"{pair} on a phone" for pair in on_a_phone],
    }


def picture(draw: Callable[P, Figure]) -> Callable[P, Picture]:
    """Draw in the book's style, whatever the user's settings, and leave those alone."""

    @wraps(draw)
    def drawn(*args: P.args, **kwargs: P.kwargs) -> Picture:
        with _book_style():
            figure = draw(*args, **kwargs)
        figure.__class__ = Picture  # also for a figure that `panels` did not make
        return cast(Picture, figure)

    return drawn
