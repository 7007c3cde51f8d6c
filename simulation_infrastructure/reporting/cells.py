"""What the tables of both layouts share: their numbers as text, and the words that explain them."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from simulation_infrastructure.analysis.intervals import CONVINCING_TIES, FEWEST_PAIRS
from simulation_infrastructure.analysis.paired import Difference
from simulation_infrastructure.analysis.summaries import statistic_name, summarise
from simulation_infrastructure.common.errors import counted
from simulation_infrastructure.metrics.metric import Metric
from simulation_infrastructure.records.study import ScenarioRecord
from simulation_infrastructure.reporting.document import decimals_for, number, with_error


def estimate_basis(
    scenario: ScenarioRecord, statistic: str, alike: Sequence[ScenarioRecord]
) -> str:
    """What the numbers are. `alike` are all the scenarios of the table."""
    counts = sorted({len(algorithm.rows) for s in alike for algorithm in s.algorithms})
    design = scenario.design
    most = counted(counts[-1], design.unit)
    size = f"{counts[0]:,} to {most}" if len(counts) > 1 else most
    if design.is_simulation:
        return f"{statistic_name(statistic).capitalize()} (Monte Carlo standard error) of {size}."
    lead = design.predictions_caption + f", {statistic} of {size}" * (counts[-1] > 1) + "."
    if scenario.has_intervals:
        return lead
    if design.n_folds == 1:
        return f"{lead} One split gives no standard error."
    return f"{lead} Folds are not independent, so there is no standard error."


def training_sets(scenario: ScenarioRecord) -> tuple[str, str] | None:
    """Their mean size and share of class 1, if any was drawn."""
    columns = max((algorithm.rows for algorithm in scenario.algorithms), key=len).columns
    drawn = ~np.isnan(columns["n_training"])
    if not drawn.any():
        return None
    rows, share = columns["n_training"][drawn].mean(), columns["train_prevalence"][drawn].mean()
    return f"{rows:,.0f}", f"{share:.1%}"


def training_sentence(scenario: ScenarioRecord) -> str:
    if (training := training_sets(scenario)) is None:
        return ""
    rows, share = training
    average = " on average" * scenario.design.has_uneven_folds
    return f" Training sets have {rows} rows{average}, {share} of them in class 1."


def difference_texts(d: Difference, decimals: int) -> tuple[str, str]:
    """The difference, and its interval if it has one."""
    value, low, high = (number(x, decimals, "+") for x in (d.estimate.value, d.low, d.high))
    return value, "" if math.isnan(d.low) else f"{low} to {high}"


def compared_quantity(metric: Metric) -> str:
    is_distance = isinstance(metric.better, float)
    return f"distance of {metric.name} from {metric.better:g}" if is_distance else metric.name


def estimate_cells(
    scenarios: Sequence[ScenarioRecord], metric: Metric, statistic: str
) -> dict[tuple[str, str], str]:
    """By the names of the scenario and the algorithm, with the same decimals."""
    summaries = {(s.name, a.name): summarise(s, a, metric) for s in scenarios for a in s.algorithms}
    estimates = {key: s.estimate(statistic) for key, s in summaries.items() if s.is_available}
    decimals = decimals_for(estimate.mcse for estimate in estimates.values())
    return dict.fromkeys(summaries, "n/a") | {
        key: with_error(*estimate, decimals) for key, estimate in estimates.items()
    }


def missing_interval_notes(found: Iterable[Difference]) -> list[str]:
    """For a simulation."""
    note = (
        f"An interval needs at least {FEWEST_PAIRS} pairs that do not tie, or "
        f"{CONVINCING_TIES} in all. A median's may need a few more."
    )
    return [note] if any(math.isnan(d.low) for d in found) else []
