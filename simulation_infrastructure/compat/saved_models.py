"""Updating a TableClassifier that an earlier release saved, so that it has today's attributes."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from dgps.datasets.columns.conventions import Convention
from dgps.datasets.formats.raw_table import Column


class _OrdinalPeriods(Convention):
    """A numeric column that may have held pandas periods, which 94f323b read as their ordinals."""

    def _period_texts(self, column: Column) -> list[str] | None:
        assert column.typed is not None
        return ["" if period != period else str(period.ordinal) for period in column.typed]


def updated(state: dict[str, Any]) -> dict[str, Any]:
    """Return a saved model's attributes in today's form. Only 94f323b stored `cut_` among them."""
    if "_positive" in state:
        positive = state.pop("_positive")
        state["_places"] = np.array([1 - positive, positive])
    if "cut_" not in state:
        return state
    has_cut = state.pop("cut_") is not None
    state["_algorithms_cut"] = float(getattr(state["estimator_"], "cut_", 0.5)) if has_cut else None
    schema, encoding = state["_schema"], state["encoding_"]
    features = list(schema.features)
    numbers = [i for i, known in enumerate(features) if known.kind != "categorical"]
    moments = zip(numbers, encoding.sizes, encoding.means, encoding.deviations, strict=True)
    for i, size, mean, deviation in moments:
        # The variance of a column of zeros and ones follows from its mean.
        if size == 1 and math.isclose(deviation**2, mean * (1 - mean)):
            features[i] = replace(features[i], is_flag=True)
        elif features[i].kind == "numeric" and features[i].decimal is None:
            features[i] = _OrdinalPeriods(**vars(features[i]))
    return state | {"_schema": replace(schema, features=tuple(features))}
