"""The seeds that a built-in DGP's `sample` takes, which are the seeds that NumPy takes."""

import math
import numbers
from collections.abc import Sequence

import numpy as np

from simulation_infrastructure.common.errors import InputError, check_integer
from simulation_infrastructure.numerics import Ints

Seed = int | Sequence[int] | Ints | np.random.SeedSequence | None
"""None draws a fresh dataset on every call."""


def check_seed(seed: Seed, most: float = math.inf) -> None:
    if isinstance(seed, numbers.Integral):
        check_integer("seed", int(seed), 0, most)
        return
    try:
        np.random.PCG64(seed)
    except (TypeError, ValueError):
        raise InputError(
            "seed must be a whole number from 0, a list of such numbers, a SeedSequence, "
            f"or None for a fresh dataset, got {seed!r}."
        ) from None


def random_state(seed: Seed | np.random.RandomState) -> np.random.RandomState:
    """Turn a seed into a RandomState, which is the generator that scikit-learn takes."""
    if isinstance(seed, np.random.RandomState):
        return seed
    check_seed(seed)
    if isinstance(seed, np.random.SeedSequence):
        return np.random.RandomState(np.random.MT19937(seed))
    return np.random.RandomState(seed)
