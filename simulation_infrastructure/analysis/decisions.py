"""Which rows an algorithm flags under a goal, and what other cuts would have flagged."""

import math
import warnings
from collections.abc import Sequence

import numpy as np

from simulation_infrastructure.analysis.curves import pooled, with_predictions
from simulation_infrastructure.analysis.recommendation import recommended_name
from simulation_infrastructure.common.errors import InputError, option, unknown
from simulation_infrastructure.metrics.built_in import NetBenefit, RowCost
from simulation_infrastructure.metrics.cases import Confusion
from simulation_infrastructure.metrics.lookup import find_metric
from simulation_infrastructure.metrics.metric import ConfusionMetric, Metric
from simulation_infrastructure.metrics.operating_points import Cuts
from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.records.rows import Kept
from simulation_infrastructure.records.study import AlgorithmRecord, ScenarioRecord, StudyRecord

_MOST_CALLS = 1000
"""A user's function reads every row for each cut, so it gets only this many cuts."""


def goal_of(record: StudyRecord) -> Metric | None:
    return find_metric(record.goal, record.metrics) if record.goal else None


def chosen_algorithm(
    record: StudyRecord, name: str | None
) -> tuple[ScenarioRecord, AlgorithmRecord]:
    """The named algorithm, or else the recommended or only one. It must have kept predictions."""
    scenario, *others = record.scenarios
    if others:
        raise InputError(
            "cuts and subgroups are for one dataset or scenario, and there are "
            f"{len(record.scenarios)}. "
            f"Run or load the study with {option('scenarios', scenario.name)}."
        )
    with_predictions([scenario])
    algorithms = {algorithm.name: algorithm for algorithm in scenario.algorithms}
    if name is None:
        name = next(iter(algorithms)) if len(algorithms) == 1 else recommended_name(record)
    if name is None:
        cause = f"for {record.goal}" if record.goal else "without a goal"
        raise InputError(
            f"no algorithm is recommended {cause}. Name one of {', '.join(algorithms)}, "
            f"as in {option('algorithm', next(iter(algorithms)))}."
        )
    if not isinstance(name, str) or name not in algorithms:
        raise unknown("algorithm", str(name), algorithms)
    if not algorithms[name].kept:
        raise InputError(
            f"{name} has no kept predictions. See the notes under the table of results, or name "
            "another algorithm."
        )
    return scenario, algorithms[name]


def brings_a_cut(goal: Metric | None, algorithm: AlgorithmRecord) -> bool:
    """Whether a capacity, a floor or net benefit decides in place of the algorithm's labels."""
    has_cut = goal is not None and (goal.constraint is not None or goal.own_cut is not None)
    return has_cut and algorithm.gives_posteriors


def cut_of_goal(goal: Metric, scenario: ScenarioRecord, algorithm: AlgorithmRecord) -> float | None:
    """Return the cut that a capacity, a floor or net benefit sets. None if no cut meets a floor."""
    if goal.constraint is None:
        return goal.own_cut
    if scenario.design.splitting == "test" and algorithm.cut is not None:
        return algorithm.cut  # The training rows chose it.
    return goal.constraint.cut(algorithm.kept[0].cuts) if 0 in algorithm.kept else None


def decided(
    goal: Metric | None, scenario: ScenarioRecord, algorithm: AlgorithmRecord, kept: Kept
) -> Kept | None:
    """`kept`, with the labels that the goal's cut gives. None where no cut meets its floor."""
    if goal is None or not brings_a_cut(goal, algorithm):
        return kept
    cut = cut_of_goal(goal, scenario, algorithm)
    return None if cut is None else kept._replace(label=kept.p > cut)


def value_of_function(
    metric: Metric, y: Ints, given: Floats | Ints, weights: Floats | None
) -> float:
    """Compute a user's metric. An error gives NaN and a warning, as it does in a run."""
    try:
        value = float(metric.call(y, given, weights))
    except Exception as error:  # Whatever the user's function raises.
        cause = f"{type(error).__name__}: {error}"
        warnings.warn(f"the metric {metric.name} raised {cause}", stacklevel=1)
        return math.nan
    return value if math.isfinite(value) else math.nan


def cut_columns(record: StudyRecord, name: str | None) -> dict[str, Floats]:
    """Return the columns of `cuts()` for the named algorithm, or else for the recommended one."""
    if all(len(scenario.design.classes) > 2 for scenario in record.scenarios):
        raise InputError(
            f"cuts() is for two classes, and there are {len(record.scenarios[0].design.classes)}, "
            "so no single cut makes the decisions. Use confusion(), or the figure 'roc', which "
            "has a curve for each class."
        )
    scenario, chosen = chosen_algorithm(record, name)
    goal = goal_of(record)
    return PossibleCuts(goal and goal.on(scenario.design.classes), chosen).columns()


class PossibleCuts:
    """The cuts of one algorithm's kept predictions, from flagging no row to flagging all.

    With costs for each row, a cut is the factor in p * fn > factor * (1 - p) * fp.
    """

    def __init__(self, goal: Metric | None, algorithm: AlgorithmRecord) -> None:
        self._goal, self._kept = goal, pooled(algorithm)
        self._scores = self._kept.p
        self.are_factors = isinstance(goal, RowCost)
        if np.isnan(self._scores).any() or (self.are_factors and not algorithm.gives_posteriors):
            raise InputError(
                f"{algorithm.name} gives no probabilities to cut. Name another algorithm."
            )
        if isinstance(goal, RowCost):
            self._scores = goal.stakes(self._kept.p, self._kept.amounts)
        self._cuts = Cuts.of(self._kept.y.astype(np.int64), self._scores, self._kept.weight)

    def columns(self, places: Ints | None = None) -> dict[str, Floats]:
        """The table's columns, at these places among the cuts. By default, at all of them."""
        goal, cuts = self._goal, self._cuts
        if places is None:
            places = np.arange(len(cuts.cuts))
            if goal and goal.function and goal.reads_labels and len(places) > _MOST_CALLS:
                places = np.linspace(0, places[-1], _MOST_CALLS).round().astype(np.int64)
        cut = cuts.cuts[places]
        with np.errstate(divide="ignore"):
            columns = {"cut": cut / (1 - cut) if self.are_factors else cut}
        columns["flagged"] = cuts.share("flag")[places]
        columns |= {n: cuts.share(n)[places] for n in ("precision", "recall", "specificity")}
        if goal and (goal.reads_labels or goal.own_cut is not None):
            name = f"metric_{goal.name}" if goal.name in columns else goal.name
            columns[name] = self._values(goal, places)
        return columns

    def place_of(self, cut: float) -> int:
        """Return the place of the listed cut that flags the same rows as `cut`."""
        level = cut / (1 + cut) if self.are_factors else cut
        return int(np.searchsorted(self._cuts.rows, np.count_nonzero(self._scores > level)))

    def places_flagging(self, shares: Sequence[float] | Floats) -> Ints:
        """For each share of the rows, the place of the cut that comes nearest to flagging it."""
        flagged = self._cuts.share("flag")
        return np.array([np.abs(flagged - share).argmin() for share in shares])

    def _values(self, goal: Metric, places: Ints) -> Floats:
        kept, cuts = self._kept, self._cuts
        y = kept.y.astype(np.int64)
        if isinstance(goal, ConfusionMetric | NetBenefit):
            return goal.of(Confusion(cuts.confusions.cells[..., places]))
        if isinstance(goal, RowCost):
            order = np.argsort(-self._scores, kind="stable")
            errors = goal.errors(y, kept.amounts) * (1 if kept.weight is None else kept.weight)
            wasted, saved = (np.r_[0, (errors * (y == k))[order].cumsum()] for k in (0, 1))
            costs = (wasted + saved[-1] - saved)[cuts.rows[places]]
            return np.asarray(costs / kept.cases.total)
        if goal.function is None:  # A loaded run does not have the user's function.
            return np.full(len(places), math.nan)
        labels = ((self._scores > cut).astype(np.int64) for cut in cuts.cuts[places])
        return np.array([value_of_function(goal, y, own, kept.weight) for own in labels])
