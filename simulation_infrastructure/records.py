"""What a run leaves behind: plain data, from which every table and figure is made."""

from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, TypedDict

import numpy as np

from simulation_infrastructure.metrics.catalog import (
    CORE,
    COUNTS,
    RESERVED,
    TRUTH,
    Metric,
    count_formula,
)
from simulation_infrastructure.metrics.counts import Counts
from simulation_infrastructure.numerics import Bools, Floats, Ints
from simulation_infrastructure.protocols import Splitting

DATASET_COLUMNS = ("n_training", "train_prevalence", "test_prevalence")
COUNT_COLUMNS = Counts._fields
BOOTSTRAPPED = ("test", "time")
"""The splits whose intervals come from a bootstrap of the test rows, and not from halves."""

Role = Literal["plain", "cut", "tuned", "trivial", ""]
"""The rows that a correction has to beat, in the order that settles a tie. Any other has none."""


def column_names(metrics: Sequence[Metric]) -> tuple[str, ...]:
    """The numbers kept for each row. Metrics of the counts are derived when asked for."""
    measured = dict.fromkeys(metric.column for metric in metrics if metric.needs != COUNTS)
    return (*DATASET_COLUMNS, *COUNT_COLUMNS, *measured)


@dataclass
class Rows:
    """One algorithm's results in one scenario, in order of replicate. A failure's are NaN."""

    replicates: Ints
    columns: dict[str, Floats]
    errors: dict[int, str] = field(default_factory=dict)
    warnings: dict[int, tuple[str, ...]] = field(default_factory=dict)
    retry: set[int] = field(default_factory=set)
    """The replicates whose error is the machine's and so no result: a resume tries them again."""

    def __len__(self) -> int:
        return len(self.replicates)

    def values(self, metric: Metric) -> Floats:
        if metric.needs != COUNTS:
            return self.columns[metric.column]
        counts = Counts(*(self.columns[name] for name in COUNT_COLUMNS))
        return np.asarray(count_formula(metric)(counts, **metric.arguments))

    def take(self, chosen: Bools | Ints) -> "Rows":
        replicates = self.replicates[chosen]
        kept = set(replicates.tolist()) if self.errors or self.warnings else set()
        return Rows(
            replicates,
            {name: column[chosen] for name, column in self.columns.items()},
            {i: self.errors[i] for i in sorted(self.errors) if i in kept},
            {i: self.warnings[i] for i in sorted(self.warnings) if i in kept},
            self.retry & kept,
        )

    def only(self, names: Iterable[str]) -> "Rows":
        return replace(self, columns={name: self.columns[name] for name in names})

    def without(self, replicates: Collection[int]) -> "Rows":
        return self.take(~np.isin(self.replicates, list(replicates))) if replicates else self

    def first(self, count: int) -> "Rows":
        """The replicates numbered below `count`."""
        is_within = not len(self) or self.replicates[-1] < count
        return self if is_within else self.take(self.replicates < count)

    def agrees_with(self, other: "Rows") -> bool:
        """Up to rounding. Times are never the same."""
        return all(
            np.allclose(column, other.columns[name], rtol=1e-6, atol=1e-9, equal_nan=True)
            for name, column in self.columns.items()
            if name != "fit_seconds"
        )

    @staticmethod
    def merge(parts: Sequence["Rows"], names: Sequence[str]) -> "Rows":
        """A replicate found in several parts is kept once. A result wins over a `retry`."""
        if failed := {i for part in parts for i in part.retry}:
            settled = {i for p in parts for i in failed & set(p.replicates.tolist()) - p.retry}
            parts = [part.without(part.retry & settled) for part in parts]
        merged = Rows(
            np.concatenate([np.empty(0, np.int64), *(part.replicates for part in parts)]),
            {name: np.concatenate([[], *(part.columns[name] for part in parts)]) for name in names},
            {i: error for part in parts for i, error in part.errors.items()},
            {i: texts for part in parts for i, texts in part.warnings.items()},
            {i for part in parts for i in part.retry},
        )
        if np.all(merged.replicates[1:] > merged.replicates[:-1]):
            return merged
        return merged.take(np.unique(merged.replicates, return_index=True)[1])


class Kept(NamedTuple):
    """One algorithm's test predictions on one replicate, over all of its folds."""

    row: Ints
    y: Bools
    label: Bools
    p: Floats
    """The posterior of class 1, or else its score. NaN where the algorithm gave neither."""


KeptByReplicate = dict[int, Kept]


@dataclass
class Block:
    """The rows of consecutive replicates of one scenario, by algorithm."""

    replicates: range
    rows: dict[str, Rows]
    seconds: float
    sample: list[list[float]]
    used_global_random: bool
    """Something drew from a global generator outside the guard."""
    kept: dict[str, KeptByReplicate] = field(default_factory=dict, kw_only=True)


STRAY_RANDOMNESS = (
    "Something drew from a global random generator (np.random or random) without a seed, "
    "so these results may not be reproducible. Draw from np.random.default_rng(random_state)."
)


class Component(TypedDict):
    """A DGP, an algorithm or a model nested in one, as a report describes it."""

    place: str
    """The argument that holds it. Empty for the outermost."""
    kind: str
    summary: str
    parameters: dict[str, str]
    has_defaults: bool
    """Whether `parameters` has the defaults too, and not only the arguments given."""


@dataclass
class AlgorithmRecord:
    name: str
    description: str
    factors: Mapping[str, object]
    gives_posteriors: bool
    reference: str | None
    """What ILoss is measured against. None where that gives no posteriors."""
    rows: Rows
    gives_scores: bool = False
    role: Role = ""
    kept: KeptByReplicate = field(default_factory=dict, kw_only=True)
    unmeasured: dict[str, set[int]] = field(default_factory=dict, kw_only=True)
    """By column: the stored replicates whose run left that metric out."""
    cut: float | None = None
    """That of its fit on all rows, where a recommendation names it."""
    components: list[Component] = field(default_factory=list, kw_only=True)


@dataclass
class ScenarioRecord:
    name: str
    description: str
    factors: Mapping[str, object]
    first_class_weight: float
    knows_truth: bool
    folds: int
    """0 for a simulation. Under cross-validation, a replicate is one pass over all folds."""
    requested: int
    algorithms: list[AlgorithmRecord]
    notes: list[str] = field(default_factory=list)
    sample: list[list[float]] = field(default_factory=list)
    """Some training rows of replicate 0 to draw: at most two features, and then the label."""
    stopping_note: str = ""
    """Why a run to a target precision stopped at `requested`."""
    pools_ranks: bool = False
    splitting: Splitting = ""
    resamples: "ScenarioRecord | None" = None
    """The companion scenario that a dataset's intervals come from."""
    parent: str = ""
    """Of a companion: the scenario that it resamples."""
    minority: int = 0
    """Of a companion: the rows of the rarer class that it draws from, or their groups."""
    components: list[Component] = field(default_factory=list, kw_only=True)

    @property
    def finished(self) -> int:
        return min(len(algorithm.rows) for algorithm in self.algorithms)

    @property
    def has_intervals(self) -> bool:
        return not self.folds or self.resamples is not None

    @property
    def has_started(self) -> bool:
        return any(len(algorithm.rows) for algorithm in self.algorithms)

    @property
    def is_partial(self) -> bool:
        return self.finished < self.requested

    def offers(self, algorithm: AlgorithmRecord, metric: Metric) -> bool:
        """Whether the metric is available at all, as opposed to undefined on some replicates."""
        if metric.needs_posteriors and not algorithm.gives_posteriors:
            return metric.only_ranks and algorithm.gives_scores
        if metric.name == "iloss":
            return algorithm.reference is not None and algorithm.role != "trivial"
        return self.knows_truth or metric.needs != TRUTH

    def failure_messages(self) -> list[str]:
        """For a data frame, which has no notes under it, and whose mean skips failures."""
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
    """By `Metric.column`, where the user has set one."""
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
    """The built-in study whose published figures these results can be held against."""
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
        """The algorithms that failed on every replicate of a scenario."""
        return [
            (scenario, algorithm)
            for scenario in self.scenarios
            for algorithm in scenario.algorithms
            if 0 < len(algorithm.rows) == len(algorithm.rows.errors)
        ]


def with_companions_attached(scenarios: Sequence[ScenarioRecord]) -> list[ScenarioRecord]:
    """A companion is run and stored as a scenario, but only read through its parent."""
    companions = {scenario.parent: scenario for scenario in scenarios}
    return [replace(s, resamples=companions.get(s.name)) for s in scenarios if not s.parent]


def grid_suffix(factors: Mapping[str, object]) -> str:
    """What a grid adds to a member's name, such as (C=0.1)."""
    listed = ", ".join(f"{key}={value}" for key, value in factors.items())
    return f"({listed})" if listed else ""


def factor_columns(
    scenario: ScenarioRecord, algorithm: AlgorithmRecord, taken: Container[str]
) -> dict[str, object]:
    """Grid values by column. One whose name is in use, such as a DGP's auc, becomes param_auc."""
    columns: dict[str, object] = {}
    for name, value in (*scenario.factors.items(), *algorithm.factors.items()):
        while name in taken or name in CORE or name in RESERVED or name in columns:
            name = f"param_{name}"
        columns[name] = value
    return columns
