"""What `notebooks/your_data.ipynb` does with a reader's own bags."""

from milbook._lazy import submodules

__getattr__ = submodules(__name__)
