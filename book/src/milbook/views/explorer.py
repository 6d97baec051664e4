"""A method's variants as data, which the site's explorer.js turns into switches and a chart."""

import json
from html import escape

import pandas as pd

from milbook import published, stats
from milbook.claims.rules import MARGIN
from milbook.variant_grids import CHOICES
from milbook.views.spread import TUNINGS
from milbook.views.table import number, title


class Explorer:
    """`scores` has a column `tuning`. The variant called `best` gets a button of its own."""

    def __init__(self, scores: pd.DataFrame, method: str, best: str) -> None:
        sets = list(scores.dataset.unique())
        self._variants = [
            {
                "name": name,
                "choices": CHOICES[name] | {"Tuning": TUNINGS[tuning]},
                "means": [number(mean) for mean in means[sets]],
            }
            for tuning, rows in scores.groupby("tuning", sort=False)
            for name, means in stats.means(rows).iterrows()
        ]
        self._data = {
            "method": method,
            "best": best,
            "margin": MARGIN,
            "sets": [title(name) for name in sets],
            "published": [published.value(method, name) for name in sets],
            "variants": self._variants,
        }

    def __repr__(self) -> str:
        return f"<Explorer of {len(self._variants)} settings of {self._data['method']}>"

    def _repr_html_(self) -> str:
        data = escape(json.dumps(self._data, ensure_ascii=False))
        note = "The switches appear on the book's site, and need JavaScript."
        return f'<div class="mil-explorer" data-variants="{data}"><p>{note}</p></div>'
