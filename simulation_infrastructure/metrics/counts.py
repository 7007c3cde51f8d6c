"""Metrics of the confusion counts. Rows keep only the counts, and these are derived on demand."""

from typing import NamedTuple

import numpy as np

from simulation_infrastructure.numerics import Floats


class Counts(NamedTuple):
    """Class 1 is positive. Each array has an entry for each replicate."""

    tp: Floats
    fp: Floats
    fn: Floats
    tn: Floats

    def mirrored(self) -> "Counts":
        """With class 0 as the positive one."""
        return Counts(self.tn, self.fn, self.fp, self.tp)


def _ratio(top: Floats, bottom: Floats) -> Floats:
    """NaN for 0 / 0: an undefined value is not a zero."""
    with np.errstate(invalid="ignore"):
        return top / bottom


def precision(c: Counts) -> Floats:
    return _ratio(c.tp, c.tp + c.fp)


def recall(c: Counts) -> Floats:
    return _ratio(c.tp, c.tp + c.fn)


def f1(c: Counts) -> Floats:
    return _ratio(2 * c.tp, 2 * c.tp + c.fp + c.fn)


def precision_0(c: Counts) -> Floats:
    return precision(c.mirrored())


def recall_0(c: Counts) -> Floats:
    return recall(c.mirrored())


def f1_0(c: Counts) -> Floats:
    return f1(c.mirrored())


def accuracy(c: Counts) -> Floats:
    return (c.tp + c.tn) / (c.tp + c.fp + c.fn + c.tn)


def gm(c: Counts) -> Floats:
    return np.sqrt(recall(c) * recall_0(c))


def am(c: Counts) -> Floats:
    return (recall(c) + recall_0(c)) / 2


def imb(c: Counts) -> Floats:
    return np.abs(recall(c) - recall_0(c))


def mcc(c: Counts) -> Floats:
    """0 for a constant prediction, as in scikit-learn."""
    spread = np.sqrt((c.tp + c.fp) * (c.tp + c.fn) * (c.tn + c.fp) * (c.tn + c.fn))
    return np.where(spread == 0, 0.0, _ratio(c.tp * c.tn - c.fp * c.fn, spread))


def cost(c: Counts, fp: float, fn: float) -> Floats:
    return (fp * c.fp + fn * c.fn) / (c.tp + c.fp + c.fn + c.tn)
