"""Scoring on the population: a point counts once per class, weighted by its true posterior."""

import warnings
from itertools import count
from typing import Any, NamedTuple, cast

import numpy as np

from simulation_infrastructure.common.inheritance import nearest_definer
from simulation_infrastructure.metrics.cases import Array, Cases
from simulation_infrastructure.numerics import Floats
from simulation_infrastructure.planning.plan import Plan
from simulation_infrastructure.planning.seeds import algorithm_seed, fit_key, stream_of
from simulation_infrastructure.protocols import HasPopulation
from simulation_infrastructure.replicates.outputs import (
    checked_dataset,
    checked_population,
    checked_truth,
)

_STREAM = stream_of("the population's points")


class Points(NamedTuple):
    X: Floats
    weights: Floats


def seed_of_points(plan: Plan, replicate: int, draw: int = 0) -> int:
    """Return the seed of the points.

    It differs from the dataset's seed, with which a DGP could draw its training rows again.
    """
    return algorithm_seed(fit_key(plan.seed, replicate, draw), _STREAM)


def points_of(plan: Plan, replicate: int, dgp: object, X_test: Floats) -> Points:
    """Return the points on which one replicate is scored.

    `dgp` is the instance that drew this replicate, and `X_test` holds its test rows.
    """
    if _has_own_population(type(dgp)):
        drawn = cast(HasPopulation, dgp).population(
            seed_of_points(plan, replicate), plan.design.points
        )
        return Points(*checked_population(drawn, X_test.shape[1]))
    X = _further_test_rows(plan, replicate, dgp, X_test)
    return Points(X, np.full(len(X), 1 / len(X)))


def _has_own_population(kind: type) -> bool:
    """Whether the DGP describes its own population.

    A subclass that samples in its own way does not have its parent's population.
    """
    return callable(vars(nearest_definer(kind, "population", "sample")).get("population"))


def _further_test_rows(plan: Plan, replicate: int, dgp: Any, X_test: Floats) -> Floats:
    """Add test rows to `X_test` until there are enough points.

    Another instance of the DGP draws the rows, because a new draw could change the true posterior
    of the first instance.
    """
    other = plan.source.build(fit_key(plan.seed, replicate, 0), plan.on_libraries)
    parts, seeds = [X_test], (seed_of_points(plan, replicate, draw) for draw in count())
    while sum(map(len, parts)) < plan.design.points:
        drawn = checked_dataset(*other._dataset(next(seeds), 0), plan.n_classes)
        parts.append(drawn.X_test.copy())
    if len(parts) > 1:
        ours, theirs = (
            checked_truth(posterior(X_test.copy()), len(X_test), plan.n_classes)
            for posterior in (dgp.true_posterior, drawn.supplies["true_posterior"])
        )
        if not np.allclose(ours, theirs):
            warnings.warn(
                "the true posterior changes with the seed. If the distribution of the features "
                "changes too, the scores mix different populations. Give the DGP a method "
                "population(seed, n)",
                stacklevel=1,
            )
    return np.concatenate(parts)[: plan.design.points]


def once_for_each_class(array: Array, n_classes: int) -> Array:
    """Repeat the points (the second axis) once for each class, to match `population_cases`."""
    return np.concatenate([array] * n_classes, axis=1)


def population_cases(points: Cases) -> Cases:
    """Return all the points as cases of class 0, then as cases of class 1, and so on."""
    weights, truth, n_classes = points.row_weights, points.truth, points.n_classes
    assert truth is not None
    by_class = (1 - truth, truth) if n_classes == 2 else np.moveaxis(truth, 2, 0)
    return Cases(
        np.tile(np.arange(n_classes).repeat(weights.shape[1]), (len(points), 1)),
        np.concatenate([weights * posterior for posterior in by_class], axis=1),
        truth=once_for_each_class(truth, n_classes),
        n_classes=n_classes,
    )
