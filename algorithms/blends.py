"""A rule's scores, and the labels and posteriors that follow from them.

`Blend` is the definition, for any number of classes. The compiled kernels give the same labels and
posteriors. In a stack of two classes, they read and write only the posteriors of class 1.
"""

from typing import NamedTuple

import numpy as np

from algorithms.kernels.many_class_rules import blend_many, tally_many
from algorithms.kernels.two_class_rules import blend_stack, blend_two_classes, tally_stack
from simulation_infrastructure.numerics import Bools, Floats, Ints


class Blend(NamedTuple):
    """A rule's scores, which at strength a are (1 - a) * start + a * target.

    Both arrays have a column for each class.
    """

    start: Floats
    target: Floats

    def scores(self, strength: float) -> Floats:
        return (1 - strength) * self.start + strength * self.target

    def labels(self, strength: float) -> Ints:
        return np.asarray(self.scores(strength).argmax(axis=1))

    def ends(self) -> Floats:
        """Lay out two classes for the kernels: a row for each start, then for each target."""
        ends = np.empty((4, len(self.start)))
        ends[:2], ends[2:] = self.start.T, self.target.T
        return ends

    def predict(self, strength: float, compiled: bool = True) -> tuple[Ints, Floats]:
        """Return the class with the largest score, and the scores clipped at 0 and normalised.

        In a row with no positive score, the predicted class gets a posterior of 1.
        """
        rows, classes = self.start.shape
        if compiled and classes == 2:
            labels, p, posteriors = np.empty(rows, np.int64), np.empty(rows), np.empty((rows, 2))
            blend_two_classes(self.ends(), strength, labels, p)
            posteriors[:, 0], posteriors[:, 1] = 1 - p, p
            return labels, posteriors
        scores = self.scores(strength)
        labels, clipped = scores.argmax(axis=1), np.maximum(scores, 0)
        totals = clipped.sum(axis=1, keepdims=True)
        return labels, np.divide(clipped, totals, out=np.eye(classes)[labels], where=totals > 0)


class Terms(NamedTuple):
    """The formula of a blend that is linear in the posteriors C.

    start = weight * C, and target = (factor * C + offset) / divisor. A term is one number, or has
    a column for each class. In a stack it also has a row for each dataset.
    """

    weight: Floats | float = 1.0
    factor: Floats | float = 1.0
    offset: Floats | float = 0.0
    divisor: Floats | float = 1.0

    # Column order ("F") lets NumPy loop along the rows, which is much faster with few classes.
    def start(self, posteriors: Floats) -> Floats:
        return np.multiply(self.weight, posteriors, order="F")

    def target(self, posteriors: Floats) -> Floats:
        target = np.multiply(self.factor, posteriors, order="F")
        target += self.offset
        target /= self.divisor
        return target

    def packed(self, datasets: int, n_classes: int) -> Floats:
        """Lay out the terms for the kernels, as one array indexed by dataset, term and class."""
        terms = np.empty((datasets, 4, n_classes))
        terms[:, 0], terms[:, 1], terms[:, 2], terms[:, 3] = self
        return terms


class BlendedStack(NamedTuple):
    """A rule that is fitted on each dataset of a stack."""

    terms: Floats
    strengths: Floats
    unsettled: Bools

    def predict(self, X: Floats) -> tuple[Ints, Floats]:
        labels, p = np.empty(X.shape[:2], np.int64), np.empty(X.shape)
        if X.ndim == 2:
            blend_stack(X, self.terms, self.strengths, np.empty((4, X.shape[1])), labels, p)
        else:
            blend_many(X, self.terms, self.strengths, np.empty((2, *X.shape[1:])), labels, p)
        return labels, p


def tally(p: Floats, y: Ints) -> tuple[Ints, Ints, Bools]:
    """Count the rows of each class in each dataset, and the rows that the base predicts correctly.

    The third array marks the datasets that lack a class. An empty class is counted as one row, so
    that no caller divides by zero.
    """
    if p.ndim == 3:
        tallies = np.zeros((2, len(p), p.shape[2]), np.int64)
        tally_many(p, y, tallies)
        return np.maximum(tallies[0], 1), tallies[1], tallies[0].min(axis=1) == 0
    tallies = np.empty((2, len(p), 2), np.int64)
    tally_stack(p, y, tallies)
    return np.maximum(tallies[0], 1), tallies[1], tallies[0, :, 0] * tallies[0, :, 1] == 0
