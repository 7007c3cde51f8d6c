"""Data-generating processes."""

from dgps.clusters import ClustersDGP
from dgps.from_data import FromData
from dgps.gaussian import GaussianDGP
from dgps.logistic import LogisticDGP
from dgps.multinomial import MultinomialDGP
from dgps.sklearn_based import SKImbalancedTwoClassesDGP

__all__ = [
    "ClustersDGP",
    "FromData",
    "GaussianDGP",
    "LogisticDGP",
    "MultinomialDGP",
    "SKImbalancedTwoClassesDGP",
]
