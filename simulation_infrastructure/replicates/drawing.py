"""Datasets, drawn from the DGP or split from a table, and put into stacks of one shape."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np

from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.numerics.scans import is_finite
from simulation_infrastructure.planning.plan import Plan, Step, supplies_of
from simulation_infrastructure.planning.seeds import dataset_seed, fit_key
from simulation_infrastructure.planning.table_forms import Form, with_codes
from simulation_infrastructure.protocols import (
    DrawsStacks,
    HasTable,
    HasTablePopulation,
    Supplies,
    is_built_in,
)
from simulation_infrastructure.replicates.incidents import Incidents
from simulation_infrastructure.replicates.outputs import Dataset, checked_dataset, checked_truth
from simulation_infrastructure.replicates.population import points_of, seed_of_points
from simulation_infrastructure.routing.facts import NO_FACTS, KnowsFacts, RowFacts

STACK_BYTES = 1_000_000
"""The bytes of features in one stack: about what a core's cache holds."""

_SAMPLE_ROWS = 300


@dataclass
class Stack:
    """Datasets of one shape. Each array's first axis, and each list, runs over the datasets."""

    replicates: list[int]
    fold: int
    keys: list[int]
    """For each dataset, the number from which the seeds of its fits are derived."""
    X_train: Floats
    X_test: Floats
    y_train: Ints
    y_test: Ints
    """Zeros under population scoring, where `X_test` holds points and `facts` their weights."""
    supplies: list[Supplies]
    dgps: list[object]
    facts: list[tuple[RowFacts, RowFacts]]
    truth: Floats | None = None
    warnings: dict[int, tuple[str, ...]] = field(default_factory=dict)
    _datasets: dict[tuple[int, object], Dataset] = field(default_factory=dict)

    def dataset(self, index: int, form: Form) -> Dataset:
        """Return one dataset, always as the same object, so that a shared fit can recognise it."""
        if (index, form) not in self._datasets:
            arrays = (
                self.X_train[index],
                self.X_test[index],
                self.y_train[index],
                self.y_test[index],
            )
            self._datasets[index, form] = Dataset(*arrays, self.supplies[index])
        return self._datasets[index, form]

    def dataset_for(self, step: Step, index: int) -> Dataset:
        if not step.code_columns:
            return self.dataset(index, step.form)
        key = index, (step.form, *step.code_columns)
        if key not in self._datasets:
            scaled, raw = self.dataset(index, step.form), self.dataset(index, "raw")
            self._datasets[key] = scaled._replace(
                X_train=with_codes(scaled.X_train, raw.X_train, step.code_columns),
                X_test=with_codes(scaled.X_test, raw.X_test, step.code_columns),
            )
        return self._datasets[key]

    def sample(self) -> list[list[float]]:
        """Return some training rows of the first dataset, for the report to plot."""
        X, y = self.X_train[0], self.y_train[0]
        rows = np.linspace(0, len(y), min(len(y), _SAMPLE_ROWS), False, dtype=int)
        table = np.column_stack([X[rows, :2], y[rows]])
        return [[float(f"{value:.4g}") for value in row] for row in table.tolist()]


class _Single(NamedTuple):
    replicate: int
    data: Dataset
    truth: Floats | None
    frames: dict[Form, Dataset]
    warnings: tuple[str, ...]


def draw(
    plan: Plan, replicates: Sequence[int], fold: int, incidents: Incidents
) -> tuple[list[Stack], dict[int, str]]:
    """Return the stacks of datasets, and the error of each replicate that could not be drawn.

    Such an error becomes the replicate's result. The dataset is not drawn again.
    """
    if stack := _drawn_at_once(plan, replicates, incidents):
        return [stack], {}
    maker = plan.design.source_name
    by_shape, errors = defaultdict(list), {}
    for replicate in replicates:
        try:
            drawn = incidents.attempt(None, replicate, partial(_drawn, plan, replicate, fold), fold)
        except (Exception, SystemExit) as error:
            incidents.warnings()
            errors[replicate] = f"{maker}: {incidents.cause(None, error)}"
            continue
        heard = tuple(f"{maker}: {text}" for text in incidents.warnings())
        shape = drawn[0].X_train.shape, drawn[0].X_test.shape
        by_shape[shape].append(_Single(replicate, *drawn, heard))
    return [_stacked(plan, singles, fold) for singles in by_shape.values()], errors


def dataset_of(plan: Plan, replicate: int, fold: int) -> Dataset:
    seed, key = dataset_seed(plan.seed, replicate), fit_key(plan.seed, replicate, 0)
    return plan.source.guard.call(seed, partial(_dataset, plan, key, seed, fold))


def _dataset(plan: Plan, key: int, seed: int, fold: int) -> Dataset:
    built = plan.source.build(key, plan.on_libraries)
    data = checked_dataset(*built._dataset(seed, fold), plan.n_classes)
    data = data._replace(dgp=plan.source.dgp_of(built))
    if plan.source.known_facts:
        data = data._replace(facts=cast(KnowsFacts, built)._facts(seed, fold))
    if is_built_in(plan.source.builder.recipe.kind):
        return data
    # A plug-in may fill the same arrays again for the next dataset of the stack.
    return Dataset._make([*map(np.array, data[:4]), *data[4:]])


def _drawn(
    plan: Plan, replicate: int, fold: int
) -> tuple[Dataset, Floats | None, dict[Form, Dataset]]:
    data, truth, frames = dataset_of(plan, replicate, fold), None, {}
    if plan.design.points:
        data = _on_population(plan, replicate, data)
    if plan.wants_truth:
        truth = _truth(plan, data.supplies, data.X_test.copy())
    for form in plan.table_forms:
        table = cast(HasTable, plan.source.build(0, False))
        made = table._frames(dataset_seed(plan.seed, replicate), fold, form == "raw")
        if points := plan.design.points:
            own, seed = cast(HasTablePopulation, table), seed_of_points(plan, replicate)
            made = made[0], own._population_frame(seed, points, form == "raw")
        frames[form] = Dataset(*cast(tuple[Floats, Floats], made), data.y_train, data.y_test, {})
    return data, truth, frames


def _on_population(plan: Plan, replicate: int, data: Dataset) -> Dataset:
    """Replace the dataset's test rows with weighted points of the population."""
    X, weights = plan.source.guard.call(
        seed_of_points(plan, replicate), partial(points_of, plan, replicate, data.dgp, data.X_test)
    )
    facts = data.facts[0], RowFacts(weights)
    return data._replace(X_test=X, y_test=np.zeros(len(X), np.int64), facts=facts)


def _truth(plan: Plan, supplies: Supplies, X: Floats) -> Floats:
    return checked_truth(supplies["true_posterior"](X), len(X), plan.n_classes)


def _stacked(plan: Plan, singles: Sequence[_Single], fold: int) -> Stack:
    def joined(arrays: Sequence[Any]) -> Any:
        return arrays[0][None] if len(arrays) == 1 else np.array(arrays)

    replicates = [single.replicate for single in singles]
    X_train, X_test, y_train, y_test, supplies, dgps, facts = zip(
        *(s.data for s in singles), strict=True
    )
    return Stack(
        replicates=replicates,
        fold=fold,
        keys=[fit_key(plan.seed, replicate, fold) for replicate in replicates],
        X_train=joined(X_train),
        X_test=joined(X_test),
        y_train=joined(y_train),
        y_test=joined(y_test),
        supplies=list(supplies),
        dgps=list(dgps),
        facts=list(facts),
        truth=joined([single.truth for single in singles]) if plan.wants_truth else None,
        warnings={i: single.warnings for i, single in enumerate(singles) if single.warnings},
        _datasets={
            (i, form): data for i, s in enumerate(singles) for form, data in s.frames.items()
        },
    )


def _drawn_at_once(plan: Plan, replicates: Sequence[int], incidents: Incidents) -> Stack | None:
    """Draw all the datasets in one call.

    Return None if the DGP cannot do so, or if anything goes wrong. The caller then draws the
    datasets one at a time, which shows the replicate at fault.
    """
    if not plan.source.draws_stacks or plan.on_libraries:
        return None
    dgp: DrawsStacks = plan.source.builder.build(0, {})
    supplies = supplies_of(dgp, plan.source)
    try:
        split = dgp._sample_stack([dataset_seed(plan.seed, r) for r in replicates])
    except MemoryError:
        return None
    keys = [fit_key(plan.seed, replicate, 0) for replicate in replicates]
    size = len(keys)
    stack = Stack(
        list(replicates),
        0,
        keys,
        *split,
        [supplies] * size,
        [dgp] * size,
        [(NO_FACTS, NO_FACTS)] * size,
    )
    if plan.design.points:
        datasets = [
            _on_population(
                plan, replicate, Dataset(X_train, X_test, y_train, y_test, supplies, dgp)
            )
            for replicate, X_train, X_test, y_train, y_test in zip(replicates, *split, strict=True)
        ]
        stack.X_test = np.array([data.X_test for data in datasets])
        stack.y_test = np.array([data.y_test for data in datasets])
        stack.facts = [data.facts for data in datasets]
    if plan.wants_truth:
        stack.truth = np.array([_truth(plan, supplies, X) for X in stack.X_test])
    is_sound = all(is_finite(X.reshape(len(X), -1)) for X in split[:2])
    return None if incidents.warnings() or not is_sound else stack
