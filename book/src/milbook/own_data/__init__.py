"""What `notebooks/your_data.ipynb` does with a reader's own bags."""
