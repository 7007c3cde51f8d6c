"""The parts of a recommendation that speak of two classes: the cut, and whom it flags."""

import math

from simulation_infrastructure.analysis.confusions import mean_confusion
from simulation_infrastructure.analysis.recommendation import Standings
from simulation_infrastructure.metrics.built_in import RowCost
from simulation_infrastructure.records.study import AlgorithmRecord, Counts
from simulation_infrastructure.reporting.document import number


def cut_in_words(table: Standings, chosen: AlgorithmRecord) -> str:
    """The words that follow "use LR", or nothing if the algorithm keeps its usual cut."""
    goal, cut = table.goal, chosen.cut
    if goal.own_cut is not None:
        return f", and flag the rows whose probability is above {goal.own_cut:g}"
    if goal.constraint and cut is not None:
        return f", and flag the rows whose probability is above {_cut(cut)}"
    if chosen.role not in ("cut", "tuned"):
        return ""
    if isinstance(goal, RowCost):
        return _cut_for_each_row(goal, chosen)
    if cut is None and chosen.role == "tuned":
        return f"; move the cut to the value that {chosen.name} tunes out of fold"
    cut = goal.best_cut(1 - table.scenario.first_class_weight) if cut is None else cut
    return f"; move the cut to {_cut(cut)} ({chosen.name})"


def _cut_for_each_row(cost: RowCost, chosen: AlgorithmRecord) -> str:
    factor = ""
    if chosen.role == "tuned":
        factor = "k * " if chosen.cut is None else f"{chosen.cut:.4g} * "
    rule = f"; flag a row of probability p where p * {cost.fn} > {factor}(1 - p) * {cost.fp}"
    if factor and chosen.cut is None:
        return f"{rule}, with the factor k that {chosen.name} tunes out of fold"
    return f"{rule} ({chosen.name})"


def _cut(cut: float) -> str:
    """The cut with three decimals, or with more if it would otherwise print as 0 or 1."""
    nearness = min(cut, 1 - cut)
    return number(cut, max(3, 1 - math.floor(math.log10(nearness))) if nearness > 0 else 0)


def held_out_counts(table: Standings, algorithm: AlgorithmRecord) -> Counts | None:
    """The confusion counts at the goal's own cut if it has one, or else at the algorithm's."""
    # The rows count the algorithm's own labels, which a goal with its own cut does not use.
    has_own_cut = table.goal.constraint or table.goal.own_cut is not None
    counts = algorithm.achieved or (None if has_own_cut else _mean_counts(algorithm))
    return counts if counts is not None and counts.tp + counts.fn > 0 else None


def count_decimals(table: Standings, counts: Counts) -> int:
    """How many decimals the counts need. With small weights, the positives would round to 0."""
    is_weighted, positives = table.scenario.design.is_weighted, counts.tp + counts.fn
    return max(0, 1 - math.floor(math.log10(positives))) if is_weighted else 0


def operating_point(table: Standings, chosen: AlgorithmRecord) -> str:
    """Say how many held-out cases the recommended algorithm flags, finds and misses."""
    goal, is_weighted = table.goal, table.scenario.design.is_weighted
    if (counts := held_out_counts(table, chosen)) is None:
        return ""
    decimals = count_decimals(table, counts)
    tp, fp, fn, tn = (round(count, decimals) for count in counts)
    cases, flagged, found, among, missed = (
        f"{count:,.{decimals}f}" for count in (tp + fp + fn + tn, tp + fp, tp, tp + fn, fn)
    )
    text = (
        f"of {cases} held-out cases{' (by weight)' * is_weighted} it flags {flagged}, "
        f"finds {found} of the {among} positives, and misses {missed}"
    )
    if goal.constraint:
        return f"with the cut chosen on other rows, {text}: {_shares(counts, goal.constraint.name)}"
    if chosen.achieved is None and len(chosen.rows) > 1:
        text += ", on average over the repeats"
    return text if goal.own_cut is not None or goal.reads_labels else f"at its usual cut, {text}"


def _mean_counts(algorithm: AlgorithmRecord) -> Counts | None:
    if (confusion := mean_confusion(algorithm)) is None:
        return None
    (tn, fp), (fn, tp) = confusion.cells.tolist()
    return Counts(tp, fp, fn, tn)


def _shares(counts: Counts, constraint: str) -> str:
    """Restate the counts as the rates that a capacity or a floor is about."""
    tp, fp, fn, tn = counts
    shares = [f"{(tp + fp) / sum(counts):.1%} flagged", f"a recall of {number(tp / (tp + fn))}"]
    if constraint == "specificity" and tn + fp:
        shares.append(f"a specificity of {number(tn / (tn + fp))}")
    elif tp + fp:
        shares.append(f"a precision of {number(tp / (tp + fp))}")
    return f"that is {', '.join(shares[:-1])} and {shares[-1]}"
