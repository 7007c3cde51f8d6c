"""The one function that threads, processes and Dask all run: replicate numbers in, rows out.

A block is cut into stacks of datasets that fit the cache. Each stack is drawn, fitted and scored.
"""

import threading
from collections.abc import Sequence
from time import perf_counter
from typing import NamedTuple

import numpy as np

from simulation_infrastructure.planning.global_random import Watch
from simulation_infrastructure.planning.plan import Plan
from simulation_infrastructure.records import Block, Rows, column_names
from simulation_infrastructure.replicates.attempts import Attempts, Board, Doomed
from simulation_infrastructure.replicates.drawing import Replicate, draw
from simulation_infrastructure.replicates.fitting import fit
from simulation_infrastructure.replicates.incidents import Incidents, OnError, recording_incidents
from simulation_infrastructure.replicates.scoring import Row, Scorer

_STACK_BYTES = 200_000

_warmed_up: set[int] = set()


class Task(NamedTuple):
    """What an executor is asked to have done with a plan."""

    replicates: range
    seconds: float
    doomed: Doomed | None = None


def run_block(
    plan: Plan,
    task: Task,
    board: Board | None = None,
    cancelled: threading.Event | None = None,
    on_error: OnError | None = None,
) -> Block:
    """Run replicates in order until the time is up: at least one, and perhaps not all."""
    numbers, seconds = task.replicates, task.seconds
    attempts = Attempts(plan, board or Board(), task.doomed or {})
    started = perf_counter()
    guards = [plan.source.guard, *(step.guard for step in plan.steps)]
    watch = Watch() if any(guard.is_watched for guard in guards) else None
    largest = 1
    rows: list[list[Row]] = []
    sample: list[list[float]] = []
    with recording_incidents(attempts, on_error) as incidents:
        scorer = Scorer(plan, incidents)
        if _needs_warming(plan):
            _run_stack(plan, numbers[:1], Incidents(incidents.log, attempts))
            _warmed_up.update(step.builder.stream for step in plan.steps)
        # Stacks double, so that a slow model cannot overrun the time by much.
        while stack := numbers[len(rows) :][: min(len(rows) + 1, largest)]:
            replicates = _run_stack(plan, stack, incidents)
            largest = _STACK_BYTES // (max(r.nbytes for r in replicates) or _STACK_BYTES) or 1
            sample = sample or replicates[0].sample
            rows += map(scorer.score, replicates)
            if perf_counter() - started > seconds or (cancelled and cancelled.is_set()):
                break
    done, names = numbers[: len(rows)], column_names(plan.metrics)
    by_algorithm = zip(plan.algorithms, zip(*rows, strict=True), strict=True)
    return Block(
        done,
        {
            a.name: _as_columns(done, own, names, incidents.to_retry(plan, a))
            for a, own in by_algorithm
        },
        perf_counter() - started,
        sample,
        watch is not None and watch.saw_a_draw(),
    )


def _run_stack(plan: Plan, numbers: range, incidents: Incidents) -> list[Replicate]:
    replicates = [Replicate(number) for number in numbers]
    for fold in range(plan.source.folds or 1):
        fit(plan, draw(plan, replicates, fold, incidents), fold, incidents)
    return replicates


def _needs_warming(plan: Plan) -> bool:
    """A process's first fit loads code, which is no part of the method's cost."""
    is_timed = any(metric.name == "fit_seconds" for metric in plan.metrics)
    return is_timed and any(step.builder.stream not in _warmed_up for step in plan.steps)


def _as_columns(
    replicates: range, rows: Sequence[Row], names: Sequence[str], retry: set[int]
) -> Rows:
    numbers, errors, warnings = zip(*rows, strict=True)
    return Rows(
        np.arange(replicates.start, replicates.stop),
        dict(zip(names, np.array(numbers, dtype=np.float64).T, strict=True)),
        {i: error for i, error in zip(replicates, errors, strict=True) if error is not None},
        {i: texts for i, texts in zip(replicates, warnings, strict=True) if texts},
        retry,
    )
