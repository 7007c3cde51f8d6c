"""Which models address columns, and so must get the user's table and not our encoding of it."""

from collections.abc import Iterator
from typing import Literal

from simulation_infrastructure.planning.recipes import Recipe, is_container
from simulation_infrastructure.protocols import TakesRawTable, offers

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
    if any(offers(part.kind, TakesRawTable) for part in parts):
        return "raw"
    if any(map(_addresses_columns, parts)):
        return "raw" if has_categories else "scaled"
    return "encoded"


def _addresses_columns(recipe: Recipe) -> bool:
    libraries = (k for k in recipe.kind.__mro__ if k.__module__.startswith(("sklearn", "imblearn")))
    if any(kind.__name__ in _CLASSES for kind in libraries):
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
