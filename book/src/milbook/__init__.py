"""The book's experiments. Private: use them through `mil-book` and the notebooks' parameters."""
