"""Copying an object of an unknown class for each replicate, with its random parts seeded."""

import copy
import inspect
import random
from collections.abc import Iterator
from typing import Any

import numpy as np

from simulation_infrastructure.common.errors import InputError
from simulation_infrastructure.planning.recipes import GENERATORS, is_library
from simulation_infrastructure.planning.seeds import algorithm_seed, stream_of
from simulation_infrastructure.protocols import Splitter, offers


class Copier:
    """Makes seeded copies of an object. It finds the parts by asking `deepcopy` what was copied.

    Under a guard, scikit-learn's unseeded parts draw from the global generator, which the guard
    seeds. Without a guard, each such part gets its own seed.
    """

    def __init__(self, value: object, place: str, is_guarded: bool, is_model: bool = False) -> None:
        if inspect.isgenerator(value):
            raise InputError(
                f"{value.__qualname__}(...) can be read only once, and every replicate needs it. "
                "Give a list instead. For folds, give the splitter itself."
            )
        self.cautions: list[str] = []
        self._stream, self._is_shared = stream_of(place), inspect.ismodule(value)
        copies: dict[int, Any] = {}
        try:
            self._template = value if self._is_shared else copy.deepcopy(value, copies)
        except Exception as error:
            if is_model:  # Fits on one shared model would overwrite each other.
                raise InputError(
                    f"this {type(value).__name__} cannot be copied for each replicate: {error}. "
                    "Give the class instead of an instance."
                ) from error
            self._template, self._is_shared, copies = value, True, {}
            self.cautions.append(
                f"its {type(value).__name__} cannot be copied ({error}), so the replicates share "
                "it. If that object changes or draws random numbers, the results differ from run "
                "to run."
            )
        parts = list({id(part): part for part in copies.values()}.values())
        self._generators = [part for part in parts if isinstance(part, GENERATORS)]
        self._unseeded = []
        for part in filter(_is_unseeded, parts):
            if is_library(type(part)):
                self._unseeded += [] if is_guarded else [part]
            elif offers(part, Splitter):
                self._unseeded.append(part)
            elif not is_model:
                self.cautions.append(
                    f"the random_state of its {type(part).__name__} is None, and imbsim seeds only "
                    "models, splitters and generators, so the results may differ from run to run. "
                    "Set that random_state to a whole number."
                )
        self.cautions += [
            f"its function draws from {name}, a generator that all replicates share, so the "
            "results differ from run to run. Pass the generator as an argument instead."
            for name in _generators_used_by(value)
        ]

    def build(self, key: int, supplies: object) -> object:
        if self._is_shared:
            return self._template
        copies: dict[int, Any] = {
            id(generator): _reseeded(generator, algorithm_seed(key, self._stream + position))
            for position, generator in enumerate(self._generators)
        }
        made = copy.deepcopy(self._template, copies)
        for position, part in enumerate(self._unseeded, len(self._generators)):
            seed = algorithm_seed(key, self._stream + position)
            vars(copies[id(part)])["random_state"] = seed
        return made


def _is_unseeded(part: object) -> bool:
    state = getattr(part, "__dict__", {})
    is_fixed_order = offers(part, Splitter) and state.get("shuffle") is False
    return state.get("random_state", 0) is None and not is_fixed_order


def _reseeded(generator: object, seed: int) -> object:
    if isinstance(generator, np.random.Generator):
        return np.random.Generator(type(generator.bit_generator)(seed))
    return (
        random.Random(seed) if isinstance(generator, random.Random) else np.random.RandomState(seed)
    )


def _generators_used_by(value: object) -> Iterator[str]:
    """The names of the generators that a function refers to. `deepcopy` does not copy these."""
    if inspect.isfunction(value):
        outer = inspect.getclosurevars(value)
        for name, used in (*outer.nonlocals.items(), *outer.globals.items()):
            if isinstance(used, GENERATORS):
                yield name
