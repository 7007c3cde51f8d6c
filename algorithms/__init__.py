"""Learners, and corrections for class imbalance. Most can be built with no arguments."""

from typing import TYPE_CHECKING

from algorithms.firth import Firth
from algorithms.logistic import LR
from algorithms.recalibration import Recalibrate
from algorithms.rules import RMT, TIR, Rebalance, TPlugIn
from algorithms.samplers import ROS, RUS, SMOTE, ClassWeights, Resampled, Resampling
from algorithms.thresholds import Bayes, Threshold, TunedThreshold
from algorithms.trivial import AllNegative, AllPositive, Constant, Prevalence
from algorithms.tuned import Tuned
from algorithms.unencoded import Unencoded

if TYPE_CHECKING:
    from algorithms.estimator import RebalancedClassifier

__all__ = [
    "LR",
    "RMT",
    "ROS",
    "RUS",
    "SMOTE",
    "TIR",
    "AllNegative",
    "AllPositive",
    "Bayes",
    "ClassWeights",
    "Constant",
    "Firth",
    "Prevalence",
    "Rebalance",
    "RebalancedClassifier",
    "Recalibrate",
    "Resampled",
    "Resampling",
    "TPlugIn",
    "Threshold",
    "Tuned",
    "TunedThreshold",
    "Unencoded",
]


def __getattr__(name: str) -> type:
    """Import RebalancedClassifier on first use, because scikit-learn is slow to import."""
    if name != "RebalancedClassifier":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from algorithms.estimator import RebalancedClassifier

    return RebalancedClassifier
