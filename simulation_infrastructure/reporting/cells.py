"""What the tables of both layouts share: their numbers as text, and the words that explain them."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from simulation_infrastructure.analysis.intervals import CONVINCING_TIES, FEWEST_PAIRS
from simulation_infrastructure.analysis.paired import Difference
from simulation_infrastructure.analysis.summaries import statistic_name, summarise
from simulation_infrastructure.common.errors import counted, listed
from simulation_infrastructure.metrics.metric import Metric
from simulation_infrastructure.records.study import ScenarioRecord
from simulation_infrastructure.reporting.classes import rare_class
from simulation_infrastructure.reporting.document import (
    decimals_for,
    decimals_showing,
    number,
    with_error,
)

NO_INTERVAL = "no interval"


def estimate_basis(
    scenario: ScenarioRecord, statistic: str, alike: Sequence[ScenarioRecord]
) -> str:
    """A caption that says what a table's numbers are. `alike` are all the table's scenarios."""
    design = scenario.design
    counts = sorted(
        {
            len(algorithm.rows)
            for s in alike
            if s.design.unit == design.unit
            for algorithm in s.algorithms
        }
    )
    most = counted(counts[-1], design.unit)
    size = f"{counts[0]:,} to {most}" if len(counts) > 1 else most
    if design.is_simulation:
        lead = f"{statistic_name(statistic).capitalize()} (Monte Carlo standard error) of {size}"
        on_population = ", each scored on the population, and not on test rows"
        return lead + on_population * bool(design.points) + "."
    lead = design.predictions_caption + f", {statistic} of {size}" * (counts[-1] > 1) + "."
    if scenario.has_intervals:
        return lead
    if design.n_folds == 1:
        return f"{lead} One split gives no standard error."
    return f"{lead} Folds are not independent, so there is no standard error."


def notes_by_scenario(
    scenarios: Sequence[ScenarioRecord], notes_of: Callable[[ScenarioRecord], list[str]]
) -> list[str]:
    """List each distinct note once, after the names of the scenarios that it is about."""
    places = defaultdict(list)
    for scenario in scenarios:
        for note in dict.fromkeys(notes_of(scenario)):
            places[note].append(scenario.name)
    return [
        f"{'Every scenario' if len(names) == len(scenarios) > 1 else listed(names)}: {note}"
        for note, names in places.items()
    ]


def shared_caption(
    scenarios: Sequence[ScenarioRecord], caption_of: Callable[[ScenarioRecord], str]
) -> tuple[str, list[str]]:
    """Split the scenarios' captions into the sentences that all share, and notes with the rest."""
    sentences = {s.name: re.split(r"(?<=\.) (?=[A-Z])", caption_of(s).strip()) for s in scenarios}
    first, *others = sentences.values()
    shared = [sentence for sentence in first if all(sentence in other for other in others)]

    def rest(scenario: ScenarioRecord) -> list[str]:
        own = " ".join(sentence for sentence in sentences[scenario.name] if sentence not in shared)
        return [own] if own else []

    return " ".join(shared), notes_by_scenario(scenarios, rest)


def training_sets(scenario: ScenarioRecord) -> tuple[str, str] | None:
    """The training sets' mean size and mean share of the rare class, or None if none was drawn."""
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
    whole = "their weight" if scenario.design.is_weighted else "them"
    label = rare_class([scenario])
    return f" Training sets have {rows} rows{average}, {share} of {whole} in {label}."


def difference_texts(d: Difference, decimals: int) -> tuple[str, str]:
    """The difference as text, and its interval as text. A missing interval is empty."""
    if d.verdict not in ("equivalent", "undecided"):
        # An end that is rounded to zero would seem to contradict the verdict.
        decimals = decimals_showing(min(abs(d.low), abs(d.high)), decimals)
    value, low, high = (number(x, decimals, "+") for x in (d.estimate.value, d.low, d.high))
    return value, "" if math.isnan(d.low) else f"{low} to {high}"


def verdict_text(d: Difference) -> str:
    """The verdict, or "no interval", since "undecided" would suggest that one was too wide."""
    return NO_INTERVAL if math.isnan(d.low) else d.verdict


def compared_quantity(metric: Metric) -> str:
    is_distance = isinstance(metric.better, float)
    return f"distance of {metric.name} from {metric.better:g}" if is_distance else metric.name


def estimate_cells(
    scenarios: Sequence[ScenarioRecord], metric: Metric, statistic: str
) -> dict[tuple[str, str], str]:
    """One metric's cells, by scenario and algorithm, all with the same number of decimals."""
    summaries = {(s.name, a.name): summarise(s, a, metric) for s in scenarios for a in s.algorithms}
    estimates = {key: s.estimate(statistic) for key, s in summaries.items() if s.is_available}
    decimals = decimals_for(estimate.mcse for estimate in estimates.values())
    return dict.fromkeys(summaries, "n/a") | {
        key: with_error(*estimate, decimals) for key, estimate in estimates.items()
    }


def missing_interval_notes(found: Iterable[Difference]) -> list[str]:
    """A note on why a simulation's intervals are missing, if any are."""
    note = (
        f"An interval needs at least {FEWEST_PAIRS} pairs that do not tie, or "
        f"{CONVINCING_TIES} pairs in all, so add replicates to get the missing ones. "
        "An interval for a median may need a few more."
    )
    return [note] if any(math.isnan(d.low) for d in found) else []
