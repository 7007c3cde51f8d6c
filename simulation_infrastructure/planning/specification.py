"""Recipes as JSON values, to seed them, to tell them apart and to store them."""

import hashlib
import inspect
import json
import math
import pickle
from collections.abc import Callable
from functools import partial
from pathlib import PurePath
from typing import Any

import numpy as np

from simulation_infrastructure.planning.recipes import PLAIN, Recipe
from simulation_infrastructure.protocols import Specified, offers

Locate = Callable[[Callable[..., object]], str]
"""Names a class or a function."""

_DEEPEST = 30
_LONGEST_ARRAY = 1000


def specify(value: object, locate: Locate, depth: int = 0) -> Any:
    """Anything but a plain value or a list becomes an object whose first key says what it is."""
    inner = partial(specify, locate=locate, depth=depth + 1)
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if isinstance(value, np.generic):
        return inner(value.item())
    if type(value) in PLAIN:
        return value
    if depth > _DEEPEST:
        return {"opaque": type(value).__qualname__}
    if isinstance(value, Recipe):
        key = "params" if value.prototype is None else "state"
        members = {name: inner(value.params[name]) for name in sorted(value.params)}
        return {"class": locate(value.kind), key: members}
    if isinstance(value, list):
        return [inner(item) for item in value]
    if isinstance(value, tuple):
        return {"tuple": [inner(item) for item in value]}
    if isinstance(value, dict):
        return {"dict": sorted(([inner(k), inner(v)] for k, v in value.items()), key=json.dumps)}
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
        return {"name": locate(value)}
    if offers(value, Specified):
        return value._specification()
    return _specify_object(value, locate, inner)


def _specify_object(value: object, locate: Locate, inner: Callable[[object], object]) -> object:
    described = {"opaque": locate(type(value))}
    if hasattr(value, "to_csv"):
        return described | {"sha256": _sha256(value.to_csv().encode())}
    if getattr(value, "__dict__", None) and not inspect.ismodule(value):
        return described | {"state": inner(vars(value))}
    try:
        return described | {"sha256": _sha256(pickle.dumps(value, protocol=4))}
    except Exception:  # A lock or an open file has no content to compare.
        return described


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def short_name(named: Any) -> str:
    return str(getattr(named, "__qualname__", None) or named.__name__)


def seed_text(recipe: Recipe) -> str:
    """Without file or module names, so that moving a plug-in keeps its random numbers."""
    return json.dumps(specify(recipe, short_name))


def identity(recipe: Recipe) -> str:
    """Equal, within one process, exactly where two recipes make the same thing."""
    return json.dumps(specify(recipe, lambda named: f"{short_name(named)}@{id(named)}"))
