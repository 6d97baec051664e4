"""The report on a reader's own bags, the model that it saves, and `mil-book predict`."""
