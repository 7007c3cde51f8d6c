"""One scenario's rows so far, and what is still missing."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from simulation_infrastructure.analysis.deciding import DecidingRule
from simulation_infrastructure.analysis.stopping import StoppingRule
from simulation_infrastructure.common.errors import listed, option
from simulation_infrastructure.metrics.cases import Confusion
from simulation_infrastructure.numerics import Ints
from simulation_infrastructure.planning.components import components_of
from simulation_infrastructure.planning.plan import Plan, PlannedAlgorithm
from simulation_infrastructure.records.rows import (
    STRAY_RANDOMNESS,
    Block,
    KeptByReplicate,
    Rows,
    column_names,
)
from simulation_infrastructure.records.study import AlgorithmRecord, ScenarioRecord
from simulation_infrastructure.replicates.block import FittedBlock
from simulation_infrastructure.replicates.scoring import tested_cases

_STALLED_LAG = 0.05


class Job(NamedTuple):
    """Consecutive replicates of one plan that are still to be computed."""

    plan: Plan
    replicates: range
    fitted: Sequence[FittedBlock] = ()
    """For a bootstrap, the parent scenario's predictions. Without them, the job fits again."""


class Ledger:
    """Collects one scenario's blocks, says which jobs are left, and makes the scenario's record."""

    def __init__(
        self,
        plan: Plan,
        factors: Mapping[str, object],
        requested: int,
        stop: StoppingRule | DecidingRule | None = None,
    ) -> None:
        self.plan, self.factors, self.requested = plan, factors, requested
        self._stop, self._outstanding = stop, 0
        self._looks = stop.looks if stop else 1
        self._stopped_at: dict[str, int] = {}
        self._stopping_note, self._has_missed_target = "", False
        self.sample: list[list[float]] = []
        self.notes: list[str] = []
        self._parts: dict[str, list[Rows]] = {algorithm.name: [] for algorithm in plan.algorithms}
        self._kept: dict[str, KeptByReplicate] = {name: {} for name in self._parts}
        self._earlier_rows: dict[str, Rows] = {}
        """The rows whose predictions are to be kept, as they were before the latest jobs."""

    def add(self, block: Block) -> None:
        for name in block.rows.keys() & self._parts.keys():
            self._parts[name].append(block.rows[name])
        for name in block.kept.keys() & self._kept.keys():
            self._kept[name] |= block.kept[name]
        self.sample = self.sample or block.sample
        if block.used_global_random and STRAY_RANDOMNESS not in self.notes:
            self.notes.append(STRAY_RANDOMNESS)

    def restore(self, block: Block) -> None:
        """Add an earlier run's block. Rows that failed because of the machine count as missing."""
        names, classes = column_names(self.plan.metrics), self.plan.design.classes
        results = {
            name: replace(rows.without(rows.retry).only(names), classes=classes)
            for name, rows in block.rows.items()
        }
        self.add(replace(block, rows=results))

    def next_jobs(self) -> list[Job]:
        """Return the jobs for the missing rows, or for more rows that the stopping rule wants."""
        while not (jobs := self._missing()) and self._stop is not None:
            record = self.record()
            if (size := self._stop.next_size(record)) is not None:
                stopping = dict.fromkeys(self._stop.settled(record), self.requested)
                self._stopped_at = stopping | self._stopped_at
                self.requested = size
            else:
                self._stopping_note = self._stop.note(record)
                self._has_missed_target = self._stop.is_missed(record)
                self._stopping_note += self._population_advice() * self._has_missed_target
                self._stop = None
        self._outstanding = sum(len(job.replicates) for job in jobs)
        if count := self.plan.keep_predictions:
            self._earlier_rows = {name: self.rows(name).first(count) for name in self.started()}
        return jobs

    def _population_advice(self) -> str:
        if self.plan.design.points or not self.plan.source.knows_truth:
            return ""
        return f" {option('test_on', 'population')} often needs far fewer replicates."

    def _wanted(self, name: str) -> int:
        return self._stopped_at.get(name, self.requested)

    def news(self, block: Block) -> Block:
        """Return the block without the rows that were computed again only for their predictions."""
        rows = dict(block.rows)
        for name in block.rows.keys() & self._earlier_rows.keys():
            held = self._earlier_rows[name]
            if (is_repeated := np.isin(held.replicates, block.replicates)).any():
                note = (
                    f"{name} gave other numbers when it was fitted again for its predictions, "
                    "so the kept predictions do not match its stored rows."
                )
                if not held.take(is_repeated).agrees_with(rows.pop(name)):
                    self.notes += [note] * (note not in self.notes)
        return replace(block, rows=rows)

    def finish(self, block: Block) -> list[Job]:
        """Add a newly computed block, and return any further jobs that the stopping rule wants."""
        self.add(block)
        self._outstanding -= len(block.replicates)
        return self.next_jobs() if self._stop and not self._outstanding else []

    def alerts(self) -> list[str]:
        """Return the notes that the user should also get as warnings."""
        return [self._stopping_note] * self._has_missed_target + self._doubts()

    def _doubts(self) -> list[str]:
        return self.notes + self._size_notes() + self._sameness_notes()

    def started(self) -> list[str]:
        """Return the names of the algorithms that have any rows."""
        return [name for name in self._parts if len(self.rows(name))]

    def rows(self, name: str) -> Rows:
        """Return an algorithm's rows on the requested replicates, even if more are stored."""
        parts = self._parts[name]
        if len(parts) != 1:
            parts.sort(key=lambda part: part.replicates[:1].tolist())
            parts[:] = [
                Rows.merge(parts, column_names(self.plan.metrics), self.plan.design.classes)
            ]
        return parts[0].first(self._wanted(name))

    def _missing(self) -> list[Job]:
        """Return a job for each missing range of replicates, with the algorithms that lack it."""
        if not any(self._parts.values()):
            return [Job(self.plan, range(self.requested))]
        have = {name: self._complete(name) for name in self._parts}
        edges = {0, self.requested, *self._stopped_at.values()}
        for numbers in filter(len, [*have.values(), *(self.rows(n).replicates for n in have)]):
            (gaps,) = (np.diff(numbers) > 1).nonzero()
            edges.update(numbers[[0, *(gaps + 1)]].tolist(), (numbers[[*gaps, -1]] + 1).tolist())
        jobs = []
        for start, stop in pairwise(sorted(edges)):
            lacking = {n for n in have if start not in have[n] and start < self._wanted(n)}
            if lacking:
                jobs.append(Job(self.plan.only(lacking), range(start, stop)))
        return jobs

    def _complete(self, name: str) -> Ints:
        """Return the replicates that have their row, and any predictions that are to be kept."""
        rows = self.rows(name)
        wanted = rows.first(self.plan.keep_predictions).replicates.tolist()
        return rows.without(set(wanted) - self._kept[name].keys() - rows.errors.keys()).replicates

    def record(self) -> ScenarioRecord:
        source = self.plan.source
        return ScenarioRecord(
            name=self.plan.name,
            description=source.description,
            factors=dict(self.factors),
            first_class_weight=source.first_class_weight,
            knows_truth=source.knows_truth,
            design=source.design,
            requested=self.requested,
            algorithms=[self._algorithm_record(algorithm) for algorithm in self.plan.algorithms],
            notes=[
                *source.remarks.notes,
                *self.plan.notes,
                *self._metric_notes(),
                *self._weight_notes(),
                *self._reference_notes(),
                *self._stalling_notes(),
                *self._doubts(),
                *self._repeat_notes(),
            ],
            sample=self.sample,
            merged_classes=source.merged_classes,
            stopping_note=self._stopping_note,
            looks=self._looks,
            components=components_of(source.builder.recipe),
        )

    def _metric_notes(self) -> list[str]:
        """Return the metrics' notes on a table, judged from the test rows of the first repeat."""
        plan = self.plan
        if plan.design.is_simulation or plan.design.parent:
            return []
        cases = tested_cases(plan, 0)
        return [
            note for metric in plan.metrics for note in metric.on(plan.design.classes).notes(cases)
        ]

    def _weight_notes(self) -> list[str]:
        names = [a.name for a in self.plan.algorithms if self.plan.ignores_weights(a)]
        if not names:
            return []
        return [
            f"For {listed(names)}, the learner takes no weights, so it is fitted without them. "
            "The scores do use the weights, but its probabilities describe the sample, and not "
            "the population."
        ]

    def _repeat_notes(self) -> list[str]:
        note = (
            "Every repeat has the same split, so repeats change nothing but the algorithms' own "
            "random numbers."
        )
        return [note] if self.plan.design.repeats_alike and self.requested > 1 else []

    def _algorithm_record(self, algorithm: PlannedAlgorithm) -> AlgorithmRecord:
        reference, count = (
            algorithm.reference,
            min(self.plan.keep_predictions, self._wanted(algorithm.name)),
        )
        names = (a.name for a in (algorithm, *self.plan.algorithms) if a.step is reference)
        reference_name = next(names, repr(reference.builder.recipe))
        return AlgorithmRecord(
            name=algorithm.name,
            description=repr(algorithm.step.builder.recipe),
            factors=dict(algorithm.factors),
            gives_posteriors=algorithm.step.gives_posteriors,
            reference=reference_name if reference.gives_posteriors else None,
            rows=self.rows(algorithm.name),
            gives_scores=algorithm.step.gives_scores and algorithm.ranks_by_scores,
            role=algorithm.role,
            uncorrected=self.plan.uncorrected(algorithm),
            stopped_at=self._stopped_at.get(algorithm.name),
            ignores_weights=self.plan.ignores_weights(algorithm),
            components=components_of(algorithm.step.builder.recipe),
            kept={i: kept for i, kept in self._kept[algorithm.name].items() if i < count},
        )

    def _reference_notes(self) -> list[str]:
        first = self.plan.algorithms[0]
        if first.declares_reference or not (
            self.plan.measures_iloss and first.step.gives_posteriors
        ):
            return []
        return [
            f"The iloss of {first.name} is 0 only because {first.name} is its own reference: it "
            "is listed first and has no uncorrected() method. Add that method, or name another "
            "algorithm as its reference."
        ]

    def _stalling_notes(self) -> list[str]:
        names = [a.name for a in self.plan.algorithms if self._may_have_stalled(a)]
        if not names:
            return []
        return [
            "With a class this rare, the default tuner's steps can be too coarse for "
            f"{listed(names)}, and tuning then stops at a cut that misses too much of the rare "
            'class. To try every cut, give the algorithm the argument tuner = "exact".'
        ]

    def _may_have_stalled(self, algorithm: PlannedAlgorithm) -> bool:
        """Whether tuning may have stalled, which shows as a lag in the minority class's recall."""
        if math.isinf(algorithm.stalling_ratio) or self.plan.n_classes > 2:
            return False
        rows = self.rows(algorithm.name)
        recalls = Confusion(np.nansum(rows.confusion().cells, axis=-1)).recalls
        if math.isnan(lag := recalls[0] - recalls[1]):
            return False
        share = np.nanmean(rows.columns["train_prevalence"])
        if share > 0.5:
            share, lag = 1 - share, -lag
        return bool(1 - share >= algorithm.stalling_ratio * share and lag > _STALLED_LAG)

    def _sameness_notes(self) -> list[str]:
        """Return a note if every replicate has the same counts, which chance cannot explain."""
        counts = np.concatenate(self.rows(self.plan.algorithms[0].name).confusion().cells)
        if (
            not self.plan.design.is_simulation
            or self.plan.design.points
            or counts.shape[1] < 10
            or not counts[:, 0].all()
            or np.any(counts != counts[:, :1])
        ):
            return []
        return [
            "Every replicate gave the same result. Check that the DGP draws its data from the "
            "seed that sample is given."
        ]

    def _size_notes(self) -> list[str]:
        source = self.plan.source
        sizes = self.rows(self.plan.algorithms[0].name).columns["n_training"]
        other = sizes[(sizes != source.n_train_samples) & ~np.isnan(sizes)]
        if not (source.design.is_simulation and len(other)):
            return []
        return [
            f"The DGP's n_train_samples is {source.n_train_samples}, but {len(other)} of "
            f"{len(sizes)} replicates had another number of training rows, such as {other[0]:.0f}."
        ]
