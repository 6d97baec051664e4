"""The old name of `milbook`, which released notebooks import and their pickles hold."""

import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any

_STILL_HERE = (f"{__name__}.chapter", f"{__name__}.plans")


def _new_name(old: str) -> str:
    return "milbook" + old.removeprefix(__name__)


class _OldNames(MetaPathFinder, Loader):
    """Makes `mil.experiments.x` the very module `milbook.x`, so that each class exists once."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        has_moved = name.startswith(f"{__name__}.") and not name.startswith(_STILL_HERE)
        return ModuleSpec(name, self) if has_moved and find_spec(_new_name(name)) else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(_new_name(module.__name__))


sys.meta_path.insert(0, _OldNames())
