"""How a goal and the base learners shape a comparison's algorithms, metrics and baseline."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from algorithms import (
    LR,
    AllNegative,
    AllPositive,
    Constant,
    Prevalence,
    Threshold,
    Tuned,
    TunedThreshold,
)
from algorithms.correction import Correction, PosteriorCorrection
from simulation_infrastructure.common.classes import Classes
from simulation_infrastructure.common.errors import InputError, located, option
from simulation_infrastructure.metrics.lookup import goal_first
from simulation_infrastructure.metrics.metric import TRIAL, Metric
from simulation_infrastructure.metrics.one_class import OfClass
from simulation_infrastructure.planning.building import Builder
from simulation_infrastructure.planning.containers import map_leaves
from simulation_infrastructure.planning.global_random import global_state_kept
from simulation_infrastructure.planning.planner import plan_source
from simulation_infrastructure.planning.recipes import Recipe, Variant, make_recipe, parameters_of
from simulation_infrastructure.planning.specification import identity
from simulation_infrastructure.protocols import GivesPosteriors, GivesScores, offers, tags_of
from simulation_infrastructure.records.study import Role, crossing
from simulation_infrastructure.routing.handover import learns_from_weights
from simulation_infrastructure.scenarios import as_algorithm
from simulation_infrastructure.studies.learners import (
    TRIAL_SUPPLIES,
    distinctly_named,
    learner_under,
    learners_of,
    stem_of,
    trial_of,
)
from simulation_infrastructure.studies.metric_names import load_goal
from simulation_infrastructure.studies.study import Study

# All rules and cuts get the same seed, so that they can share the base's fits on these folds.
_OUT_OF_FOLD = {"cv": 5, "random_state": 0}


@global_state_kept()
def aimed(
    study: Study, algorithms: Sequence[Variant], goal: object, base: object, are_default: bool
) -> Study:
    """The study with the rows, metrics and baseline that the goal and the bases call for.

    Every scenario has the same `algorithms`. If they are the defaults, a `base` replaces their LR.
    """
    if goal is None and base is None:
        return study
    listed = [replace(v, recipe=as_algorithm(v.recipe)) for v in algorithms]
    with located(option("base").removesuffix("=")):
        bases = [] if base is None else learners_of(base, listed, Path())
    if bases and are_default:
        listed = [v for v in listed if not _is_default_lr(v.recipe)]
    metric = None if goal is None else load_goal(goal, Path(), study.metrics)
    if metric and not metric.why_no_goal and metric.needs != TRIAL:
        listed = [replace(v, recipe=_tuning_for(metric, v.recipe)) for v in listed]
        bases = [replace(v, recipe=_tuning_for(metric, v.recipe)) for v in bases]
    scenarios, notes = [], list[str]()
    for scenario in study.scenarios:
        rows = _Rows(listed, bases, metric)
        if metric:
            design = plan_source(make_recipe(scenario.dgp, scenario.dgp_kwargs)).design
            _check_goal(metric, design.classes)
            rows.aim_at(metric, design.classes, design.is_weighted)
        scenarios.append(replace(scenario, algorithms=rows.variants))
        notes += rows.notes
    if metric:
        view = replace(study.view, baseline=study.view.baseline or _title(rows.learners[0]))
        metrics = goal_first(metric, study.metrics)
        study = replace(study, goal=metric.name, metrics=metrics, view=view)
    return replace(study, scenarios=scenarios, notes=tuple(dict.fromkeys(notes)))


class _Rows:
    """The algorithms of one table.

    Attributes:
        learners: The rows with no correction: the bases and, with a goal, every row's learner.
        notes: A sentence on each row that had to be left out.
    """

    def __init__(self, listed: list[Variant], bases: list[Variant], goal: Metric | None) -> None:
        self.notes: list[str] = []
        self.variants = listed
        fixed = [v for v in listed if not (bases and _corrects_lr(v.recipe))]
        self.learners = self._named([*bases, *(_further_learners(fixed, bases) if goal else [])])
        # The corrections of this learner keep their short names, such as SMOTE.
        is_settled = len(bases) == 1 or len(self.learners) == 1
        self._usual = _title(self.learners[0]) if is_settled else LR.__name__
        self._has_columns = len(bases) > 1 or len(self.learners) > 1
        self.variants = [self._with_columns(v) if v in fixed else v for v in listed]
        self._rebase(self.learners[: len(bases)])
        self._add_plain_rows()

    def _named(self, learners: list[Variant]) -> list[Variant]:
        """Name the learners. A learner that already has a row takes that row's name."""
        places = [self._place_of(learner.recipe) for learner in learners]
        rows = [
            learner if place is None else _as_listed(learner, self.variants[place])
            for learner, place in zip(learners, places, strict=True)
        ]
        others = [v for place, v in enumerate(self.variants) if place not in places]
        named = distinctly_named(rows, [v.titled(v.name) for v in others if v.name])
        return [replace(learner, role="plain") for learner in named]

    def _with_columns(self, row: Variant) -> Variant:
        """The row with columns for its learner and correction, if there are several learners."""
        if not self._has_columns:
            return row
        if _is_trivial(row.recipe):
            return replace(row, traits=crossing(stem_of(row)))
        titles = {identity(learner.recipe): _title(learner) for learner in self.learners}
        recipe, corrections = row.recipe, list[str]()
        while identity(recipe) not in titles and (base := _base_of(recipe)):
            corrections.insert(0, _correction_name(recipe))
            recipe = base
        if identity(recipe) not in titles:  # A library's own correction, such as class_weight.
            recipe = learner_under(row)
            corrections = [] if identity(recipe) == identity(row.recipe) else [stem_of(row)]
        title = titles.get(identity(recipe)) or stem_of(Variant(recipe))
        return replace(row, traits={**crossing(title, corrections), **row.traits, "learner": title})

    def _rebase(self, bases: list[Variant]) -> None:
        """Put each base in the place of LR under each correction."""
        before, self.variants = self.variants, []
        for row in before:
            if not (bases and _corrects_lr(row.recipe)):
                self.variants.append(row)
                continue
            for base in bases:
                name = self._name_over(base, stem_of(row))
                recipe = _over(base.recipe, row.recipe)
                moved = replace(row, recipe=recipe, name=row.name and name, usual_name=name)
                self._add_if_possible(moved)

    def _name_over(self, learner: Variant, correction: str) -> str:
        return correction if _title(learner) == self._usual else f"{_title(learner)}+{correction}"

    def _add_plain_rows(self) -> None:
        """Mark each learner's row, or add it at the top."""
        missing = []
        for row in map(self._with_columns, self.learners):
            if (place := self._place_of(row.recipe)) is None:
                missing.append(row)
            else:
                self.variants[place] = row
        self.variants[:0] = missing

    def aim_at(self, goal: Metric, classes: Classes, is_weighted: bool) -> None:
        _require_output(self.learners, goal, classes)
        if goal.reads_labels:
            objective = goal.function or goal.name
            self.variants = [replace(v, recipe=_aiming(objective, v.recipe)) for v in self.variants]
            for learner in self.learners:
                self._add_cuts(learner, objective, is_weighted)
        for recipe in _trivial_rules(goal, classes):
            self._mark_or_add(recipe, recipe.kind.__name__, "trivial")
        # With two classes a cut can decide as a rule does, so a rule is not recommended. With more
        # classes no cut can, so a rule may be recommended.
        if len(classes) == 2:
            self.variants = [
                replace(v, role="rule") if _holds_a_rule(v.recipe) else v for v in self.variants
            ]

    def _add_cuts(self, learner: Variant, objective: object, is_weighted: bool) -> None:
        over = {"base": learner.recipe, "objective": objective}
        name = self._name_over(learner, Threshold.__name__)
        cut = make_recipe(Threshold, over)
        is_unsuited = is_weighted and not learns_from_weights(trial_of(learner.recipe))
        if is_unsuited and self._place_of(cut) is None:
            self.notes.append(
                f"{name} is left out: {_title(learner)} takes no weights, so its probabilities "
                "ignore the row weights, and a cut from theory does not suit them."
            )
        else:
            self._mark_or_add(cut, name, "cut")
        tuned = _tuned_out_of_fold(make_recipe(TunedThreshold, over), learner.recipe)
        self._mark_or_add(tuned, self._name_over(learner, TunedThreshold.__name__), "tuned")

    def _mark_or_add(self, recipe: Recipe, name: str, role: Role) -> None:
        if (place := self._place_of(recipe)) is None:
            self._add_if_possible(Variant(recipe, usual_name=name, role=role))
        else:
            self.variants[place] = replace(self.variants[place], role=role)

    def _place_of(self, recipe: Recipe) -> int | None:
        listed, wanted = [identity(v.recipe) for v in self.variants], identity(recipe)
        return listed.index(wanted) if wanted in listed else None

    def _add_if_possible(self, variant: Variant) -> None:
        try:
            Builder(variant.recipe).build(0, TRIAL_SUPPLIES)
        except InputError as error:
            self.notes.append(f"{variant.name or variant.usual_name} is left out: {error}")
        else:
            self.variants.append(self._with_columns(variant))


def _title(learner: Variant) -> str:
    return learner.titled(stem_of(learner))


def _as_listed(learner: Variant, row: Variant) -> Variant:
    return replace(
        row, name=row.name or learner.name, usual_name=row.usual_name or learner.usual_name
    )


def _further_learners(rows: Sequence[Variant], bases: Sequence[Variant]) -> list[Variant]:
    """The distinct learners of the rows, besides the bases. LR is added if all hold a rule."""
    known, further = {identity(base.recipe) for base in bases}, []
    for row in rows:
        if _is_trivial(row.recipe) or identity(row.recipe) in {identity(b.recipe) for b in bases}:
            continue
        if identity(learner := learner_under(row)) not in known:
            known.add(identity(learner))
            further.append(Variant(learner, usual_name=_short_name_in(row)))
    if all(_holds_a_rule(learner.recipe) for learner in (*bases, *further)):
        further.append(Variant(make_recipe(LR)))
    return further


def _short_name_in(row: Variant) -> str | None:
    """The short name of the row's learner, if it has one: Boosting for the row Boosting+SMOTE."""
    if not row.usual_name or row.reference:
        return None
    name = row.usual_name.partition("+")[0]
    if row.recipe.kind is not Tuned:
        return name
    name = name.removeprefix("Tuned(").removesuffix(")")
    return f"Tuned({name})" if learner_under(row).kind is Tuned else name


def _trivial_rules(goal: Metric, classes: Classes) -> list[Recipe]:
    if not goal.reads_labels and goal.own_cut is None:
        return [make_recipe(Prevalence)]
    if len(classes) == 2:
        return [make_recipe(AllPositive), make_recipe(AllNegative)]
    return [make_recipe(Constant, {"objective": goal.function or goal.name})]


def _is_trivial(recipe: Recipe) -> bool:
    return tags_of(recipe.kind).ignores_features


def _holds_a_rule(recipe: Recipe) -> bool:
    return any(tags_of(part.kind).distorts_posteriors for part in recipe.walk())


def _check_goal(goal: Metric, classes: Classes) -> None:
    if goal.needs == TRIAL:
        raise InputError(
            f"{goal.name} cannot be the goal: it takes a Trial, so no cut can be tuned for it. "
            "Write the metric as a function of (y_true, y_pred) or of (y_true, y_proba)."
        )
    goal.require_direction()
    with located("goal"):
        goal.require_defined(classes)
    if goal.why_no_goal and len(classes) > 2:
        raise InputError(
            f"{goal.name} cannot be the goal: {_why_no_goal_among_many(goal)}. Give a cost matrix "
            f"with {option('costs').removesuffix('=')} and use {option('goal', 'cost')}, or choose "
            "am, gm, f1, auc or brier."
        )
    if goal.why_no_goal:
        raise InputError(
            f"{goal.name} cannot be the goal: {goal.why_no_goal}. Say how many false alarms cost "
            f"as much as one missed case, as in {option('goal', 'cost(fn=20)')}, or choose f1, gm, "
            "auc or brier."
        )


def _why_no_goal_among_many(goal: Metric) -> str:
    if goal.family == "precision":
        return "predicting a class for a single row can make its precision perfect"
    if goal.family != "recall":
        return goal.why_no_goal
    if isinstance(goal, OfClass):
        return f"predicting {goal.label} for every row always makes its recall perfect"
    return "as a goal, the mean of the classes' recalls is called am"


def _require_output(learners: Sequence[Variant], goal: Metric, classes: Classes) -> None:
    """Require that some learner gives what the goal reads. A capacity or floor reads posteriors."""
    trials = [trial_of(learner.recipe) for learner in learners]
    takes_scores = goal.only_ranks and not goal.constraint and len(classes) == 2
    if goal.needs_posteriors and not any(
        offers(trial, GivesPosteriors) or (takes_scores and offers(trial, GivesScores))
        for trial in trials
    ):
        raise InputError(
            f"the goal {goal.name} needs probabilities, and {_title(learners[0])} has no "
            "predict_proba. Wrap the learner in scikit-learn's CalibratedClassifierCV, or choose a "
            "goal that needs only the predicted classes, such as f1."
        )


def _is_default_lr(recipe: Recipe) -> bool:
    return recipe.kind is LR and not recipe.params


def _base_of(recipe: Recipe) -> Recipe | None:
    """The base of a built-in correction whose arguments can be changed."""
    if recipe.kind is Tuned:
        return _base_of(recipe.params["algorithm"])
    base = recipe.params.get("base")
    is_open = issubclass(recipe.kind, Correction) and recipe.prototype is None
    return base if is_open and isinstance(base, Recipe) else None


def _correction_name(recipe: Recipe) -> str:
    if recipe.kind is Tuned:
        return f"Tuned({_correction_name(recipe.params['algorithm'])})"
    return str(recipe.params.get("sampler", recipe).kind.__name__)


def _corrects_lr(recipe: Recipe) -> bool:
    base = _base_of(recipe)
    return base is not None and (_is_default_lr(base) or _corrects_lr(base))


def _over(learner: Recipe, recipe: Recipe) -> Recipe:
    """A correction of LR, with `learner` in the place of LR."""
    if (base := _base_of(recipe)) is None:
        return learner
    if recipe.kind is Tuned:
        return recipe.with_params({"algorithm": _over(learner, recipe.params["algorithm"])})
    return _tuned_out_of_fold(recipe.with_params({"base": _over(learner, base)}), learner)


def _tuned_out_of_fold(recipe: Recipe, learner: Recipe) -> Recipe:
    """The correction, tuned on out-of-fold posteriors.

    Any learner but LR may memorise its training rows, which leaves no errors to tune on.
    """
    if learner.kind is LR or not issubclass(recipe.kind, PosteriorCorrection):
        return recipe
    is_cut_fixed = recipe.kind is Threshold and recipe.params.get("cut") != "tuned"
    if is_cut_fixed or "strength" in recipe.params:
        return recipe
    unset = parameters_of(recipe.kind)[0].keys() - recipe.params.keys()
    return recipe.with_params({key: value for key, value in _OUT_OF_FOLD.items() if key in unset})


def _tuning_for(goal: Metric, part: Any) -> Any:
    """The recipe, with the goal as the objective of each Tuned that has no objective."""
    if not (isinstance(part, Recipe) and any(own.kind is Tuned for own in part.walk())):
        return part
    params = map_leaves(partial(_tuning_for, goal), dict(part.params))
    if part.kind is Tuned:
        params.setdefault("objective", goal.function or goal.name)
    return replace(part, params=params)


def _aiming(objective: object, recipe: Recipe) -> Recipe:
    """The recipe with the objective in each cut and rule, except those that the user has set."""
    if recipe.kind is Tuned:
        return recipe.with_params({"algorithm": _aiming(objective, recipe.params["algorithm"])})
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
