"""Running a study: plan it, ask the store what is missing, compute that, and make the record."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from simulation_infrastructure.common.errors import InputError
from simulation_infrastructure.common.paths import anchored
from simulation_infrastructure.common.version import versions
from simulation_infrastructure.executors.capacity import check_room_for_predictions
from simulation_infrastructure.planning.plan import Plan
from simulation_infrastructure.planning.remarks import remark_on
from simulation_infrastructure.records.rows import Block, Rows
from simulation_infrastructure.records.study import StudyRecord, with_companions_attached
from simulation_infrastructure.replicates.block import FittedBlock
from simulation_infrastructure.replicates.ledger import Job, Ledger
from simulation_infrastructure.runner import Pool
from simulation_infrastructure.scenarios import ScenarioLike, as_scenario
from simulation_infrastructure.studies.study import Study
from simulation_infrastructure.workflows.deploying import FittedModels
from simulation_infrastructure.workflows.final_cuts import note_final_cuts
from simulation_infrastructure.workflows.subgroups import check_by, note_subgroups

if TYPE_CHECKING:
    import pandas as pd

    from simulation_infrastructure.storage.store import Store

__all__ = ["SimulationOrchestrator"]

_MOST_SCENARIOS_RECHECKED = 20


class SimulationOrchestrator:
    """Runs the scenarios of a study on one pool of workers.

    Args:
        scenarios: The scenarios, each with a different name. Any object that has the six attributes
            of a `SimulationScenario` will do.
        n_workers: The number of threads, or of processes where Python has the GIL.

    Attributes:
        summary_results: After `run_all`, a data frame for each scenario's name, with a row for
            each replicate and algorithm.

    Example:
        >>> import imbsim
        >>> from simulation_infrastructure.orchestrator import SimulationOrchestrator
        >>> from simulation_infrastructure.scenarios import SimulationScenario
        >>> algorithms = [imbsim.LR, imbsim.TIR]
        >>> rare = SimulationScenario("rare", imbsim.GaussianDGP, {}, algorithms, n_simulations=5)
        >>> orchestrator = SimulationOrchestrator([rare])
        >>> orchestrator.run_all()
        >>> len(orchestrator.summary_results["rare"])
        10
    """

    def __init__(self, scenarios: Sequence[ScenarioLike], n_workers: int = 1) -> None:
        self.scenarios = scenarios
        self.n_workers = n_workers
        self.summary_results: dict[str, pd.DataFrame] = {}
        # Bad arguments are refused now, though the attributes may change before the run.
        self._study_run()

    def run_all(self) -> None:
        """Fill `summary_results`. After Ctrl-C, it holds what was finished."""
        from simulation_infrastructure.reporting.frames import scenario_frame

        self.summary_results = {}
        run = self._study_run()
        record = run.finish()
        self.summary_results = {s.name: scenario_frame(s, record.metrics) for s in record.scenarios}
        if record.is_partial:
            raise KeyboardInterrupt
        for scenario in record.scenarios:
            for message in scenario.failure_messages():
                run.pool.progress.warn(f"scenario {scenario.name!r}: {message}")

    def _study_run(self) -> "StudyRun":
        scenarios = [as_scenario(scenario) for scenario in self.scenarios or ()]
        return StudyRun(Study("study", scenarios), Pool(self.n_workers))


class StudyRun:
    """One run of a study. The constructor plans the study, and so refuses bad input early."""

    def __init__(self, study: Study, pool: Pool, out: str | Path | None = None) -> None:
        if out == "":
            raise InputError("out is empty. Give it a value, or leave it out.")
        self.plans, self.pool = study.plans(), pool
        if study.by is not None:
            check_by(study, self.plans)
        self.final_models: FittedModels = {}
        self._study, self._out, self._progress = study, out, pool.progress

    def finish(self) -> StudyRecord:
        """Compute what is not stored yet. After Ctrl-C, the record is partial."""
        study = self._study
        check_room_for_predictions(_predictions_to_keep(study, self.plans))
        remark_on(self.plans, self._progress)
        with self._opened_store() as store:
            if store:
                self.plans = store.widen(self.plans, study.predictions_wanted)
            requests = study.requests(self.plans)
            plans = [plan for plan, _, _ in requests]
            self._ledgers = {request[0].name: Ledger(*request, study.stop) for request in requests}
            record = study.empty_record()
            is_amended = store is not None and self._resume(store, record, plans)
            if jobs := self._missing():
                self.pool.run_jobs(self._holding_bootstraps(jobs), partial(self._gather, store))
            elif not is_amended:
                self._progress.inform(f"all the results are already stored in {self._out}")
            record.scenarios = [ledger.record() for ledger in self._ledgers.values()]
            stored_cuts = store.cuts(study.goal) if store else {}
            self.final_models = note_final_cuts(record, plans, self.pool, stored_cuts)
            if study.by is not None:
                note_subgroups(record, plans, study.by, self._progress.warn)
            if store:
                store.finish(record)
        record.scenarios = with_companions_attached(record.scenarios)
        for scenario in record.scenarios:
            for alert in self._ledgers[scenario.name].alerts():
                self._progress.warn(f"scenario {scenario.name!r}: {alert}")
        return record

    def _opened_store(self) -> "AbstractContextManager[Store | None]":
        if self._out is None:
            return nullcontext()
        from simulation_infrastructure.storage.store import open_store

        return open_store(anchored(self._out), self._progress.warn)

    def _missing(self) -> list[Job]:
        return [job for ledger in self._ledgers.values() for job in ledger.next_jobs()]

    def _holding_bootstraps(self, jobs: Sequence[Job]) -> list[Job]:
        """Hold a bootstrap back if another job is about to make the predictions that it scores."""

        def names(plan: Plan) -> list[str]:
            return [algorithm.name for algorithm in plan.algorithms]

        first = {job.plan.name: job.plan for job in jobs if job.replicates[0] == 0}
        self._held: dict[Plan, Job] = {}
        ready = []
        for job in jobs:
            parent = None if job.plan.design.refits else first.get(job.plan.design.parent)
            if parent and parent not in self._held and names(parent) == names(job.plan):
                self._held[parent] = job
            else:
                ready.append(job)
        return ready

    def _gather(self, store: "Store | None", plan: Plan, block: Block) -> list[Job]:
        """Store a finished block, add it to its ledger, and return the jobs that can now start."""
        news = self._ledgers[plan.name].news(block)
        if store:
            store.add(plan.name, news)
        jobs = self._ledgers[plan.name].finish(news)
        if block.replicates[0] == 0 and (bootstrap := self._held.pop(plan, None)):
            jobs.append(
                bootstrap._replace(fitted=[block] if isinstance(block, FittedBlock) else [])
            )
        return jobs

    def _resume(self, store: "Store", record: StudyRecord, plans: Sequence[Plan]) -> bool:
        """Put the stored rows in the ledgers, and write the manifest.

        Return whether a metric was added to the stored rows.
        """
        from simulation_infrastructure.workflows.backfilling import backfill

        record.versions = versions()
        record.scenarios = [ledger.record() for ledger in self._ledgers.values()]
        record.versions = store.admit(record, plans)
        blocks = list(store.blocks())
        self._check_earlier_tables(store, blocks)
        if is_amended := backfill(store, plans, self.pool):
            blocks = list(store.amended_blocks())
        for scenario, block in blocks:
            if scenario in self._ledgers:
                self._ledgers[scenario].restore(block)
        changed = ", ".join(
            f"{name} from {was} to {record.versions[name]}"
            for name, was in sorted(store.versions.items())
            if record.versions.get(name, was) != was
        )
        if not (is_amended or self._missing()):
            record.versions = store.versions
        elif changed:
            upgrade = f"the versions have changed ({changed})"
            started = [ledger for ledger in self._ledgers.values() if ledger.started()]
            self._progress.inform(
                f"{upgrade}, so some stored replicates are computed again as a check"
            )
            if drift := _first_drift(started, self.pool, "the versions have changed"):
                store.refuse([f"{upgrade}, and {drift}"])
            self._progress.warn(
                f"{upgrade}, but the replicates that were computed again as a check agree with "
                "the stored ones"
            )
        store.begin(record.versions)
        return is_amended

    def _check_earlier_tables(self, store: "Store", blocks: Sequence[tuple[str, Block]]) -> None:
        """Where the manifest has no details of a table, look for a change in the stored results."""
        from simulation_infrastructure.compat.earlier_tables import changes_on_record

        for stored in (entry for entry in store.undetailed if entry.name in self._ledgers):
            plan = self._ledgers[stored.name].plan
            # Only a model that gets a data frame can see the names of columns and categories.
            readers = [a.name for a in plan.algorithms if a.step.form != "encoded"]
            measured = tuple(m for m in plan.metrics if not store.has_gaps_in(m.column))
            plan = replace(plan, metrics=measured)
            whole, by_name = (Ledger(p, {}, stored.requested) for p in (plan, plan.only(readers)))
            for block in (block for name, block in blocks if name == stored.name):
                whole.restore(block)
                by_name.restore(block)
            store.refuse(list(changes_on_record(stored, plan, whole.record())))
            doubt = "the stored run does not record the names of the table's columns and categories"
            if by_name.started():
                self._progress.inform(f"{doubt}, so one replicate is computed again as a check")
                if drift := _first_drift([by_name], self.pool, doubt):
                    store.refuse([f"{drift}, so a column or a category may have been renamed"])


def _predictions_to_keep(study: Study, plans: Sequence[Plan]) -> int:
    return sum(
        min(plan.keep_predictions, study.stop.cap if study.stop else int(scenario.n_simulations))
        * plan.source.test_rows
        * len(plan.algorithms)
        for plan, scenario in zip(plans, study.scenarios, strict=True)
    )


def _first_drift(started: Sequence[Ledger], pool: Pool, doubt: str) -> str | None:
    """Compute some stored replicates again, and describe the first that gives other numbers.

    `doubt` is the reason for this check, which an error message quotes.
    """
    jobs, stored = [], {}
    for ledger in started[:: len(started) // _MOST_SCENARIOS_RECHECKED + 1]:
        for name in ledger.started():
            # A failed row has no numbers to check, and format 1 does not say whether the machine
            # caused the failure.
            rows = ledger.rows(name)
            if len(rows := rows.without(rows.errors.keys() | rows.retry)):
                number = int(rows.replicates[0])
                stored[ledger.plan.name, name] = number, rows.first(number + 1)
                jobs.append(Job(ledger.plan.only([name]), range(number, number + 1)))
    recomputed: dict[tuple[str, str], Rows] = {}

    def keep(plan: Plan, block: Block) -> list[Job]:
        recomputed.update({(plan.name, name): rows for name, rows in block.rows.items()})
        return []

    if jobs:
        pool.run_jobs(jobs, keep)
    if len(recomputed) < len(stored):
        raise KeyboardInterrupt
    for (scenario, name), (number, old) in stored.items():
        new, where = recomputed[scenario, name], f"replicate {number} of {scenario!r}"
        if new.retry:
            cause = new.errors.get(number) or new.warnings[number][-1]
            raise InputError(
                f"{doubt}, and {name} could not be checked on {where}: "
                f"{cause}. Fix the error, then run the same command again."
            )
        if not old.agrees_with(new):
            return f"{name} now gives other numbers on {where}"
    return None
