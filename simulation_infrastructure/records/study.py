"""The record of a study: its scenarios and algorithms, their rows, and how to read them."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, NotRequired, TypedDict

from simulation_infrastructure.common.designs import Design
from simulation_infrastructure.metrics.built_in import CORE
from simulation_infrastructure.metrics.metric import TRUTH, Metric
from simulation_infrastructure.metrics.user_metrics import RESERVED
from simulation_infrastructure.records.rows import KeptByReplicate, Rows

Role = Literal["plain", "cut", "tuned", "trivial", "", "rule"]
"""An algorithm's part in a recommendation, in the order that settles a tie.

A correction must beat the first four roles. Its own role is "rule" if it holds a rebalancing rule,
and is otherwise empty.
"""

NO_CORRECTION = "none"
UNCORRECTED = "uncorrected"
"""The baseline that stands for each algorithm's own plain learner."""


class Component(TypedDict):
    """A DGP, an algorithm or a model nested in one, as a report describes it."""

    place: str
    """The name of the argument that holds this component. Empty if it is not nested."""
    kind: str
    summary: str
    parameters: dict[str, str]
    has_defaults: bool
    """Whether `parameters` has the defaults too, and not only the arguments given."""


class Subgroup(TypedDict):
    value: str | None
    """The column's value as text. None stands for the rows whose value is missing."""
    rows: int
    positives: NotRequired[int]
    flagged: NotRequired[float]
    """`flagged` and `positives` exist only for two classes."""
    metrics: dict[str, float | None]
    """Each metric's value, by `Metric.column`. An undefined value is None."""


class Subgroups(TypedDict):
    """One algorithm's results within each value of a column of the table."""

    column: str
    algorithm: str
    groups: list[Subgroup]


class Counts(NamedTuple):
    """The total row weight of the true and false positives, and of the false and true negatives."""

    tp: float
    fp: float
    fn: float
    tn: float


@dataclass
class AlgorithmRecord:
    name: str
    description: str
    factors: Mapping[str, object]
    gives_posteriors: bool
    reference: str | None
    """The name of the learner that ILoss is measured against, or None if it has no posteriors."""
    rows: Rows
    gives_scores: bool = False
    role: Role = ""
    ignores_weights: bool = False
    """Whether the rows have weights, but the learner was fitted without them."""
    kept: KeptByReplicate = field(default_factory=dict, kw_only=True)
    unmeasured: dict[str, set[int]] = field(default_factory=dict, kw_only=True)
    """For each metric's column, the stored replicates on which the metric was not measured."""
    cut: float | None = None
    """The algorithm's cut when it is fitted on all rows, if a recommendation names a cut.

    With costs for each row, this is the factor on those costs. With more than two classes, it is
    the tuned exponent.
    """
    achieved: Counts | None = field(default=None, kw_only=True)
    """For the recommended algorithm, the held-out counts at the goal's own cut, if it has one."""
    components: list[Component] = field(default_factory=list, kw_only=True)
    stopped_at: int | None = field(default=None, kw_only=True)
    """In a run until decided, the number of replicates after which the algorithm needed no more."""
    uncorrected: str | None = field(default=None, kw_only=True)
    """The name of the algorithm's plain learner, which may be itself. None if that was not run."""


@dataclass
class ScenarioRecord:
    name: str
    description: str
    factors: Mapping[str, object]
    first_class_weight: float
    knows_truth: bool
    design: Design
    requested: int
    algorithms: list[AlgorithmRecord]
    notes: list[str] = field(default_factory=list)
    sample: list[list[float]] = field(default_factory=list)
    """Some training rows of replicate 0 to plot: at most two features, and then the label."""
    stopping_note: str = ""
    """Why a run until precise, or until decided, stopped at `requested` replicates."""
    resamples: "ScenarioRecord | None" = None
    """The companion scenario that a dataset's intervals come from. Its design is a `Resamples`."""
    components: list[Component] = field(default_factory=list, kw_only=True)
    looks: int = field(default=1, kw_only=True)
    """How often a run until decided could have looked at the verdicts."""
    merged_classes: str = field(default="", kw_only=True)
    """A sentence that says how a table's classes were merged into two, if it had more."""
    subgroups: Subgroups | None = field(default=None, kw_only=True)

    @property
    def finished(self) -> int:
        """The number of replicates that every algorithm has, or does not need."""
        return min(
            self.requested if len(a.rows) == a.stopped_at else len(a.rows) for a in self.algorithms
        )

    @property
    def has_intervals(self) -> bool:
        return self.design.is_simulation or self.resamples is not None

    @property
    def has_started(self) -> bool:
        return any(len(algorithm.rows) for algorithm in self.algorithms)

    @property
    def is_partial(self) -> bool:
        return self.finished < self.requested

    def baseline_of(
        self, algorithm: AlgorithmRecord, baseline: str | None
    ) -> AlgorithmRecord | None:
        """Return the algorithm's baseline. A baseline is its own baseline."""
        by_name: dict[str | None, AlgorithmRecord] = {a.name: a for a in self.algorithms}
        is_own = means_own_learner(baseline, by_name)
        return by_name.get(algorithm.uncorrected if is_own else baseline)

    def pairs(
        self, baseline: str | None, metric: Metric
    ) -> list[tuple[AlgorithmRecord, AlgorithmRecord]]:
        """Return each algorithm with its baseline, where both offer the metric."""
        return [
            (algorithm, other)
            for algorithm in self.algorithms
            if (other := self.baseline_of(algorithm, baseline)) and other is not algorithm
            if self.offers(algorithm, metric) and self.offers(other, metric)
        ]

    def offers(self, algorithm: AlgorithmRecord, metric: Metric) -> bool:
        """Whether the metric is available at all, as opposed to undefined on some replicates."""
        if metric.needs_posteriors and not algorithm.gives_posteriors:
            return metric.only_ranks and algorithm.gives_scores
        if metric.needs_reference:
            return algorithm.reference is not None and algorithm.role != "trivial"
        return self.knows_truth or metric.needs != TRUTH

    def failure_messages(self) -> list[str]:
        """Return warnings about failed fits, for a caller who gets only a data frame.

        A data frame shows no notes, and its means skip the failures silently.
        """
        return [
            f"{algorithm.name} failed on {len(errors)} of {len(algorithm.rows)} replicates, "
            f"first on replicate {min(errors)}: {errors[min(errors)]}. See the error column."
            for algorithm in self.algorithms
            if (errors := algorithm.rows.errors)
        ]


@dataclass(frozen=True)
class View:
    """How results are read. None of this changes a row."""

    statistic: str = "mean"
    baseline: str | None = None
    margins: Mapping[str, float] = field(default_factory=dict)
    """The margins that the user has set, by `Metric.column`."""
    layout: str = "long"


@dataclass
class StudyRecord:
    name: str
    aim: str
    seed: int | None
    engine: str
    metrics: tuple[Metric, ...]
    scenarios: list[ScenarioRecord]
    command: str = ""
    versions: dict[str, str] = field(default_factory=dict)
    published: str = ""
    """The built-in study whose published figures these results can be compared with."""
    view: View = field(default_factory=View)
    goal: str = ""
    """The name of the metric that the user wants a decision on."""

    @property
    def is_partial(self) -> bool:
        return self.awaits_intervals or any(scenario.is_partial for scenario in self.scenarios)

    @property
    def awaits_intervals(self) -> bool:
        is_wanted = self.view.baseline is not None
        return is_wanted and any(s.resamples and s.resamples.is_partial for s in self.scenarios)

    def total_failures(self) -> list[tuple[ScenarioRecord, AlgorithmRecord]]:
        """Return the algorithms that failed on every replicate of a scenario."""
        return [
            (scenario, algorithm)
            for scenario in self.scenarios
            for algorithm in scenario.algorithms
            if 0 < len(algorithm.rows) == len(algorithm.rows.errors)
        ]


def means_own_learner(baseline: str | None, algorithms: Container[str | None]) -> bool:
    """Whether each algorithm's baseline is its own plain learner.

    That is not so if an algorithm is itself named "uncorrected".
    """
    return baseline == UNCORRECTED and baseline not in algorithms


def with_companions_attached(scenarios: Sequence[ScenarioRecord]) -> list[ScenarioRecord]:
    """Return the scenarios, with each companion moved into the `resamples` of its parent."""
    companions = {(s.design.parent, s.design.intervals): s for s in scenarios}
    return [
        replace(s, resamples=companions.get((s.name, s.design.intervals)))
        for s in scenarios
        if not s.design.parent
    ]


def grid_suffix(factors: Mapping[str, object]) -> str:
    """Return the text that a grid adds to a name, such as "(C=0.1)"."""
    listed = ", ".join(f"{key}={value}" for key, value in factors.items())
    return f"({listed})" if listed else ""


def crossing(learner: str, corrections: Sequence[str] = ()) -> dict[str, str]:
    """Return an algorithm's columns in a study that crosses learners with corrections."""
    return {"learner": learner, "correction": "+".join(corrections) or NO_CORRECTION}


def factor_columns(
    scenario: ScenarioRecord, algorithm: AlgorithmRecord, taken: Container[str]
) -> dict[str, object]:
    """Return the grid's values by column. A name that is taken gets a prefix, as in param_auc."""
    columns: dict[str, object] = {}
    for name, value in (*scenario.factors.items(), *algorithm.factors.items()):
        while name in taken or name in CORE or name in RESERVED or name in columns:
            name = f"param_{name}"
        columns[name] = value
    return columns
