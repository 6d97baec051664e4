import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import mil


def python(code, **options):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_importing_loads_no_plotting_or_jupyter_library():
    loaded = python("import sys, mil, mil.datasets; print(*sys.modules)")
    assert not {"matplotlib", "IPython", "papermill", "milbook"} & set(loaded)


def test_importing_mil_gives_its_data_sets():
    assert python("import mil; print(len(mil.datasets.make_bags(4)[0]))") == ["4"]


@pytest.mark.slow
def test_compiled_code_is_cached_where_the_package_cannot_be_written(tmp_path):
    ignore = shutil.ignore_patterns("__pycache__", "data", "experiments")
    package = shutil.copytree(Path(mil.__file__).parent, tmp_path / "mil", ignore=ignore)
    # A file in the folder's place stops even root from writing there.
    (package / "numerics" / "__pycache__").touch()
    code = """
import numpy as np
from mil.numerics import distances
assert distances._direct(np.zeros(2), np.array([3.0, 4.0])) == 25
print(distances.__file__, sum(distances._direct.stats.cache_hits.values()))
"""

    def hits(home):
        env = os.environ | {"HOME": str(home), "XDG_CACHE_HOME": str(home / "cache")}
        env.pop("NUMBA_CACHE_DIR", None)
        file, count = python(code, cwd=tmp_path, env=env)
        assert Path(file).is_relative_to(package)
        return int(count)

    assert [hits(tmp_path / "home") for _ in range(2)] == [0, 1]
    assert hits(package / "numerics" / "__pycache__") == 0  # nowhere to write at all


def test_only_the_names_in_old_pickles_import_the_book():
    package = Path(mil.__file__).parent
    imports = re.compile(r"(?m)^\s*(from|import) (milbook|mil\.experiments)\b")
    importing = [p for p in package.rglob("*.py") if imports.search(p.read_text("utf-8"))]
    assert importing == [package / "experiments.py"]
