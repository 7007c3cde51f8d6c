"""The one function that threads, processes and Dask all run: replicate numbers in, rows out.

A block is cut into stacks of datasets that fit the cache. Each stack is drawn, fitted and scored.
"""

import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from time import perf_counter
from typing import NamedTuple

import numpy as np

from simulation_infrastructure.planning.global_random import Watch
from simulation_infrastructure.planning.plan import Plan, PlannedAlgorithm
from simulation_infrastructure.records.rows import Block, KeptByReplicate, Rows, column_names
from simulation_infrastructure.replicates.attempts import Attempts, Board, SkippedCalls
from simulation_infrastructure.replicates.drawing import STACK_BYTES, draw
from simulation_infrastructure.replicates.fitting import Fitter
from simulation_infrastructure.replicates.incidents import Incidents, OnError, recording_incidents
from simulation_infrastructure.replicates.population import population_cases
from simulation_infrastructure.replicates.scoring import FittedFold, Scorer, cases_of, failed_rows
from simulation_infrastructure.replicates.trials import measure_trials

_STACK_SECONDS = 0.05
_FEW_DATASETS, _MOST_STACK_BYTES = 5, 8_000_000

_warmed_up: set[int] = set()

# After one large array is freed, glibc reuses the memory of a stack's arrays. Otherwise it asks the
# system for fresh pages for every stack.
np.empty(30_000_000, np.uint8)


@dataclass
class FittedBlock(Block):
    """A block that also holds predictions for a later task to score.

    The predictions are of one fold of a replicate, or of all the folds of the replicate that a
    bootstrap resamples.
    """

    fitted: list[FittedFold]
    undrawn: dict[int, str]
    """The error of each replicate whose data could not be drawn."""


class Task(NamedTuple):
    """The work that an executor is asked to do on a plan."""

    replicates: range
    seconds: float
    skipped: SkippedCalls | None = None
    fold: int | None = None
    """Only fit this fold of the one replicate, so that other workers can fit the others."""
    fitted: Sequence[FittedBlock] = ()
    """Predictions of every fold, in fold order. With these, only the scoring is left to do."""


def run_block(
    plan: Plan,
    task: Task,
    board: Board | None = None,
    cancelled: threading.Event | None = None,
    on_error: OnError | None = None,
) -> Block:
    """Run the task's replicates in order until its time is up. At least one is always run."""
    started, numbers = perf_counter(), task.replicates
    attempts = Attempts(plan, board or Board(), task.skipped or {})
    guards = [plan.source.guard, *(step.guard for step in plan.steps)]
    watch = Watch() if any(guard.is_watched for guard in guards) else None
    with recording_incidents(attempts, on_error) as incidents:
        if _needs_warming(plan) and not task.fitted:
            _Stacks(plan, task, Incidents(incidents.log, attempts)).run(numbers[:1])
            _warmed_up.update(step.builder.stream for step in plan.steps)
        stacks, done = _Stacks(plan, task, incidents), 0
        size = 1 if plan.design.refits else len(numbers)
        while stack := numbers[done : done + size]:
            began = perf_counter()
            stacks.run(stack)
            done, now = done + len(stack), perf_counter()
            if now - started > task.seconds or (cancelled and cancelled.is_set()):
                break
            # Each stack is also kept short in time, so that a slow model cannot overrun by much.
            size = max(min(stacks.largest, int(_STACK_SECONDS * len(stack) / (now - began))), 1)
    rows = {a.name: stacks.rows_of(a) for a in plan.algorithms}
    saw_a_draw = watch is not None and watch.saw_a_draw()
    saw_a_draw |= any(part.used_global_random for part in task.fitted)
    seconds = perf_counter() - started + sum(part.seconds for part in task.fitted)
    block = numbers[:done], rows, seconds, stacks.sample, saw_a_draw
    if task.fold is None and not stacks.to_resample:
        return Block(*block, kept=stacks.kept)
    fitted = stacks.to_resample or stacks.fitted
    return FittedBlock(*block, fitted, stacks.undrawn, kept=stacks.kept)


class _Stacks:
    """Draws, fits and scores a block's stacks, and keeps their rows."""

    def __init__(self, plan: Plan, task: Task, incidents: Incidents) -> None:
        self._plan, self._task, self._incidents = plan, task, incidents
        self._scored: list[dict[str, Rows]] = []
        self.fitted = [fold for part in task.fitted for fold in part.fitted]
        self.undrawn = {i: e for part in task.fitted[::-1] for i, e in part.undrawn.items()}
        self.to_resample: list[FittedFold] = []
        self.sample: list[list[float]] = []
        self.kept: dict[str, KeptByReplicate] = {}
        self.largest = 1
        """The most datasets in a stack. It stays 1 for a table, whose folds differ in shape."""

    def run(self, numbers: range) -> None:
        if self._task.fold is not None:
            self.fitted = list(self._fit(numbers, self._task.fold))
            return
        # Each replicate of a bootstrap gives new weights to the predictions of replicate 0.
        is_bootstrap = not self._plan.design.refits
        for scorer in self._scorers(range(1) if is_bootstrap else numbers):
            for own in map(scorer.resample, numbers) if is_bootstrap else [scorer]:
                self._scored.append(own.rows())
                for name, replicate, kept in own.kept():
                    self.kept.setdefault(name, {})[replicate] = kept
        if is_bootstrap and self.undrawn:
            self.undrawn = dict.fromkeys(numbers, self.undrawn[0])

    def _scorers(self, numbers: range) -> Iterator[Scorer]:
        """Fit the folds that are still missing, and yield a scorer for each stack."""
        unfitted = range(0 if self._task.fitted else self._plan.design.n_folds)
        by_replicates = defaultdict(list)
        for fitted in chain(self.fitted, *(self._fit(numbers, fold) for fold in unfitted)):
            by_replicates[fitted.replicates[0]].append(fitted)
        for first, folds in by_replicates.items():
            if first not in self.undrawn:
                if first == 0 and self._plan.design.is_bootstrapped:
                    self.to_resample = folds
                yield Scorer(self._plan, folds, self._incidents)

    def _fit(self, numbers: range, fold: int) -> Iterator[FittedFold]:
        plan, wanted = self._plan, [n for n in numbers if n not in self.undrawn]
        stacks, errors = draw(plan, wanted, fold, self._incidents)
        self.undrawn |= errors
        for stack in stacks:
            if plan.design.is_simulation:
                self.largest = _stack_size(stack.X_train[0].nbytes + stack.X_test[0].nbytes)
                if stack.replicates[0] == 0:
                    self.sample = stack.sample()
            fitter = Fitter(plan, stack, self._incidents)
            outcomes = fitter.fit_all()
            if plan.trial_metrics and plan.design.refits:
                measure_trials(plan, stack, fitter, self._incidents)
            training = cases_of(stack.y_train, plan.n_classes, [train for train, _ in stack.facts])
            tested = [test for _, test in stack.facts]
            cases = cases_of(stack.y_test, plan.n_classes, tested, stack.truth)
            if plan.design.points:
                cases = population_cases(cases)
                outcomes = [own.once_for_each_class(plan.n_classes) for own in outcomes]
            yield FittedFold(
                replicates=stack.replicates,
                cases=cases,
                n_training=stack.y_train.shape[1],
                train_positives=training.sum(training.y == plan.design.classes.rare),
                warnings=stack.warnings,
                outcomes=outcomes,
            )

    def rows_of(self, algorithm: PlannedAlgorithm) -> Rows:
        parts = [scored[algorithm.name] for scored in self._scored]
        parts += [failed_rows(self._plan, self.undrawn)] if self.undrawn else []
        names, classes = column_names(self._plan.metrics), self._plan.design.classes
        rows = parts[0] if len(parts) == 1 else Rows.merge(parts, names, classes)
        earlier = (part.rows[algorithm.name].retry for part in self._task.fitted)
        retry = self._incidents.to_retry(self._plan, algorithm).union(*earlier)
        if retry and not self._plan.design.refits:
            retry = set(rows.replicates.tolist())
        return replace(rows, retry=retry)


def _stack_size(dataset_bytes: int) -> int:
    """Return how many datasets fit in the processor's cache.

    Large datasets are still stacked a few at a time, so that they share the cost of each call.
    """
    few = min(_FEW_DATASETS, _MOST_STACK_BYTES // dataset_bytes)
    return max(STACK_BYTES // dataset_bytes, few)


def _needs_warming(plan: Plan) -> bool:
    """Whether to make an untimed fit first. A process's first fit spends time loading code."""
    is_timed = any(metric.family == "fit_seconds" for metric in plan.metrics)
    return is_timed and any(step.builder.stream not in _warmed_up for step in plan.steps)
