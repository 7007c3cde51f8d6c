"""Which algorithm to use on a dataset, for the study's goal."""

import math
from dataclasses import dataclass
from typing import get_args

import numpy as np

from simulation_infrastructure.analysis.paired import Difference, difference
from simulation_infrastructure.analysis.summaries import summarise
from simulation_infrastructure.metrics.lookup import find_metric
from simulation_infrastructure.metrics.metric import Metric
from simulation_infrastructure.records.study import (
    AlgorithmRecord,
    Role,
    ScenarioRecord,
    StudyRecord,
)

_ORDER = get_args(Role)


@dataclass(frozen=True)
class Standings:
    """How the algorithms compare on the goal, for one dataset."""

    record: StudyRecord
    scenario: ScenarioRecord

    @property
    def goal(self) -> Metric:
        return find_metric(self.record.goal, self.record.metrics).on(self.scenario.design.classes)

    def value(self, algorithm: AlgorithmRecord, metric: Metric | None = None) -> float:
        summary = summarise(self.scenario, algorithm, metric or self.goal)
        return summary.estimate(self.record.view.statistic).value

    def ranked(self, *roles: Role) -> list[AlgorithmRecord]:
        """The algorithms with these roles that have a value, best first.

        Ties are settled by role and then by name, so the order in the study has no effect.
        """
        found = [a for a in self.scenario.algorithms if a.role in roles]
        found = [a for a in found if not math.isnan(self.value(a)) and self._can_meet_goal(a)]
        return sorted(found, key=lambda a: (self._loss(a), _ORDER.index(a.role), a.name))

    def gain(self, algorithm: AlgorithmRecord, over: AlgorithmRecord) -> Difference:
        """The difference on the goal, with the sign that is positive if `algorithm` is better."""
        pair = (algorithm, over) if self.goal.better == "higher" else (over, algorithm)
        return difference(self.record, self.scenario, *pair, self.goal)

    def is_ahead(self, algorithm: AlgorithmRecord, of: AlgorithmRecord) -> bool:
        """Whether the algorithm is ahead by any amount, however uncertain."""
        return self._loss(algorithm) < self._loss(of)

    def plain_of(self, algorithm: AlgorithmRecord) -> AlgorithmRecord | None:
        """The algorithm's learner with no correction. A trivial rule gets the best learner."""
        plain = [a for a in self.scenario.algorithms if a.role == "plain"]
        own = [a for a in plain if a.factors.get("learner") == algorithm.factors.get("learner")]
        found = own or self.ranked("plain") or plain
        return next((a for a in found if not math.isnan(self.value(a))), None)

    def simplest(self) -> AlgorithmRecord | None:
        """The best algorithm that needs no correction."""
        return next(iter(self.ranked("plain", "cut", "tuned", "trivial")), None)

    def recommended(self) -> AlgorithmRecord | None:
        """The algorithm to use.

        A correction is chosen only if it has a standard error and leads by more than that error.
        On two classes a rule is never chosen, because a moved cut makes the same decisions and
        keeps the posteriors.
        """
        if (simplest := self.simplest()) is None:
            # Under a floor, it may be that only a correction reaches it.
            return next(iter(self.ranked("")), None) if self.goal.constraint else None
        gains = ((rival, self.gain(rival, simplest).estimate) for rival in self.ranked(""))
        return next((rival for rival, gain in gains if gain.value > gain.mcse), simplest)

    def best_reach(self) -> tuple[AlgorithmRecord, float] | None:
        """If no algorithm meets the goal's floor, return the closest one and its level."""
        floor, algorithms = self.goal.constraint, self.scenario.algorithms
        scored = [a for a in algorithms if a.gives_posteriors and 0 in a.kept and a.role != "rule"]
        if floor is None or not scored or any(map(self._can_meet_goal, scored)):
            return None
        reaches = ((a, floor.nearest(a.kept[0].cuts)[1]) for a in scored)
        return min(
            reaches, key=lambda reach: (-reach[1], _ORDER.index(reach[0].role), reach[0].name)
        )

    def _can_meet_goal(self, algorithm: AlgorithmRecord) -> bool:
        """Whether a cut of the held-out posteriors meets any capacity or floor of the goal."""
        if (constraint := self.goal.constraint) is None:
            return True
        kept = algorithm.kept.get(0) if algorithm.gives_posteriors else None
        return kept is not None and constraint.cut(kept.cuts) is not None

    def _loss(self, algorithm: AlgorithmRecord) -> float:
        """The goal as a loss, rounded so that equal values tie whatever arithmetic gave them."""
        return float(f"{self.goal.as_loss(np.array(self.value(algorithm))):.12g}")


def standings(record: StudyRecord) -> list[Standings]:
    """Return the standings of each dataset, or [] if there is no goal or rows are missing."""
    is_due = record.goal and not record.is_partial
    return [Standings(record, scenario) for scenario in record.scenarios] if is_due else []


def recommended_name(record: StudyRecord) -> str | None:
    found = standings(record)
    chosen = found[0].recommended() if len(found) == 1 else None
    return chosen.name if chosen else None
