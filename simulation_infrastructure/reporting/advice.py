"""The recommendation in two or three sentences: what to do, what it gains, and what is in doubt."""

import math

from simulation_infrastructure.analysis.recommendation import Standings, standings
from simulation_infrastructure.analysis.resampled import ENOUGH_POSITIVES
from simulation_infrastructure.metrics.lookup import CALIBRATION
from simulation_infrastructure.records.study import AlgorithmRecord, StudyRecord
from simulation_infrastructure.reporting.document import Section, decimals_for, number


def advice_sections(record: StudyRecord) -> list[Section]:
    found = standings(record)
    return [
        Section("Recommendation" + f" for {s.scenario.name}" * (len(found) > 1), _advice(s))
        for s in found
    ]


def _advice(table: Standings) -> str:
    chosen, learners = table.recommended(), table.ranked("plain")
    if chosen is None or not learners:
        lack = f"The plain learner has no value of {table.goal.name}, for the reason in the notes"
        return f"{lack}. Of the rest, use {chosen.name}." if chosen else f"{lack}."
    plain = learners[0]
    sentences = [
        f"For {table.goal.name}, {_action(table, chosen, plain)}.",
        f"{_gain(table, chosen, plain)}, and {_calibration(table, chosen, plain)}.",
    ]
    if doubts := "; ".join(_doubts(table, chosen)):
        sentences.append(f"{doubts[0].upper()}{doubts[1:]}.")
    return " ".join(sentences)


def _action(table: Standings, chosen: AlgorithmRecord, plain: AlgorithmRecord) -> str:
    keep, goal = f"use {plain.name} with no correction", table.goal
    if chosen.role == "trivial":
        return f"use the trivial rule {chosen.name}, as no model clearly beats it"
    if chosen.cut is not None:
        return f"{keep}; move the cut to {_cut(chosen.cut)} ({chosen.name})"
    if goal.cost_columns and chosen.role in ("cut", "tuned"):
        factor = ", times a factor that is tuned out of fold" * (chosen.role == "tuned")
        return (
            f"{keep}; flag each row whose expected cost of a miss is above its expected cost of a "
            f"false alarm{factor} ({chosen.name})"
        )
    if chosen.role == "cut":
        cut = goal.best_cut(1 - table.scenario.first_class_weight)
        return f"{keep}; move the cut to {_cut(cut)} ({chosen.name})"
    if chosen.role == "tuned":
        return f"{keep}; move the cut to the value that {chosen.name} tunes out of fold"
    action = keep if chosen is plain else f"use {chosen.name}"
    if goal.own_cut is not None:
        return f"{action}, and flag the rows whose probability is above {goal.own_cut:g}"
    return action


def _cut(cut: float) -> str:
    """Three decimals, or more for a cut so near an end that those would hide it."""
    nearness = min(cut, 1 - cut)
    return number(cut, max(3, 1 - math.floor(math.log10(nearness))) if nearness > 0 else 0)


def _gain(table: Standings, chosen: AlgorithmRecord, plain: AlgorithmRecord) -> str:
    other = next(iter(table.ranked("trivial")), plain) if chosen is plain else plain
    gain = table.gain(chosen, other)
    decimals = decimals_for([gain.estimate.mcse])
    ours, theirs, size, low, high = (
        number(value, decimals)
        for value in (
            *(table.value(chosen), table.value(other)),
            *(gain.estimate.value, gain.low, gain.high),
        )
    )
    if other is chosen:
        return f"It scores {ours}"
    resamples = table.scenario.resamples
    rough = "rough " if resamples and resamples.design.minority < ENOUGH_POSITIVES else ""
    interval = "" if math.isnan(gain.low) else f" ({rough}95% interval {low} to {high})"
    # A moved cut keeps the plain learner, which must not seem to be compared with itself.
    rival = "with its usual cut" if chosen.role in ("cut", "tuned") else f"for {other.name}"
    return f"It scores {ours} against {theirs} {rival}, a gain of {size}{interval}"


def _calibration(table: Standings, chosen: AlgorithmRecord, plain: AlgorithmRecord) -> str:
    if not chosen.gives_posteriors:
        return "gives no probabilities to calibrate"
    if chosen.role == "trivial":
        return "gives every row the same probability, so it says nothing of any one row's risk"
    if chosen.role:
        return "leaves the probabilities, and so their calibration, as they are"
    brier, intercept = (number(table.value(chosen, metric)) for metric in CALIBRATION)
    if not plain.gives_posteriors:
        return f"has a Brier score of {brier} and a calibration intercept of {intercept}"
    old_brier, old_intercept = (number(table.value(plain, metric)) for metric in CALIBRATION)
    return (
        f"takes the calibration intercept (ideally 0) from {old_intercept} to {intercept} and the "
        f"Brier score from {old_brier} to {brier}"
    )


def _doubts(table: Standings, chosen: AlgorithmRecord) -> list[str]:
    others = [a for a in table.ranked("plain", "trivial", "") if a is not chosen]
    gains = [(other, table.gain(chosen, other)) for other in others]
    if all(math.isnan(gain.low) for _, gain in gains):
        return [
            "there is no interval, so the data cannot tell whether a correction would help, "
            "or whether a model beats a trivial rule"
        ]
    doubts = []
    close = [other for other, gain in gains if other.role == "trivial" and not gain.low > 0]
    if close and chosen.role != "trivial":
        doubts.append(
            f"it is not clearly better than the trivial rule {close[0].name}, "
            f"which scores {number(table.value(close[0]))}"
        )
    simplest = table.simplest()
    if not chosen.role and simplest and all(simplest is not other for other in close):
        is_clear = table.gain(chosen, simplest).low > 0
        if simplest.role != "plain":
            doubts.append(
                f"it is {'clearly' if is_clear else 'not clearly'} better than {simplest.name}, "
                f"which needs no correction and scores {number(table.value(simplest))}"
            )
        elif not is_clear:
            doubts.append(f"it is not clearly better than {simplest.name}")
    if ahead := [(o, gain) for o, gain in gains if not o.role and gain.estimate.value < 0]:
        rival, gain = ahead[0]
        why = "the data cannot tell" if math.isnan(gain.low) else "its lead may well be chance"
        doubts.append(f"although {rival.name} scores {number(table.value(rival))}, {why}")
    return doubts
