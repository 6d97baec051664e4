"""What only the book needs. Its notebooks import the names below, and no others."""

from milbook.attention import AttentionPooling, DeepAttention
from milbook.experiment import Experiment
from milbook.page import Page

__all__ = [
    "AttentionPooling", "DeepAttention", "Experiment", "Page",
    "catalogue", "claims", "fresh", "measure", "own_data", "published", "readings",
    "variants", "views",
]  # fmt: skip
