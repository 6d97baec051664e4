"""What only the book needs: its chapters' parameters, statistics, published figures and views."""

from milbook.chapter import Chapter
from milbook.prose import listed, say

__all__ = ["Chapter", "listed", "say"]
