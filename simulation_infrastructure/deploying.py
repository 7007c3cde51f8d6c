"""From a comparison's plans to a model fitted on all rows, and to its file."""

import os
import pickle
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from dgps.datasets.labelled import LabelledTable
from simulation_infrastructure.errors import InputError, check_path, option, unknown
from simulation_infrastructure.files import anchored, keeping_directory, write_atomically
from simulation_infrastructure.planning.plan import Plan

if TYPE_CHECKING:
    from simulation_infrastructure.model import TableClassifier


def fit_model(plans: Sequence[Plan], name: str | None, cut: float | None) -> "TableClassifier":
    from simulation_infrastructure.model import Algorithm, TableClassifier

    plan = _only_plan(plans)
    table = plan.source.builder.recipe.params.get("dataset")
    if not isinstance(table, LabelledTable) or table.schema is None:
        raise InputError(
            "a model is fitted on your own table, and this study has none. Use compare, or fit "
            "the algorithm yourself on a DGP's sample."
        )
    steps = {algorithm.name: algorithm.step for algorithm in plan.algorithms}
    if name is None:
        raise InputError(
            f"no algorithm is recommended without a goal. Give compare a {option('goal')}, or "
            f"name one of {', '.join(steps)}, as in model({next(iter(steps))!r})."
        )
    if not isinstance(name, str) or name not in steps:
        raise unknown("algorithm", str(name), steps)
    step, rows = steps[name], slice(table.test_start)
    abilities = step.gives_posteriors, step.gives_scores
    algorithm = Algorithm(name, step.builder.recipe, step.form, plan.on_libraries, *abilities)
    cut = cut if step.gives_posteriors else None
    model = TableClassifier(algorithm, table.schema, cut=cut, random_state=plan.seed)
    with keeping_directory():
        names = table.schema.target.names
        return model._learn(table.schema, table.features[rows], table.y[rows], names)


def _only_plan(plans: Sequence[Plan]) -> Plan:
    if not plans:
        raise InputError(
            "a loaded run has no data to fit a model on. Call compare again with the same "
            f"{option('out')}, which reuses the stored rows, and ask its results for the model."
        )
    if len(plans) > 1 and plans[0].source.folds:
        raise InputError(
            f"a model is for one dataset, and there are {len(plans)}. Compare one alone, or choose "
            f"it with {option('scenarios', plans[0].name)}."
        )
    return plans[0]


def model_path(
    given: str | Path, has_goal: bool, n_datasets: int, inputs: Sequence[object]
) -> Path:
    """Where the recommended model will go. Refuses now what would fail after the run."""
    check_path("save_model", given)
    asker, path = option("save_model", str(given)), anchored(given)
    if not has_goal:
        raise InputError(
            f"{asker} writes the recommended model, and that needs a goal. "
            f"Give one, such as {option('goal', 'cost(fn=20)')}."
        )
    if n_datasets > 1:
        raise InputError(f"{asker} writes one model, for {n_datasets} datasets. Give one dataset.")
    others = [anchored(os.fspath(i)) for i in inputs if isinstance(i, str | os.PathLike)]
    if os.path.realpath(path) in map(os.path.realpath, others):
        raise InputError(f"{asker} would replace a path that this run uses. Choose another name.")
    if os.path.exists(path) and not os.path.isfile(path):
        raise InputError(f"{asker} is not a file. Give a file's name, such as model.joblib.")
    _write(path, None)
    return path


def save_model(model: "TableClassifier", path: Path) -> None:
    """A plain pickle, which joblib reads too."""
    _write(path, pickle.dumps(model))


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
