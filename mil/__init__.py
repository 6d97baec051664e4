"""Multiple-instance learning for scikit-learn.

The public interface is the names below and those of `mil.datasets` and `mil.evaluation`. All else
is private.
"""

from mil import datasets as datasets
from mil._transformer import InstanceTransformer
from mil.automil._estimators import AutoMILClassifier, AutoMILRegressor
from mil.bags import BagScaler
from mil.baselines._apr import APR
from mil.baselines._bag_margin import BagMarginSVM
from mil.baselines._bpmip import BPMIPClassifier, BPMIPRegressor
from mil.baselines._citation_knn import CitationKNN, CitationKNNRegressor
from mil.baselines._diverse_density import DiverseDensity, DiverseDensityRegressor
from mil.baselines._emdd import EMDD
from mil.baselines._instance_margin import InstanceMarginSVM
from mil.baselines._migraph import MIGraph
from mil.baselines._mind import MInD
from mil.baselines._set_kernel import SetKernelSVM
from mil.baselines._single_instance import SingleInstanceClassifier
from mil.elm import ELMMILClassifier, ELMMILRegressor
from mil.ensemble._ensemble import MILEnsemble
from mil.ismil._ddsvm import DDSVM
from mil.ismil._mild import MILD
from mil.ismil._miles import MILES
from mil.ismil._milis import MILIS
from mil.ismil._milpis import MILPIS, closest_pairs
from mil.pooling import BagPooler

__all__ = [
    "APR",
    "DDSVM",
    "EMDD",
    "MILD",
    "MILES",
    "MILIS",
    "MILPIS",
    "AutoMILClassifier",
    "AutoMILRegressor",
    "BPMIPClassifier",
    "BPMIPRegressor",
    "BagMarginSVM",
    "BagPooler",
    "BagScaler",
    "CitationKNN",
    "CitationKNNRegressor",
    "DiverseDensity",
    "DiverseDensityRegressor",
    "ELMMILClassifier",
    "ELMMILRegressor",
    "InstanceMarginSVM",
    "InstanceTransformer",
    "MIGraph",
    "MILEnsemble",
    "MInD",
    "SetKernelSVM",
    "SingleInstanceClassifier",
    "closest_pairs",
]
