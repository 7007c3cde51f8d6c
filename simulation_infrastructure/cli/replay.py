"""imbsim replay"""

import sys
import traceback
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from simulation_infrastructure.cli.output import plug_ins_print_to_stderr, show, tell, warn
from simulation_infrastructure.coordinator import same_numbers
from simulation_infrastructure.errors import InputError, check_integer
from simulation_infrastructure.planning.plan import Plan, Step
from simulation_infrastructure.records import Rows, ScenarioRecord
from simulation_infrastructure.replicates.block import run_block
from simulation_infrastructure.replicates.replicate import Replicator
from simulation_infrastructure.storage.reading import load_record
from simulation_infrastructure.storage.replaying import stored_plan


def execute(arguments: Namespace) -> int:
    folder, number = Path(arguments.folder), arguments.replicate
    if len(arguments.scenario or ()) != 1:
        raise InputError("replay needs exactly one --scenario NAME.")
    record = load_record(folder, warn, scenarios=arguments.scenario)
    (stored,) = record.scenarios
    highest = max(stored.requested, *(len(a.rows) for a in stored.algorithms)) - 1
    check_integer("--replicate", number, 0, highest)
    with plug_ins_print_to_stderr():
        plan = stored_plan(folder, stored.name, warn)
        if arguments.save:
            _save_dataset(plan, number, Path(arguments.save))
        rows = run_block(plan, range(number, number + 1), 0, on_error=_print_traceback).rows
    _compare(stored, rows, number)
    replayed = [replace(algorithm, rows=rows[algorithm.name]) for algorithm in stored.algorithms]
    record.scenarios = [replace(stored, requested=1, algorithms=replayed, notes=[])]
    return show(record, arguments)


def _print_traceback(step: Step | None, error: BaseException) -> None:
    tell(f"{'the DGP' if step is None else repr(step.builder.recipe)} raised:")
    traceback.print_exception(error, file=sys.stderr)


def _compare(stored: ScenarioRecord, rows: dict[str, Rows], number: int) -> None:
    earlier = {a.name: a.rows.take(a.rows.replicates == number) for a in stored.algorithms}
    differing = [n for n, old in earlier.items() if len(old) and not same_numbers(old, rows[n])]
    if differing:
        warn(f"the replay differs from the stored rows of {', '.join(differing)}")
    elif any(map(len, earlier.values())):
        tell(f"replicate {number} gives the stored numbers")


def _save_dataset(plan: Plan, number: int, path: Path) -> None:
    if path.suffix != ".npz" or path.exists():
        raise InputError(f"--save needs a new file whose name ends in .npz, got {str(path)!r}.")
    try:
        datasets = list(Replicator(plan, []).datasets(number))
    except Exception as error:
        warn(f"there is no dataset to save, as the DGP raised {error!r}")
        return
    arrays: dict[str, Any] = {
        name + f"_{fold}" * (len(datasets) > 1): array
        for fold, data in enumerate(datasets)
        for name, array in zip(data._fields[:4], data[:4], strict=True)
    }
    try:
        np.savez(path, **arrays)
    except OSError as error:
        raise InputError(f"could not write {path}: {error.strerror}.") from error
    tell(f"saved the dataset as {path}")
