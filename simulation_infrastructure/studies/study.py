"""A study: everything that decides the numbers, and nothing about where they are computed."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path

from simulation_infrastructure.analysis.stopping import DEFAULT_CAP, DEFAULT_MINIMUM, StoppingRule
from simulation_infrastructure.analysis.views import (
    Margin,
    changed_view,
    check_baseline,
    check_statistic,
)
from simulation_infrastructure.common.designs import Ranking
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
    split_list,
)
from simulation_infrastructure.metrics.metric import TRIAL, Metric
from simulation_infrastructure.planning.global_random import global_state_kept
from simulation_infrastructure.planning.plan import Plan, PlannedAlgorithm
from simulation_infrastructure.planning.planner import keys_of
from simulation_infrastructure.planning.plugins import load_object
from simulation_infrastructure.planning.references import NamedReference
from simulation_infrastructure.planning.seeds import MOST_REPLICATES
from simulation_infrastructure.protocols import Params
from simulation_infrastructure.records.study import StudyRecord, View
from simulation_infrastructure.scenarios import SimulationScenario, plan_scenario
from simulation_infrastructure.studies.trial_pilot import with_keys_found

ENGINES = ("compiled", "sklearn")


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
    stop: StoppingRule | None = None
    ranking: Ranking = "within folds"
    origin: str = ""
    """The study file, for error messages."""
    references: Mapping[str, NamedReference] = field(default_factory=dict)
    goal: str = ""
    keep_predictions: int | None = None
    """None leaves it to a stored run, and else to `kept_by_default`."""
    kept_by_default: int = 0
    resamples: bool = False
    """Whether, given a baseline, its datasets are resampled for intervals."""
    timeout: float | None = None
    """The study file's, for a run that is given none."""
    notes: tuple[str, ...] = ()
    """For under each scenario's table."""

    def adjusted(
        self,
        replicates: int | None = None,
        seed: int | None = None,
        metrics: MetricChoice | None = None,
        engine: str | None = None,
        scenarios: str | Iterable[str] | None = None,
    ) -> "Study":
        """With the settings that are not None in place of its own."""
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
        """With a metric for each key that a function of a Trial returns, which takes a pilot."""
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
        """With the test predictions of so many replicates kept."""
        if replicates is None:
            return replace(self, kept_by_default=default)
        check_integer("keep_predictions", replicates, 0, MOST_REPLICATES)
        return replace(self, keep_predictions=int(replicates))

    def until(
        self, targets: Mapping[str, float] | None, minimum: int | None, cap: int | None
    ) -> "Study":
        """Run each scenario until the MCSEs meet `targets`, a dict by metric, if there are any."""
        if targets is None:
            if minimum is not None:
                raise InputError(
                    f"a minimum number of replicates needs a target. Add {option('until')}."
                )
            return self
        if not isinstance(targets, Mapping) or not targets:
            raise InputError(f"until must be like {{'gm': 0.002}}, got {targets!r}.")
        wanted = resolve_metrics(list(targets), self.metrics)
        for name, target in targets.items():
            check_number(f"the target MCSE of {name}", target, 0, math.inf, "()")
        cap = DEFAULT_CAP if cap is None else cap
        check_integer("the number of replicates", cap, 1, MOST_REPLICATES)
        minimum = min(DEFAULT_MINIMUM, cap) if minimum is None else minimum
        check_integer("the minimum number of replicates", minimum, 1, cap)
        pairs = tuple(zip(wanted, map(float, targets.values()), strict=True))
        metrics = self.metrics + tuple(metric for metric in wanted if metric not in self.metrics)
        stop = StoppingRule(pairs, self.view.statistic, cap)
        return replace(self.adjusted(minimum), metrics=metrics, stop=stop)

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
        check_baseline(self.view, (entry.name for plan in plans for entry in plan.algorithms))
        return plans

    def requests(self, plans: Sequence[Plan]) -> list[tuple[Plan, Params, int]]:
        """All that is run, with its factors and replicates: `plans`, and then any companions."""
        own = [
            (p, s.factors, int(s.n_simulations)) for p, s in zip(plans, self.scenarios, strict=True)
        ]
        if not self.resamples or self.view.baseline is None:
            return own
        from simulation_infrastructure.studies.companions import companions

        return own + [(plan, {}, count) for plan, count in companions(plans)]

    def _plans(self) -> list[Plan]:
        if self.seed is not None:
            check_integer("seed", self.seed, 0, 2**63 - 1)
        check_choice("engine", self.engine, ENGINES)
        if not self.scenarios:
            raise InputError("the study has no scenarios. Give at least one.")
        known: dict[object, tuple[PlannedAlgorithm, ...]] = {}
        plans = [plan_scenario(scenario, known, self.references) for scenario in self.scenarios]
        keys = {
            key: None
            for group in known.values()
            for a in group
            for key in keys_of(a.name, a.factors)
        }
        for key in self.references:
            if key not in keys:
                raise unknown("algorithm in references", key, keys)
        for name, count in Counter(plan.name for plan in plans).items():
            if count > 1:
                raise InputError(
                    f"duplicate scenario name: {count} are called {name!r}. Give each its own."
                )
        if self.stop and not all(plan.design.is_simulation for plan in plans):
            raise no_stopping("until")
        seed = None if self.seed is None else int(self.seed)
        kept = self.kept_by_default if self.keep_predictions is None else self.keep_predictions
        return [
            replace(
                p.with_design(ranking=self.ranking),
                metrics=measured_as(self.metrics + (CALIBRATION if self.goal else ())),
                notes=self.notes,
                seed=seed,
                engine=self.engine,
                keep_predictions=kept,
            )
            for p in plans
        ]


def no_stopping(name: str) -> InputError:
    return InputError(
        f"{option(name)} is for simulations: cross-validation has no MCSE to run until. Its "
        "repeats reuse the same rows, so more of them cannot remove the doubt in the data. "
        f"Set the repeats with {option('replicates')}, and get intervals with {option('baseline')}."
    )


def load_metrics(
    wanted: MetricChoice, folder: Path, known: Iterable[Metric] = ()
) -> tuple[Metric, ...]:
    """`resolve_metrics`, with each `file.py:function` loaded from `folder`."""
    items = split_list(wanted) if isinstance(wanted, str) else wanted
    if isinstance(items, Iterable):
        items = [load_object(i, folder) if isinstance(i, str) and ":" in i else i for i in items]
    return resolve_metrics(items, known)


def load_goal(wanted: object, folder: Path, known: Iterable[Metric] = ()) -> Metric:
    with located("goal"):
        items = split_list(wanted) if isinstance(wanted, str) else [wanted]
        if len(items) != 1:
            raise InputError(f"this must be one metric, such as 'cost(fn=20)', got {wanted!r}.")
        return load_metrics(items, folder, known)[0]
