"""Running a study: plan it, hand out the missing blocks, and gather the rows."""

import platform
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import partial

from simulation_infrastructure.errors import check_integer
from simulation_infrastructure.execution.block import Block
from simulation_infrastructure.execution.ledger import Ledger
from simulation_infrastructure.execution.plan import Plan
from simulation_infrastructure.execution.scheduling import Job, Scheduler
from simulation_infrastructure.execution.threads import Threads, is_gil_off, usable_cores
from simulation_infrastructure.numerics.compiling import on_first_compile
from simulation_infrastructure.progress import Progress
from simulation_infrastructure.records import StudyRecord
from simulation_infrastructure.study import Study

MOST_WORKERS = 1024


@dataclass(frozen=True)
class Venue:
    """Where and how a study is computed. None of this changes a number."""

    workers: int | None = None
    progress: Progress = field(default_factory=Progress)

    def __post_init__(self) -> None:
        if self.workers is not None:
            check_integer("the number of workers", self.workers, 1, MOST_WORKERS)


def run_study(study: Study, venue: Venue) -> StudyRecord:
    """After Ctrl-C, the record is partial."""
    plans = study.plans()
    ledgers = {
        plan.name: Ledger(plan, scenario.factors, int(scenario.n_simulations))
        for plan, scenario in zip(plans, study.scenarios, strict=True)
    }
    progress = venue.progress
    _warn_of_majority(plans, progress)

    def on_block(plan: Plan, block: Block) -> list[Job]:
        ledgers[plan.name].add(block)
        progress.advance(len(block.replicates), 0)
        return []

    jobs = [job for ledger in ledgers.values() for job in ledger.missing()]
    with ExitStack() as stack:
        executor = stack.enter_context(closing(Threads(venue.workers or usable_cores())))
        stack.callback(progress.close)
        stack.enter_context(
            on_first_compile(partial(progress.inform, "compiling kernels; later runs reuse them"))
        )
        progress.start(
            sum(len(job.replicates) for job in jobs),
            f"{executor.description}, {study.engine} engine, GIL {'off' if is_gil_off() else 'on'} "
            f"(Python {platform.python_version()})",
        )
        Scheduler(jobs, executor, on_block).run()
    scenarios = [ledger.record() for ledger in ledgers.values()]
    return StudyRecord(study.name, study.aim, study.seed, study.engine, study.metrics, scenarios)


def _warn_of_majority(plans: Sequence[Plan], progress: Progress) -> None:
    names = [plan.name for plan in plans if plan.source.first_class_weight < 0.5]
    if names:
        more = f" and {len(names) - 1} more" if len(names) > 1 else ""
        progress.warn(
            f"class 1 is the majority in scenario {names[0]!r}{more}, yet precision, recall and F1 "
            "are for class 1. If the rare class is the one of interest, swap the classes."
        )
