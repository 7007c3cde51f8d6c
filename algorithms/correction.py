"""What every correction shares: it wraps a base learner, LR unless another is given."""

import copy
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from algorithms.logistic import LR
from simulation_infrastructure.errors import InputError, check_integer
from simulation_infrastructure.protocols import use_libraries


@dataclass(eq=False)
class Correction:
    base: Any = field(default_factory=LR)

    _on_libraries = False

    def __post_init__(self) -> None:
        if isinstance(self.base, type):
            self.base = self.base()
        if not (hasattr(self.base, "fit") and hasattr(self.base, "predict")):
            raise InputError(f"base must be a classifier with fit and predict, got {self.base!r}.")

    @property
    def name(self) -> str:
        base = self._base_name
        usual = self._own_name if base == "LR" else f"{base}+{self._own_name}"
        return str(vars(self).get("name", usual))

    @name.setter
    def name(self, name: str) -> None:
        vars(self)["name"] = name

    def uncorrected(self) -> Any:
        return self.base

    @property
    def _own_name(self) -> str:
        return type(self).__name__

    @property
    def _base_name(self) -> str:
        return str(getattr(self.base, "name", type(self.base).__name__))

    def _fresh_base(self) -> Any:
        """A copy to fit, so that one base object can serve several corrections."""
        if type(self.base) is not LR:
            return copy.deepcopy(self.base)
        fresh = object.__new__(LR)
        vars(fresh).update(vars(self.base))
        return fresh

    def _use_libraries(self) -> None:
        self._on_libraries = True
        use_libraries(self.base)


def check_seed(random_state: int | None) -> None:
    if random_state is not None:
        check_integer("random_state", random_state, 0, 2**32 - 1)


def seed_from(random_state: int | None) -> int:
    """As in scikit-learn, no seed means a draw from NumPy's global generator."""
    return int(np.random.randint(2**31) if random_state is None else random_state)


def generator(random_state: int | None) -> np.random.Generator:
    return np.random.Generator(np.random.PCG64(seed_from(random_state)))
