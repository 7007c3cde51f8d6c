"""Learners and corrections for class imbalance. None needs an argument."""

from algorithms.logistic import LR
from algorithms.rules import RMT, TIR, Rebalance, TPlugIn
from algorithms.samplers import ROS, RUS, SMOTE, Resampled, Resampling
from algorithms.training import ClassWeights
from simulation_infrastructure.protocols import mark_built_in

__all__ = [
    "LR",
    "RMT",
    "ROS",
    "RUS",
    "SMOTE",
    "TIR",
    "ClassWeights",
    "Rebalance",
    "Resampled",
    "Resampling",
    "TPlugIn",
]

mark_built_in(LR, SMOTE, ClassWeights, RUS, ROS, Resampling, Resampled)
mark_built_in(TIR, TPlugIn, RMT, Rebalance)
