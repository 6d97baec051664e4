"""A comparison's table, as a paper prints it."""

import copy
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.io.formats.style import Styler

# In points, for LaTeX's article class: its line, a generous letter, and the space between columns.
_LINE, _LETTER, _PADDING = 345, 5.8, 12
_WIDEST_NAME = 130
# LaTeX's default font has other signs in these places.
_SIGNS = str.maketrans({"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"})


def _latex_name(escaped: Any) -> str:
    """The braces keep a leading [ or * from being read as part of the line break before it."""
    return "{" + str(escaped).translate(_SIGNS) + "}"


def _blocks(widths: np.ndarray, room: float) -> list[list[int]]:
    """Runs of columns that fit on a line."""
    blocks: list[list[int]] = [[]]
    for column, width in enumerate(widths):
        if blocks[-1] and widths[blocks[-1]].sum() + width > room:
            blocks.append([])
        blocks[-1].append(column)
    return blocks


class PaperTable(Styler):
    """A Styler whose names stay text in both HTML and LaTeX."""

    def to_latex(self, buf: Any = None, **options: Any) -> Any:
        """As pandas', but it needs no package, and a table too wide for a page is continued."""
        texts = pd.concat([self.data.columns.to_frame().T, self.data]).map(len)
        widths = (_LETTER * texts.max().to_numpy()).clip(max=_WIDEST_NAME)
        names = min(_LETTER * max(map(len, self.data.index)), _WIDEST_NAME)
        formats = [f"p{{{w:.0f}pt}}" if w == _WIDEST_NAME else "r" for w in (names, *widths)]
        rules = [
            {"selector": rule, "props": ":hline;"} for rule in ("toprule", "midrule", "bottomrule")
        ]
        caption = str(self.caption).replace("%", r"\%")
        options = {"convert_css": True, "caption": caption} | options
        parts = []
        for block in _blocks(widths + _PADDING, _LINE - names - _PADDING):
            part = copy.deepcopy(self).hide(self.data.columns.delete(block), axis=1)
            part.set_table_styles(rules)
            for axis in (0, 1):
                part.format_index(_latex_name, axis=axis, escape="latex")
            layout = formats[0].replace("r", "l") + "".join(formats[1 + j] for j in block)
            parts.append(Styler.to_latex(part, **{"column_format": layout} | options))
            options |= {"caption": "Continued.", "label": None}
        if buf is None:
            return "\n".join(parts)
        if hasattr(buf, "write"):
            buf.write("\n".join(parts))
        else:
            Path(buf).write_text("\n".join(parts), str(options.get("encoding") or "utf-8"))
        return None


def paper_table(cells: pd.DataFrame, best: pd.DataFrame, caption: str) -> PaperTable:
    """Text cells, of which the `best` are bold."""
    table = PaperTable(cells, caption=caption)
    table.apply(lambda _: np.where(best, "font-weight: bold", ""), axis=None)
    for axis in (0, 1):
        table.format_index(axis=axis, escape="html")
    return table
