"""Captions that say how the intervals on real data were made, or why they are missing."""

from collections import defaultdict
from collections.abc import Sequence
from typing import cast

from simulation_infrastructure.analysis.paired import LEVEL, Difference
from simulation_infrastructure.analysis.resampled import ENOUGH_POSITIVES, FEWEST_POSITIVES
from simulation_infrastructure.common.designs import Resamples
from simulation_infrastructure.common.errors import counted, listed, option
from simulation_infrastructure.records.study import ScenarioRecord


def interval_basis(scenario: ScenarioRecord) -> str:
    """Say how the intervals were made and how far to trust them, or why there are none."""
    if (resamples := scenario.resamples) is None:
        return _why_none(scenario)
    design = cast(Resamples, resamples.design)
    text = f"Each {LEVEL:.0%} interval is for its own comparison alone, and comes from "
    text += design.interval_caption(scenario.design)
    if design.minority < ENOUGH_POSITIVES:
        text += (
            f" They are rough, as the {_rarest(scenario)} class has only {design.minority} "
            "independent cases."
        )
    return text


def _rarest(scenario: ScenarioRecord) -> str:
    return "rarer" if len(scenario.design.classes) == 2 else "rarest"


def _why_none(scenario: ScenarioRecord) -> str:
    if scenario.design.intervals == "none":
        return (
            f"There are no intervals, and so no verdicts, because of {option('intervals', 'none')},"
            " which is the default for a folder. To get them, give "
            f"{option('intervals', 'bootstrap')}."
        )
    if scenario.design.is_weighted and scenario.design.intervals:
        return f"There are no verdicts: an interval needs {FEWEST_POSITIVES} rows of each class."
    tested = (n for a in scenario.algorithms for n in a.rows.confusion().actual.min(axis=0))
    few = [int(count) for count in tested if count < FEWEST_POSITIVES]
    if few and not scenario.design.is_weighted:
        return (
            f"The {_rarest(scenario)} class has {counted(few[0], 'tested row')} and an interval "
            f"needs {FEWEST_POSITIVES}, so there are no verdicts."
        )
    return (
        "This run has no intervals, so there are no verdicts. To get them, run compare with "
        f"{option('baseline')} or {option('goal')}."
    )


def interval_caveats(scenario: ScenarioRecord, found: Sequence[Difference]) -> list[str]:
    """One note for each caveat, and the first error of any resample."""
    cases: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for d in found:
        if d.caveat:
            cases[d.caveat][d.metric.name].append(d.algorithm)
    notes = [
        f"{caveat}: {'; '.join(f'{m} of {listed(names)}' for m, names in by_metric.items())}."
        for caveat, by_metric in cases.items()
    ]
    failed = defaultdict(list)
    for algorithm in scenario.resamples.algorithms if scenario.resamples and found else []:
        if errors := algorithm.rows.errors:
            failed[errors[min(errors)]].append(algorithm.name)
    return notes + [f"In a resample, {listed(who)} failed: {why}" for why, who in failed.items()]
