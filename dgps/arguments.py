"""What the DGPs share in checking their arguments."""

from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np

RAREST = 1e-6
"""The smallest share that a class may have."""
LARGEST_COEFFICIENT = 1000


def items_in_order(given: object) -> list[Any]:
    """The items of a list, a tuple or an array. Empty for a number, a text, a set or a dict."""
    if isinstance(given, (list, tuple)):
        return list(given)
    if not isinstance(given, Iterable) or isinstance(given, (str, bytes, Mapping, Set)):
        return []
    return list(np.atleast_1d(np.array(given, dtype=object)).tolist())
