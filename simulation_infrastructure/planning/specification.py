"""Describing recipes as JSON, in order to seed them, tell them apart and store them."""

import copy
import hashlib
import inspect
import json
import math
import pickle
import sys
from collections.abc import Callable
from functools import partial
from pathlib import PurePath
from typing import Any, cast

import numpy as np

from simulation_infrastructure.planning.containers import PLAIN, is_container
from simulation_infrastructure.planning.recipes import GENERATORS, Recipe
from simulation_infrastructure.protocols import HasParams, Specified, offers

Locate = Callable[[Callable[..., object]], str]
"""Names a class or a function."""
OfTable = Callable[[Specified], object]
"""Describes a user's table."""

_DEEPEST = 30
_MOST_TIMES_TOO_DEEP = 5000
_LONGEST_ARRAY = 1000


class _Tangled(Exception):
    """An object's attributes lead back to it in too many ways to list."""


def _as_specified(table: Specified) -> object:
    return table._specification()


def specify(value: object, locate: Locate, of_table: OfTable = _as_specified) -> Any:
    """The value as JSON.

    Anything but a plain value or a list becomes an object whose first key says what it is.
    """
    return _Describer(locate, of_table).argument(value, 0)


class _Describer:
    """Describes a value as JSON.

    An object is described by its attributes, as in stored format 1. That must stay, because seeds
    come from the description. An object whose attributes cannot be listed is hashed whole.
    """

    def __init__(
        self, locate: Locate, of_table: OfTable = _as_specified, tells_all_apart: bool = False
    ) -> None:
        self._locate, self._of_table, self._tells_all_apart = locate, of_table, tells_all_apart
        self._times_too_deep = 0

    def argument(self, value: object, depth: int) -> Any:
        if type(value) in PLAIN or isinstance(value, Recipe) or is_container(value):
            return self._describe(value, depth, self.argument)
        if offers(value, HasParams) and not isinstance(value, type):
            return self._hashed(value)  # A model that is not a recipe has kept its fit.
        self._times_too_deep = 0
        try:
            return self._attribute(value, depth)
        except _Tangled:
            return self._hashed(value)

    def _attribute(self, value: object, depth: int) -> Any:
        return self._describe(value, depth, self._attribute)

    def _describe(self, value: object, depth: int, part: Callable[[object, int], Any]) -> Any:
        def inner(item: object) -> Any:
            return part(item, depth + 1)

        if isinstance(value, float) and not math.isfinite(value):
            return {"float": str(value)}
        if isinstance(value, np.generic):
            return inner(value.item())
        if type(value) in PLAIN:
            return value
        if depth > _DEEPEST:
            self._times_too_deep += 1
            if self._times_too_deep > _MOST_TIMES_TOO_DEEP and part == self._attribute:
                raise _Tangled
            return self._unread({"opaque": type(value).__qualname__}, value)
        if isinstance(value, Recipe):
            return self._recipe(value, inner)
        if isinstance(value, list):
            return [inner(item) for item in value]
        if isinstance(value, tuple):
            return {"tuple": [inner(item) for item in value]}
        if isinstance(value, dict):
            pairs = ([inner(key), inner(item)] for key, item in value.items())
            return {"dict": sorted(pairs, key=json.dumps)}
        if isinstance(value, (set, frozenset)):
            return {"set": sorted(map(inner, value), key=json.dumps)}
        if isinstance(value, PurePath):
            return {"path": str(value)}
        if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
            if value.size <= _LONGEST_ARRAY:
                return {"array": inner(value.tolist())}
            return {"opaque": f"array{value.shape}", "sha256": _sha256(value.tobytes())}
        if isinstance(value, partial):
            return {"partial": inner([value.func, value.args, value.keywords])}
        if inspect.ismethod(value):
            return {"opaque": value.__qualname__, "state": inner(value.__self__)}
        if isinstance(value, type) or inspect.isroutine(value) or isinstance(value, np.ufunc):
            return {"name": self._locate(value)}
        return self._object(value, inner)

    def _recipe(self, recipe: Recipe, inner: Callable[[object], object]) -> object:
        key = "params" if recipe.prototype is None else "state"
        members = {name: inner(recipe.params[name]) for name in sorted(recipe.params)}
        described = {"class": self._locate(recipe.kind), key: members}
        if recipe.is_whole:
            described[key] = {"whole": self._hashed(recipe.prototype)}
        if recipe.settings and self._tells_all_apart:
            described["settings"] = {name: repr(v) for name, v in recipe.settings.items()}
        return described

    def _object(self, value: object, inner: Callable[[object], object]) -> object:
        if offers(value, Specified):
            return self._of_table(value)
        if isinstance(value, GENERATORS):
            return self._generator(value)
        if _is_distribution(value):
            call = _distribution_call(value)
            return {"distribution": inner(call)} if call else self._hashed(value)
        described = {"opaque": self._locate(type(value))}
        if hasattr(value, "to_csv"):
            return described | {"sha256": _sha256(value.to_csv().encode())}
        if getattr(value, "__dict__", None) and not inspect.ismodule(value):
            return described | {"state": inner(vars(value))}
        return self._pickled(described, value)

    def _generator(self, generator: object) -> object:
        described = {"generator": self._locate(type(generator))}
        if _was_seeded(generator):
            return described | {"sha256": _sha256(repr(_first_draws(generator)).encode())}
        return self._unread(described, generator)

    def _hashed(self, value: object) -> object:
        from joblib.hashing import NumpyHasher

        hasher = NumpyHasher("sha256")
        save = hasher.save

        def save_part(part: object) -> None:
            """How to pickle one part of an object that is being hashed.

            Plain pickle would refuse a lambda or a lock, and would include the global generator's
            state.
            """
            if isinstance(part, GENERATORS):
                part = json.dumps(self._generator(part))
            elif isinstance(part, type) or inspect.isfunction(part):
                part = self._locate(part)
            try:
                save(part)
            except (TypeError, pickle.PicklingError):
                save(json.dumps(self._unread({"opaque": type(part).__qualname__}, part)))

        hasher.save = save_part
        described = {"opaque": self._locate(type(value))}
        try:
            return described | {"sha256": hasher.hash(value)}
        except Exception:  # Too deep for joblib's pickler, which is written in Python.
            return self._pickled(described, value)

    def _pickled(self, described: dict[str, str], value: object) -> object:
        try:
            return described | {"sha256": _sha256(pickle.dumps(value, protocol=4))}
        except Exception:
            return self._unread(described, value)

    def _unread(self, described: dict[str, str], value: object) -> object:
        """Describe an object that has no content to compare, such as a lock, by its address."""
        return described | {"at": id(value)} if self._tells_all_apart else described


def _was_seeded(generator: object) -> bool:
    """Whether the generator was given a seed. If not, its state says nothing about the study.

    NumPy takes 128 bits from the system where it is given no seed. Python's generator keeps no
    record of its seed.
    """
    if isinstance(generator, np.random.Generator):
        bits = generator.bit_generator
    elif isinstance(generator, np.random.RandomState):
        bits = generator._bit_generator
    else:
        return False
    entropy = getattr(bits.seed_seq, "entropy", None)
    is_from_system = isinstance(entropy, int) and entropy.bit_length() > 96
    return not is_from_system and bits is not np.random.get_bit_generator()


def _first_draws(generator: object) -> object:
    return cast(np.random.Generator, copy.deepcopy(generator)).random(4).tolist()


def _is_distribution(value: object) -> bool:
    """Whether the value is a scipy distribution of one variable. This does not import scipy."""
    stats = sys.modules.get("scipy.stats")
    return stats is not None and isinstance(
        value, (stats.distributions.rv_frozen, stats.rv_continuous, stats.rv_discrete)
    )


def _distribution_call(value: Any) -> list[object] | None:
    """The name and arguments of a distribution that scipy makes by name, as loguniform(1, 9)."""
    from scipy import stats

    if not isinstance(value, stats.distributions.rv_frozen):
        return None
    is_named = type(getattr(stats, value.dist.name, None)) is type(value.dist)
    return [value.dist.name, value.args, value.kwds] if is_named else None


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def short_name(named: Any) -> str:
    return str(getattr(named, "__qualname__", None) or named.__name__)


def seed_text(recipe: Recipe) -> str:
    """The text that seeds come from.

    It has no file or module names, so that moving a plug-in keeps its random numbers.
    """
    return json.dumps(specify(recipe, short_name))


def identity(recipe: Recipe) -> str:
    """Text that is equal, within one process, exactly if two recipes make the same thing."""
    describer = _Describer(lambda named: f"{short_name(named)}@{id(named)}", tells_all_apart=True)
    return json.dumps(describer.argument(recipe, 0))
