"""A class and its arguments: enough to make a fresh DGP or algorithm for every replicate."""

import copy
import inspect
import random
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any, Protocol, cast

import numpy as np

from simulation_infrastructure.common.errors import InputError, listed, unknown
from simulation_infrastructure.planning.containers import (
    PLAIN,
    holds_itself,
    items_of,
    leaves,
    map_leaves,
)
from simulation_infrastructure.protocols import (
    ClonesItself,
    DeclaresReference,
    DGPProtocol,
    HasParams,
    Params,
    ReadsData,
    Sampler,
    is_built_in,
    offers,
    tags_of,
)
from simulation_infrastructure.records.study import Role, grid_suffix

GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)


@dataclass(frozen=True, eq=False)
class Recipe:
    kind: type
    params: Params
    """The arguments that differ from their defaults. Nested models are recipes too."""
    prototype: object = None
    """An instance to copy, if its arguments cannot be recovered. `params` then holds its state."""
    settings: Params = field(default_factory=dict)
    """What scikit-learn's `clone` keeps besides the arguments, such as `set_output`'s choice."""
    is_whole: bool = False
    """Whether the prototype's state leads back to itself, so that `params` cannot list it."""

    def with_params(self, changes: Params) -> "Recipe":
        """The recipe with changed arguments. `step__name` reaches into a nested model."""
        if not changes:
            return self
        if self.prototype is not None:
            raise InputError(
                f"cannot set {listed(map(str, changes))} on this {self.kind.__name__} instance, "
                "because imbsim cannot tell which arguments it was made with. Keep each argument "
                "as an attribute of the same name, or give the class instead of an instance, as in "
                f"grid({self.kind.__name__}, ...)."
            )
        if offers(cast(object, self.kind), ReadsData) and "data" in changes.keys() & self.params:
            raise InputError(
                f"the data of this {self.kind.__name__} cannot be changed, because its table is "
                "already read, and the target and other options would not carry over to a new "
                f"table. Make a separate {self.kind.__name__} for each table."
            )
        params = dict(self.params)
        for key, value in changes.items():
            outer, nested, inner = key.partition("__")
            steps = dict(params.get("steps", ()))
            if nested and isinstance(params.get(outer), Recipe):
                params[outer] = params[outer].with_params({inner: value})
            elif nested and isinstance(steps.get(outer), Recipe):
                steps[outer] = steps[outer].with_params({inner: value})
                params["steps"] = list(steps.items())
            else:
                params[key] = value
        return replace(make_recipe(self.kind, params), settings=self.settings)

    def walk(self) -> Iterator["Recipe"]:
        """This recipe and all those nested in it."""
        yield self
        for leaf in leaves(self.params):
            if isinstance(leaf, Recipe):
                yield from leaf.walk()

    @property
    def is_all_ours(self) -> bool:
        """Whether every part is built in. A subclass is not, as it may override anything."""
        return all(is_built_in(part.kind) for part in self.walk())

    @property
    def is_tuned(self) -> bool:
        """Whether an argument, at any depth, is left to cross-validation, as in LR(C="cv")."""
        values = (value for part in self.walk() for value in part.params.values())
        return any(isinstance(value, str) and value == "cv" for value in values)

    def __repr__(self) -> str:
        arguments = ", ".join(f"{key}={_brief(value)}" for key, value in self.params.items())
        return f"{self.kind.__name__}({arguments})"


@dataclass(frozen=True)
class Variant:
    """A recipe in a study, with the name and grid values that it is reported under."""

    recipe: Recipe
    name: str | None = None
    factors: Params = field(default_factory=dict)
    reference: Recipe | None = None
    """The reference for ILoss, if the user names one."""
    usual_name: str | None = None
    """A name to use in place of the instance's own. Unlike `name`, it may change in a clash."""
    role: Role = ""
    traits: Params = field(default_factory=dict)
    """Further columns of the results. They are not part of the variant's name."""
    is_default: bool = False
    """Whether this is a default algorithm, which is left out of a scenario it does not suit."""

    @property
    def columns(self) -> Params:
        return {**self.factors, **{k: v for k, v in self.traits.items() if k not in self.factors}}

    def titled(self, stem: str) -> str:
        """The name with its grid values, such as LR(C=0.1)."""
        return stem + grid_suffix(self.factors)


def has_stable_repr(value: object) -> bool:
    """Whether the repr is the same in every run. A default repr holds an address, so it is not."""
    return " at 0x" not in repr(value)


def _brief(value: object) -> str:
    text = " ".join(str(getattr(value, "__qualname__", None) or repr(value)).split())
    if not has_stable_repr(text):
        return f"<{type(value).__name__}>"
    return text if len(text) <= 300 else text[:297] + "..."


@cache
def parameters_of(kind: type) -> tuple[dict[str, inspect.Parameter], bool]:
    """The constructor's parameters, and whether it accepts any keyword at all.

    The parameters include those that **kwargs passes to a parent class.
    """
    found: dict[str, inspect.Parameter] = {}
    is_open = False
    for owner in kind.__mro__[:-1]:
        if "__init__" not in vars(owner) or Protocol in owner.__bases__:
            continue
        own = list(inspect.signature(vars(owner)["__init__"]).parameters.values())[1:]
        named = [p for p in own if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
        found = found | {p.name: p for p in named if p.name not in found}
        is_open = any(p.kind is p.VAR_KEYWORD for p in own)
        if not is_open:
            break
    return found, is_open


def make_recipe(source: object, params: Params | None = None) -> Recipe:
    """Make a recipe from a class and its arguments, from an instance, or from another recipe."""
    if params is not None and not isinstance(params, Mapping):
        raise InputError(f"arguments must be a dict, got {params!r}.")
    if isinstance(source, Recipe):
        return source.with_params(params or {})
    if not isinstance(source, type):
        return _from_instance(source).with_params(params or {})

    accepted, is_open = parameters_of(source)
    if offers(maker := cast(object, source), ReadsData):
        params = maker._prepared(params or {})
    for key in params or {}:
        if key not in accepted and not is_open:
            raise unknown(f"argument of {source.__name__}", key, accepted)
    given = _default_base(source) | {
        k: _as_declared(source, k, v) for k, v in (params or {}).items()
    }
    parts = ("algorithm",) if tags_of(source).tunes else ("base", "sampler")
    for key in parts if offers(source, DeclaresReference) else ():
        if isinstance(given.get(key), type):
            given[key] = make_recipe(given[key])
    kept = {
        key: map_leaves(partial(_nested, source), value)
        for key, value in given.items()
        # Keep a seed that the user gave, or the runner would replace it with its own.
        if (key == "random_state" and value is not None)
        or not (key in accepted and _is_default(value, accepted[key].default))
    }
    return Recipe(source, kept)


def as_variant(source: object) -> Variant:
    """The entry as a variant, which keeps a name that was set on a built-in instance.

    Such a name is not an argument, so the recipe alone would lose it.
    """
    name = vars(source).get("name") if is_built_in(type(source)) else None
    return Variant(make_recipe(source), name)


def _default_base(kind: type) -> dict[str, object]:
    """The default base, spelt out so that TIR() and TIR(LR()) are one recipe and share LR's fit."""
    base = getattr(kind, "__dataclass_fields__", {}).get("base")
    has_default = base is not None and isinstance(base.default_factory, type)
    is_accepted = "base" in parameters_of(kind)[0]
    return {"base": base.default_factory()} if base and has_default and is_accepted else {}


def _as_declared(kind: type, name: str, value: object) -> object:
    """The value as a float if its field is marked `is_float`, so that 1 and 1.0 get one seed."""
    declared = getattr(kind, "__dataclass_fields__", {}).get(name)
    is_number = isinstance(value, (int, np.number)) and not isinstance(value, bool)
    is_float = declared is not None and declared.metadata.get("is_float")
    return float(cast(float, value)) if is_float and is_number else value


def _is_default(value: object, default: object) -> bool:
    if value is default:
        return True
    is_plain = all(type(leaf) in PLAIN for leaf in leaves((value, default)))
    # The types must agree too: to a forest, max_features of 1 and of 1.0 are different.
    return is_plain and type(value) is type(default) and value == default


def _nested(holder: type, value: object) -> object:
    if isinstance(value, (type, Recipe)):
        return value
    if isinstance(value, np.generic):
        return value.item()
    if not _is_model(value) or (_keeps_fits(holder) and _is_fitted(value)):
        return value
    return _from_instance(value)


def _is_model(value: object) -> bool:
    """Whether the value is a model. A class or a scipy distribution is not, though it has `fit`."""
    if isinstance(value, type) or type(value).__module__.startswith("scipy."):
        return False
    return hasattr(value, "fit") or offers(value, Sampler) or offers(value, HasParams)


def _keeps_fits(holder: type) -> bool:
    """Whether fitted models among the arguments keep their fits.

    They do in a DGP, and in a model that has its own way of being cloned.
    """
    is_dgp = offers(holder, DGPProtocol) and not hasattr(holder, "fit")
    return is_dgp or has_own_clone(holder)


def has_own_clone(kind: type) -> bool:
    return offers(kind, ClonesItself) and kind.__sklearn_clone__.__module__ != "sklearn.base"


def _is_fitted(model: object) -> bool:
    from sklearn.utils.validation import check_is_fitted

    try:
        check_is_fitted(model)
    except (AttributeError, TypeError):  # Unfitted, or not scikit-learn's kind.
        return False
    return True


def _from_instance(instance: object) -> Recipe:
    kind: type = type(instance)
    if isinstance(instance, (*PLAIN, list, tuple, dict)) or inspect.isroutine(instance):
        raise InputError(f"expected a class or an instance of one, got {instance!r}.")
    if is_built_in(kind):
        return make_recipe(kind, _arguments_of(instance))
    if has_own_clone(kind):
        instance = cast(ClonesItself, instance).__sklearn_clone__()
    arguments = _arguments_of(instance)
    if keeps_sklearns_contract(kind):
        return replace(make_recipe(kind, arguments), settings=_settings_of(instance, arguments))
    if holds_itself(instance, lambda part: _state_or_items(part, instance)):
        return Recipe(kind, {}, instance, is_whole=True)
    state = dict(getattr(instance, "__dict__", {}))
    generators = [k for k, v in state.items() if isinstance(v, GENERATORS) and k not in arguments]
    if (not generators or "random_state" in arguments) and _is_remade_by(arguments, instance):
        return make_recipe(kind, arguments)
    if generators:
        raise InputError(
            f"this {kind.__name__} holds a random generator, {generators[0]}, so every replicate "
            "would get the same random numbers. Give the class instead of an instance."
        )
    return Recipe(kind, map_leaves(partial(_nested, kind), state), instance)


def _state_or_items(part: object, root: object) -> Iterable[object]:
    is_opened = part is root or _is_model(part)
    return getattr(part, "__dict__", {}).values() if is_opened else items_of(part)


def _settings_of(model: object, arguments: Params) -> Params:
    from sklearn.base import clone

    if not offers(model, ClonesItself) or has_own_clone(type(model)):
        return {}
    # The model is cloned without its parts, which may be large or impossible to copy.
    plain = {name: value if type(value) in PLAIN else None for name, value in arguments.items()}
    shell = copy.copy(model)
    vars(shell).update(plain)
    bare = vars(type(model)(**plain))
    return {name: value for name, value in vars(clone(shell)).items() if name not in bare}


def is_library(kind: type) -> bool:
    return kind.__module__.startswith(("sklearn.", "imblearn."))


def keeps_sklearns_contract(kind: type) -> bool:
    """Whether the class's arguments describe it fully, and its parts must support `clone`."""
    return is_library(kind) or kind.__module__ == "algorithms.estimator"


def _arguments_of(instance: object) -> dict[str, object]:
    """The constructor's arguments, as far as the instance keeps them as attributes."""
    names = parameters_of(cast(type, type(instance)))[0]
    kept = {name: getattr(instance, name) for name in names if hasattr(instance, name)}
    if offers(instance, HasParams):
        with suppress(AttributeError):
            kept |= instance.get_params(deep=False)
    return kept


def _is_remade_by(arguments: Params, instance: object) -> bool:
    try:
        return _are_alike(vars(type(instance)(**arguments)), vars(instance))
    except Exception:  # The constructor wants other arguments than those that it keeps.
        return False


def _are_alike(first: Any, second: Any) -> bool:
    if first is second or type(first) is not type(second):
        return first is second
    if isinstance(first, dict):
        return first.keys() == second.keys() and all(
            _are_alike(v, second[k]) for k, v in first.items()
        )
    if isinstance(first, (list, tuple)):
        return len(first) == len(second) and all(map(_are_alike, first, second))
    if hasattr(first, "fit"):
        return _are_alike(vars(first), vars(second))
    return isinstance(first, GENERATORS) or bool(np.array_equal(first, second))
