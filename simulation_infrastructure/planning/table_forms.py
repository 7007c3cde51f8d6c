"""Finding the models that pick columns by name or position, and so need the user's own table."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

import numpy as np

from simulation_infrastructure.common.errors import InputError
from simulation_infrastructure.planning.containers import is_container
from simulation_infrastructure.planning.recipes import Recipe
from simulation_infrastructure.protocols import is_bare_sampler, is_built_in, tags_of

Form = Literal["encoded", "scaled", "raw"]
"""The form in which a model gets the features.

That is an encoded array, the same numbers as a data frame, or a frame of the table's own values.
"""

_CLASSES = {"ColumnTransformer", "SMOTENC"}
# The libraries' names for the columns that hold categories.
_CATEGORY_ARGUMENTS = {
    *("categorical_features", "categorical_feature", "categorical_column"),
    *("cat_features", "cat_feature", "cat_column", "feature_types"),
}
_ARGUMENTS = _CATEGORY_ARGUMENTS | {
    *("monotonic_cst", "interaction_cst", "monotone_constraints", "interaction_constraints"),
}
_XGBOOST_TYPES = {"c", "q", "i", "int", "float"}


def form_for(recipe: Recipe, has_categories: bool) -> Form:
    """The form of the features that the model needs.

    Encoding moves categories behind the numbers. A model that picks columns by position would then
    get the wrong ones.
    """
    parts = list(recipe.walk())
    if any(tags_of(part.kind).takes_raw_table or _is_frozen(part) for part in parts):
        return "raw"
    if any(map(_addresses_columns, parts)):
        return "raw" if has_categories else "scaled"
    return "encoded"


def code_columns(recipe: Recipe, columns: Mapping[str, bool]) -> tuple[str, ...]:
    """The columns of a scaled frame that a learner in the recipe calls categorical.

    Columns that only a sampler calls categorical do not count. A sampler can treat scaled codes as
    categories, and it hands them on to a learner.
    """
    names = list(columns)
    if not names or form_for(recipe, any(columns.values())) != "scaled":
        return ()
    learners = (part for part in recipe.walk() if not is_bare_sampler(part.kind))
    arguments = (pair for part in learners for pair in _arguments_set(dict(part.params)))
    named = {
        column
        for argument, value in arguments
        if argument in _CATEGORY_ARGUMENTS
        for column in _columns_named(value, names)
    }
    return tuple(name for name in names if name in named)


def with_codes(scaled: Any, raw: Any, names: Sequence[str]) -> Any:
    """The `scaled` frame, with these columns as they are in the `raw` one."""
    frame = scaled.copy()
    for name in names:
        codes = raw[name].to_numpy()
        frame[name] = codes.astype(int) if (codes % 1 == 0).all() else codes
    return frame


def _columns_named(value: object, names: list[str]) -> Iterator[str]:
    """The columns that an argument names.

    It may give positions, names or a mask, XGBoost's "c", or LightGBM's "0,2" or "name:a,b".
    """
    if isinstance(value, str) and value not in names:
        value = [int(p) if p.isdigit() else p for p in value.removeprefix("name:").split(",")]
    items = list(value) if isinstance(value, list | tuple | np.ndarray) else [value]
    for position, item in enumerate(items):
        if isinstance(item, bool | np.bool_):
            yield from names[position : position + 1] if item else ()
        elif isinstance(item, int | np.integer):
            yield from names[item : item + 1]
        elif isinstance(item, list | tuple | np.ndarray):  # The candidates of a search.
            yield from _columns_named(item, names)
        elif item == "c" and len(items) == len(names) and set(items) <= _XGBOOST_TYPES:
            yield names[position]
        elif item in names:
            yield item


def part_needing_numbers(recipe: Recipe) -> Recipe | None:
    """A built-in part that would get the raw table, which it cannot read.

    A part inside other code does not count, as that code may encode the table first.
    """
    if not is_built_in(recipe.kind):
        return None
    if tags_of(recipe.kind).needs_numbers:
        return recipe
    base = recipe.params.get("algorithm" if tags_of(recipe.kind).tunes else "base")
    return part_needing_numbers(base) if isinstance(base, Recipe) else None


def refuse_unreadable_table(recipe: Recipe, columns: Mapping[str, bool]) -> None:
    """Refuse a model that gets the raw table, if a built-in part of it would meet categories.

    `columns` says whether each column holds categories.
    """
    categories = [name for name, is_category in columns.items() if is_category]
    if categories and (part := part_needing_numbers(recipe)):
        raise InputError(
            f"{recipe!r} gets the table unencoded, but its {part.kind.__name__} needs numbers, "
            f"and the columns {categories} hold categories. imbsim's SMOTE() with its default "
            "base handles categories. To encode the categories "
            f"after resampling, write Resampled(model, sampler=SMOTENC({categories})), with a "
            "model such as make_pipeline(make_column_transformer((OneHotEncoder("
            f"handle_unknown='ignore'), {categories}), remainder=StandardScaler()), "
            "LogisticRegression())."
        )


def _is_frozen(recipe: Recipe) -> bool:
    """Whether the model was fitted beforehand, and so expects the table's own, unscaled units."""
    return "FrozenEstimator" in _library_classes(recipe)


def _library_classes(recipe: Recipe) -> set[str]:
    libraries = ("sklearn", "imblearn")
    return {kind.__name__ for kind in recipe.kind.__mro__ if kind.__module__.startswith(libraries)}


def _addresses_columns(recipe: Recipe) -> bool:
    if _CLASSES & _library_classes(recipe):
        return True
    return not _ARGUMENTS.isdisjoint(dict(_arguments_set(dict(recipe.params))))


def _arguments_set(value: object) -> Iterator[tuple[str, object]]:
    """Each argument that is not None, with its value. Those in a search's grid count too."""
    if not is_container(value):
        return
    if isinstance(value, dict):
        for key, item in value.items():
            if item is not None:
                yield str(key).rpartition("__")[2], item
                yield from _arguments_set(item)
    elif isinstance(value, list):
        for item in value:
            yield from _arguments_set(item)
