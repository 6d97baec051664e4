import numpy as np
import pandas as pd

from milbook.views.table import Table, number, significant, with_interval


def test_numbers_and_text_in_tables():
    assert [number(v, "+.1f") for v in (-0.04, -1.26, 2, np.nan)] == ["0.0", "−1.3", "+2.0", "–"]
    assert [significant(v) for v in (0.0123, 4.56, 1234.5)] == ["0.012", "4.6", "1,235"]
    assert [significant(v) for v in (0.009996, 0.0999, 9.97)] == ["0.010", "0.10", "10"]
    assert [number(np.mean(pair)) for pair in ((73.0, 54.3), (80.1, 66.8))] == ["63.7", "73.5"]
    html = Table("<i>", {"<b>": {"<u>": "<s>"}}, "<q>")._repr_html_()
    assert not any(f"<{tag}>" in html for tag in "ibusq")


def test_a_table_is_a_dataframe_of_numbers_and_never_shows_stale_ones():
    table = Table("Caption", {"A": {("MUSK1", "ours"): with_interval(-87.44, 1.02)}})
    assert isinstance(table, pd.DataFrame)
    assert table.loc["A"].to_dict() == {"MUSK1 ours": -87.44, "MUSK1 ours ±": 1.02}
    table.iloc[0, 0] = 12.5
    assert "12.5" in repr(table) and "12.5" in table._repr_html_()
