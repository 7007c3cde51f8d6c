"""A study: everything that decides the numbers, and nothing about where they are computed."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import cast, get_args

from simulation_infrastructure.analysis.deciding import DECIDED, FIRST_LOOK, LAST_LOOK, DecidingRule
from simulation_infrastructure.analysis.stopping import DEFAULT_CAP, DEFAULT_MINIMUM, StoppingRule
from simulation_infrastructure.analysis.views import (
    Margin,
    changed_view,
    check_baseline,
    check_statistic,
)
from simulation_infrastructure.common.designs import Intervals, Ranking
from simulation_infrastructure.common.errors import (
    InputError,
    check_choice,
    check_integer,
    check_number,
    chosen_by_name,
    command_line,
    located,
    option,
    unknown,
)
from simulation_infrastructure.executors.time_limit import time_limit
from simulation_infrastructure.metrics.lookup import (
    CALIBRATION,
    DEFAULT_METRICS,
    MetricChoice,
    measured_as,
    resolve_metrics,
)
from simulation_infrastructure.metrics.metric import TRIAL, Metric
from simulation_infrastructure.planning.global_random import global_state_kept
from simulation_infrastructure.planning.plan import Plan
from simulation_infrastructure.planning.planner import keys_of
from simulation_infrastructure.planning.references import NamedReference
from simulation_infrastructure.planning.seeds import MOST_REPLICATES
from simulation_infrastructure.protocols import Params
from simulation_infrastructure.records.study import StudyRecord, View
from simulation_infrastructure.scenarios import SimulationScenario, plan_scenario
from simulation_infrastructure.studies.metric_names import load_metrics
from simulation_infrastructure.studies.option_checks import check_options, no_stopping
from simulation_infrastructure.studies.trial_pilot import with_keys_found

ENGINES = ("compiled", "sklearn")
_POINTS, _FEWEST_POINTS, _MOST_POINTS = 2048, 16, 2**22


@dataclass(frozen=True)
class Study:
    name: str
    scenarios: Sequence[SimulationScenario]
    metrics: tuple[Metric, ...] = field(default_factory=lambda: resolve_metrics(DEFAULT_METRICS))
    seed: int | None = None
    engine: str = "compiled"
    aim: str = ""
    published: str = ""
    view: View = field(default_factory=View)
    stop: StoppingRule | DecidingRule | None = None
    points: int = 0
    """The number of points that stand for the population. With 0, test rows are scored."""
    ranking: Ranking = "within folds"
    origin: str = ""
    """The study file, for error messages."""
    references: Mapping[str, NamedReference] = field(default_factory=dict)
    goal: str = ""
    keep_predictions: int | None = None
    """How many replicates keep their predictions. If None: as stored, or `kept_by_default`."""
    kept_by_default: int = 0
    resamples: bool = False
    """Whether the tables are resampled for intervals, if there is a baseline."""
    intervals: Intervals = ""
    """How the tables are resampled. If empty, a stored run decides, or else `usual_intervals`."""
    usual_intervals: Intervals = ""
    """The default for `intervals`. If it is empty too, the choice depends on the learners."""
    by: str | None = None
    """The column within whose values the recommended algorithm is scored."""
    timeout: float | None = None
    """The study file's timeout, which applies if the run is given no other."""
    notes: tuple[str, ...] = ()
    """Notes to print under each scenario's table."""

    def adjusted(
        self,
        replicates: int | None = None,
        seed: int | None = None,
        metrics: MetricChoice | None = None,
        engine: str | None = None,
        scenarios: str | Iterable[str] | None = None,
    ) -> "Study":
        """The study, changed by each setting that is not None."""
        chosen = chosen_by_name("scenario", self.scenarios, scenarios)
        if replicates is not None:
            chosen = [replace(scenario, n_simulations=replicates) for scenario in chosen]
        return replace(
            self,
            scenarios=chosen,
            seed=self.seed if seed is None else seed,
            metrics=self.metrics
            if metrics is None
            else load_metrics(metrics, Path(), self.metrics),
            engine=engine or self.engine,
        )

    @global_state_kept()
    def keyed(self) -> "Study":
        """The study with a metric for each key that a function of a Trial returns.

        Finding the keys takes a pilot run.
        """
        if all(metric.needs != TRIAL for metric in self.metrics):
            return self
        with located(self.origin) if self.origin else nullcontext(), time_limit(self.timeout):
            return replace(self, metrics=with_keys_found(self.metrics, self._plans()))

    def titled(self, name: str | None, aim: str | None) -> "Study":
        for key, text in (("name", name), ("aim", aim)):
            if text is not None and not (isinstance(text, str) and text.strip()):
                raise InputError(f"{key} must be some text, got {text!r}.")
        return replace(self, name=name or self.name, aim=aim or self.aim)

    def viewed(
        self,
        baseline: str | None,
        margin: Margin | None,
        statistic: str | None,
        layout: str | None = None,
    ) -> "Study":
        return replace(
            self, view=changed_view(self.view, self.metrics, baseline, margin, statistic, layout)
        )

    def keeping(self, replicates: int | None, default: int = 0) -> "Study":
        """The study, keeping the test predictions of this many replicates."""
        if replicates is None:
            return replace(self, kept_by_default=default)
        check_integer("keep_predictions", replicates, 0, MOST_REPLICATES)
        return replace(self, keep_predictions=int(replicates))

    def tested_on(self, test_on: str | None, points: int | None) -> "Study":
        """The study, scored on test rows or on the population. None leaves a choice as it is."""
        if test_on is not None:
            check_choice("test_on", test_on, ("rows", "population"))
        if test_on == "rows" or (test_on is None and not self.points):
            if points is not None:
                raise InputError(
                    f"{option('points', points)} is only for scoring on the population. Add "
                    f"{option('test_on', 'population')}, or leave the points out."
                )
            return replace(self, points=0)
        points = self.points or _POINTS if points is None else points
        check_integer("points", points, _FEWEST_POINTS, _MOST_POINTS)
        return replace(self, points=int(points))

    def until(
        self, targets: Mapping[str, float] | str | None, minimum: int | None, cap: int | None
    ) -> "Study":
        """Run until the MCSEs meet `targets`, which is a dict by metric, or until "decided"."""
        if targets is None:
            if minimum is not None:
                raise InputError(
                    f"{option('min_replicates', minimum)} needs a target to run until. Add "
                    f"{option('until')}, or fix the number with {option('replicates', minimum)}."
                )
            return self
        if targets == DECIDED:
            return self._until_decided(*_minimum_and_cap(minimum, cap, FIRST_LOOK, LAST_LOOK))
        if not isinstance(targets, Mapping) or not targets:
            raise InputError(f"until must be 'decided', or like {{'gm': 0.002}}, got {targets!r}.")
        if DECIDED in targets:
            raise InputError("until takes either 'decided' or targets for the MCSE. Keep one.")
        wanted = resolve_metrics(list(targets), self.metrics)
        for name, target in targets.items():
            check_number(f"the target MCSE of {name}", target, 0, math.inf, "()")
        minimum, cap = _minimum_and_cap(minimum, cap, DEFAULT_MINIMUM, DEFAULT_CAP)
        pairs = tuple(zip(wanted, map(float, targets.values()), strict=True))
        metrics = self.metrics + tuple(metric for metric in wanted if metric not in self.metrics)
        stop = StoppingRule(pairs, self.view.statistic, cap)
        return replace(self.adjusted(minimum), metrics=metrics, stop=stop)

    def _until_decided(self, first: int, cap: int) -> "Study":
        if self.view.baseline is None:
            raise InputError(
                f"{option('until', DECIDED)} runs until the verdicts against a baseline are "
                f"decided. Add {option('baseline')}, with the mean or the median as the statistic."
            )
        return replace(self.adjusted(first), stop=DecidingRule(self.empty_record(), first, cap))

    def empty_record(self) -> StudyRecord:
        seed = None if self.seed is None else int(self.seed)
        record = StudyRecord(
            self.name, self.aim, seed, self.engine, self.metrics, [], goal=self.goal
        )
        return replace(record, command=command_line.get(), published=self.published, view=self.view)

    @global_state_kept()
    def plans(self) -> list[Plan]:
        """Validate everything, and plan each scenario."""
        with located(self.origin) if self.origin else nullcontext(), time_limit(self.timeout):
            plans = self._plans()
        check_statistic(self.view, (plan.design for plan in plans))
        check_baseline(self.view, ((a.name, p.uncorrected(a)) for p in plans for a in p.algorithms))
        return plans

    def requests(self, plans: Sequence[Plan]) -> list[tuple[Plan, Params, int]]:
        """Each plan to run, with its factors and its number of replicates. Companions come last."""
        resamples: list[tuple[Plan, Params, int]] = []
        if self.resamples and self.view.baseline is not None:
            from simulation_infrastructure.studies import companions

            plans = [
                companions.with_intervals_settled(plan, self.metrics, self.usual_intervals)
                for plan in plans
            ]
            resamples = [(plan, {}, count) for plan, count in companions.companions(plans)]
        own = zip(plans, self.scenarios, strict=True)
        requests = [(plan, scenario.factors, int(scenario.n_simulations)) for plan, scenario in own]
        return requests + resamples

    @property
    def _needs_predictions(self) -> bool:
        return any(metric.constraint for metric in self.metrics if metric.name == self.goal)

    @property
    def predictions_wanted(self) -> int | None:
        """How many replicates should keep their predictions. If None, a stored run decides."""
        are_needed = self._needs_predictions or self.by is not None
        return 1 if self.keep_predictions is None and are_needed else self.keep_predictions

    def with_intervals(self, intervals: str | None) -> "Study":
        if intervals is None:
            return self
        check_choice("intervals", intervals, get_args(Intervals)[1:])
        return replace(self, intervals=cast(Intervals, intervals))

    def _plans(self) -> list[Plan]:
        if self.seed is not None:
            check_integer("seed", self.seed, 0, 2**63 - 1)
        check_choice("engine", self.engine, ENGINES)
        if not self.scenarios:
            raise InputError("the study has no scenarios. Give at least one.")
        known: dict[object, Plan] = {}
        plans = [
            plan_scenario(s, known, self.references, self.view.baseline) for s in self.scenarios
        ]
        keys = {
            key: None
            for plan in known.values()
            for a in plan.algorithms
            for key in keys_of(a.name, a.factors)
        }
        for key in self.references:
            if key not in keys:
                raise unknown("algorithm in references", key, keys)
        for name, count in Counter(plan.name for plan in plans).items():
            if count > 1:
                raise InputError(
                    f"duplicate scenario name: {count} scenarios are called {name!r}. Give each "
                    "scenario its own name."
                )
        if self.stop and not all(plan.design.is_simulation for plan in plans):
            raise no_stopping("until")
        for plan in plans:
            with located(plan.name):
                check_options(plan, self.metrics, self.points, self.intervals)
        if self._needs_predictions and self.keep_predictions == 0:
            raise InputError(
                f"the cut for {self.goal} is chosen from the test predictions, so they must be "
                f"kept. Leave out {option('keep_predictions', 0)}."
            )
        seed = None if self.seed is None else int(self.seed)
        kept = self.kept_by_default if self.keep_predictions is None else self.keep_predictions
        return [
            replace(
                p.with_design(ranking=self.ranking, intervals=self.intervals).scored_on(
                    self.points
                ),
                metrics=measured_as(self.metrics + (CALIBRATION if self.goal else ())),
                notes=p.notes + self.notes,
                seed=seed,
                engine=self.engine,
                keep_predictions=kept,
            )
            for p in plans
        ]


def _minimum_and_cap(
    minimum: int | None, cap: int | None, usual_minimum: int, usual_cap: int
) -> tuple[int, int]:
    cap = usual_cap if cap is None else cap
    check_integer("the number of replicates", cap, 1, MOST_REPLICATES)
    minimum = min(usual_minimum, cap) if minimum is None else minimum
    check_integer("the minimum number of replicates", minimum, 1, cap)
    return int(minimum), int(cap)
