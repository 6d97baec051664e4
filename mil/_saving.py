"""What lets a saved model outlive an upgrade, or else say which version it needs."""

import pickle
from copy import deepcopy
from functools import cache
from importlib.metadata import version
from typing import Any

import cloudpickle

_installed = cache(version)


def versions() -> dict[str, str]:
    """The installed versions of the packages whose objects a model may hold."""
    return {name: _installed(name) for name in ("mil-book", "scikit-learn", "numpy", "pandas")}


def scikit_learn_release(full_version: str | None = None) -> tuple[int, ...]:
    """The first two numbers of a version, by default of the one that is installed."""
    return tuple(map(int, (full_version or _installed("scikit-learn")).split(".")[:2]))


class Sealed:
    """Pickles as its `content`. If that cannot be loaded, the error names the versions to install.

    The content becomes bytes inside the pickle, because nothing can catch an error that pickle
    meets on its own. Only what holds another library's estimators needs this.
    """

    def __init__(self, content: Any) -> None:
        self.content = content

    def __deepcopy__(self, memo: Any) -> Any:
        return deepcopy(self.content, memo)

    def __reduce__(self) -> tuple[Any, ...]:
        # Like joblib, cloudpickle also takes the functions and classes of a notebook.
        return _unseal, (versions(), cloudpickle.dumps(self.content))


def _unseal(saved_with: dict[str, str], content: bytes) -> Any:
    try:
        return pickle.loads(content)
    except Exception as error:
        needed = [f"{name}=={v}" for name, v in saved_with.items() if v != _installed(name)]
        if not needed:
            raise
        raise pickle.UnpicklingError(
            f"This model was saved with other versions, and cannot be loaded with these ({error}). "
            f"Fit it again, or install those that saved it: pip install {' '.join(needed)}"
        ) from error
