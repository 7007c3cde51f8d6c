"""Runs `solve`: one search for each scenario and algorithm, all in rounds on one pool."""

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from simulation_infrastructure.analysis.crossings import Point
from simulation_infrastructure.analysis.paired import paired_gaps
from simulation_infrastructure.analysis.search import Finding, Search
from simulation_infrastructure.analysis.summaries import Summary
from simulation_infrastructure.common.errors import InputError, listed, option, unknown
from simulation_infrastructure.numerics import Floats
from simulation_infrastructure.planning.plan import Plan
from simulation_infrastructure.planning.remarks import remark_on
from simulation_infrastructure.planning.seeds import MOST_REPLICATES
from simulation_infrastructure.records.rows import Block
from simulation_infrastructure.replicates.ledger import Job, Ledger
from simulation_infrastructure.reporting.document import with_error
from simulation_infrastructure.reporting.solutions import Solution
from simulation_infrastructure.runner import Pool
from simulation_infrastructure.scenarios import SimulationScenario
from simulation_infrastructure.studies.questions import Question

_MANY_MISSING = 0.05
_ENOUGH_TO_SEE_TAILS = 100


def solve_all(question: Question, baseline: str | None, pool: Pool) -> list[Solution]:
    solvers = list(_solvers(question, baseline, pool))
    outstanding = 0
    ledgers: dict[Plan, Ledger] = {}

    def next_round() -> list[Job]:
        nonlocal outstanding
        jobs = [job for solver in solvers for job in solver.next_jobs()]
        ledgers.update({own.plan: own for solver in solvers for own in solver.ledgers.values()})
        outstanding = sum(len(job.replicates) for job in jobs)
        return jobs

    def gather(plan: Plan, block: Block) -> list[Job]:
        nonlocal outstanding
        ledgers[plan].add(block)
        outstanding -= len(block.replicates)
        # Wait until no worker is busy: planning calls plug-ins, which may use a global generator.
        return [] if outstanding else next_round()

    pool.run_jobs(next_round(), gather)
    if outstanding:
        raise KeyboardInterrupt
    return [solver.solution() for solver in solvers]


def _solvers(question: Question, baseline: str | None, pool: Pool) -> Iterator["_Solver"]:
    plans = []
    for scenario in question.study.scenarios:
        plans.append(plan := question.plan(scenario, question.axis(scenario).low))
        if not plan.design.is_simulation:
            raise InputError(
                f"scenario {scenario.name!r} is a cross-validation, whose repeats share their "
                "rows, and solve needs independent datasets. Use a DGP, such as FromData."
            )
        record = Ledger(plan, {}, 0).record()
        names = [algorithm.name for algorithm in record.algorithms]
        if baseline is not None and baseline not in names:
            raise unknown(f"baseline for scenario {scenario.name!r}", baseline, names)
        if names == [baseline]:
            raise InputError(
                f"{baseline} is the baseline and the only algorithm. Add another algorithm."
            )
        lacking = [a.name for a in record.algorithms if not record.offers(a, question.metric)]
        lack = f"{question.metric.name} is not available in scenario {scenario.name!r}"
        if baseline in lacking or {*lacking, baseline} >= set(names):
            raise InputError(
                f"{lack} for {listed(lacking)}: the metric needs probabilities that the algorithm "
                "or the DGP does not give. Choose another metric."
            )
        if lacking:
            pool.progress.warn(f"{lack} for {listed(lacking)}, so only the others are solved for.")
        for name in names:
            if name != baseline and name not in lacking:
                yield _Solver(question, scenario, name, baseline)
    remark_on(plans, pool.progress)


class _Solver:
    """The search for one scenario and algorithm, with the rows of each value that it has tried."""

    def __init__(
        self, question: Question, scenario: SimulationScenario, algorithm: str, baseline: str | None
    ) -> None:
        self._question, self._scenario = question, scenario
        self._algorithm, self._baseline = algorithm, baseline
        self._names = [algorithm] if baseline is None else [algorithm, baseline]
        self._axis = question.axis(scenario)
        self._search = Search(self._axis, question.precision, question.cap, self._point)
        self._rounds = self._search.rounds()
        self._finding: Finding | None = None
        self._points: dict[float, Point] = {}
        self._drawn = 0
        self.ledgers: dict[float, Ledger] = {}

    def next_jobs(self) -> list[Job]:
        if self._finding:
            return []
        try:
            wanted = next(self._rounds)
        except StopIteration as end:
            self._finding = end.value
            return []
        jobs = []
        for value, count in wanted.items():
            if value not in self.ledgers:
                plan = self._question.plan(self._scenario, value).only(self._names)
                self.ledgers[value] = Ledger(plan, {}, MOST_REPLICATES)
            # Replicates are numbered through the whole search, so no two points share a dataset.
            jobs.append(Job(self.ledgers[value].plan, range(self._drawn, self._drawn + count)))
            self._drawn += count
            self._points.pop(value, None)
        return jobs

    def solution(self) -> Solution:
        assert self._finding
        question, (outcome, crossing) = self._question, self._finding
        value = low = high = math.nan
        near = list(self.ledgers)
        if crossing:
            value, (low, high) = (
                self._axis.setting(crossing.position),
                self._axis.interval(crossing),
            )
            distances = {v: abs(self._axis.position(v) - crossing.position) for v in near}
            reach = max(crossing.high - crossing.low, min(distances.values()))
            near = [v for v in near if distances[v] <= reach]
        has_failed = any(
            len(self._errors(name, self.ledgers)) == self._drawn for name in self._names
        )
        notes = [] if has_failed else self._outcome_notes(self._finding, (high - low) / 2)
        notes += self._missing_notes(near) + self._small_test_set_notes(near)
        notes += self._tail_notes(near) if crossing else []
        notes += self.ledgers[max(near, key=self._search.spent.__getitem__)].alerts()
        if question.parameter in self._scenario.factors:
            notes.append(
                f"The scenario's own {question.parameter} is ignored, because the search varies it."
            )
        return Solution(
            *(self._scenario.name, self._algorithm, question.parameter, self._quantity()),
            *(question.target, value, low, high),
            self._drawn,
            "failed" if has_failed else outcome,
            tuple(notes),
        )

    def _values(self, value: float) -> Floats:
        """The metric, or its paired difference, on the replicates where it is defined."""
        ledger, metric = self.ledgers[value], self._question.metric
        rows = ledger.rows(self._algorithm)
        if self._baseline is None:
            values = rows.values(metric)
        else:
            values = paired_gaps(rows, ledger.rows(self._baseline), metric)
        return values[np.isfinite(values)]

    def _point(self, value: float) -> Point:
        if value not in self._points:
            summary = Summary(self._values(value), 0, is_available=True, has_mcse=True)
            estimate, mcse = summary.estimate(self._question.study.view.statistic)
            gap = estimate - self._question.target
            self._points[value] = Point(self._axis.position(value), gap, mcse, summary.n)
        return self._points[value]

    def _errors(self, name: str, values: Iterable[float]) -> dict[int, str]:
        return {i: text for v in values for i, text in self.ledgers[v].rows(name).errors.items()}

    def _quantity(self) -> str:
        metric, statistic = self._question.metric, self._question.study.view.statistic
        if self._baseline is None:
            return f"{statistic} {'of ' * (statistic == 'sd')}{metric.name}"
        distance = f"'s distance from {metric.better:g}" if isinstance(metric.better, float) else ""
        difference = f"{statistic} {'of the ' * (statistic == 'sd')}difference"
        return f"{difference} from {self._baseline} in {metric.name}{distance}"

    def _reading(self, value: float) -> str:
        point = self._point(value)
        shown = with_error(point.gap + self._question.target, point.mcse, 3)
        return f"{shown if point.n else 'undefined'} at {_shown(value)}"

    def _outcome_notes(self, finding: Finding, half_width: float) -> list[str]:
        question, axis, scanned = self._question, self._axis, self._search.scanned
        found = [[axis.setting(p.position) for p in pair] for pair in self._search.scan_brackets()]
        ends = (
            f"The ends of the range gave {self._reading(axis.low)} and "
            f"{self._reading(axis.high)}, with the standard error in brackets."
        )
        cap, more = f"The cap of {question.cap:,} replicates", f"Raise {option('replicates')}"
        notes = []
        if finding.outcome == "several":
            places = listed(f"from {_shown(left)} to {_shown(right)}" for left, right in found)
            notes.append(
                f"The range holds several crossings of the target: {places}. "
                "Narrow the range to one of them."
            )
        elif finding.outcome == "none":
            notes.append(
                f"No crossing of the target was found in the range. {ends} "
                "Widen the range beyond the end that is nearer the target, or change the target."
            )
        elif finding.outcome == "capped" and not finding.crossing:
            notes.append(f"{cap} was reached before any crossing was found. {ends} {more}.")
        elif finding.outcome == "capped" and half_width > question.precision:
            notes.append(
                f"{cap} ended the search. The interval's half-width is {half_width:.3g}, and the "
                f"precision asked for is {question.precision:g}. {more} for a narrower interval."
            )
        elif finding.outcome == "capped":
            notes.append(f"{cap} was reached before the interval was confirmed. {more}.")
        unclear = [
            self._reading(value)
            for value in scanned
            if self._point(value).is_usable and not self._point(value).side
            if not any(left <= value <= right for left, right in found)
        ]
        if unclear:
            notes.append(f"Noise could hide a crossing near these estimates: {listed(unclear)}.")
        return notes

    def _missing_notes(self, near: Sequence[float]) -> list[str]:
        drawn = sum(self._search.spent[value] for value in near)
        missing = drawn - sum(self._point(value).n for value in near)
        notes = []
        if missing > _MANY_MISSING * drawn:
            notes.append(
                f"{missing:,} of the {drawn:,} replicates from {_shown(min(near))} to "
                f"{_shown(max(near))} are undefined or failed. They are left out, which can bias "
                "the answer."
            )
        elif unusable := [_shown(v) for v in self._search.scanned if not self._point(v).is_usable]:
            notes.append(f"Nearly all values are undefined or failed at {listed(unusable)}.")
        for name in self._names:
            if errors := self._errors(name, self.ledgers):
                count = f"{len(errors):,} of {self._drawn:,} replicates"
                first = errors[min(errors)].rstrip(".")
                notes.append(f"{name} failed on {count}. The first error was {first}.")
        return notes

    def _small_test_set_notes(self, near: Sequence[float]) -> list[str]:
        metric = self._question.metric
        confusions = [self.ledgers[value].rows(self._algorithm).confusion() for value in near]
        rarer = np.concatenate([confusion.actual.min(axis=0) for confusion in confusions])
        rarer = rarer[~np.isnan(rarer)]
        if self._question.study.points or not len(rarer) or rarer.mean() >= metric.unbiased_from:
            return []
        plan = self.ledgers[near[0]].plan
        which = "rarer" if plan.n_classes == 2 else "rarest"
        on_population = f", or use {option('test_on', 'population')}" * plan.source.knows_truth
        return [
            f"A small test set biases the {metric.family.replace('_', ' ')}, and so the answer. "
            f"The test sets have about {rarer.mean():.0f} rows of the {which} class: raise "
            f"n_test_samples until they have {metric.unbiased_from}{on_population}."
        ]

    def _tail_notes(self, near: Sequence[float]) -> list[str]:
        values = np.concatenate([self._values(value) for value in near])
        if self._question.study.view.statistic == "median" or len(values) < _ENOUGH_TO_SEE_TAILS:
            return []
        squares = (values - values.mean()) ** 2
        if squares.max() <= squares.sum() / 2:
            return []
        return [
            f"One value near the answer, {values[squares.argmax()]:.3g}, makes most of the "
            "variance. With such heavy tails, the interval cannot be trusted. Use "
            f"{option('statistic', 'median')}."
        ]


def _shown(value: float) -> str:
    return str(value) if isinstance(value, int) else f"{value:.4g}"
