"""Measuring metrics on stored rows that lack them, by running just those rows again."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

import numpy as np

from simulation_infrastructure.common.errors import InputError
from simulation_infrastructure.planning.plan import Plan
from simulation_infrastructure.records.rows import DATASET_COLUMNS, Block, Rows, column_names
from simulation_infrastructure.replicates.ledger import Job
from simulation_infrastructure.runner import Pool
from simulation_infrastructure.storage.provenance import Gap
from simulation_infrastructure.storage.store import Store


@dataclass
class _Filling:
    """One stored file, with the columns that this study can give each of its algorithms."""

    gap: Gap
    wanted: dict[str, list[str]]
    awaited: int = 0
    parts: dict[str, list[Rows]] = field(default_factory=lambda: defaultdict(list))

    def jobs(self, plan: Plan) -> Iterator[Job]:
        """Yield a job for each run of consecutive replicates that lack the same algorithms.

        A row that failed is not run again.
        """
        lacking = defaultdict(list)
        for name in self.wanted:
            rows = self.gap.rows[name]
            for replicate in rows.without(rows.errors).replicates.tolist():
                lacking[replicate].append(name)
        columns = {column for own in self.wanted.values() for column in own}
        origins = {metric.origin for metric in plan.metrics if metric.column in columns}
        metrics = tuple(metric for metric in plan.metrics if metric.origin in origins)
        narrow = replace(plan, metrics=metrics, keep_predictions=0)
        numbered = enumerate(sorted(lacking))
        for (_, names), stretch in groupby(numbered, lambda at: (at[1] - at[0], lacking[at[1]])):
            numbers = [replicate for _, replicate in stretch]
            yield Job(narrow.only(names), range(numbers[0], numbers[-1] + 1))

    def measured(self) -> dict[str, Rows]:
        """Each algorithm's new columns for all the file's replicates, with NaN in failed rows."""
        filled = {}
        for name, names in self.wanted.items():
            numbers, new = self.gap.rows[name].replicates, Rows.merge(self.parts[name], names)
            columns = {column: np.full(len(numbers), math.nan) for column in names}
            for column, values in columns.items():
                values[np.isin(numbers, new.replicates)] = new.columns[column]
            filled[name] = Rows(numbers, columns, warnings=new.warnings)
        return filled


def backfill(store: Store, plans: Sequence[Plan], pool: Pool) -> bool:
    """Add the missing metrics to the stored rows. Return whether the rows must be read again."""
    by_name = {plan.name: plan for plan in plans}
    fillings = [_Filling(gap, _wanted(gap, by_name.get(gap.scenario))) for gap in store.gaps]
    owners, jobs = {}, []
    for filling in (filling for filling in fillings if filling.wanted):
        for job in filling.jobs(by_name[filling.gap.scenario]):
            owners[job.plan] = filling
            filling.awaited += len(job.replicates)
            jobs.append(job)
    idle = [f for f in fillings if not f.awaited and (f.wanted or store.has_new_columns)]

    def gather(plan: Plan, block: Block) -> list[Job]:
        filling = owners[plan]
        for name, rows in block.rows.items():
            _check(store, filling.gap, name, rows)
            filling.parts[name].append(rows)
        filling.awaited -= len(block.replicates)
        if not filling.awaited:
            store.amend(filling.gap, filling.measured())
            filling.parts.clear()
        return []

    if jobs:
        names = dict.fromkeys(c for f in fillings for own in f.wanted.values() for c in own)
        pool.progress.inform(f"the stored replicates are run again to measure {', '.join(names)}")
        pool.run_jobs(jobs, gather)
    if any(filling.awaited for filling in fillings):
        raise KeyboardInterrupt
    for filling in idle:
        store.amend(filling.gap, filling.measured())
    return bool(jobs or idle) or store.has_new_columns


def _wanted(gap: Gap, plan: Plan | None) -> dict[str, list[str]]:
    """The columns that the stored file lacks and this study measures, by algorithm."""
    if plan is None:
        return {}
    measured = column_names(plan.metrics)
    lacking = {a.name: gap.lacks.get(a.name, []) for a in plan.algorithms}
    wanted = {name: [c for c in own if c in measured] for name, own in lacking.items()}
    return {name: own for name, own in wanted.items() if own}


def _check(store: Store, gap: Gap, name: str, new: Rows) -> None:
    """Refuse new values unless the repeated fit gave the same counts as the stored fit."""
    if new.retry:
        number = min(new.retry)
        raise InputError(
            f"{name} could not be run again on replicate {number} of {gap.scenario!r}: "
            f"{new.errors.get(number) or new.warnings[number][-1]}. "
            "Fix the error, then run the same command again."
        )
    old = gap.rows[name].take(np.isin(gap.rows[name].replicates, new.replicates))
    same = [np.isclose(old.columns[c], new.columns[c], rtol=1e-12) for c in DATASET_COLUMNS]
    same += [*np.concatenate(np.isclose(old.confusion().cells, new.confusion().cells, rtol=1e-12))]
    if len(differing := new.replicates[~np.all(same, axis=0)]):
        number = int(differing[0])
        outcome = (
            f"fails ({new.errors[number]})"
            if number in new.errors
            else "gives other counts than the stored ones"
        )
        store.refuse(
            [
                f"to add a metric, {name} was run again on replicate {number} of "
                f"{gap.scenario!r}, where it now {outcome}"
            ]
        )
