"""Running until decided: each algorithm stops at the first look that settles all its verdicts."""

from dataclasses import dataclass

from simulation_infrastructure.analysis.paired import Difference, differences
from simulation_infrastructure.common.errors import first_few, listed
from simulation_infrastructure.records.study import ScenarioRecord, StudyRecord

DECIDED = "decided"
FIRST_LOOK, LAST_LOOK = 25, 1600


def look_sizes(first: int, cap: int) -> list[int]:
    """The replicates at each look: the first size, each doubling under the cap, and the cap."""
    return [*(first << k for k in range(((cap - 1) // first).bit_length())), cap]


@dataclass(frozen=True)
class DecidingRule:
    """Ask for more replicates until every verdict is decided, or the cap is reached.

    `study` gives the baseline, the margins and the metrics. It needs no scenarios.
    """

    study: StudyRecord
    first: int
    cap: int

    @property
    def looks(self) -> int:
        return len(look_sizes(self.first, self.cap))

    def settled(self, scenario: ScenarioRecord) -> set[str]:
        """The algorithms that need no more replicates. A baseline runs while any rival does."""
        needed = {name for d in self._open(scenario) for name in (d.algorithm, d.baseline)}
        return {algorithm.name for algorithm in scenario.algorithms} - needed

    def next_size(self, scenario: ScenarioRecord) -> int | None:
        later = (size for size in look_sizes(self.first, self.cap) if size > scenario.requested)
        return next(later, None) if self._open(scenario) else None

    def note(self, scenario: ScenarioRecord) -> str:
        undefined = self._note_on_undefined(scenario)
        if undecided := [f"{d.metric.name} of {d.algorithm}" for d in self._open(scenario)]:
            return (
                f"Hit the cap of {self.cap:,} replicates with verdicts still open: "
                f"{listed(undecided)}.{undefined}"
            )
        return "Each algorithm ran until its verdicts were decided." + undefined

    def is_missed(self, scenario: ScenarioRecord) -> bool:
        return bool(self._open(scenario))

    def _note_on_undefined(self, scenario: ScenarioRecord) -> str:
        """Name the verdicts that have no values, and that the run therefore does not wait for."""
        undefined = [d for d in differences(self.study, scenario) if d.n == 0]
        if not undefined:
            return ""
        names = first_few((f"{d.metric.name} of {d.algorithm}" for d in undefined), 5)
        return (
            f" The run did not wait for a verdict on {names}, because no replicate gave a value "
            "for both the algorithm and its baseline."
        )

    def _open(self, scenario: ScenarioRecord) -> list[Difference]:
        """The verdicts that are still open.

        Fitting times do not count, and nor does an algorithm that has always failed.
        """
        running = {
            algorithm.name
            for algorithm in scenario.algorithms
            if algorithm.stopped_at is None and len(algorithm.rows.errors) < len(algorithm.rows)
        }
        return [
            d
            for d in differences(self.study, scenario)
            if d.verdict == "undecided" and d.metric.family != "fit_seconds"
            if {d.algorithm, d.baseline} <= running and d.n > 0
        ]
