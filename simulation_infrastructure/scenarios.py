"""A scenario: one DGP and the algorithms to compare on it. `scenarios` is the default study."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from typing import Protocol

from algorithms import LR, RMT, SMOTE, TIR, ClassWeights, Resampled, TPlugIn, Tuned, Unencoded
from dgps import SKImbalancedTwoClassesDGP
from simulation_infrastructure.common.classes import Classes
from simulation_infrastructure.common.errors import InputError, check_integer, located
from simulation_infrastructure.planning.admission import require_defined
from simulation_infrastructure.planning.plan import Plan, PlannedAlgorithm
from simulation_infrastructure.planning.planner import plan_algorithms, plan_source
from simulation_infrastructure.planning.recipes import Recipe, Variant, make_recipe
from simulation_infrastructure.planning.references import NamedReference
from simulation_infrastructure.planning.seeds import MOST_REPLICATES
from simulation_infrastructure.protocols import (
    DataSource,
    DGPProtocol,
    Params,
    is_bare_sampler,
    offers,
)
from simulation_infrastructure.records.study import UNCORRECTED, crossing, means_own_learner

__all__ = ["SimulationScenario", "scenarios"]

DEFAULT_ALGORITHMS = (LR, SMOTE, ClassWeights, TIR, TPlugIn, RMT)


@dataclass
class SimulationScenario:
    """One DGP, and the algorithms to compare on its datasets.

    Args:
        name: A name that no other scenario of the study has.
        dgp: A class or an instance.
        dgp_kwargs: The DGP's arguments.
        algorithms: Classes or instances. With more than two classes, the default list loses RMT.
        algorithm_kwargs_list: A dict of arguments for each algorithm.
        n_simulations: The number of datasets.
        factors: Values that describe the scenario, which become columns of the results.

    Example:
        >>> import imbsim
        >>> rare = SimulationScenario("rare", imbsim.GaussianDGP, {"prevalence": 0.05}, [imbsim.LR])
        >>> results = imbsim.run([rare], replicates=5, metrics="auc", quiet=True)
        >>> results.summary()["scenario"].tolist()
        ['rare']
    """

    name: str
    dgp: type[DGPProtocol | DataSource] | DGPProtocol | Recipe
    dgp_kwargs: Params = field(default_factory=dict)
    algorithms: Sequence[object] = DEFAULT_ALGORITHMS
    algorithm_kwargs_list: Sequence[Params] | None = None
    n_simulations: int = 1000
    _: KW_ONLY
    factors: Params = field(default_factory=dict)


class ScenarioLike(Protocol):
    """Any object with the attributes of a `SimulationScenario`. It may have `factors` too."""

    @property
    def name(self) -> str: ...

    @property
    def dgp(self) -> type[DGPProtocol | DataSource] | DGPProtocol | Recipe: ...

    @property
    def dgp_kwargs(self) -> Params: ...

    @property
    def algorithms(self) -> Sequence[object]: ...

    @property
    def algorithm_kwargs_list(self) -> Sequence[Params] | None: ...

    @property
    def n_simulations(self) -> int: ...


def as_scenario(given: object) -> SimulationScenario:
    if isinstance(given, SimulationScenario):
        return given
    names = [member.name for member in fields(SimulationScenario) if not member.kw_only]
    if not offers(given, ScenarioLike):
        lacking = ", ".join(name for name in names if name not in dir(given))
        raise InputError(
            f"expected a SimulationScenario, got {given!r}, which lacks the attributes {lacking}."
        )
    members = {name: getattr(given, name) for name in names}
    return SimulationScenario(**members, factors=getattr(given, "factors", {}))


def plan_scenario(
    scenario: SimulationScenario,
    known: dict[object, Plan],
    references: Mapping[str, NamedReference],
    baseline: str | None = None,
) -> Plan:
    """Check a scenario, and return its plan.

    `known` remembers the algorithms already planned, which the scenarios of a grid share. Under the
    baseline "uncorrected", each plain learner that has no row gets one.
    """
    if not isinstance(scenario.name, str) or not scenario.name.strip():
        raise InputError(f"a scenario's name must be some text, got {scenario.name!r}.")
    with located(f"scenario {scenario.name!r}"):
        check_integer("the number of replicates", scenario.n_simulations, 1, MOST_REPLICATES)
        source = plan_source(make_recipe(scenario.dgp, scenario.dgp_kwargs))
        # An algorithm's steps depend on a table's columns and labels, so tables share no steps.
        kind = id(source) if source.columns else (source.knows_truth, len(source.design.classes))
        key = id(scenario.algorithms), id(scenario.algorithm_kwargs_list), kind
        if key not in known:
            variants, notes = _without_unsuited_defaults(_variants(scenario), source.design.classes)
            planned = plan_algorithms(variants, source, references, Unencoded)
            taken = {algorithm.name for algorithm in planned}
            if means_own_learner(baseline, taken) and (missing := _missing_learners(planned)):
                names = [a.name for a in plan_algorithms(missing, source, {}, Unencoded)]
                variants += [
                    replace(learner, name=f"{name} ({UNCORRECTED})" if name in taken else name)
                    for learner, name in zip(missing, names, strict=True)
                ]
                planned = plan_algorithms(variants, source, references, Unencoded)
            known[key] = Plan(scenario.name, source, planned, notes=notes)
        return replace(known[key], name=scenario.name, source=source)


def _missing_learners(planned: Sequence[PlannedAlgorithm]) -> list[Variant]:
    """The plain learners that have no row."""
    steps = {algorithm.step for algorithm in planned}
    titles = {a.reference: _learner_title(a) for a in planned if a.reference not in steps}
    return [
        Variant(step.builder.recipe, usual_name=title, traits=crossing(title))
        if title
        else Variant(step.builder.recipe)
        for step, title in titles.items()
    ]


def _learner_title(algorithm: PlannedAlgorithm) -> str:
    """The name of the algorithm's plain learner. That learner is tuned if base__ arguments are."""
    title, recipe = str(algorithm.factors.get("learner") or ""), algorithm.step.builder.recipe
    grid = recipe.params["grid"] if recipe.kind is Tuned else ()
    return f"Tuned({title})" if title and any(key.startswith("base__") for key in grid) else title


def _without_unsuited_defaults(
    variants: Sequence[Variant], classes: Classes
) -> tuple[list[Variant], tuple[str, ...]]:
    """The algorithms to run, and a note on each that is left out."""
    kept, notes = [], []
    for variant in variants:
        try:
            if variant.is_default and len(classes) > 2:
                require_defined(variant.recipe, classes, {})
        except InputError as error:
            notes.append(
                f"{variant.usual_name or variant.recipe.kind.__name__} is left out: {error}"
            )
        else:
            kept.append(variant)
    return kept, tuple(notes)


def _variants(scenario: SimulationScenario) -> list[Variant]:
    algorithms, arguments = scenario.algorithms, scenario.algorithm_kwargs_list
    if not isinstance(algorithms, (list, tuple)) or not algorithms:
        raise InputError(
            f"algorithms must be a list of at least one algorithm, got {algorithms!r}."
        )
    if arguments is None:
        arguments = [{}] * len(algorithms)
    if not isinstance(arguments, (list, tuple)):
        raise InputError(f"algorithm_kwargs_list must be a list of dicts, got {arguments!r}.")
    if len(arguments) != len(algorithms):
        raise InputError(
            f"algorithm_kwargs_list has length {len(arguments)}, but algorithms has length "
            f"{len(algorithms)}. Give one dict for each algorithm, and an empty dict for one "
            "with no arguments."
        )
    is_default = algorithms is DEFAULT_ALGORITHMS
    variants = [a if isinstance(a, Variant) else None for a in algorithms]
    return [
        replace(variant, recipe=as_algorithm(variant.recipe.with_params(params)))
        if variant
        else Variant(as_algorithm(make_recipe(algorithm, params)), is_default=is_default)
        for variant, algorithm, params in zip(variants, algorithms, arguments, strict=True)
    ]


def as_algorithm(recipe: Recipe) -> Recipe:
    """The recipe as a whole algorithm. A sampler that is given alone gets LR as its learner."""
    if recipe.kind is Tuned and isinstance(inner := recipe.params.get("algorithm"), Recipe):
        return recipe.with_params({"algorithm": as_algorithm(inner)})
    return make_recipe(Resampled, {"sampler": recipe}) if is_bare_sampler(recipe.kind) else recipe


scenarios = [
    SimulationScenario(
        name=f"{100 - percent}-{percent}",
        dgp=SKImbalancedTwoClassesDGP,
        dgp_kwargs={
            "n_train_samples": 600,
            "n_test_samples": 1000,
            "weights": ((100 - percent) / 100, percent / 100),
        },
        algorithms=list(DEFAULT_ALGORITHMS),
        algorithm_kwargs_list=[{} for _ in DEFAULT_ALGORITHMS],
        factors={"prevalence": percent / 100},
    )
    for percent in (50, 10, 5, 1)
]
