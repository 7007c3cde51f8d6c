"""A scenario made ready to run: validated, named, and reduced to its distinct fits."""

import math
import numbers
import textwrap
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, cast

from simulation_infrastructure.errors import InputError, located, unknown
from simulation_infrastructure.metrics.catalog import TRIAL, TRUTH, Metric
from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.planning.admission import (
    admit_algorithm,
    admit_dgp,
    name_of,
    names_its_seed,
)
from simulation_infrastructure.planning.building import Builder
from simulation_infrastructure.planning.columns import (
    Form,
    form_for,
    part_needing_numbers,
    refuse_unreadable_table,
)
from simulation_infrastructure.planning.global_random import Guard
from simulation_infrastructure.planning.recipes import Recipe, Variant, has_stable_repr, make_recipe
from simulation_infrastructure.planning.references import NamedReference, reference_of
from simulation_infrastructure.planning.specification import identity
from simulation_infrastructure.progress import Progress
from simulation_infrastructure.protocols import (
    AlgorithmProtocol,
    DataSource,
    DGPProtocol,
    DrawsStacks,
    FitsStacks,
    GivesPosteriors,
    GivesScores,
    HasTable,
    IgnoresFeatures,
    KnowsTruth,
    MayStall,
    Params,
    ReadsData,
    RedrawsTestRows,
    Remarks,
    SharesBaseFit,
    Split,
    SplitsTable,
    Splitting,
    Supplies,
    is_built_in,
    offers,
    use_libraries,
)
from simulation_infrastructure.records import Role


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
    """It has no posteriors, yet ranks the rows."""
    form: Form
    fits_stacks: bool


@dataclass(frozen=True, eq=False)
class PlannedAlgorithm:
    """One row of the table."""

    name: str
    factors: Params
    step: Step
    reference: Step
    declares_reference: bool
    stalling_ratio: float
    """The class ratio from which its tuning can stall."""
    role: Role
    ranks_by_scores: bool = True
    """False where stored rows have no AUC from scores, which new ones must then match."""


@dataclass(frozen=True, eq=False)
class Source:
    """The DGP or the cross-validation, and what its trial instance said of itself."""

    builder: Builder
    guard: Guard
    description: str
    n_train_samples: int
    first_class_weight: float
    knows_truth: bool
    folds: int
    names_its_seed: bool
    working_bytes: int
    test_rows: int
    """Of a replicate, roughly."""
    columns: Mapping[str, bool]
    """Of a table: whether each holds categories."""
    draws_stacks: bool
    remarks: Remarks
    shared: DataSource | None
    """The one instance, where making another for each replicate would cost too much."""
    splitting: Splitting
    redraws_test_rows: bool
    repeats_alike: bool

    def build(self, key: int, on_libraries: bool) -> DataSource:
        if self.shared is not None:
            return self.shared
        made = self.builder.build(key, {})
        if on_libraries:
            use_libraries(made)
        return made if self.folds else _Simulation(made, self)

    def dgp_of(self, built: DataSource) -> object:
        """The DGP as its user knows it. A table's folds have none."""
        return built.dgp if isinstance(built, _Simulation) else None if self.folds else built


class _Simulation(NamedTuple):
    dgp: DGPProtocol
    source: Source
    folds: int = 0

    def _dataset(self, seed: int, fold: int) -> tuple[Split, Supplies]:
        split = self.dgp.sample(seed=seed) if self.source.names_its_seed else self.dgp.sample(seed)
        return split, supplies_of(self.dgp, self.source)


def supplies_of(dgp: object, source: Source) -> Supplies:
    return {"true_posterior": cast(KnowsTruth, dgp).true_posterior} if source.knows_truth else {}


@dataclass(frozen=True, eq=False)
class Plan:
    """All that a worker needs. It has no questions left to ask of a DGP or an algorithm."""

    name: str
    source: Source
    algorithms: tuple[PlannedAlgorithm, ...]
    metrics: tuple[Metric, ...] = ()
    seed: int | None = None
    engine: str = "compiled"
    pools_ranks: bool = False
    """Whether ranking metrics compare rows of different folds, and so of different fits."""
    keep_predictions: int = 0
    """The replicates numbered below this keep their test predictions."""
    parent: str = ""
    minority: int = 0
    """These two are a companion's, as in its record."""
    notes: tuple[str, ...] = ()

    @cached_property
    def on_libraries(self) -> bool:
        return self.engine == "sklearn"

    @cached_property
    def measures_iloss(self) -> bool:
        return any(metric.name == "iloss" for metric in self.metrics)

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
        return {step.form for step in self.steps if step.form != "encoded"}

    @cached_property
    def wants_truth(self) -> bool:
        return self.source.knows_truth and any(metric.needs == TRUTH for metric in self.metrics)

    @cached_property
    def steps(self) -> list[Step]:
        """Those that the algorithms need, each after its base."""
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
        """Whether anything reads the step's posteriors, or else its scores."""
        if step.gives_posteriors:
            return self.wants_posteriors or step in self.bases
        return step.gives_scores and self.wants_ranks

    def only(self, names: Collection[str]) -> "Plan":
        return replace(self, algorithms=tuple(a for a in self.algorithms if a.name in names))


def plan_source(recipe: Recipe) -> Source:
    builder = Builder(recipe)
    dgp = admit_dgp(builder)
    folds = dgp.folds if offers(dgp, DataSource) else 0
    return Source(
        builder,
        Guard(recipe),
        repr(dgp if is_built_in(recipe.kind) else recipe),
        int(dgp.n_train_samples),
        float(next(iter(dgp.weights))),
        offers(dgp, KnowsTruth),
        folds,
        not folds and names_its_seed(dgp.sample),
        working_bytes(dgp),
        _size(dgp, "n_test_samples") * max(folds, 1) or int(dgp.n_train_samples),
        dgp._columns() if offers(dgp, HasTable) else {},
        offers(dgp, DrawsStacks) and _is_all_ours(recipe),
        dgp._remarks() if offers(dgp, ReadsData) else Remarks(),
        cast(DataSource, dgp) if offers(dgp, ReadsData) and is_built_in(recipe.kind) else None,
        dgp._splitting() if offers(dgp, SplitsTable) else "",
        offers(dgp, RedrawsTestRows),
        offers(dgp, SplitsTable) and dgp._repeats_alike(),
    )


def _size(dgp: DGPProtocol, *names: str) -> int:
    found = (getattr(dgp, name, None) for name in names)
    return next((int(value) for value in found if isinstance(value, numbers.Integral)), 0)


def working_bytes(dgp: DGPProtocol) -> int:
    """What one replicate needs, from the sizes that the DGP has as attributes.

    Oversampling doubles the training rows and a fit copies them. Each algorithm keeps a few
    numbers for each row.
    """
    features = _size(dgp, "n_features", "num_features") or 1
    train, test = _size(dgp, "n_train_samples"), _size(dgp, "n_test_samples")
    return 8 * (train * (6 * features + 24) + test * (3 * features + 24))


def remark_on(plans: Sequence[Plan], progress: Progress) -> None:
    """What the user should know before waiting."""
    for remarks in dict.fromkeys(plan.source.remarks[:2] for plan in plans):
        for lines, tell in zip(remarks, (progress.explain, progress.warn), strict=True):
            for line in lines:
                tell(line)
    for plan in plans:
        for form in sorted(plan.table_forms):
            takers = ", ".join(a.name for a in plan.algorithms if a.step.form == form)
            state = "imputed and scaled" if form == "scaled" else "not imputed, scaled or encoded"
            columns = textwrap.shorten(", ".join(plan.source.columns), 2000)
            progress.explain(f"{plan.name}: A data frame goes to {takers}, {state}: {columns}")
    holders = [(f"scenario {plan.name!r}", plan.source.builder) for plan in plans]
    holders += [(a.name, a.step.builder) for plan in plans for a in plan.algorithms]
    for caution, name in {c: n for n, builder in holders[::-1] for c in builder.cautions}.items():
        progress.warn(f"{name}: {caution}")
    if names := [plan.name for plan in plans if plan.source.first_class_weight < 0.5]:
        more = f" and {len(names) - 1} more" if len(names) > 1 else ""
        progress.warn(
            f"class 1 is the majority in scenario {names[0]!r}{more}, yet precision, recall and F1 "
            "are for class 1. If the rare class is the one of interest, swap the classes."
        )


def plan_algorithms(
    algorithms: Sequence[Variant],
    source: Source,
    references: Mapping[str, NamedReference],
    unencoded: type | None = None,
) -> tuple[PlannedAlgorithm, ...]:
    steps = _Steps(source)
    own = [steps.of(variant.recipe) for variant in algorithms]
    given = [
        v.titled(v.name or v.usual_name or name_of(steps.trials[step]))
        for v, step in zip(algorithms, own, strict=True)
    ]
    names, planned = _distinct_names(given, algorithms), []
    listed = {name: variant.recipe for name, variant in zip(names, algorithms, strict=True)}
    for name, variant, step in zip(names, algorithms, own, strict=True):
        trial, declared = steps.trials[step], variant.reference
        for key in keys_of(name, variant.factors):
            if key in references:
                title, recipe = references[key]
                if (declared := listed.get(title, recipe)) is None:
                    raise unknown(f"reference for {key}", title, listed)
        if declared is None:
            declared = reference_of(variant.recipe, trial)
            if declared and unencoded and step.form == "raw" and steps.can_be_unencoded(declared):
                declared = make_recipe(unencoded, {"base": declared})
        with located(f"the iloss reference of {name}"):
            reference = steps.of(declared) if declared else own[0]
        ratio = trial._stalling_ratio() if offers(trial, MayStall) else math.inf
        role = "trivial" if offers(trial, IgnoresFeatures) else variant.role
        planned.append(
            PlannedAlgorithm(name, variant.factors, step, reference, bool(declared), ratio, role)
        )
    return tuple(planned)


def keys_of(name: str, factors: Params) -> list[str]:
    """What `references` may call an algorithm: its grid's name, and then its own."""
    return [name.partition(f"({key}=")[0] for key in list(factors)[:1]] + [name]


class _Steps:
    def __init__(self, source: Source) -> None:
        self._supplies = supplies_of(source.shared or source.builder.build(0, {}), source)
        self._source, self._columns = source, source.columns
        self._by_identity: dict[str, Step] = {}
        self.trials: dict[Step, AlgorithmProtocol] = {}

    def form_for(self, recipe: Recipe) -> Form:
        return form_for(recipe, any(self._columns.values())) if self._columns else "encoded"

    def can_be_unencoded(self, recipe: Recipe) -> bool:
        return self.form_for(recipe) != "raw" and not part_needing_numbers(recipe)

    def _example(self, recipe: Recipe) -> tuple[Floats, Ints]:
        data, form = self._source.build(0, False), self.form_for(recipe)
        X, _, y, _ = data._dataset(0, 0)[0]
        if form != "encoded":
            X = cast(Floats, cast(HasTable, data)._frames(0, 0, form == "raw")[0])
        return X.copy(), y.copy()

    def of(self, recipe: Recipe) -> Step:
        key = identity(recipe)
        if key not in self._by_identity:
            if self.form_for(recipe) == "raw":
                refuse_unreadable_table(recipe, self._columns)
            builder = Builder(recipe)
            trial = admit_algorithm(builder, self._supplies, partial(self._example, recipe))
            base = self.of(recipe.params["base"]) if _shares_base_fit(recipe) else None
            handlers = [recipe] if base else recipe.walk()
            step = Step(
                builder,
                Guard(recipe),
                base,
                not all(is_built_in(part.kind) for part in handlers),
                offers(trial, GivesPosteriors),
                offers(trial, GivesScores) and not offers(trial, GivesPosteriors),
                self.form_for(recipe),
                self._fits_stacks(recipe, trial),
            )
            self._by_identity[key], self.trials[step] = step, trial
        return self._by_identity[key]

    def _fits_stacks(self, recipe: Recipe, trial: object) -> bool:
        gets_arrays_alone = not (self._source.folds or any(self._columns.values()))
        is_ours = gets_arrays_alone and _is_all_ours(recipe)
        return is_ours and offers(trial, FitsStacks) and trial._fits_stacks()


def _is_all_ours(recipe: Recipe) -> bool:
    """A subclass inherits the methods for stacks, which know nothing of what it overrides."""
    return all(is_built_in(part.kind) for part in recipe.walk())


def _shares_base_fit(recipe: Recipe) -> bool:
    """Not where a subclass has its own `fit` or constructor, which must then be obeyed."""
    if not isinstance(recipe.params.get("base"), Recipe):
        return False
    for owner in recipe.kind.__mro__:
        if "fit_on_base" in vars(owner):
            return True
        if is_built_in(owner):
            return offers(owner, SharesBaseFit)
        if {"fit", "__init__", "__post_init__"} & vars(owner).keys():
            return False
    return False


def _distinct_names(names: Sequence[str], algorithms: Sequence[Variant]) -> list[str]:
    """The first of a name keeps it. Later ones show the arguments that differ, or a number."""
    for name, count in Counter(v.titled(v.name) for v in algorithms if v.name).items():
        if count > 1:
            raise InputError(f"{count} algorithms are named {name!r}. Give each its own name.")
    owners = {v.titled(v.name): v for v in algorithms if v.name}
    taken = set(names)
    distinct = []
    for name, variant in zip(names, algorithms, strict=True):
        if name not in owners or (owners[name] is variant and name not in distinct):
            owners[name] = variant
        else:
            first = owners[name].recipe.params
            differing = [
                f"{key}={value!r}"
                for key, value in variant.recipe.params.items()
                if repr(value) != repr(first.get(key)) and has_stable_repr(value)
            ]
            stem = name = f"{name}({', '.join(differing)})" if differing else name
            number = 1
            while name in taken:
                number += 1
                name = f"{stem} #{number}"
            taken.add(name)
        distinct.append(name)
    return distinct
