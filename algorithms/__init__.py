"""Learners and corrections for class imbalance. None needs an argument."""

from algorithms.logistic import LR
from algorithms.rules import RMT, TIR, Rebalance, TPlugIn
from algorithms.samplers import ROS, RUS, SMOTE, Resampled, Resampling
from algorithms.training import ClassWeights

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
