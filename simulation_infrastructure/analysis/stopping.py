"""Running until precise: how many replicates a scenario needs, judged from its rows alone."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from simulation_infrastructure.analysis.intervals import CONVINCING_TIES, unseen_share
from simulation_infrastructure.analysis.margins import scale_of
from simulation_infrastructure.analysis.summaries import Z_95, Summary, summarise
from simulation_infrastructure.common.errors import counted
from simulation_infrastructure.metrics.metric import Metric
from simulation_infrastructure.records.study import ScenarioRecord

DEFAULT_MINIMUM, DEFAULT_CAP = 100, 100_000

# Fewer defined values than this can agree by chance, and so give an MCSE of 0.
_FEWEST_VALUES = 10


class _Laggard(NamedTuple):
    """An algorithm's metric, and how far its MCSE is from the target."""

    excess: float
    """The MCSE divided by its target."""
    description: str


@dataclass(frozen=True)
class StoppingRule:
    targets: tuple[tuple[Metric, float], ...]
    statistic: str
    cap: int
    looks = 1
    """This rule reads no verdict, so the intervals need no adjustment for repeated looks."""

    def settled(self, scenario: ScenarioRecord) -> set[str]:
        """No algorithm stops early: all get the same number of replicates."""
        return set()

    def next_size(self, scenario: ScenarioRecord) -> int | None:
        """The next number of replicates, or None to stop.

        This is called only when all requested rows are in, so the number of workers has no effect.
        """
        size, laggard = scenario.requested, self._laggard(scenario)
        if laggard.excess <= 1 or size >= self.cap:
            return None
        projected = math.ceil(size * min(laggard.excess, 2) ** 2)
        return min(max(projected, size + max(10, size // 50)), self.cap)

    def note(self, scenario: ScenarioRecord) -> str:
        laggard = self._laggard(scenario)
        if not laggard.description:
            return f"Stopped at {scenario.requested:,} replicates: no algorithm gave a value."
        if laggard.excess <= 1:
            wanted = ", ".join(f"{target:g} for {metric.name}" for metric, target in self.targets)
            return f"Stopped at {scenario.requested:,} replicates, with each MCSE at most {wanted}."
        return f"Hit the cap of {self.cap:,} replicates short of the target: {laggard.description}."

    def is_missed(self, scenario: ScenarioRecord) -> bool:
        return self._laggard(scenario).excess > 1

    def _laggard(self, scenario: ScenarioRecord) -> _Laggard:
        """Find the algorithm and metric whose MCSE is furthest above its target.

        An algorithm that always fails, or does not offer the metric, is left out.
        """
        found = [_Laggard(0, "")]
        for algorithm in scenario.algorithms:
            for metric, target in self.targets:
                summary = summarise(scenario, algorithm, metric)
                if not summary.is_available or len(algorithm.rows.errors) == len(algorithm.rows):
                    continue
                if metric.needs_reference and algorithm.reference == algorithm.name:
                    excess, state = 0.0, "is 0 by definition"
                else:
                    excess, state = self._shortfall(summary, target, scale_of(metric, scenario))
                found.append(_Laggard(excess, f"{metric.name} of {algorithm.name} {state}"))
        return max(found)

    def _shortfall(self, summary: Summary, target: float, scale: float) -> tuple[float, str]:
        count, mcse = summary.n, summary.estimate(self.statistic).mcse
        if count < _FEWEST_VALUES:
            return math.inf, f"is defined in only {counted(count, 'replicate')}"
        agreeing = int(np.isclose(summary.defined, summary.median.value, 1e-12, 0).sum())
        is_thin = count - agreeing < min(_FEWEST_VALUES, agreeing)
        doubt = 0.0
        if is_thin or mcse == 0:
            doubt = math.sqrt(CONVINCING_TIES / count)
        if is_thin and self.statistic == "mean":
            reach = unseen_share(count, 0.025) * max(scale, float(np.ptp(summary.defined)))
            # Take the square root, as this quantity falls as 1/n and an MCSE as 1/sqrt(n).
            doubt = max(doubt, math.sqrt(reach / Z_95 / target))
        if doubt > mcse / target:
            same = f"is the same in {agreeing:,} of {count:,} replicates"
            return doubt, f"{same}, so its MCSE is not reliable"
        return mcse / target, f"has an MCSE of {mcse:.2g}, and the target is {target:g}"
