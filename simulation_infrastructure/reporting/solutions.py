"""What `solve` found, as a sentence, a table or lines of data."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from simulation_infrastructure.reporting import exports, latex, markup
from simulation_infrastructure.reporting.document import Section, Table


@dataclass(frozen=True, repr=False)
class Solution:
    """The value of a parameter at which a target is reached. It prints as a sentence.

    Attributes:
        value: NaN unless the range holds exactly one crossing.
        low, high: Its 95% interval.
        replicates: The datasets that the search drew.
        outcome: "solved"; "capped", short of the precision; "none" or "several" crossings;
            or "failed", where the algorithm, its baseline or the DGP failed on every replicate.
        notes: Why there is no value, and any reasons to doubt it.
    """

    scenario: str
    algorithm: str
    parameter: str
    quantity: str
    target: float
    value: float
    low: float
    high: float
    replicates: int
    outcome: str
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        subject, spent = f"{self.algorithm}: the {self.quantity}", f"{self.replicates:,} replicates"
        if math.isnan(self.value):
            if self.outcome == "several":
                finding = f"crosses {self.target:g} more than once"
            else:
                finding = f"was not seen to cross {self.target:g}"
            answer = f"{finding} in this range of {self.parameter} (from {spent})."
        else:
            value, low, high = _figures(self)
            answer = (
                f"reaches {self.target:g} at {self.parameter} = {value} "
                f"(95% interval {low} to {high}, from {spent})."
            )
        return " ".join([subject, answer, *self.notes])


def _figures(solution: Solution) -> list[str]:
    """The value and the ends of its interval, with enough decimals to show the width."""
    figures = solution.value, solution.low, solution.high
    if math.isnan(solution.value):
        return ["-"] * 3
    if isinstance(solution.value, int):
        return [str(figure) for figure in figures]
    decimals = max(1 - math.floor(math.log10(solution.high - solution.low)), 0)
    return [f"{figure:z.{decimals}f}" for figure in figures]


def formatted(solutions: Sequence[Solution], form: str) -> str:
    """The solutions to one question, as text in one of the command line's formats."""
    lines = [asdict(solution) for solution in solutions]
    if form == "json":
        return exports.json_of({"results": exports.json_lines(lines)})
    if form == "csv":
        return exports.csv_of([line | {"notes": " ".join(line["notes"])} for line in lines])
    first = solutions[0]
    section = Section(
        f"Solving for {first.parameter}",
        f"Where the {first.quantity} reaches {first.target:g}, with a 95% interval.",
        Table(
            ["scenario", "algorithm", "outcome", first.parameter, "low", "high", "replicates"],
            [
                [s.scenario, s.algorithm, s.outcome, *_figures(s), str(s.replicates)]
                for s in solutions
            ],
            text_columns=3,
        ),
        [f"{s.scenario}, {s.algorithm}: {note}" for s in solutions for note in s.notes],
    )
    return (latex.to_latex if form == "latex" else markup.to_markdown)([section])
