"""From a comparison's plans to a model fitted on all rows, and to its file."""

import os
import pickle
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import numpy as np

from dgps.datasets.labelled import LabelledTable
from simulation_infrastructure.analysis.recommendation import recommended_name, standings
from simulation_infrastructure.common.errors import InputError, check_path, option, unknown
from simulation_infrastructure.common.paths import anchored, keeping_directory, write_atomically
from simulation_infrastructure.executors.time_limit import call_in_time
from simulation_infrastructure.metrics.lookup import find_metric
from simulation_infrastructure.planning.containers import leaves
from simulation_infrastructure.planning.plan import Plan
from simulation_infrastructure.records.study import StudyRecord, with_companions_attached
from simulation_infrastructure.studies.study import Study

if TYPE_CHECKING:
    from simulation_infrastructure.workflows.table_classifier import TableClassifier


def fit_model(record: StudyRecord, plans: Sequence[Plan], name: str | None) -> "TableClassifier":
    from simulation_infrastructure.workflows.table_classifier import Algorithm, TableClassifier

    plan = _only_plan(plans)
    table = plan.source.builder.recipe.params.get("dataset")
    if not isinstance(table, LabelledTable) or table.schema is None:
        raise InputError(
            "a model is fitted on your own table, and this study has none. Use compare, or fit "
            "the algorithm yourself on a DGP's sample."
        )
    steps = {algorithm.name: algorithm.step for algorithm in plan.algorithms}
    if (name := recommended_name(record) if name is None else name) is None:
        cause = (
            f"as results for {record.goal} are missing. Mend or finish the run"
            if record.goal
            else f"without a goal. Give compare a {option('goal')}"
        )
        raise InputError(
            f"no algorithm is recommended {cause}, or name one of {', '.join(steps)}, "
            f"as in model({next(iter(steps))!r})."
        )
    if not isinstance(name, str) or name not in steps:
        raise unknown("algorithm", str(name), steps)
    step, rows = steps[name], np.arange(table.test_start or len(table.y))
    abilities = step.gives_posteriors, step.gives_scores, step.code_columns
    algorithm = Algorithm(name, step.builder.recipe, step.form, plan.on_libraries, *abilities)
    cut = _goals_cut(record) if step.gives_posteriors else None
    model = TableClassifier(algorithm, table.schema, cut=cut, random_state=plan.seed)
    with keeping_directory():
        names = table.schema.target.names
        return model._learn(
            table.schema, table.features[rows], table.y[rows], names, table.facts(rows)
        )


def _goals_cut(record: StudyRecord) -> float | None:
    """A goal such as net benefit flags the rows above its own cut, whatever the labels are."""
    return find_metric(record.goal, record.metrics).own_cut if record.goal else None


def note_final_cuts(record: StudyRecord, plans: Sequence[Plan]) -> None:
    """Learn the cut of each recommended model, where it is all ours and so quick to fit."""
    by_name = {plan.name: plan for plan in plans}
    for table in standings(replace(record, scenarios=with_companions_attached(record.scenarios))):
        chosen, plan = table.recommended(), by_name[table.scenario.name]
        if chosen is None or chosen.role not in ("cut", "tuned"):
            continue
        (planned,) = plan.only([chosen.name]).algorithms
        if planned.step.builder.recipe.is_all_ours:
            with suppress(Exception):  # The advice can do without the cut.
                chosen.cut = call_in_time(partial(_final_cut, record, plan, chosen.name))


def _final_cut(record: StudyRecord, plan: Plan, name: str) -> float | None:
    with warnings.catch_warnings(action="ignore"):  # The model's own fit will give them.
        return fit_model(record, [plan], name).cut_


def _only_plan(plans: Sequence[Plan]) -> Plan:
    if not plans:
        raise InputError(
            "a loaded run has no data to fit a model on. Call compare again with the same "
            f"{option('out')}, which reuses the stored rows, and ask its results for the model."
        )
    if len(plans) > 1 and not plans[0].design.is_simulation:
        raise InputError(
            f"a model is for one dataset, and there are {len(plans)}. Compare one alone, or choose "
            f"it with {option('scenarios', plans[0].name)}."
        )
    return plans[0]


def model_path(
    given: str | Path, study: Study, inputs: list[object], out: str | Path | None
) -> Path:
    """Where the recommended model will go. Refuses now what would fail after the run."""
    check_path("save_model", given)
    check_path("out", out)
    asker, path = option("save_model", str(given)), anchored(given)
    if not study.goal:
        raise InputError(
            f"{asker} writes the recommended model, and that needs a goal. "
            f"Give one, such as {option('goal', 'cost(fn=20)')}."
        )
    if (n_datasets := len(study.scenarios)) > 1:
        raise InputError(f"{asker} writes one model, for {n_datasets} datasets. Give one dataset.")
    others = [
        anchored(os.fspath(i)) for i in leaves([inputs, out]) if isinstance(i, str | os.PathLike)
    ]
    if os.path.realpath(path) in map(os.path.realpath, others):
        raise InputError(f"{asker} would replace a path that this run uses. Choose another name.")
    if os.path.exists(path) and not os.path.isfile(path):
        raise InputError(f"{asker} is not a file. Give a file's name, such as model.joblib.")
    # The run makes its own folder, or says why it cannot.
    if not (out and path.parent == anchored(out) and not path.parent.exists()):
        _write(path, None)
    return path


def save_model(record: StudyRecord, plans: Sequence[Plan], path: Path) -> None:
    """Fit the recommended model, and write it as a plain pickle, which joblib reads too."""
    try:
        content = call_in_time(partial(_pickled_model, record, plans))
    except (TimeoutError, ChildProcessError) as error:
        raise _unfitted(record, error) from error
    _write(path, content)


def _unfitted(record: StudyRecord, error: BaseException) -> InputError:
    fix = f"Raise {option('timeout')}" if isinstance(error, TimeoutError) else "Fix the error"
    cause = " ".join(f"{type(error).__name__}: {error}".split()).rstrip(".")
    return InputError(
        f"no model was saved, as the final fit of {recommended_name(record)} on all rows failed: "
        f"{cause}. {fix}, then run the comparison again."
    )


def _pickled_model(record: StudyRecord, plans: Sequence[Plan]) -> bytes:
    try:
        model = fit_model(record, plans, None)
    except (Exception, SystemExit) as error:  # Whatever a plug-in's fit raises.
        if recommended_name(record) is None:
            raise
        raise _unfitted(record, error) from error
    try:
        return pickle.dumps(model)
    except Exception as error:  # Whatever a plug-in's own state raises.
        raise InputError(
            f"the model of {model.algorithm} cannot be pickled: {error}. Keep open files, locks "
            f"and the like out of its attributes, or leave out {option('save_model')}."
        ) from error


def _write(path: Path, content: bytes | None) -> None:
    """With no content, only find out whether it could be written."""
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
