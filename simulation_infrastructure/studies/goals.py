"""What a goal and a base learner make of a comparison's algorithms, metrics and baseline."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from algorithms import (
    LR,
    AllNegative,
    AllPositive,
    Prevalence,
    Threshold,
    TunedThreshold,
    Unencoded,
)
from algorithms.correction import Correction, PosteriorCorrection
from simulation_infrastructure.common.errors import InputError, located, option
from simulation_infrastructure.metrics.lookup import goal_first
from simulation_infrastructure.metrics.metric import TRIAL, Metric
from simulation_infrastructure.planning.admission import admit_algorithm, name_of
from simulation_infrastructure.planning.building import Builder
from simulation_infrastructure.planning.global_random import global_state_kept
from simulation_infrastructure.planning.recipes import Recipe, Variant, make_recipe, parameters_of
from simulation_infrastructure.planning.references import reference_of
from simulation_infrastructure.planning.specification import identity
from simulation_infrastructure.planning.table_forms import form_for
from simulation_infrastructure.protocols import (
    AlgorithmProtocol,
    GivesPosteriors,
    GivesScores,
    offers,
    tags_of,
)
from simulation_infrastructure.records.study import Role
from simulation_infrastructure.scenarios import as_algorithm
from simulation_infrastructure.studies.entries import Entries
from simulation_infrastructure.studies.names import variants_of
from simulation_infrastructure.studies.study import Study, load_goal

# With one seed for all rules and cuts, they share the base's fits on these folds.
_OUT_OF_FOLD = {"cv": 5, "random_state": 0}


@global_state_kept()
def aimed(
    study: Study, algorithms: Sequence[Variant], goal: object, base: object, are_default: bool
) -> Study:
    """`algorithms` are those of every scenario. The default ones lose their LR to a `base`."""
    if goal is None and base is None:
        return study
    rows = _Rows([replace(v, recipe=as_algorithm(v.recipe)) for v in algorithms])
    if base is None:
        plain = _learner_under(rows.variants)
    else:
        with located(option("base").removesuffix("=")):
            plain = _one_learner(base)
        rows.rebase(plain.recipe, keeps_lr=not are_default)
    baseline = rows.lead_with(plain)
    if goal is not None:
        metric = load_goal(goal, Path(), study.metrics)
        _check_goal(metric)
        _require_output(plain.recipe, metric)
        rows.aim_at(metric, plain.recipe)
        view = replace(study.view, baseline=study.view.baseline or baseline)
        study = replace(
            study, goal=metric.name, metrics=goal_first(metric, study.metrics), view=view
        )
    scenarios = [replace(scenario, algorithms=rows.variants) for scenario in study.scenarios]
    return replace(study, scenarios=scenarios, notes=tuple(rows.notes))


class _Rows:
    """The algorithms of the table, and a note on each that had to be left out."""

    def __init__(self, variants: list[Variant]) -> None:
        self.variants = variants
        self.notes: list[str] = []

    def rebase(self, learner: Recipe, keeps_lr: bool) -> None:
        """Put `learner` in the place of LR under each correction, which keeps its name."""
        before, self.variants = self.variants, []
        for variant in before:
            if _is_default_lr(variant.recipe) and not keeps_lr:
                continue
            recipe = _over(learner, variant.recipe)
            if recipe is variant.recipe:
                self.variants.append(variant)
            else:
                name = name_of(_trial(variant.recipe))
                self._add_if_possible(replace(variant, recipe=recipe, usual_name=name))

    def lead_with(self, plain: Variant) -> str:
        """Mark the plain learner's row, or add it at the top. Return its name."""
        place = self._place_of(plain.recipe)
        if place is None:
            self.variants.insert(place := 0, plain)
        row = self.variants[place]
        name = row.name or name_of(_trial(row.recipe))
        self.variants[place] = replace(row, name=name, role="plain")
        return row.titled(name)

    def aim_at(self, goal: Metric, learner: Recipe) -> None:
        added: list[tuple[Recipe, Role]] = []
        if goal.reads_labels:
            objective = goal.function or goal.name
            self.variants = [replace(v, recipe=_aiming(objective, v.recipe)) for v in self.variants]
            over = {"base": learner, "objective": objective}
            added += [(make_recipe(Threshold, over), "cut")]
            added += [(_tuned_out_of_fold(make_recipe(TunedThreshold, over), learner), "tuned")]
        flags_rows = goal.reads_labels or goal.own_cut is not None
        trivial = (AllPositive, AllNegative) if flags_rows else (Prevalence,)
        added += [(make_recipe(kind), "trivial") for kind in trivial]
        for recipe, role in added:
            if (place := self._place_of(recipe)) is None:
                self._add_if_possible(Variant(recipe, usual_name=recipe.kind.__name__, role=role))
            else:
                self.variants[place] = replace(self.variants[place], role=role)

    def _place_of(self, recipe: Recipe) -> int | None:
        listed, wanted = [identity(v.recipe) for v in self.variants], identity(recipe)
        return listed.index(wanted) if wanted in listed else None

    def _add_if_possible(self, variant: Variant) -> None:
        try:
            Builder(variant.recipe).build(0, {})
        except InputError as error:
            self.notes.append(f"{variant.name or variant.usual_name} is left out: {error}")
        else:
            self.variants.append(variant)


def _trial(recipe: Recipe) -> AlgorithmProtocol:
    return admit_algorithm(Builder(recipe), {})


def _one_learner(base: object) -> Variant:
    variants = Entries(Path(), {}).of_type(base) if isinstance(base, str) else variants_of(base)
    if len(variants) != 1:
        raise InputError(f"this must be one learner, and it is {len(variants)}. Choose one.")
    learner = replace(variants[0], recipe=as_algorithm(variants[0].recipe), traits={})
    _trial(learner.recipe)
    return learner


def _learner_under(variants: Sequence[Variant]) -> Variant:
    """The first algorithm with no correction, as for ILoss."""
    first = next((v for v in variants if not tags_of(v.recipe.kind).ignores_features), None)
    if first is None:
        return Variant(make_recipe(LR))
    learner = first.reference or reference_of(first.recipe, _trial(first.recipe)) or first.recipe
    if form_for(first.recipe, True) == "raw" != form_for(learner, True):
        learner = make_recipe(Unencoded, {"base": learner})
    return Variant(learner)


def _check_goal(goal: Metric) -> None:
    if goal.needs == TRIAL:
        raise InputError(
            f"{goal.name} cannot be the goal: it takes a Trial, so no cut can be tuned for it. "
            "Write it as a function of (y_true, y_pred) or (y_true, y_proba)."
        )
    goal.require_direction()
    if goal.why_no_goal:
        raise InputError(
            f"{goal.name} cannot be the goal: {goal.why_no_goal}. Say what a missed case costs in "
            f"false alarms, as in {option('goal', 'cost(fn=20)')}, or choose f1, gm, auc or brier."
        )


def _require_output(learner: Recipe, goal: Metric) -> None:
    trial = _trial(learner)
    is_ranked = goal.only_ranks and offers(trial, GivesScores)
    if goal.needs_posteriors and not (is_ranked or offers(trial, GivesPosteriors)):
        raise InputError(
            f"the goal {goal.name} needs posteriors, and {name_of(trial)} has no predict_proba. "
            "Wrap it in CalibratedClassifierCV, or choose a goal of the labels, such as f1."
        )


def _is_default_lr(recipe: Recipe) -> bool:
    return recipe.kind is LR and not recipe.params


def _base_of(recipe: Recipe) -> Recipe | None:
    """Of one of our corrections whose arguments can be changed."""
    base = recipe.params.get("base")
    is_open = issubclass(recipe.kind, Correction) and recipe.prototype is None
    return base if is_open and isinstance(base, Recipe) else None


def _over(learner: Recipe, recipe: Recipe) -> Recipe:
    """The very same recipe where it is no correction of LR."""
    if (base := _base_of(recipe)) is None:
        return recipe
    inner = learner if _is_default_lr(base) else _over(learner, base)
    if inner is base:
        return recipe
    return _tuned_out_of_fold(recipe.with_params({"base": inner}), learner)


def _tuned_out_of_fold(recipe: Recipe, learner: Recipe) -> Recipe:
    """Any learner but LR may know its training rows by heart, which leaves nothing to tune on."""
    if learner.kind is LR or not issubclass(recipe.kind, PosteriorCorrection):
        return recipe
    is_cut_fixed = recipe.kind is Threshold and recipe.params.get("cut") != "tuned"
    if is_cut_fixed or "strength" in recipe.params:
        return recipe
    unset = parameters_of(recipe.kind)[0].keys() - recipe.params.keys()
    return recipe.with_params({key: value for key, value in _OUT_OF_FOLD.items() if key in unset})


def _aiming(objective: object, recipe: Recipe) -> Recipe:
    """With the objective in each cut and rule, unless the user has settled that one."""
    if base := _base_of(recipe):
        recipe = recipe.with_params({"base": _aiming(objective, base)})
    given = recipe.params
    is_settled = {"objective", "strength"} & given.keys() or not isinstance(
        given.get("cut", ""), str
    )
    is_taken = "objective" in parameters_of(recipe.kind)[0] and tags_of(recipe.kind).takes_objective
    if is_settled or not is_taken or recipe.prototype is not None:
        return recipe
    return recipe.with_params({"objective": objective})
