"""Which models address columns, and so must get the user's table and not our encoding of it."""

from collections.abc import Iterator, Mapping
from typing import Literal

from simulation_infrastructure.common.errors import InputError
from simulation_infrastructure.planning.containers import is_container
from simulation_infrastructure.planning.recipes import Recipe
from simulation_infrastructure.protocols import is_built_in, tags_of

Form = Literal["encoded", "scaled", "raw"]
"""An array; those same numbers as a data frame; or a frame of the table's own values."""

_CLASSES = {"ColumnTransformer", "SMOTENC"}
_ARGUMENTS = {
    *("categorical_features", "monotonic_cst", "interaction_cst"),
    *("monotone_constraints", "interaction_constraints", "categorical_feature", "cat_features"),
}


def form_for(recipe: Recipe, has_categories: bool) -> Form:
    """Encoding moves categories behind the numbers, so a position would mean another column."""
    parts = list(recipe.walk())
    if any(tags_of(part.kind).takes_raw_table or _is_frozen(part) for part in parts):
        return "raw"
    if any(map(_addresses_columns, parts)):
        return "raw" if has_categories else "scaled"
    return "encoded"


def part_needing_numbers(recipe: Recipe) -> Recipe | None:
    """One of ours that would get the table. Code that is not ours may encode it on the way."""
    if not is_built_in(recipe.kind):
        return None
    if tags_of(recipe.kind).needs_numbers:
        return recipe
    base = recipe.params.get("base")
    return part_needing_numbers(base) if isinstance(base, Recipe) else None


def refuse_unreadable_table(recipe: Recipe, columns: Mapping[str, bool]) -> None:
    """For a model that gets the raw table. `columns` says whether each holds categories."""
    categories = [name for name, is_category in columns.items() if is_category]
    if categories and (part := part_needing_numbers(recipe)):
        raise InputError(
            f"{recipe!r} gets the table unencoded, but its {part.kind.__name__} needs numbers, "
            f"and {categories} hold categories. SMOTE() alone handles categories. To encode "
            f"after resampling, write Resampled(model, sampler=SMOTENC({categories})), with a "
            "model such as make_pipeline(make_column_transformer((OneHotEncoder("
            f"handle_unknown='ignore'), {categories}), remainder=StandardScaler()), "
            "LogisticRegression())."
        )


def _is_frozen(recipe: Recipe) -> bool:
    """Its fit knows the table's own units, and not the scaling of a fold."""
    return "FrozenEstimator" in _library_classes(recipe)


def _library_classes(recipe: Recipe) -> set[str]:
    libraries = ("sklearn", "imblearn")
    return {kind.__name__ for kind in recipe.kind.__mro__ if kind.__module__.startswith(libraries)}


def _addresses_columns(recipe: Recipe) -> bool:
    if _CLASSES & _library_classes(recipe):
        return True
    return not _ARGUMENTS.isdisjoint(_arguments_set(dict(recipe.params)))


def _arguments_set(value: object) -> Iterator[str]:
    """Those in a search's grid too."""
    if not is_container(value):
        return
    if isinstance(value, dict):
        for key, item in value.items():
            if item is not None:
                yield str(key).rpartition("__")[2]
                yield from _arguments_set(item)
    elif isinstance(value, list):
        for item in value:
            yield from _arguments_set(item)
