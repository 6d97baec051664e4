"""Tables and figures: what the notebooks show of results."""
