"""A stack's datasets: one for each replicate, drawn from the DGP or split from a table."""

from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple, cast

import numpy as np

from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.planning.columns import Form
from simulation_infrastructure.planning.plan import Plan, Step
from simulation_infrastructure.planning.seeds import dataset_seed, fit_key
from simulation_infrastructure.protocols import HasTable, is_built_in
from simulation_infrastructure.replicates.incidents import Incidents
from simulation_infrastructure.replicates.outputs import (
    Dataset,
    Outcome,
    checked_dataset,
    checked_truth,
)

_SAMPLE_ROWS = 300


class Fold(NamedTuple):
    """What scoring needs of one dataset."""

    y_test: Ints
    truth: Floats | None
    n_training: int
    train_positives: int
    outcomes: dict[Step, Outcome]


@dataclass(slots=True)
class Replicate:
    number: int
    folds: list[Fold] = field(default_factory=list)
    error: str | None = None
    """Why it has no data. That is a result: nothing is redrawn."""
    warnings: tuple[str, ...] = ()
    sample: list[list[float]] = field(default_factory=list)
    nbytes: int = 0


class Drawn(NamedTuple):
    """A dataset in a stack, with the key that seeds its fits and the place for their outcomes."""

    forms: dict[Form, Dataset]
    replicate: int
    key: int
    outcomes: dict[Step, Outcome]


def draw(plan: Plan, replicates: list[Replicate], fold: int, incidents: Incidents) -> list[Drawn]:
    maker = "the folds" if plan.source.folds else "the DGP"
    stack = []
    for replicate in replicates:
        if replicate.error is not None:
            continue
        try:
            work = partial(_forms_and_truth, plan, replicate.number, fold)
            forms, truth = incidents.attempt(None, replicate.number, work, fold)
        except (Exception, SystemExit) as error:
            incidents.warnings()
            replicate.error = f"{maker}: {incidents.cause(None, error)}"
            continue
        data = forms["encoded"]
        if incidents.log:
            replicate.warnings += tuple(f"{maker}: {text}" for text in incidents.warnings())
        replicate.nbytes += data.X_train.nbytes + data.X_test.nbytes
        if replicate.number == 0 and not plan.source.folds:
            replicate.sample = _sample_of(data)
        stack.append(
            drawn := Drawn(forms, replicate.number, fit_key(plan.seed, replicate.number, fold), {})
        )
        replicate.folds.append(
            Fold(data.y_test, truth, len(data.y_train), data.train_positives, drawn.outcomes)
        )
    return stack


def _forms_and_truth(
    plan: Plan, number: int, fold: int
) -> tuple[dict[Form, Dataset], Floats | None]:
    data = dataset_of(plan, number, fold)
    forms: dict[Form, Dataset] = {"encoded": data}
    for form in plan.table_forms:
        forms[form] = _as_frames(plan, data, number, fold, form)
    if not plan.wants_truth:
        return forms, None
    given = data.supplies["true_posterior"](data.X_test.copy())
    return forms, checked_truth(given, len(data.y_test))


def dataset_of(plan: Plan, replicate: int, fold: int) -> Dataset:
    seed, key = dataset_seed(plan.seed, replicate), fit_key(plan.seed, replicate, 0)
    return plan.source.guard.call(seed, partial(_dataset, plan, key, seed, fold))


def _dataset(plan: Plan, key: int, seed: int, fold: int) -> Dataset:
    data = checked_dataset(*plan.source.build(key, plan.on_libraries)._dataset(seed, fold))
    if is_built_in(plan.source.builder.recipe.kind):
        return data
    # A plug-in may fill the same arrays again for the next dataset of the stack.
    return Dataset._make([*map(np.array, data[:4]), *data[4:]])


def _as_frames(plan: Plan, data: Dataset, replicate: int, fold: int, form: Form) -> Dataset:
    table = cast(HasTable, plan.source.build(0, False))
    frames = table._frames(dataset_seed(plan.seed, replicate), fold, form == "raw")
    X_train, X_test = cast(tuple[Floats, Floats], frames)
    return data._replace(X_train=X_train, X_test=X_test, supplies={})


def _sample_of(data: Dataset) -> list[list[float]]:
    rows = np.linspace(0, len(data.y_train), min(len(data.y_train), _SAMPLE_ROWS), False, dtype=int)
    table = np.column_stack([data.X_train[rows, :2], data.y_train[rows]])
    return [[float(f"{value:.4g}") for value in row] for row in table.tolist()]
