"""The [[dgps]] and [[algorithms]] tables of a study file, as recipes."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from simulation_infrastructure.common.errors import InputError, located, unknown
from simulation_infrastructure.planning.plugins import load_object
from simulation_infrastructure.planning.recipes import Recipe, Variant, make_recipe, parameters_of
from simulation_infrastructure.protocols import ReadsData, is_bare_sampler, offers
from simulation_infrastructure.scenarios import as_algorithm
from simulation_infrastructure.studies.grids import (
    MOST_ALGORITHMS,
    MOST_SCENARIOS,
    NO_CORRECTION,
    check_size,
    combinations,
    crossing,
    default_name,
    vary,
)
from simulation_infrastructure.studies.names import ALGORITHMS, DGPS, find

Toml = dict[str, Any]

_DGP_KEYS = ("type", "name", "params", "grid", "factors")
_ALGORITHM_KEYS = ("type", "name", "params", "grid", "base", "reference")


def check_keys(table: Toml, valid: Sequence[str]) -> None:
    for key, value in table.items():
        if key not in valid:
            hint = ""
            if "params" in valid:
                is_setting = key in ("replicates", "seed", "metrics", "engine")
                hint = " It belongs at the top." if is_setting else " Arguments go in params."
            raise InputError(f"{unknown('key', key, valid)}{hint}")
        if key in ("params", "grid", "factors") and not isinstance(value, dict):
            raise InputError(f"{key} must be a table, such as {{ name = ... }}, got {value!r}.")


def text_of(table: Toml, key: str) -> str | None:
    value = table.get(key)
    if value is not None and not (isinstance(value, str) and value.strip()):
        raise InputError(f"{key} must be some text in quotes, got {value!r}.")
    return value


def tables_of(content: Toml, key: str) -> list[tuple[str, Toml]]:
    """Each with the words that point a user to it."""
    tables = content.get(key, [])
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise InputError(f"each of {key} must be a table under [[{key}]], with double brackets.")
    return [(f"[[{key}]] entry {number}", table) for number, table in enumerate(tables, 1)]


class Entries:
    def __init__(self, folder: Path, content: Toml) -> None:
        self._folder, self._content = folder, content
        self._open: list[int] = []

    @property
    def _crosses(self) -> bool:
        """Whether any base is a list. Every row then has a learner and a correction."""
        return any(_lists_bases(table) for _, table in tables_of(self._content, "algorithms"))

    def dgps(self, table: Toml) -> list[Variant]:
        check_keys(table, _DGP_KEYS)
        kind = self._kind(table, DGPS)
        return (self._on_data if offers(kind, ReadsData) else self._variants)(table, kind)

    def _on_data(self, table: Toml, kind: object) -> list[Variant]:
        """Each file is found beside the study, and read once for all of its scenarios."""
        params, grid = table.get("params", {}), dict(table.get("grid", {}))
        files: list[Toml] = [{}]
        if "data" in grid and "data" not in params:
            with located("grid"):
                files = combinations({"data": grid.pop("data")})
        variants = []
        for file in files:
            own = params | file
            if isinstance(own.get("data"), str):
                own["data"] = str(self._folder / Path(own["data"]).expanduser())
            found = self._variants(table | {"params": own, "grid": grid}, kind)
            variants += [replace(v, factors={**file, **v.factors}) for v in found]
            check_size(len(variants), MOST_SCENARIOS, "scenarios")
        return variants

    def algorithms(self) -> list[Variant]:
        variants = []
        for where, table in tables_of(self._content, "algorithms"):
            with located(where):
                variants += self._with_reference(self.algorithm(table), table)
                check_size(len(variants), MOST_ALGORITHMS, "algorithms")
        return variants if self._crosses else [replace(v, traits={}) for v in variants]

    def _kind(self, table: Toml, built_in: dict[str, type]) -> object:
        if "type" not in table:
            raise InputError(
                f"the key 'type' is missing. Add one, such as {next(iter(built_in))!r}."
            )
        return find(table["type"], built_in, self._folder)

    def _variants(self, table: Toml, kind: object) -> list[Variant]:
        params, grid = (self.arguments(table.get(key, {})) for key in ("params", "grid"))
        for key in params.keys() & grid.keys():
            raise InputError(f"{key} is in both params and grid. Keep one.")
        with located("params"):
            recipe = make_recipe(kind, params)
        with located("grid"):
            return vary(Variant(recipe, text_of(table, "name")), grid)

    def algorithm(self, table: Toml) -> list[Variant]:
        check_keys(table, _ALGORITHM_KEYS)
        if id(table) in self._open:
            raise InputError(f"{table.get('name')!r} is, in the end, its own base.")
        self._open.append(id(table))
        try:
            return self._composed(table)
        finally:
            self._open.pop()

    def _composed(self, table: Toml) -> list[Variant]:
        chain = table.get("type")
        if isinstance(chain, str) and "+" in chain and ":" not in chain:
            inner, _, outer = chain.rpartition("+")
            base = {"type": inner} | ({"base": table["base"]} if "base" in table else {})
            table = table | {"type": outer, "base": base}
        own = self._variants(table, self._kind(table, ALGORITHMS))
        if "base" not in table:
            return [replace(v, recipe=as_algorithm(v.recipe), traits=_traits(v)) for v in own]
        kind = own[0].recipe.kind
        if not is_bare_sampler(kind) and "base" not in parameters_of(kind)[0]:
            raise InputError(f"{kind.__name__} takes no base: only a sampler or a rule wraps one.")
        with located("base"):
            bases = self._listed_bases(table["base"], table)
        check_size(len(bases) * len(own), MOST_ALGORITHMS, "algorithms")
        are_several = len(set(map(_title, bases))) > 1 and self._crosses
        is_shared = are_several or isinstance(table["base"], list)
        return [_wrapped(base, variant, is_shared) for base in bases for variant in own]

    def _listed_bases(self, given: object, wrapper: Toml) -> list[Variant]:
        if not isinstance(given, list):
            return self._bases(given, wrapper)
        if not given:
            raise InputError('the list is empty. Give at least one, as in ["LR"].')
        bases: list[Variant] = []
        for item in given:
            bases += self._bases(item, wrapper)
            check_size(len(bases), MOST_ALGORITHMS, "algorithms")
        for title, count in Counter(base.titled(_title(base)) for base in bases).items():
            if count > 1:
                raise InputError(f"{count} are called {title!r}. List each once, by its own name.")
        return bases

    def _with_reference(self, variants: list[Variant], table: Toml) -> list[Variant]:
        if "reference" not in table:
            return variants
        with located("reference"):
            choices = self._bases(table["reference"], table)
            return [replace(v, reference=_matching(choices, v).recipe) for v in variants]

    def _bases(self, base: object, wrapper: Toml) -> list[Variant]:
        """Another entry's name, a type, or a table like an entry."""
        if isinstance(base, dict):
            if "reference" in base:
                raise InputError("only a row of the table has a reference. Move it to the entry.")
            return self.algorithm(base)
        if not isinstance(base, str):
            raise InputError(f"this must be the name of another algorithm, got {base!r}.")
        entries = tables_of(self._content, "algorithms")
        tables = [single for _, table in entries for single in _by_name(table)]
        names = [_name_in_file(table) for table in tables]
        matches = [table for table, name in zip(tables, names, strict=True) if name == base]
        if len(matches) > 1:
            raise InputError(f"{len(matches)} entries are called {base!r}. Give each its own name.")
        if matches:
            return self.algorithm(matches[0])
        if ":" in base or all(part in ALGORITHMS for part in base.split("+")):
            return self.algorithm({"type": base})
        others = [name for name in names if name != _name_in_file(wrapper)]
        raise unknown("algorithm", base, [*others, *ALGORITHMS])

    def arguments(self, table: Toml) -> Toml:
        return {key: self._value(value) for key, value in table.items()}

    def _value(self, value: object) -> object:
        """What TOML cannot spell: None, whole numbers as keys, functions and nested models."""
        if isinstance(value, list):
            return [self._value(item) for item in value]
        if isinstance(value, dict) and "type" in value and value.keys() <= {"type", "params"}:
            check_keys(value, ("type", "params"))
            return self._variants(value, self._kind(value, ALGORITHMS))[0].recipe
        if isinstance(value, dict):
            return {int(k) if k.isdecimal() else k: self._value(v) for k, v in value.items()}
        if isinstance(value, str) and re.fullmatch(r".+\.py:\w+", value):
            return load_object(value, self._folder)
        return None if value == "None" else value


def _lists_bases(table: Toml) -> bool:
    base = table.get("base")
    return isinstance(base, list) or (isinstance(base, dict) and _lists_bases(base))


def _by_name(table: Toml) -> list[Toml]:
    """An entry with a list of bases and no name goes by those of its rows."""
    if "name" in table or not isinstance(table.get("base"), list):
        return [table]
    return [table | {"base": base} for base in table["base"]]


def _name_in_file(table: Toml) -> str:
    own = str(table.get("type")).rpartition(":")[2]
    return str(table.get("name", f"{table['base']}+{own}" if "base" in table else own))


def _matching(choices: list[Variant], variant: Variant) -> Variant:
    """Of a reference with a grid, the one at the algorithm's own values."""
    matches = [
        c for c in choices if len(choices) == 1 or c.factors.items() <= variant.factors.items()
    ]
    if len(matches) != 1:
        raise InputError(
            f"this has a grid of {len(choices)} models, and a reference is one. "
            "Give the algorithm the same grid values, or name a model without a grid."
        )
    return matches[0]


def _traits(variant: Variant) -> dict[str, str]:
    """Of an entry with no `base` key: a learner, or a correction of the one in its arguments."""
    recipe, corrections = variant.recipe, list[str]()
    while isinstance(base := as_algorithm(recipe).params.get("base"), Recipe):
        corrections.insert(0, recipe.kind.__name__)
        recipe = base
    learner = repr(recipe) if recipe.is_tuned and not variant.factors else default_name(recipe)
    return crossing(learner, corrections) if corrections else crossing(variant.name or learner)


def _corrections(variant: Variant) -> list[str]:
    return [name for name in [variant.traits["correction"]] if name != NO_CORRECTION]


def _title(variant: Variant) -> str:
    return variant.name or "+".join([variant.traits["learner"], *_corrections(variant)])


def _wrapped(base: Variant, own: Variant, is_shared: bool) -> Variant:
    """`is_shared` where the entry's name is for all of several bases, so names the correction."""
    recipe: Recipe = as_algorithm(own.recipe).with_params({"base": base.recipe})
    correction = own.recipe.kind.__name__
    name = own.name or (base.name and f"{base.name}+{correction}")
    if own.name and is_shared:
        name, correction = f"{_title(base)}+{own.name}", own.name
    traits = crossing(base.traits["learner"], [*_corrections(base), correction])
    inherited = {f"base_{k}" if k in own.factors else k: v for k, v in base.factors.items()}
    return Variant(recipe, name, inherited | dict(own.factors), traits=traits)
