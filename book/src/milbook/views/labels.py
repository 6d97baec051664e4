"""Find the labels of a drawn figure that are printed over each other."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.transforms import Affine2D

# A text's box has room above and below most of its letters. In shares of the font's size.
_LEADING = 0.1


def overlaps(figure: Any, renderer: Any) -> list[str]:
    """Each pair of labels that overlap, in words. `renderer` has just drawn the figure."""
    outlines = {text: _outline(text, renderer) for text in _shown(figure)}
    boxes = {text: outline.get_extents() for text, outline in outlines.items()}
    return [
        f"{one.get_text()!r} and {other.get_text()!r}"
        for one, other in combinations(outlines, 2)
        if boxes[one].overlaps(boxes[other]) and outlines[one].intersects_path(outlines[other])
    ]


def _shown(artist: Any) -> Iterator[Text]:
    if not artist.get_visible():
        return
    children = artist.get_children()
    if isinstance(artist, Text) and artist.get_text().strip():
        yield artist
    elif isinstance(artist, Axes) and not artist.axison:
        children = [child for child in children if not isinstance(child, Axis)]
    elif isinstance(artist, Axis):  # it keeps ticks beyond its limits, and does not draw them
        low, high = sorted(artist.get_view_interval())
        ticks = (*artist.get_major_ticks(), *artist.get_minor_ticks())
        children = [artist.label, *(tick for tick in ticks if low <= tick.get_loc() <= high)]
    for child in children:
        yield from _shown(child)


def _outline(text: Text, renderer: Any) -> Path:
    """The rectangle around a text's letters, turned as they are, without an annotation's arrow."""
    box, angle = Text.get_window_extent(text, renderer), text.get_rotation()
    text.set_rotation(0)
    width, height = Text.get_window_extent(text, renderer).size
    text.set_rotation(angle)
    height -= 2 * _LEADING * renderer.points_to_pixels(text.get_fontsize())
    place = Affine2D().translate(-0.5, -0.5).scale(width, height).rotate_deg(angle)
    return place.translate(*box.get_points().mean(axis=0)).transform_path(Path.unit_rectangle())
