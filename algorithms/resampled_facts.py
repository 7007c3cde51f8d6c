"""The weights, groups and times of the rows that a sampler returns."""

from dataclasses import replace
from itertools import cycle
from typing import NamedTuple

import numpy as np

from algorithms.inputs import is_frame
from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.routing.facts import WEIGHTS, RowFacts


class Resample(NamedTuple):
    X: Floats
    y: Ints
    origins: Ints | None = None
    """The number of the row that each row copies, or -1 for a synthetic row. None if unknown."""


def facts_after(resample: Resample, X: Floats, y: Ints, facts: RowFacts) -> RowFacts:
    """Return the facts about the resampled rows. A copy of a row keeps that row's facts.

    A synthetic row gets the mean weight of its class. It takes its other facts, such as its group,
    from the nearest real row of its class.
    """
    new_y = np.asarray(resample.y, np.int64)
    origins = _matched(resample, X, y) if resample.origins is None else resample.origins.copy()
    is_synthetic = origins < 0
    for label in np.unique(new_y[is_synthetic]) if facts.known - WEIGHTS else ():
        from scipy.spatial import KDTree

        real, new = np.flatnonzero(y == label), is_synthetic & (new_y == label)
        origins[new] = real[KDTree(_numbers(X)[real]).query(_numbers(resample.X)[new])[1]]
    after = facts.take(origins)
    if facts.sample_weight is None:
        return after
    means = np.bincount(y, facts.sample_weight) / np.bincount(y)
    weights = np.where(is_synthetic, means[new_y], facts.sample_weight[origins])
    return replace(after, sample_weight=weights)


def weights_at_totals(y: Ints, weights: Floats, wanted: Floats) -> Floats:
    """Rescale the row weights, so that the class totals follow `wanted` and the mean is 1."""
    totals = np.bincount(y, weights)
    scaled = weights * wanted[y] / np.where(totals > 0, totals, 1)[y]
    return np.asarray(scaled / scaled.mean())


def _matched(resample: Resample, X: Floats, y: Ints) -> Ints:
    """Find the original of each resampled row by its values. Equal rows are matched in order."""
    import pandas as pd

    def keys(table: Floats, labels: Ints) -> list[int]:
        frame = pd.DataFrame(table).reset_index(drop=True)
        frame = pd.concat([frame, pd.Series(np.asarray(labels, np.int64))], axis=1)
        numbers = dict.fromkeys(frame.select_dtypes("number").columns, np.float64)
        return pd.util.hash_pandas_object(frame.astype(numbers), index=False).tolist()

    places: dict[int, list[int]] = {}
    for row, key in enumerate(keys(X, y)):
        places.setdefault(key, []).append(row)
    turns = {key: cycle(rows) for key, rows in places.items()}
    found = [next(turns[key]) if key in turns else -1 for key in keys(resample.X, resample.y)]
    return np.array(found, np.int64)


def _numbers(X: Floats) -> Floats:
    """Return the numeric columns, plus a constant column in case the table has no numeric one."""
    numbers = X.select_dtypes("number").to_numpy(np.float64) if is_frame(X) else X
    return np.column_stack([np.zeros(len(numbers)), np.nan_to_num(numbers)])
