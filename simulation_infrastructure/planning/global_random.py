"""Keeping code that uses a process-wide random generator reproducible under threads."""

import inspect
import random
import re
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

import numpy as np

from simulation_infrastructure.planning.plugins import is_user_module
from simulation_infrastructure.planning.recipes import PLAIN, Recipe, is_library, leaves
from simulation_infrastructure.protocols import is_built_in

Result = TypeVar("Result")

is_dask_worker = threading.Event()

_LOCK = threading.RLock()
_SIGNS = re.compile(r"liblinear|(Linear|Nu)?SV[CR]|manual_seed")
# These fit an SVM unless this argument gives them another model.
_SVM_BY_DEFAULT = {"CalibratedClassifierCV": "estimator", "SVMSMOTE": "svm_estimator"}


class Guard:
    """Runs such code one call at a time, with NumPy's and Python's generators seeded.

    A user's class is watched on its first call, and left to run freely if it touched neither.
    """

    def __init__(self, recipe: Recipe) -> None:
        parts = list(recipe.walk())
        self.is_needed: bool | None = None
        if any(map(_is_known_to_use_one, parts)):
            self.is_needed = True
        elif all(map(_is_known_to_use_none, parts)):
            self.is_needed = False
        self.is_watched = self.is_needed is not False

    def call(self, seed: int, work: Callable[[], Result]) -> Result:
        while self.is_needed is not False:
            with _LOCK, global_state_kept():
                np.random.seed(seed)
                random.seed(seed)
                watch = Watch()
                result = work()
                # An import drew numbers that later calls will not, so this one is repeated.
                if not watch.saw_an_import_draw():
                    self.is_needed = self.is_needed or watch.saw_a_draw()
                    return result
        return work()


@contextmanager
def global_state_kept() -> Iterator[None]:
    numpy_state, python_state = np.random.get_state(), random.getstate()
    try:
        yield
    finally:
        np.random.set_state(numpy_state)
        random.setstate(python_state)


class Watch:
    """Notices draws from the global generators, from the moment it is made."""

    def __init__(self) -> None:
        self._modules = len(sys.modules)
        self._numpy, self._python = _states()

    def saw_a_draw(self) -> bool:
        numpy, python = _states()
        return numpy != self._numpy or (python != self._python and not self._saw_imports())

    def saw_an_import_draw(self) -> bool:
        """Importing some libraries, scikit-learn among them, draws from Python's generator."""
        return self._saw_imports() and _states()[1] != self._python

    def _saw_imports(self) -> bool:
        return len(sys.modules) != self._modules


def _states() -> tuple[object, object]:
    with _LOCK:
        _, keys, *position = np.random.get_state()
        # Dask's own threads draw from Python's generator, which would be a false alarm.
        python = None if is_dask_worker.is_set() else random.getstate()
        return (np.asarray(keys).tobytes(), position), python


def _is_known_to_use_one(recipe: Recipe) -> bool:
    """liblinear's and libsvm's generators are in C, where watching cannot see them."""
    if any(isinstance(value, str) and value == "liblinear" for value in leaves(recipe.params)):
        return True
    if (argument := _SVM_BY_DEFAULT.get(recipe.kind.__name__)) and argument not in recipe.params:
        return True
    return any(map(_shows_signs, recipe.kind.__mro__[:-1]))


@cache
def _shows_signs(kind: type) -> bool:
    if is_library(kind):
        return kind.__module__.startswith("sklearn.svm")
    return any(_SIGNS.fullmatch(word) for word in _words(kind, kind.__module__, set()))


def _words(value: object, module: str, seen: set[int]) -> Iterator[str]:
    """The names and texts in a class, and in the helpers and constants of its module it uses."""
    if isinstance(value, str):
        yield value
        return
    if id(value) in seen:
        return
    seen.add(id(value))
    parts: list[object] = []
    if isinstance(value, (tuple, list, dict)):
        parts += value.values() if isinstance(value, dict) else value
    elif isinstance(value, (staticmethod, classmethod)):
        parts = [value.__func__]
    elif inspect.iscode(value):
        parts = [value.co_names, value.co_consts]
    elif isinstance(value, type):
        parts = [value.__name__, *(vars(value).values() if value.__module__ == module else ())]
    elif inspect.isfunction(value) and value.__module__ == module:
        parts = [value.__code__, value.__defaults__, value.__kwdefaults__]
        parts += map(value.__globals__.get, value.__code__.co_names)
    for part in parts:
        yield from _words(part, module, seen)


def _is_known_to_use_none(recipe: Recipe) -> bool:
    has_foreign_code = any(
        type(leaf) not in PLAIN
        and not isinstance(leaf, Recipe)
        and (callable(leaf) or is_user_module(sys.modules.get(type(leaf).__module__)))
        for leaf in leaves(recipe.params)
    )
    return (is_built_in(recipe.kind) or is_library(recipe.kind)) and not has_foreign_code
