"""Running until precise: how many replicates a scenario needs, judged from its rows alone."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from simulation_infrastructure.analysis.summaries import summarise
from simulation_infrastructure.metrics.catalog import Metric
from simulation_infrastructure.records import ScenarioRecord

DEFAULT_MINIMUM, DEFAULT_CAP = 100, 100_000

# Fewer defined values than this can agree by chance, and so give an MCSE of 0.
_FEWEST_VALUES = 10


class _Laggard(NamedTuple):
    excess: float
    """The MCSE over its target."""
    description: str


@dataclass(frozen=True)
class StoppingRule:
    targets: tuple[tuple[Metric, float], ...]
    statistic: str
    cap: int

    def next_size(self, scenario: ScenarioRecord) -> int | None:
        """None to stop. Asked only once all requested rows are in, so workers play no part."""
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
        """An algorithm that always fails, or does not offer the metric, holds nothing up."""
        found = [_Laggard(0, "")]
        for algorithm in scenario.algorithms:
            for metric, target in self.targets:
                summary = summarise(scenario, algorithm, metric)
                if not summary.is_available or len(algorithm.rows.errors) == len(algorithm.rows):
                    continue
                mcse = summary.estimate(self.statistic).mcse
                what = f"{metric.name} of {algorithm.name}"
                found.append(
                    _Laggard(mcse / target, f"{what} has an MCSE of {mcse:.2g}, not {target:g}")
                    if summary.n >= _FEWEST_VALUES
                    else _Laggard(math.inf, f"{what} is defined in only {summary.n} of them")
                )
        return max(found)
