import os

import pytest
from hypothesis import HealthCheck, settings

from mil.datasets import load

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty cache folder, for this process and those that it starts."""
    monkeypatch.setenv("MIL_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def musk1():
    return load("musk1")


@pytest.fixture
def load_fetched():
    """`load`, which skips the test where the set has not been fetched and is not required."""

    def attempt(name, **options):
        try:
            return load(name, **options)
        except FileNotFoundError as error:
            if os.environ.get("MIL_REQUIRE_DATA") == "1":
                raise
            pytest.skip(str(error))

    return attempt
