"""Running a study: plan it, hand out the missing blocks, and gather and store the rows."""

import platform
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from simulation_infrastructure.errors import InputError, check_choice, check_integer
from simulation_infrastructure.executors import EXECUTORS, start_executor
from simulation_infrastructure.executors.capacity import affordable_workers
from simulation_infrastructure.executors.threads import Threads, is_gil_off, usable_cores
from simulation_infrastructure.ledger import Ledger
from simulation_infrastructure.numerics.compiling import on_first_compile
from simulation_infrastructure.planning.plan import Plan
from simulation_infrastructure.progress import Progress
from simulation_infrastructure.records import Block, Rows, StudyRecord
from simulation_infrastructure.scheduling import Job, Scheduler
from simulation_infrastructure.studies.study import Study
from simulation_infrastructure.version import versions

if TYPE_CHECKING:
    from simulation_infrastructure.storage.store import Store

MOST_WORKERS = 1024
_MOST_SCENARIOS = 20


@dataclass(frozen=True)
class Venue:
    """Where and how a study is computed. None of this changes a number."""

    workers: int | None = None
    executor: str = "auto"
    scheduler: str | None = None
    out: str | Path | None = None
    progress: Progress = field(default_factory=Progress)
    command: str = ""

    def __post_init__(self) -> None:
        if self.workers is not None:
            check_integer("the number of workers", self.workers, 1, MOST_WORKERS)
        check_choice("executor", self.executor, EXECUTORS)
        if self.scheduler is not None and self.executor not in ("auto", "dask"):
            raise InputError(f"a scheduler needs the dask executor, not {self.executor}. Drop one.")
        for name, value in (("scheduler", self.scheduler), ("out", self.out)):
            if value == "":
                raise InputError(f"{name} is empty. Give it a value, or leave it out.")


def run_study(study: Study, venue: Venue) -> StudyRecord:
    """After Ctrl-C, the record is partial."""
    plans = study.plans()
    _warn_of_majority(plans, venue.progress)
    workers = venue.workers or usable_cores()
    if venue.scheduler is None:
        needs = [(plan.source.working_bytes, plan.name) for plan in plans]
        workers = affordable_workers(needs, workers, venue.progress.warn)
    with ExitStack() as stack:
        store = None
        if venue.out is not None:
            from simulation_infrastructure.storage.store import open_store

            store = stack.enter_context(
                open_store(Path(venue.out).expanduser(), venue.progress.warn)
            )
            plans = store.widen(plans)
        ledgers = {
            plan.name: Ledger(plan, scenario.factors, int(scenario.n_simulations), study.precision)
            for plan, scenario in zip(plans, study.scenarios, strict=True)
        }
        record = StudyRecord(
            study.name, study.aim, plans[0].seed, study.engine, study.metrics, [], venue.command
        )
        record.published, record.view = study.published, study.view
        if store:
            record.versions = versions()
            record.scenarios = [ledger.record() for ledger in ledgers.values()]
            _resume(store, record, ledgers, venue.progress.warn)
        _compute(ledgers, store, venue, workers, study.engine)
        record = replace(record, scenarios=[ledger.record() for ledger in ledgers.values()])
        if store:
            store.finish(record)
    for ledger in ledgers.values():
        for alert in ledger.alerts():
            venue.progress.warn(f"scenario {ledger.plan.name!r}: {alert}")
    return record


def _resume(
    store: "Store", record: StudyRecord, ledgers: Mapping[str, Ledger], warn: Callable[[str], None]
) -> None:
    plans = [ledger.plan for ledger in ledgers.values()]
    for scenario, block in store.blocks(record, plans):
        if scenario in ledgers:
            ledgers[scenario].add(block)
    if any(ledger.next_jobs() for ledger in ledgers.values()):
        store.refuse(check_versions(store.versions, record.versions, ledgers, warn))
    else:
        record.versions = store.versions
    store.begin(record, plans)


def same_numbers(first: Rows, second: Rows) -> bool:
    """Up to rounding. Times are never the same."""
    return all(
        np.allclose(column, second.columns[name], rtol=1e-6, atol=1e-9, equal_nan=True)
        for name, column in first.columns.items()
        if name != "fit_seconds"
    )


def check_versions(
    stored: Mapping[str, str],
    current: Mapping[str, str],
    ledgers: Mapping[str, Ledger],
    warn: Callable[[str], None],
) -> list[str]:
    """Where versions differ, recompute some stored replicates. Return the clashes."""
    changed = ", ".join(
        f"{name} {stored.get(name)} to {current.get(name)}"
        for name in sorted(stored.keys() & current.keys())
        if stored[name] != current[name]
    )
    if not changed:
        return []
    started = [ledger for ledger in ledgers.values() if ledger.started()]
    with closing(Threads(1)) as executor:
        for ledger in started[:: len(started) // _MOST_SCENARIOS + 1]:
            for name in ledger.started():
                old = ledger.rows(name).take(np.array([0]))
                number = int(old.replicates[0])
                job = executor.submit(ledger.plan.only([name]), range(number, number + 1), 0)
                if not same_numbers(old, job.result().rows[name]):
                    return [
                        f"the versions have changed ({changed}), and {name} now gives other "
                        f"numbers on replicate {number} of {ledger.plan.name!r}"
                    ]
    warn(f"the versions have changed ({changed}), but the replicates recomputed as a check agree")
    return []


def _compute(
    ledgers: Mapping[str, Ledger], store: "Store | None", venue: Venue, workers: int, engine: str
) -> None:
    progress = venue.progress
    jobs = [job for ledger in ledgers.values() for job in ledger.next_jobs()]
    if not jobs:
        progress.inform(f"all of this is already stored in {venue.out}")
        return

    def on_block(plan: Plan, block: Block) -> list[Job]:
        if store:
            store.add(plan.name, block)
        more = ledgers[plan.name].finish(block)
        progress.advance(len(block.replicates), sum(len(job.replicates) for job in more))
        return more

    announce = partial(
        progress.inform, "compiling kernels, which takes a few seconds the first time"
    )
    with (
        closing(
            start_executor(venue.executor, workers, venue.scheduler, progress.warn)
        ) as executor,
        closing(progress),
        on_first_compile(announce),
    ):
        progress.start(
            sum(len(job.replicates) for job in jobs),
            f"{executor.description}, {engine} engine, GIL {'off' if is_gil_off() else 'on'} "
            f"(Python {platform.python_version()})",
        )
        Scheduler(jobs, executor, on_block).run()
    if isinstance(executor, Threads) and workers > 1:
        _tell_of_isolation([ledger.plan for ledger in ledgers.values()], progress)


def _tell_of_isolation(plans: Sequence[Plan], progress: Progress) -> None:
    names = {
        entry.name for plan in plans for entry in plan.algorithms if entry.step.guard.is_needed
    }
    names |= {p.source.builder.recipe.kind.__name__ for p in plans if p.source.guard.is_needed}
    if names:
        progress.inform(
            f"{', '.join(sorted(names)[:5])} ran one call at a time, to keep a global random "
            "generator reproducible. The processes executor would run them in parallel."
        )


def _warn_of_majority(plans: Sequence[Plan], progress: Progress) -> None:
    names = [p.name for p in plans if p.source.first_class_weight < 0.5]
    if names:
        more = f" and {len(names) - 1} more" if len(names) > 1 else ""
        progress.warn(
            f"class 1 is the majority in scenario {names[0]!r}{more}, yet precision, recall and F1 "
            "are for class 1. If the rare class is the one of interest, swap the classes."
        )
