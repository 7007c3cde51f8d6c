"""A scenario made ready to run: validated, named, and reduced to its distinct fits."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from simulation_infrastructure.errors import InputError
from simulation_infrastructure.metrics.catalog import Metric
from simulation_infrastructure.planning.admission import (
    admit_algorithm,
    admit_dgp,
    name_of,
    names_its_seed,
)
from simulation_infrastructure.planning.building import Builder
from simulation_infrastructure.planning.global_random import Guard
from simulation_infrastructure.planning.recipes import Recipe, Variant
from simulation_infrastructure.planning.references import reference_of
from simulation_infrastructure.planning.specification import identity
from simulation_infrastructure.protocols import is_built_in


@dataclass(eq=False)
class Step:
    """One distinct fit in a replicate."""

    builder: Builder
    guard: Guard
    base: "Step | None"
    """The step whose fit this one shares."""
    may_edit_input: bool
    gives_posteriors: bool


@dataclass(frozen=True, eq=False)
class PlannedAlgorithm:
    """One row of the table."""

    name: str
    factors: Mapping[str, Any]
    step: Step
    reference: Step
    declares_reference: bool


@dataclass(frozen=True, eq=False)
class Source:
    """The DGP, and what its trial instance said of itself."""

    builder: Builder
    guard: Guard
    description: str
    n_train_samples: int
    first_class_weight: float
    knows_truth: bool
    folds: int
    names_its_seed: bool
    working_bytes: int


@dataclass(frozen=True, eq=False)
class Plan:
    name: str
    source: Source
    algorithms: tuple[PlannedAlgorithm, ...]
    metrics: tuple[Metric, ...] = ()
    seed: int | None = None
    engine: str = "compiled"

    @property
    def measures_iloss(self) -> bool:
        return any(metric.name == "iloss" for metric in self.metrics)

    def steps(self) -> list[Step]:
        """Those that the entries need, each after its base."""
        ordered: dict[Step, None] = {}

        def add(step: Step) -> None:
            if step.base is not None:
                add(step.base)
            ordered[step] = None

        for entry in self.algorithms:
            add(entry.step)
            if self.measures_iloss and entry.step.gives_posteriors:
                add(entry.reference)
        return list(ordered)

    def only(self, names: Collection[str]) -> "Plan":
        return replace(self, algorithms=tuple(e for e in self.algorithms if e.name in names))


def plan_source(recipe: Recipe) -> Source:
    from simulation_infrastructure.executors.capacity import working_bytes

    builder = Builder(recipe)
    dgp = admit_dgp(builder)
    return Source(
        builder,
        Guard(recipe),
        repr(dgp if is_built_in(recipe.kind) else recipe),
        int(dgp.n_train_samples),
        float(next(iter(dgp.weights))),
        hasattr(dgp, "true_posterior"),
        dgp.folds if hasattr(dgp, "_folds") else 0,
        hasattr(dgp, "sample") and names_its_seed(dgp.sample),
        working_bytes(dgp),
    )


def plan_algorithms(algorithms: Sequence[Variant], source: Source) -> tuple[PlannedAlgorithm, ...]:
    supplies = {}
    if source.knows_truth:
        supplies["true_posterior"] = source.builder.build(0, {}).true_posterior
    steps = _Steps(supplies)
    own = [steps.of(variant.recipe) for variant in algorithms]
    given = [
        v.titled(v.name or name_of(steps.trials[step]))
        for v, step in zip(algorithms, own, strict=True)
    ]
    entries = []
    for name, variant, step in zip(
        _distinct_names(given, algorithms), algorithms, own, strict=True
    ):
        reference = reference_of(variant.recipe, steps.trials[step])
        entries.append(
            PlannedAlgorithm(
                name,
                variant.factors,
                step,
                steps.of(reference) if reference else own[0],
                bool(reference),
            )
        )
    return tuple(entries)


class _Steps:
    def __init__(self, supplies: Mapping[str, Any]) -> None:
        self._supplies = supplies
        self._by_identity: dict[str, Step] = {}
        self.trials: dict[Step, Any] = {}

    def of(self, recipe: Recipe) -> Step:
        key = identity(recipe)
        if key not in self._by_identity:
            builder = Builder(recipe)
            trial = admit_algorithm(builder, self._supplies)
            base = self.of(recipe.params["base"]) if _shares_base_fit(recipe) else None
            handlers = [recipe] if base else recipe.walk()
            step = Step(
                builder,
                Guard(recipe),
                base,
                not all(is_built_in(part.kind) for part in handlers),
                hasattr(trial, "predict_proba"),
            )
            self._by_identity[key], self.trials[step] = step, trial
        return self._by_identity[key]


def _shares_base_fit(recipe: Recipe) -> bool:
    """Not where a subclass has its own `fit` or constructor, which must then be obeyed."""
    if not isinstance(recipe.params.get("base"), Recipe):
        return False
    for owner in recipe.kind.__mro__:
        if "fit_on_base" in vars(owner):
            return True
        if is_built_in(owner):
            return hasattr(owner, "fit_on_base")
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
                if repr(value) != repr(first.get(key)) and " at 0x" not in repr(value)
            ]
            stem = name = f"{name}({', '.join(differing)})" if differing else name
            number = 1
            while name in taken:
                number += 1
                name = f"{stem} #{number}"
            taken.add(name)
        distinct.append(name)
    return distinct
