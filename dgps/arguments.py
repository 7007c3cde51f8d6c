"""What the DGPs share in checking their arguments."""

from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np

from simulation_infrastructure.common.errors import InputError, check_weights

RAREST = 1e-6
"""The smallest share that a class may have."""
LARGEST_COEFFICIENT = 1000


def items_in_order(given: object) -> list[Any]:
    """Return the items of a list, a tuple or an array, and [] for anything that has no order.

    A number, a text, a set and a dict all give [].
    """
    if isinstance(given, (list, tuple)):
        return list(given)
    if not isinstance(given, Iterable) or isinstance(given, (str, bytes, Mapping, Set)):
        return []
    return list(np.atleast_1d(np.array(given, dtype=object)).tolist())


def check_ordered_weights(weights: object) -> None:
    """Require the classes' shares in class order. A set has no order, and a dict gives its keys."""
    check_weights(weights)
    if not items_in_order(weights):
        raise InputError(
            f"weights must be a list in class order, such as [0.9, 0.1], got {weights!r}."
        )
