"""The learners of a comparison: reading `base`, finding the one under a row, and naming them."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from algorithms import Unencoded
from simulation_infrastructure.common.calls import parse_call, split_list, value_of
from simulation_infrastructure.common.errors import InputError
from simulation_infrastructure.common.paths import anchored
from simulation_infrastructure.planning.admission import admit_algorithm, name_of
from simulation_infrastructure.planning.building import Builder
from simulation_infrastructure.planning.recipes import Recipe, Variant, has_stable_repr, make_recipe
from simulation_infrastructure.planning.references import reference_of
from simulation_infrastructure.planning.specification import identity
from simulation_infrastructure.planning.table_forms import form_for
from simulation_infrastructure.protocols import AlgorithmProtocol, Supplies
from simulation_infrastructure.scenarios import as_algorithm
from simulation_infrastructure.studies.entries import Entries
from simulation_infrastructure.studies.grids import default_name
from simulation_infrastructure.studies.names import short_name, variants_of

TRIAL_SUPPLIES: Supplies = {"category_columns": ()}


def trial_of(recipe: Recipe) -> AlgorithmProtocol:
    """An unfitted instance, which shows what the algorithm can do."""
    return admit_algorithm(Builder(recipe), TRIAL_SUPPLIES)


def stem_of(variant: Variant) -> str:
    """The row's name, without its grid values."""
    return variant.name or variant.usual_name or name_of(trial_of(variant.recipe))


def learners_of(base: object, listed: Sequence[Variant], folder: Path) -> list[Variant]:
    """The learners in `base`: text such as "LR,Boosting(max_depth=3)", a model, a list or a dict.

    `listed` holds the user's algorithms, one of which may be called Forest or Boosting.
    """
    found = _read(base, listed, folder)
    learners = [replace(v, recipe=as_algorithm(v.recipe), traits={}) for v in found]
    if not learners:
        raise InputError(f"{base!r} names no learner. Give at least one, such as LR.")
    identities = [identity(learner.recipe) for learner in learners]
    for learner, own in zip(learners, identities, strict=True):
        trial_of(learner.recipe)
        if identities.count(own) > 1:
            raise InputError(f"{learner.recipe!r} is listed twice. List each learner once.")
    return learners


def _read(base: object, listed: Sequence[Variant], folder: Path) -> list[Variant]:
    if isinstance(base, Mapping):
        return variants_of({name: _read(item, listed, folder) for name, item in base.items()})
    if isinstance(base, (list, tuple)):
        return [learner for item in base for learner in _read(item, listed, folder)]
    if not isinstance(base, str):
        return variants_of(base)
    if _names_one_file(base, folder):
        return Entries(folder, {}).of_type(base)
    return [learner for text in split_list(base) for learner in _called(text, listed, folder)]


def _names_one_file(text: str, folder: Path) -> bool:
    """Whether the text names one file. Commas and brackets in a path are not separators."""
    path, _, name = text.rpartition(":")
    file = anchored(folder) / os.path.expanduser(path.strip().replace("\\", "/"))
    return bool(re.fullmatch(r"[\w.]+", name.strip())) and os.path.isfile(file)


def _called(text: str, listed: Sequence[Variant], folder: Path) -> list[Variant]:
    call = parse_call(text)
    if call.positional or ("(" in text and not text.endswith(")")):
        raise InputError(
            f"cannot read {text!r}. Put a learner's arguments in brackets, each with its name, "
            "as in Boosting(max_depth=3)."
        )
    own = [v for v in listed if short_name(call.name) == (v.name or default_name(v.recipe))]
    arguments = {name: value_of(value) for name, value in call.named.items()}
    found = own or Entries(folder, {}).of_type(call.name)
    return [replace(v, recipe=v.recipe.with_params(arguments)) for v in found]


def learner_under(row: Variant) -> Recipe:
    """The row's algorithm without any correction. This is also its reference for ILoss."""
    learner = row.reference or reference_of(row.recipe, trial_of(row.recipe)) or row.recipe
    if form_for(row.recipe, True) == "raw" != form_for(learner, True):
        return make_recipe(Unencoded, {"base": learner})
    return learner


def distinctly_named(learners: Sequence[Variant], taken: Collection[str]) -> list[Variant]:
    """Give each learner a name that is not in `taken`, and does not depend on the learners' order.

    Learners that would share a name show the arguments in which they differ.
    """
    titles = [learner.titled(stem_of(learner)) for learner in learners]
    used, named = {*taken, *(v.titled(v.name) for v in learners if v.name)}, list(learners)
    for place in sorted(range(len(named)), key=lambda place: identity(named[place].recipe)):
        if (learner := learners[place]).name:
            continue
        alike = [v for v, title in zip(learners, titles, strict=True) if title == titles[place]]
        stem = name = stem_of(learner) + _differences(learner, alike)
        number = 1
        while learner.titled(name) in used:
            number += 1
            name = f"{stem} #{number}"
        used.add(learner.titled(name))
        named[place] = replace(learner, name=name)
    return named


def _differences(learner: Variant, others: Sequence[Variant]) -> str:
    differing = [
        f"{key}={value!r}"
        for key, value in learner.recipe.params.items()
        if has_stable_repr(value)
        and any(repr(other.recipe.params.get(key)) != repr(value) for other in others)
    ]
    return f"({', '.join(differing)})" if differing else ""
