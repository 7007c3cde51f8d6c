"""Every parameter of a DGP or an algorithm as text, with the defaults that a recipe leaves out."""

import inspect
import itertools
from collections.abc import Callable, Collection, Mapping
from weakref import WeakKeyDictionary

from simulation_infrastructure.common.paths import file_name
from simulation_infrastructure.common.version import PACKAGES
from simulation_infrastructure.planning.building import SUPPLIED
from simulation_infrastructure.planning.containers import items_of
from simulation_infrastructure.planning.installed import is_user_module
from simulation_infrastructure.planning.recipes import Recipe, parameters_of
from simulation_infrastructure.planning.specification import short_name, specify
from simulation_infrastructure.protocols import FILE_ARGUMENTS
from simulation_infrastructure.records.study import Component

Find = Callable[[str], object]
"""Returns the class or function at a location in a specification, or else just its name."""

_LONGEST = 1000
_described: WeakKeyDictionary[Recipe, list[Component]] = WeakKeyDictionary()


def components_of(recipe: Recipe) -> list[Component]:
    """The recipe's components. Do not change them: all scenarios with this recipe share them."""
    if recipe not in _described:
        _described[recipe] = _describe(recipe)
    return _described[recipe]


def _describe(recipe: Recipe) -> list[Component]:
    named: dict[str, object] = {}

    def locate(thing: Callable[..., object]) -> str:
        named[str(id(thing))] = thing
        return str(id(thing))

    return specified_components(specify(recipe, locate), lambda at: named.get(at, at))


def specified_components(spec: object, find: Find) -> list[Component]:
    """The components of a specification: the outermost first, and then the nested ones."""
    found: list[Component] = []

    def name(location: str) -> str:
        thing = find(location)
        return thing if isinstance(thing, str) else short_name(thing)

    def add(location: str, given: Mapping[str, object], place: str, is_state: bool) -> None:
        component = _with_defaults(find(location), place, given)
        if is_state:  # Its arguments are unknown, and need not be the defaults.
            component["parameters"] = {}
        found.append(component)
        for key, value in given.items():
            if not key.startswith("_"):
                inner = f"{place}'s {key}" if place else key
                component["parameters"][key] = text(value, inner)[:_LONGEST]

    def text(value: object, place: str) -> str:
        match value:
            case {"class": str(at), "params": dict(own)}:
                add(at, own, place, is_state=False)
                return name(at)
            case {"class": str(at), "state": dict(own)}:
                add(at, own, place, is_state=True)
                return name(at)
            case list(items) | {"tuple": list(items)} | {"set": list(items)}:
                return f"[{', '.join(text(item, place) for item in items)}]"
            case {"dict": list(pairs)}:
                members = (": ".join(text(x, place) for x in items_of(p)) for p in pairs)
                return f"{{{', '.join(members)}}}"
            case {"name": str(at)}:
                return name(at)
            case {"call": _, "arguments": dict(options), "sha256": str(digest)}:
                files = {key: file_name(options[key]) for key in FILE_ARGUMENTS if key in options}
                read = "".join(f"{key}: {option}, " for key, option in (options | files).items())
                return f"a table ({read}SHA-256 {digest[:12]})"
            case {"opaque": str(at), "state": state}:
                return f"{name(at)} {text(state, place)}"
            case {"opaque": str(at)} | {"generator": str(at)}:
                return name(at)
            case dict():
                return " ".join(text(member, place) for member in value.values())
        return str(value)

    text(spec, "")
    return found


def _with_defaults(kind: object, place: str, given: Collection[str]) -> Component:
    """The given arguments, together with the defaults of the others.

    In a dataclass field's metadata, `in_words` describes the default, and `replaces` names the
    arguments that the field replaces.
    """
    if not isinstance(kind, type):
        return Component(place=place, kind=str(kind), summary="", parameters={}, has_defaults=False)
    fields = getattr(kind, "__dataclass_fields__", {})
    replaced = [
        k for key in given if key in fields for k in fields[key].metadata.get("replaces", ())
    ]
    parameters = {}
    for key, parameter in parameters_of(kind)[0].items():
        default = parameter.default
        if key in (*SUPPLIED, *replaced, "random_state") or default is parameter.empty:
            continue
        if key in fields and callable(fields[key].default_factory):
            default = fields[key].default_factory()
        shown = short_name(default) if inspect.isroutine(default) else str(default)
        if key in fields:
            shown = fields[key].metadata.get("in_words", shown)
        parameters[key] = f"[{shown[1:-1]}]" if type(default) is tuple else shown[:_LONGEST]
    package = kind.__module__.partition(".")[0]
    is_library = package not in PACKAGES and not is_user_module(inspect.getmodule(kind))
    title = f"{package}'s " * is_library + kind.__name__
    return Component(
        place=place, kind=title, summary=_summary(kind), parameters=parameters, has_defaults=True
    )


def _summary(kind: type) -> str:
    """The first paragraph of the class's docstring, unless a dataclass generated that text."""
    lines = inspect.cleandoc(kind.__doc__ or "").splitlines()
    summary = " ".join(itertools.takewhile(str.strip, lines)).replace("`", "")
    return "" if summary.startswith(f"{kind.__name__}(") else summary[:_LONGEST]
