"""Fits one algorithm of a comparison on all training rows, and saves that model to a file."""

import os
import pickle
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import numpy as np

from algorithms import TunedThreshold
from dgps.datasets.labelled import LabelledTable
from simulation_infrastructure.analysis.decisions import cut_of_goal
from simulation_infrastructure.analysis.recommendation import recommended_name, standings
from simulation_infrastructure.common.errors import InputError, check_path, option, unknown
from simulation_infrastructure.common.paths import anchored, keeping_directory, write_atomically
from simulation_infrastructure.executors.time_limit import call_in_time
from simulation_infrastructure.metrics.lookup import find_metric
from simulation_infrastructure.metrics.metric import Metric
from simulation_infrastructure.metrics.operating_points import FEWEST_FLAGGED
from simulation_infrastructure.planning.containers import leaves
from simulation_infrastructure.planning.plan import Plan
from simulation_infrastructure.planning.recipes import Recipe, make_recipe
from simulation_infrastructure.records.study import AlgorithmRecord, StudyRecord
from simulation_infrastructure.studies.study import Study

if TYPE_CHECKING:
    from simulation_infrastructure.workflows.table_classifier import TableClassifier

FittedModels = dict[str, "TableClassifier"]
"""The final models that the run has already fitted, by algorithm. Each is handed out once."""


def fit_model(
    record: StudyRecord, plans: Sequence[Plan], name: str | None, fitted: FittedModels | None = None
) -> "TableClassifier":
    """Fit the named algorithm, or else the recommended one, with the cut that the goal sets."""
    from simulation_infrastructure.workflows.table_classifier import Algorithm, TableClassifier

    plan = _only_plan(plans)
    table = plan.source.builder.recipe.params.get("dataset")
    if not isinstance(table, LabelledTable) or table.schema is None:
        raise InputError(
            "a model is fitted on your own table, and this study has no table. Use compare with "
            "a table, or fit the algorithm yourself on a DGP's sample."
        )
    steps = {algorithm.name: algorithm.step for algorithm in plan.algorithms}
    if (name := recommended_name(record) if name is None else name) is None:
        if closest := next((found.best_reach() for found in standings(record)), None):
            raise _unmet_goal_error(
                find_metric(record.goal, record.metrics), closest[0].name, closest[1]
            )
        cause = (
            f"because results for {record.goal} are missing. Fix the errors or finish the run"
            if record.goal
            else f"without a goal. Give compare a {option('goal')}"
        )
        raise InputError(
            f"no algorithm is recommended {cause}, or name one of {', '.join(steps)}, "
            f"as in model({next(iter(steps))!r})."
        )
    if not isinstance(name, str) or name not in steps:
        raise unknown("algorithm", str(name), steps)
    if fitted and name in fitted:
        return fitted.pop(name)
    step, rows = steps[name], np.arange(table.test_start or len(table.y))
    abilities = step.gives_posteriors, step.gives_scores, step.code_columns
    recipe, cut = step.builder.recipe, None
    if record.goal and step.gives_posteriors:
        goal = find_metric(record.goal, record.metrics)
        if goal.constraint and plan.design.splitting == "test":
            # The test file must not set the cut, so inner folds of the training rows do.
            recipe = tuned_to_goal(recipe, goal)
        else:
            (scenario,) = (s for s in record.scenarios if s.name == plan.name)
            own = next(a for a in scenario.algorithms if a.name == name)
            if (cut := cut_of_goal(goal, scenario, own)) is None and goal.constraint:
                raise _no_cut_error(goal, own)
    algorithm = Algorithm(name, recipe, step.form, plan.on_libraries, *abilities)
    model = TableClassifier(algorithm, table.schema, cut=cut, random_state=plan.seed)
    with keeping_directory():
        names = table.schema.target.names
        return model._learn(
            table.schema, table.features[rows], table.y[rows], names, table.training_facts(rows)
        )


def _no_cut_error(goal: Metric, algorithm: AlgorithmRecord) -> InputError:
    assert goal.constraint is not None
    if 0 not in algorithm.kept:
        return InputError(
            f"{algorithm.name} failed on the first repeat, so it has no cut for {goal.name}. The "
            "notes under the table give the error. Fix the error, or name another algorithm."
        )
    return _unmet_goal_error(
        goal, algorithm.name, goal.constraint.nearest(algorithm.kept[0].cuts)[1]
    )


def tuned_to_goal(recipe: Recipe, goal: Metric) -> Recipe:
    """Wrap the algorithm in a TunedThreshold, which chooses the goal's cut on inner folds."""
    return make_recipe(
        TunedThreshold, {"base": recipe, "objective": goal.column, "random_state": 0}
    )


class UnmetGoal(InputError):
    """No cut meets the goal's floor, so there is no model to give."""


def _unmet_goal_error(goal: Metric, name: str, reach: float) -> UnmetGoal:
    assert goal.constraint is not None
    return UnmetGoal(
        f"there is no model for {goal.name}: no cut that flags at least {FEWEST_FLAGGED} rows has "
        f"a {goal.constraint.name} of {goal.constraint.level:g}. {name} reaches {reach:.3f} on the "
        "test rows. Lower the floor, or try another learner."
    )


def _only_plan(plans: Sequence[Plan]) -> Plan:
    if not plans:
        raise InputError(
            "a loaded run has no data to fit a model on. Call compare again with the same "
            f"{option('out')}, which reuses the stored rows. Then call model() on the new results."
        )
    if len(plans) > 1 and not plans[0].design.is_simulation:
        raise InputError(
            f"a model is for one dataset, and this comparison has {len(plans)}. Give compare only "
            f"one dataset, or choose one with {option('scenarios', plans[0].name)}."
        )
    return plans[0]


def model_path(
    given: str | Path, study: Study, inputs: list[object], out: str | Path | None
) -> Path:
    """Return the path for the saved model, and refuse before the run what would fail after it."""
    check_path("save_model", given)
    check_path("out", out)
    argument, path = option("save_model", str(given)), anchored(given)
    if not study.goal:
        raise InputError(
            f"{argument} writes the recommended model, and a recommendation needs a goal. "
            f"Give one, such as {option('goal', 'cost(fn=20)')}."
        )
    if (n_datasets := len(study.scenarios)) > 1:
        raise InputError(
            f"{argument} writes one model, but there are {n_datasets} datasets. Give one dataset."
        )
    others = [
        anchored(os.fspath(i)) for i in leaves([inputs, out]) if isinstance(i, str | os.PathLike)
    ]
    if os.path.realpath(path) in map(os.path.realpath, others):
        raise InputError(
            f"{argument} would replace a path that this run uses. Choose another name."
        )
    if os.path.exists(path) and not os.path.isfile(path):
        raise InputError(f"{argument} is not a file. Give a file's name, such as model.joblib.")
    # The folder of `out` need not exist yet, because the run makes it.
    if not (out and path.parent == anchored(out) and not path.parent.exists()):
        _write(path, None)
    return path


def save_model(
    record: StudyRecord, plans: Sequence[Plan], fitted: FittedModels, path: Path
) -> None:
    """Fit the recommended model, and write it as a plain pickle, which joblib reads too."""
    try:
        content = call_in_time(partial(_pickled_model, record, plans, fitted))
    except (TimeoutError, ChildProcessError) as error:
        raise _final_fit_error(record, error) from error
    _write(path, content)


def _final_fit_error(record: StudyRecord, error: BaseException) -> InputError:
    fix = f"Raise {option('timeout')}" if isinstance(error, TimeoutError) else "Fix the error"
    cause = " ".join(f"{type(error).__name__}: {error}".split()).rstrip(".")
    return InputError(
        f"no model was saved, as the final fit of {recommended_name(record)} on all rows failed: "
        f"{cause}. {fix}, then run the comparison again."
    )


def _pickled_model(record: StudyRecord, plans: Sequence[Plan], fitted: FittedModels) -> bytes:
    try:
        model = fit_model(record, plans, None, fitted)
    except (Exception, SystemExit) as error:  # Whatever a plug-in's fit raises.
        if recommended_name(record) is None:
            raise
        raise _final_fit_error(record, error) from error
    try:
        return pickle.dumps(model)
    except Exception as error:  # Whatever a plug-in's own state raises.
        raise InputError(
            f"the model of {model.algorithm} cannot be pickled: {error}. Do not keep objects "
            "such as open files or locks in the model's attributes, or leave out "
            f"{option('save_model')}."
        ) from error


def _write(path: Path, content: bytes | None) -> None:
    """Write the file. With no content, only check that the file could be written."""
    try:
        if content is not None:
            write_atomically(path, content)
        else:
            with TemporaryDirectory(dir=path.parent) as trial:
                Path(trial, path.name).touch()
    except OSError as error:
        raise InputError(
            f"cannot write the model to {path}: {error.strerror}. "
            f"Give {option('save_model')} a file in a folder that exists and can be written."
        ) from error
