"""Matching a model's classes to the study's, where the model's training set lacked a class."""

from typing import NamedTuple, Self

import numpy as np

from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.protocols import GivesPosteriors


class SeenClasses(NamedTuple):
    """The classes in a training set, renumbered without a gap as the built-in algorithms need.

    Attributes:
        numbers: The study's number for each of the model's classes.
        n_classes: The number of classes in the study.
    """

    numbers: Ints
    n_classes: int

    @classmethod
    def of(cls, y: Ints, n_classes: int) -> Self:
        return cls(np.flatnonzero(np.bincount(y)), n_classes)

    @property
    def lacking(self) -> list[int]:
        return np.setdiff1d(range(self.n_classes), self.numbers).tolist()

    def renumbered(self, y: Ints) -> Ints:
        return np.searchsorted(self.numbers, y)

    def narrowed(self, posteriors: Floats) -> Floats:
        """Keep only the posteriors of the seen classes, and scale each row to sum to 1."""
        own = posteriors[:, self.numbers]
        return np.ascontiguousarray(own / own.sum(axis=1, keepdims=True))

    def widened(self, posteriors: Floats) -> Floats:
        """Give the posteriors a column for each of the study's classes. An unseen class gets 0."""
        wide = np.zeros((len(posteriors), self.n_classes))
        wide[:, self.numbers] = posteriors
        return wide


def in_class_order(model: object, posteriors: Floats, n_classes: int) -> Floats:
    """Put each class's posteriors in its own column, using the model's `classes_` if it has any."""
    if posteriors.ndim != 2 or posteriors.shape[1] == n_classes == 2:
        return posteriors
    own = np.asarray(getattr(model, "classes_", ()))
    are_numbers = own.dtype.kind in "biuf" and np.isin(own, range(n_classes)).all()
    if not (are_numbers and own.shape == posteriors.shape[1:]):
        return posteriors
    return SeenClasses(own.astype(np.int64), n_classes).widened(posteriors)


class Widened(NamedTuple):
    """A model that was fitted on renumbered classes, but gives posteriors for the study's."""

    model: GivesPosteriors
    seen: SeenClasses

    def predict_proba(self, X: Floats) -> Floats:
        own = np.asarray(self.model.predict_proba(X), dtype=np.float64)
        return self.seen.widened(in_class_order(self.model, own, len(self.seen.numbers)))
