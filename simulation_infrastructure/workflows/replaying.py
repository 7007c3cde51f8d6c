"""Running one stored replicate again, in this thread and with tracebacks."""

import traceback
from dataclasses import replace
from pathlib import Path

import numpy as np

from simulation_infrastructure.common.errors import InputError, check_integer, option
from simulation_infrastructure.common.progress import Progress
from simulation_infrastructure.planning.plan import Plan, Step
from simulation_infrastructure.records.study import StudyRecord
from simulation_infrastructure.replicates.block import Task, run_block
from simulation_infrastructure.replicates.drawing import dataset_of
from simulation_infrastructure.storage.loading import load_record
from simulation_infrastructure.storage.rebuilding import stored_plan


def replay(folder: Path, scenario: str, number: int, save: Path | None) -> StudyRecord:
    progress = Progress()

    def show_traceback(step: Step | None, error: BaseException) -> None:
        progress.say(f"{'the DGP' if step is None else repr(step.builder.recipe)} raised:")
        traceback.print_exception(error)

    record = load_record(folder, progress.warn, scenarios=scenario)
    (stored,) = record.scenarios
    highest = max(stored.requested, *(len(a.rows) for a in stored.algorithms)) - 1
    check_integer(option("replicate"), number, 0, highest)
    plan = stored_plan(folder, stored.name, progress.warn)
    if save is not None:
        _save_datasets(plan, number, save, progress)
    rows = run_block(plan, Task(range(number, number + 1), 0), on_error=show_traceback).rows
    earlier = {a.name: a.rows.take(a.rows.replicates == number) for a in stored.algorithms}
    for a in stored.algorithms:
        measured = (c for c in a.rows.columns if number not in a.unmeasured.get(c, ()))
        earlier[a.name] = earlier[a.name].only(measured)
    if differing := [n for n, old in earlier.items() if old and not old.agrees_with(rows[n])]:
        progress.warn(f"the replay differs from the stored rows of {', '.join(differing)}")
    elif any(earlier.values()):
        progress.say(f"replicate {number} gives the stored numbers")
    replayed = [
        replace(algorithm, rows=rows[algorithm.name], stopped_at=None)
        for algorithm in stored.algorithms
    ]
    shown = replace(
        stored, requested=1, algorithms=replayed, notes=[], stopping_note="", resamples=None
    )
    return replace(record, scenarios=[shown])


def _save_datasets(plan: Plan, number: int, path: Path, progress: Progress) -> None:
    if path.suffix != ".npz" or path.exists():
        raise InputError(
            f"{option('save')} needs a new file whose name ends in .npz, got {str(path)!r}."
        )
    try:
        datasets = [dataset_of(plan, number, fold) for fold in range(plan.design.n_folds)]
    except Exception as error:
        progress.warn(f"there is no dataset to save, as the DGP raised {error!r}")
        return
    arrays = {
        name + f"_{fold}" * (len(datasets) > 1): array
        for fold, data in enumerate(datasets)
        for name, array in zip(data._fields[:4], data[:4], strict=True)
    }
    try:
        np.savez(path, **arrays)  # type: ignore[arg-type]
    except OSError as error:
        raise InputError(
            f"could not write {path}: {error.strerror}. "
            f"Give {option('save')} a file in a folder that exists and can be written."
        ) from error
    progress.say(f"saved the dataset as {path}")
