"""What a DGP and an algorithm must have, and what they may have.

These are structural types: a plain class with the members fits, with no base class.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

from simulation_infrastructure.arrays import Floats, Ints

__all__ = ["AlgorithmProtocol", "DGPProtocol"]

Split = tuple[Floats, Floats, Ints, Ints]
"""X_train, X_test, y_train, y_test."""

ENGINES = ("compiled", "sklearn")


class DGPProtocol(Protocol):
    """A data-generating process with labels 0 and 1, where class 1 is the class of interest."""

    # Real properties would stop a class that inherits from this from assigning the attributes.
    if TYPE_CHECKING:

        @property
        def name(self) -> str: ...

        @property
        def n_train_samples(self) -> int: ...

        @property
        def weights(self) -> Sequence[float]:
            """The expected shares of class 0 and class 1."""

    def sample(self, seed: int) -> Split:
        """Draw one dataset. The same seed must give the same data."""


class AlgorithmProtocol(Protocol):
    """A classifier. One whose constructor takes `random_state` is given a seed."""

    if TYPE_CHECKING:

        @property
        def name(self) -> str: ...

    def fit(self, X: Floats, y: Ints) -> object: ...

    def predict(self, X: Floats) -> Ints:
        """A label, 0 or 1, for each row."""


class GivesPosteriors(Protocol):
    """Optional: without it, the metrics that need posteriors are not available."""

    def predict_proba(self, X: Floats) -> Floats:
        """A row for each row of X and a column for each class. Rows sum to 1."""


def use_libraries(instance: object) -> None:
    """Switch one of our classes from its own kernels to scikit-learn and imbalanced-learn."""
    if hasattr(instance, "_use_libraries"):
        instance._use_libraries()


_BUILT_IN: set[type] = set()


def mark_built_in(*classes: type) -> None:
    """Vouch that these leave their input and all global state alone, so need no guarding."""
    _BUILT_IN.update(classes)


def is_built_in(kind: type) -> bool:
    return kind in _BUILT_IN
