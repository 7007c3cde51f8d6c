"""Making the parts of a plan from recipes: validated, named, and reduced to distinct fits."""

import math
import numbers
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, cast

from simulation_infrastructure.common.classes import Classes
from simulation_infrastructure.common.designs import Simulation
from simulation_infrastructure.common.errors import InputError, located, unknown
from simulation_infrastructure.common.inheritance import nearest_definer
from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.planning.admission import (
    admit_algorithm,
    admit_dgp,
    name_of,
    names_its_seed,
    require_defined,
)
from simulation_infrastructure.planning.building import Builder
from simulation_infrastructure.planning.containers import map_leaves
from simulation_infrastructure.planning.global_random import Guard
from simulation_infrastructure.planning.plan import (
    PlannedAlgorithm,
    Source,
    Step,
    supplies_of,
)
from simulation_infrastructure.planning.recipes import (
    Recipe,
    Variant,
    has_own_clone,
    has_stable_repr,
    make_recipe,
)
from simulation_infrastructure.planning.references import NamedReference, reference_of
from simulation_infrastructure.planning.specification import identity
from simulation_infrastructure.planning.table_forms import (
    Form,
    code_columns,
    form_for,
    part_needing_numbers,
    refuse_unreadable_table,
)
from simulation_infrastructure.protocols import (
    AlgorithmProtocol,
    DataSource,
    DGPProtocol,
    DrawsStacks,
    FitsStacks,
    GivesPosteriors,
    GivesScores,
    HasTable,
    KnowsTruth,
    MayStall,
    NamesClasses,
    Params,
    ReadsData,
    Remarks,
    SharesBaseFit,
    is_built_in,
    offers,
    tags_of,
)
from simulation_infrastructure.routing.facts import KnowsFacts
from simulation_infrastructure.routing.handover import learns_from_weights, wanted_by


def plan_source(recipe: Recipe) -> Source:
    builder = Builder(recipe)
    dgp = admit_dgp(builder)
    design = dgp._design() if offers(dgp, DataSource) else Simulation()
    classes = dgp._classes() if offers(dgp, NamesClasses) else Classes.numbered(dgp.weights)
    is_shared = offers(dgp, ReadsData) and is_built_in(recipe.kind)
    return Source(
        builder=builder,
        guard=Guard(recipe),
        description=repr(dgp if is_built_in(recipe.kind) else recipe),
        n_train_samples=int(dgp.n_train_samples),
        first_class_weight=float(next(iter(dgp.weights))),
        knows_truth=offers(dgp, KnowsTruth),
        design=replace(design, classes=classes),
        names_its_seed=design.is_simulation and names_its_seed(dgp.sample),
        working_bytes=working_bytes(dgp),
        test_rows=_size(dgp, "n_test_samples") * design.n_folds or int(dgp.n_train_samples),
        columns=dgp._columns() if offers(dgp, HasTable) else {},
        known_facts=dgp._facts(0, 0)[0].known if offers(dgp, KnowsFacts) else frozenset(),
        merged_classes=dgp._merged_classes() if offers(dgp, HasTable) else "",
        draws_stacks=offers(dgp, DrawsStacks) and recipe.is_all_ours,
        remarks=dgp._remarks() if offers(dgp, ReadsData) else Remarks(),
        shared=cast(DataSource, dgp) if is_shared else None,
    )


def _size(dgp: DGPProtocol, *names: str) -> int:
    found = (getattr(dgp, name, None) for name in names)
    return next((int(value) for value in found if isinstance(value, numbers.Integral)), 0)


def working_bytes(dgp: DGPProtocol) -> int:
    """Estimate the memory that one replicate needs, from the sizes in the DGP's attributes.

    Oversampling doubles the training rows and a fit copies them. Each algorithm keeps a few
    numbers for each row.
    """
    features = (_size(dgp, "n_features", "num_features") or 1) + _size(dgp, "n_noise_features")
    train, test = _size(dgp, "n_train_samples"), _size(dgp, "n_test_samples")
    return 8 * (train * (6 * features + 24) + test * (3 * features + 24))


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
        role = "trivial" if tags_of(type(trial)).ignores_features else variant.role
        planned.append(
            PlannedAlgorithm(
                name=name,
                factors=variant.columns,
                step=step,
                reference=reference,
                declares_reference=bool(declared),
                stalling_ratio=ratio,
                role=role,
            )
        )
    return tuple(planned)


def keys_of(name: str, factors: Params) -> list[str]:
    """The names that `references` may use for an algorithm: without and with its grid values."""
    return [name.partition(f"({key}=")[0] for key in list(factors)[:1]] + [name]


class _Steps:
    """The distinct fits of one scenario. Equal recipes get the same step."""

    def __init__(self, source: Source) -> None:
        self._supplies = supplies_of(source.shared or source.builder.build(0, {}), source)
        self._source, self._columns = source, source.columns
        self._by_identity: dict[str, Step] = {}
        self.trials: dict[Step, AlgorithmProtocol] = {}

    def form_for(self, recipe: Recipe) -> Form:
        return form_for(recipe, any(self._columns.values())) if self._columns else "encoded"

    def can_be_unencoded(self, recipe: Recipe) -> bool:
        return self.form_for(recipe) != "raw" and not part_needing_numbers(recipe)

    @staticmethod
    def _example(source: Source, form: Form) -> tuple[Floats, Ints]:
        data = source.build(0, False)
        X, _, y, _ = data._dataset(0, 0)[0]
        if form != "encoded":
            X = cast(Floats, cast(HasTable, data)._frames(0, 0, form == "raw")[0])
        return X.copy(), y.copy()

    def _with_study_classes(self, part: Any) -> Any:
        """The same recipe, with each frozen model in it made to answer in the study's classes."""
        if not (isinstance(part, Recipe) and any(has_own_clone(r.kind) for r in part.walk())):
            return part
        if not has_own_clone(part.kind):
            return replace(part, params=map_leaves(self._with_study_classes, dict(part.params)))
        from simulation_infrastructure.planning.frozen_models import with_study_classes

        return with_study_classes(part, cast(HasTable, self._source.build(0, False)))

    def of(self, recipe: Recipe) -> Step:
        recipe = self._with_study_classes(recipe) if self._columns else recipe
        key = identity(recipe)
        if key not in self._by_identity:
            if self.form_for(recipe) == "raw":
                refuse_unreadable_table(recipe, self._columns)
            builder = Builder(recipe)
            example = partial(self._example, self._source, self.form_for(recipe))
            trial = admit_algorithm(builder, self._supplies, example)
            require_defined(recipe, self._source.design.classes, self._supplies)
            base = self.of(recipe.params["base"]) if _shares_base_fit(recipe) else None
            # With more than two classes, scores may be by class or by pair of classes, and nothing
            # says which.
            has_two_classes = len(self._source.design.classes) == 2
            has_only_scores = offers(trial, GivesScores) and not offers(trial, GivesPosteriors)
            is_weighted = "sample_weight" in self._source.known_facts
            step = Step(
                builder=builder,
                guard=Guard(recipe),
                base=base,
                may_edit_input=not (is_built_in(recipe.kind) if base else recipe.is_all_ours),
                gives_posteriors=offers(trial, GivesPosteriors),
                gives_scores=has_two_classes and has_only_scores,
                form=self.form_for(recipe),
                fits_stacks=self._fits_stacks(recipe, trial),
                wanted_facts=wanted_by(trial) if self._source.known_facts else frozenset(),
                ignores_weights=is_weighted and not learns_from_weights(trial),
                renumbers_classes=hasattr(trial, "_wanted_facts"),
                code_columns=code_columns(recipe, self._columns),
            )
            self._by_identity[key], self.trials[step] = step, trial
        return self._by_identity[key]

    def _fits_stacks(self, recipe: Recipe, trial: object) -> bool:
        gets_arrays_alone = self._source.design.is_simulation and not any(self._columns.values())
        is_ours = gets_arrays_alone and recipe.is_all_ours
        n_classes = len(self._source.design.classes)
        return is_ours and offers(trial, FitsStacks) and trial._fits_stacks(n_classes)


def _shares_base_fit(recipe: Recipe) -> bool:
    """Whether the correction can reuse the fit of its base.

    A subclass with its own `fit` or constructor cannot, because that code must run.
    """
    if not isinstance(recipe.params.get("base"), Recipe):
        return False
    owner = nearest_definer(recipe.kind, "fit_on_base", "fit", "__init__", "__post_init__")
    return offers(owner, SharesBaseFit) if is_built_in(owner) else "fit_on_base" in vars(owner)


def _distinct_names(names: Sequence[str], algorithms: Sequence[Variant]) -> list[str]:
    """A different name for each algorithm.

    Of the algorithms that share a name, the first untuned one keeps it. The others add the
    arguments that differ, or a number.
    """
    for name, count in Counter(v.titled(v.name) for v in algorithms if v.name).items():
        if count > 1:
            raise InputError(f"{count} algorithms are named {name!r}. Give each its own name.")
    owners = {v.titled(v.name): v for v in algorithms if v.name}
    for name, variant in zip(names, algorithms, strict=True):
        if not variant.recipe.is_tuned:
            owners.setdefault(name, variant)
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
