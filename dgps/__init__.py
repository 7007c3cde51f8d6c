"""Data-generating processes."""

from dgps.gaussian import GaussianDGP
from dgps.logistic import LogisticDGP
from dgps.sklearn_based import SKImbalancedTwoClassesDGP
from simulation_infrastructure.protocols import mark_built_in

__all__ = ["GaussianDGP", "LogisticDGP", "SKImbalancedTwoClassesDGP"]

mark_built_in(GaussianDGP, LogisticDGP, SKImbalancedTwoClassesDGP)
