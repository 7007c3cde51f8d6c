"""Data-generating processes."""

from dgps.gaussian import GaussianDGP
from dgps.logistic import LogisticDGP
from dgps.sklearn_based import SKImbalancedTwoClassesDGP

__all__ = ["GaussianDGP", "LogisticDGP", "SKImbalancedTwoClassesDGP"]
