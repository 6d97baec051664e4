"""Running the notebooks, building the pages, and refreshing the reference results."""
