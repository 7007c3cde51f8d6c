"""Making recipes from the [[dgps]] and [[algorithms]] entries of a study file."""

import re
from collections import Counter
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from msgspec import structs

from algorithms import Tuned
from algorithms.candidates import checked_grid, required_arguments
from simulation_infrastructure.common.errors import InputError, located, unknown
from simulation_infrastructure.planning.plugins import load_object
from simulation_infrastructure.planning.recipes import Recipe, Variant, make_recipe, parameters_of
from simulation_infrastructure.protocols import ReadsData, is_bare_sampler, offers
from simulation_infrastructure.records.study import NO_CORRECTION, crossing
from simulation_infrastructure.scenarios import as_algorithm
from simulation_infrastructure.studies.file_keys import (
    AlgorithmEntry,
    Algorithms,
    Entry,
    Toml,
    read_entry,
    read_keys,
)
from simulation_infrastructure.studies.grids import (
    MOST_ALGORITHMS,
    MOST_SCENARIOS,
    check_size,
    combinations,
    default_name,
    vary,
)
from simulation_infrastructure.studies.names import (
    ALGORITHM_NAMES,
    ALGORITHMS,
    DGPS,
    find,
    short_name,
)


class Entries:
    """The entries of one study file, whose paths start from `folder`."""

    def __init__(self, folder: Path, content: Toml) -> None:
        self._folder, self._content = folder, content
        self._being_read: list[int] = []

    @cached_property
    def _listed(self) -> list[AlgorithmEntry]:
        entries = []
        for number, table in enumerate(read_keys(self._content, Algorithms).algorithms, 1):
            with located(f"[[algorithms]] entry {number}"):
                entries.append(read_entry(table, AlgorithmEntry))
        return entries

    @property
    def _crosses(self) -> bool:
        """Whether any entry lists several bases. Every row then has a learner and a correction."""
        return any(_lists_bases(entry.base) for entry in self._listed)

    def dgps(self, entry: Entry) -> list[Variant]:
        kind = self._kind(entry, DGPS)
        return (self._on_data if offers(kind, ReadsData) else self._variants)(entry, kind)

    def _on_data(self, entry: Entry, kind: object) -> list[Variant]:
        """The variants of a DGP that reads a table.

        Each data file is looked for in the study's folder, and is read once for all its scenarios.
        """
        params, grid = entry.params, dict(entry.grid)
        files: list[Toml] = [{}]
        if "data" in grid and "data" not in params:
            with located("grid"):
                files = combinations({"data": grid.pop("data")})
        variants = []
        for file in files:
            own = params | file
            for key in ("data", "costs"):
                if isinstance(own.get(key), str):
                    own[key] = str(self._folder / Path(own[key]).expanduser())
            found = self._variants(structs.replace(entry, params=own, grid=grid), kind)
            variants += [replace(v, factors={**file, **v.factors}) for v in found]
            check_size(len(variants), MOST_SCENARIOS, "scenarios")
        return variants

    def algorithms(self) -> list[Variant]:
        variants = []
        for number, entry in enumerate(self._listed, 1):
            with located(f"[[algorithms]] entry {number}"):
                variants += self._with_reference(self._algorithm(entry), entry)
                check_size(len(variants), MOST_ALGORITHMS, "algorithms")
        return variants if self._crosses else [replace(v, traits={}) for v in variants]

    def of_type(self, text: str) -> list[Variant]:
        """The algorithm that a type such as "Resampling+TIR" or "module:Class" stands for."""
        return self._algorithm(AlgorithmEntry(text))

    def _kind(self, entry: Entry, built_in: dict[str, type]) -> object:
        if entry.type is None:
            raise InputError(
                f"the key 'type' is missing. Add it, as in type = \"{next(iter(built_in))}\"."
            )
        return find(entry.type, built_in, self._folder)

    def _variants(self, entry: Entry, kind: object) -> list[Variant]:
        params, grid = self.arguments(entry.params), self.arguments(entry.grid)
        for key in params.keys() & grid.keys():
            raise InputError(f"{key} is in both params and grid. Remove it from one of them.")
        with located("params"):
            recipe = make_recipe(kind, params)
        with located("grid"):
            return vary(Variant(recipe, entry.name, usual_name=short_name(entry.type)), grid)

    def _algorithm(self, entry: AlgorithmEntry) -> list[Variant]:
        if id(entry) in self._being_read:
            raise InputError(
                f"{_name_in_file(entry)!r} is its own base, directly or through other entries. "
                "Give it another base."
            )
        self._being_read.append(id(entry))
        try:
            return self._composed(entry) if entry.tune is None else self._tuned(entry)
        finally:
            self._being_read.pop()

    def _tuned(self, entry: AlgorithmEntry) -> list[Variant]:
        with located("tune"):
            grid = checked_grid(self._value(entry.tune))
            for key in grid.keys() & {*entry.params, *entry.grid}:
                raise InputError(
                    f"{key} is in tune, and also in params or grid. Give it in one place."
                )
        params = entry.params
        if ":" in str(entry.type) and isinstance(kind := self._kind(entry, ALGORITHMS), type):
            params = params | dict(required_arguments(kind, entry.tune))
        tuning = {"grid": grid, "objective": self._value(entry.objective)}
        untuned = structs.replace(entry, params=params, objective=None)
        return [_as_tuned(variant, tuning, entry.name) for variant in self._composed(untuned)]

    def _composed(self, entry: AlgorithmEntry) -> list[Variant]:
        if entry.objective is not None:
            raise InputError(
                "objective is the metric that tune aims at, and this entry has no tune. Add the "
                "key tune. Or, if the entry is a cut or a rule, move objective into params."
            )
        if isinstance(entry.type, str) and "+" in entry.type and ":" not in entry.type:
            inner, _, outer = entry.type.rpartition("+")
            # A short name is looked up as a name, so that the user's own entry wins.
            is_name = entry.base is None and short_name(inner)
            under = inner if is_name else {"type": inner, "base": entry.base}
            entry = structs.replace(entry, type=outer, base=under)
        own = self._variants(entry, self._kind(entry, ALGORITHMS))
        if entry.base is None:
            return [replace(v, recipe=as_algorithm(v.recipe), traits=_traits(v)) for v in own]
        kind = own[0].recipe.kind
        if not is_bare_sampler(kind) and "base" not in parameters_of(kind)[0]:
            raise InputError(
                f"{kind.__name__} takes no base, because it is not a correction of another model. "
                "Remove the base."
            )
        with located("base"):
            bases = self._listed_bases(entry.base, entry)
        check_size(len(bases) * len(own), MOST_ALGORITHMS, "algorithms")
        are_several = len(set(map(_title, bases))) > 1 and self._crosses
        is_shared = are_several or isinstance(entry.base, list)
        return [_wrapped(base, variant, is_shared) for base in bases for variant in own]

    def _listed_bases(self, given: object, wrapper: AlgorithmEntry) -> list[Variant]:
        if not isinstance(given, list):
            return self._bases(given, wrapper)
        if not given:
            raise InputError('the list is empty. Give at least one base, as in ["LR"].')
        bases: list[Variant] = []
        for item in given:
            bases += self._bases(item, wrapper)
            check_size(len(bases), MOST_ALGORITHMS, "algorithms")
        for title, count in Counter(base.titled(_title(base)) for base in bases).items():
            if count > 1:
                raise InputError(
                    f"{count} bases are called {title!r}. List each base once, and give each its "
                    "own name."
                )
        return bases

    def _with_reference(self, variants: list[Variant], entry: AlgorithmEntry) -> list[Variant]:
        if entry.reference is None:
            return variants
        with located("reference"):
            choices = self._bases(entry.reference, entry)
            return [replace(v, reference=_matching(choices, v).recipe) for v in variants]

    def _bases(self, base: object, wrapper: AlgorithmEntry) -> list[Variant]:
        """The models that `base` stands for: an entry's name, a type, or an entry of its own."""
        if isinstance(base, dict):
            if "reference" in base:
                raise InputError(
                    "a base or a reference cannot have a reference of its own. Move the key "
                    "reference to the [[algorithms]] entry itself."
                )
            return self._algorithm(read_entry(base, AlgorithmEntry))
        if not isinstance(base, str):
            raise InputError(f"this must be the name of another algorithm, got {base!r}.")
        entries = [single for entry in self._listed for single in _by_name(entry)]
        matches = [entry for entry in entries if _name_in_file(entry) == base]
        if len(matches) > 1:
            raise InputError(f"{len(matches)} entries are called {base!r}. Give each its own name.")
        if matches:
            return self._algorithm(matches[0])
        if ":" in base or all(part in ALGORITHM_NAMES for part in base.split("+")):
            return self.of_type(base)
        others = [name for name in map(_name_in_file, entries) if name != _name_in_file(wrapper)]
        raise unknown("algorithm", base, [*others, *ALGORITHM_NAMES])

    def arguments(self, table: Toml) -> Toml:
        return {key: self._value(value) for key, value in table.items()}

    def _value(self, value: object) -> object:
        """Convert what TOML has no syntax for: None, integer keys, functions and nested models."""
        if isinstance(value, list):
            return [self._value(item) for item in value]
        if isinstance(value, dict) and "type" in value and value.keys() <= {"type", "params"}:
            model = read_keys(value, Entry)
            return self._variants(model, self._kind(model, ALGORITHMS))[0].recipe
        if isinstance(value, dict):
            return {int(k) if k.isdecimal() else k: self._value(v) for k, v in value.items()}
        if isinstance(value, str) and re.fullmatch(r".+\.py:\w+", value):
            return load_object(value, self._folder)
        return None if value == "None" else value


def _lists_bases(base: object) -> bool:
    return isinstance(base, list) or (isinstance(base, dict) and _lists_bases(base.get("base")))


def _by_name(entry: AlgorithmEntry) -> list[AlgorithmEntry]:
    """Split an unnamed entry that lists bases, so that each of its rows can be found by name."""
    if entry.name or not isinstance(entry.base, list):
        return [entry]
    return [structs.replace(entry, base=base) for base in entry.base]


def _name_in_file(entry: AlgorithmEntry) -> str:
    own = str(entry.type).rpartition(":")[2]
    own = own if entry.base is None else f"{entry.base}+{own}"
    return entry.name or (own if entry.tune is None else f"Tuned({own})")


def _as_tuned(variant: Variant, tuning: Toml, name: str | None) -> Variant:
    """Wrap the variant in Tuned. Its name and columns say so, unless the entry has a `name`."""
    recipe = make_recipe(Tuned, {"algorithm": variant.recipe, **tuning})
    if name:
        return replace(variant, recipe=recipe)
    part = "correction" if _corrections(variant) else "learner"
    return replace(
        variant,
        recipe=recipe,
        name=variant.name and f"Tuned({variant.name})",
        usual_name=variant.usual_name and f"Tuned({variant.usual_name})",
        traits={**variant.traits, part: f"Tuned({variant.traits[part]})"},
    )


def _matching(choices: list[Variant], variant: Variant) -> Variant:
    """If the reference has a grid, choose the model that has the algorithm's grid values."""
    matches = [
        c for c in choices if len(choices) == 1 or c.factors.items() <= variant.factors.items()
    ]
    if len(matches) != 1:
        raise InputError(
            f"a reference must be one model, but this one has a grid of {len(choices)} models. "
            "Give the algorithm the same grid values, or name a model without a grid."
        )
    return matches[0]


def _traits(variant: Variant) -> dict[str, str]:
    """The learner and correction of an entry with no `base` key. Its params may hold a base."""
    recipe, corrections = variant.recipe, list[str]()
    while isinstance(base := as_algorithm(recipe).params.get("base"), Recipe):
        corrections.insert(0, recipe.kind.__name__)
        recipe = base
    learner = repr(recipe) if recipe.is_tuned and not variant.factors else default_name(recipe)
    learner = variant.usual_name or learner
    return crossing(learner, corrections) if corrections else crossing(variant.name or learner)


def _corrections(variant: Variant) -> list[str]:
    return [name for name in [variant.traits["correction"]] if name != NO_CORRECTION]


def _title(variant: Variant) -> str:
    return variant.name or "+".join([variant.traits["learner"], *_corrections(variant)])


def _wrapped(base: Variant, own: Variant, is_shared: bool) -> Variant:
    """The correction `own` with `base` as its base.

    If several bases share the entry, the entry's name is used as the name of the correction.
    """
    recipe: Recipe = as_algorithm(own.recipe).with_params({"base": base.recipe})
    correction = own.recipe.kind.__name__
    name = own.name or (base.name and f"{base.name}+{correction}")
    if own.name and is_shared:
        name, correction = f"{_title(base)}+{own.name}", own.name
    traits = crossing(base.traits["learner"], [*_corrections(base), correction])
    inherited = {f"base_{k}" if k in own.factors else k: v for k, v in base.factors.items()}
    usual_name = base.usual_name and f"{base.usual_name}+{correction}"
    factors = inherited | dict(own.factors)
    return Variant(recipe, name, factors, usual_name=usual_name, traits=traits)
