"""A scenario made ready to run: its source of data, its distinct fits, and its metrics."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, cast

from simulation_infrastructure.common.designs import Design
from simulation_infrastructure.metrics.metric import COUNTS, TRIAL, TRUTH, Metric
from simulation_infrastructure.planning.building import Builder
from simulation_infrastructure.planning.containers import PLAIN
from simulation_infrastructure.planning.global_random import Guard
from simulation_infrastructure.planning.recipes import Recipe
from simulation_infrastructure.planning.table_forms import Form
from simulation_infrastructure.protocols import (
    DataSource,
    DGPProtocol,
    KnowsTruth,
    Params,
    Remarks,
    Split,
    Supplies,
    is_built_in,
    use_libraries,
)
from simulation_infrastructure.records.study import Role
from simulation_infrastructure.routing.known_learners import is_known


@dataclass(eq=False)
class Step:
    """One distinct fit in a replicate."""

    builder: Builder
    guard: Guard
    base: "Step | None"
    """The step whose fit this one shares."""
    may_edit_input: bool
    gives_posteriors: bool
    gives_scores: bool
    """Whether the model ranks the rows by scores, and has no posteriors."""
    form: Form
    fits_stacks: bool
    wanted_facts: frozenset[str]
    """The names of the row facts, such as weights and groups, that the model can use."""
    ignores_weights: bool
    """Whether the rows have weights that the model's learner cannot take."""
    renumbers_classes: bool
    """Whether to renumber the classes without a gap if the training set lacks one."""
    code_columns: tuple[str, ...]
    """The numeric columns that the model treats as categories. They reach the model unscaled."""

    @cached_property
    def is_validated(self) -> bool:
        """Whether the step holds scikit-learn models, with every argument checked in advance."""
        parts = list(self.builder.recipe.walk())
        foreign = [part.kind for part in parts if not is_built_in(part.kind)]
        # A grid or a function could give a model arguments that the planner never saw.
        given = {type(value) for part in parts for value in part.params.values()}
        return bool(foreign) and all(map(is_known, foreign)) and given <= {*PLAIN, Recipe}


@dataclass(frozen=True, eq=False)
class PlannedAlgorithm:
    """An algorithm as planned: one row of the table of results."""

    name: str
    factors: Params
    step: Step
    reference: Step
    declares_reference: bool
    stalling_ratio: float
    """The class ratio at or above which the algorithm's tuning can stall."""
    role: Role
    ranks_by_scores: bool = True
    """False if the stored rows have no AUC from scores, so that new rows must have none either."""


@dataclass(frozen=True, eq=False)
class Source:
    """Where the datasets come from: a DGP or a cross-validation, as a trial instance showed it."""

    builder: Builder
    guard: Guard
    description: str
    n_train_samples: int
    first_class_weight: float
    knows_truth: bool
    design: Design
    names_its_seed: bool
    working_bytes: int
    test_rows: int
    """About how many rows a replicate tests."""
    columns: Mapping[str, bool]
    """For a table, whether each column holds categories."""
    known_facts: frozenset[str]
    """The names of the facts that the source knows about its rows, such as their groups."""
    merged_classes: str
    draws_stacks: bool
    remarks: Remarks
    shared: DataSource | None
    """An instance that all replicates share, if making one for each would cost too much."""

    def build(self, key: int, on_libraries: bool) -> DataSource:
        if self.shared is not None:
            return self.shared
        made = self.builder.build(key, {})
        if on_libraries:
            use_libraries(made)
        return _Simulation(made, self) if self.design.is_simulation else made

    def dgp_of(self, built: DataSource) -> object:
        """The DGP instance that `build` wrapped, or None for the folds of a table."""
        if isinstance(built, _Simulation):
            return built.dgp
        return built if self.design.is_simulation else None


class _Simulation(NamedTuple):
    dgp: DGPProtocol
    source: Source

    def _design(self) -> Design:
        return self.source.design

    def _dataset(self, seed: int, fold: int) -> tuple[Split, Supplies]:
        split = self.dgp.sample(seed=seed) if self.source.names_its_seed else self.dgp.sample(seed)
        return split, supplies_of(self.dgp, self.source)


def supplies_of(dgp: object, source: Source) -> Supplies:
    return {"true_posterior": cast(KnowsTruth, dgp).true_posterior} if source.knows_truth else {}


@dataclass(frozen=True, eq=False)
class Plan:
    """All that a worker needs to run a scenario, with the DGP and algorithms already checked."""

    name: str
    source: Source
    algorithms: tuple[PlannedAlgorithm, ...]
    metrics: tuple[Metric, ...] = ()
    seed: int | None = None
    engine: str = "compiled"
    keep_predictions: int = 0
    """How many replicates, from the first, keep their test predictions."""
    notes: tuple[str, ...] = ()

    @property
    def design(self) -> Design:
        return self.source.design

    @cached_property
    def n_classes(self) -> int:
        return len(self.design.classes)

    @cached_property
    def measures(self) -> tuple[Metric, ...]:
        """The metrics that are computed for each row, on this scenario's classes."""
        return tuple(m.on(self.design.classes) for m in self.metrics if m.needs != COUNTS)

    def scored_on(self, points: int) -> "Plan":
        """The plan, scored on this many points of the population. With 0 it uses test rows."""
        if not points:
            return self
        cases, source = points * self.n_classes, self.with_design(points=points).source
        growth = max(cases // max(source.test_rows + source.n_train_samples, 1), 1)
        sized = replace(source, test_rows=cases, working_bytes=source.working_bytes * growth)
        return replace(self, source=sized)

    def shape_of_p(self, rows: int) -> tuple[int, ...]:
        """The shape of one test set's posteriors. With two classes, only class 1's are held."""
        return (rows,) if self.n_classes == 2 else (rows, self.n_classes)

    def with_design(self, **changes: Any) -> "Plan":
        return replace(self, source=replace(self.source, design=replace(self.design, **changes)))

    @cached_property
    def on_libraries(self) -> bool:
        return self.engine == "sklearn"

    @cached_property
    def measures_iloss(self) -> bool:
        return any(metric.needs_reference for metric in self.metrics)

    @cached_property
    def wants_posteriors(self) -> bool:
        return any(metric.needs_posteriors for metric in self.metrics)

    @cached_property
    def trial_metrics(self) -> list[Metric]:
        return [metric for metric in self.metrics if metric.needs == TRIAL]

    @cached_property
    def trial_guard(self) -> Guard:
        return Guard(None)

    @cached_property
    def wants_ranks(self) -> bool:
        return any(metric.only_ranks for metric in self.metrics)

    @cached_property
    def table_forms(self) -> set[Form]:
        forms: set[Form] = {step.form for step in self.steps if step.form != "encoded"}
        if any(step.code_columns for step in self.steps):
            forms.add("raw")
        return forms

    def ignores_weights(self, algorithm: PlannedAlgorithm) -> bool:
        """Whether the rows have weights that the algorithm's learner cannot take."""
        step = algorithm.step
        while step.base is not None:
            step = step.base
        return step.ignores_weights

    def uncorrected(self, algorithm: PlannedAlgorithm) -> str | None:
        """The name of the algorithm's plain learner, if that has a row. It is ILoss's reference.

        A plug-in that declares no reference counts as a plain learner if another row corrects it.
        """
        if not algorithm.declares_reference and any(
            a.declares_reference and a.reference is algorithm.step for a in self.algorithms
        ):
            return algorithm.name
        rows = (algorithm, *self.algorithms)
        return next((a.name for a in rows if a.step is algorithm.reference), None)

    def inputs_of(self, step: Step) -> list[str]:
        """What the step's results depend on, besides its recipe and the table."""
        facts = sorted(step.wanted_facts & self.source.known_facts)
        return facts + ["unscaled codes"] * bool(step.code_columns)

    @cached_property
    def wants_truth(self) -> bool:
        is_read = self.design.points or any(metric.needs == TRUTH for metric in self.metrics)
        return self.source.knows_truth and bool(is_read)

    @cached_property
    def steps(self) -> list[Step]:
        """The fits that the algorithms need, each after its base."""
        ordered: dict[Step, None] = {}

        def add(step: Step) -> None:
            if step.base is not None:
                add(step.base)
            ordered[step] = None

        for algorithm in self.algorithms:
            add(algorithm.step)
            if self.measures_iloss and algorithm.step.gives_posteriors:
                add(algorithm.reference)
        return list(ordered)

    @cached_property
    def bases(self) -> set[Step | None]:
        return {step.base for step in self.steps}

    def keeps_p(self, step: Step) -> bool:
        """Whether anything reads the step's posteriors, or its scores if it has no posteriors."""
        if step.gives_posteriors:
            return self.wants_posteriors or step in self.bases
        return step.gives_scores and self.wants_ranks

    def only(self, names: Collection[str]) -> "Plan":
        return replace(self, algorithms=tuple(a for a in self.algorithms if a.name in names))
