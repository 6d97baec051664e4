"""Random bags for the property-based tests."""

import numpy as np
from hypothesis import strategies as st


@st.composite
def labelled_bags(draw, max_size=7, whole=st.booleans()):  # noqa: B008
    """Bags of two classes. Whole numbers make ties and duplicates common."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    sizes = draw(st.lists(st.integers(1, max_size), min_size=4, max_size=10))
    n_features = draw(st.integers(1, 6))
    bags = [2 * rng.standard_normal((size, n_features)) for size in sizes]
    return [np.round(bag) for bag in bags] if draw(whole) else bags, np.arange(len(bags)) % 2
