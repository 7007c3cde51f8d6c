"""What the tables of both layouts share: their numbers as text, and the words that explain them."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from simulation_infrastructure.analysis.intervals import CONVINCING_TIES, FEWEST_PAIRS
from simulation_infrastructure.analysis.paired import Difference
from simulation_infrastructure.analysis.summaries import statistic_name, summarise
from simulation_infrastructure.common.errors import counted
from simulation_infrastructure.metrics.catalog import Metric
from simulation_infrastructure.records.study import ScenarioRecord
from simulation_infrastructure.reporting.document import decimals_for, number, with_error

_SPLITS = {
    "": "stratified {}-fold cross-validation",
    "groups": "{}-fold cross-validation by group",
    "time": "{} periods, each from a fit on earlier rows only",
    "splitter": "the splitter's {} splits, where a row counts each time it is tested",
    "test": "the test file",
}


def estimate_basis(
    scenario: ScenarioRecord, statistic: str, alike: Sequence[ScenarioRecord]
) -> str:
    """What the numbers are. `alike` are all the scenarios of the table."""
    counts = sorted({len(algorithm.rows) for s in alike for algorithm in s.algorithms})
    most = counted(counts[-1], "repeat" if scenario.folds else "replicate")
    size = f"{counts[0]:,} to {most}" if len(counts) > 1 else most
    lead = f"{statistic_name(statistic).capitalize()} (Monte Carlo standard error) of {size}."
    if scenario.folds:
        repeats = f", {statistic} of {size}" * (counts[-1] > 1)
        lead = (
            f"Pooled predictions of {_SPLITS[scenario.splitting].format(scenario.folds)}{repeats}."
        )
        no_error = " Folds are not independent, so there is no standard error."
        if scenario.folds == 1:
            tested = "the test file" if scenario.splitting == "test" else "the splitter's one split"
            lead = f"Predictions for {tested}{repeats}."
            no_error = " One split gives no standard error."
        lead += no_error * (not scenario.has_intervals)
    return lead


def training_sets(scenario: ScenarioRecord) -> tuple[str, str] | None:
    """Their mean size and share of class 1, if any was drawn."""
    columns = max((algorithm.rows for algorithm in scenario.algorithms), key=len).columns
    drawn = ~np.isnan(columns["n_training"])
    if not drawn.any():
        return None
    rows, share = columns["n_training"][drawn].mean(), columns["train_prevalence"][drawn].mean()
    return f"{rows:,.0f}", f"{share:.1%}"


def has_uneven_folds(scenario: ScenarioRecord) -> bool:
    """Whether its training sets can differ by more than a row."""
    return scenario.folds > 1 and scenario.splitting != ""


def training_sentence(scenario: ScenarioRecord) -> str:
    if (training := training_sets(scenario)) is None:
        return ""
    rows, share = training
    average = " on average" * has_uneven_folds(scenario)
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
