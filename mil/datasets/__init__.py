"""Benchmark sets, generated bags, and a reader for your own files."""

from mil.datasets._benchmarks import COREL_CATEGORIES
from mil.datasets._dataset import Dataset
from mil.datasets._generators import make_bags, make_lennard_jones
from mil.datasets._named_sets import benchmarks, corel_name, load
from mil.datasets._readers import read_bags

__all__ = [
    "COREL_CATEGORIES",
    "Dataset",
    "benchmarks",
    "corel_name",
    "load",
    "make_bags",
    "make_lennard_jones",
    "read_bags",
]
