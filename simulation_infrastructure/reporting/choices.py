"""A table of how often tuning chose each value."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence

from simulation_infrastructure.common.errors import counted
from simulation_infrastructure.records.study import ScenarioRecord
from simulation_infrastructure.reporting.document import Section, Table


def choice_sections(scenarios: Sequence[ScenarioRecord]) -> list[Section]:
    """The table of chosen values, or no section if no algorithm is tuned."""
    tallies: dict[tuple[str, str], Counter[object]] = defaultdict(Counter)
    for algorithm in (a for scenario in scenarios for a in scenario.algorithms):
        fits = Counter(fit for text in algorithm.rows.chosen.values() for fit in text.split("\n"))
        for fit, count in fits.items():
            for argument, value in json.loads(fit).items():
                is_number = type(value) in (int, float)
                tallies[algorithm.name, argument][value if is_number else str(value)] += count
    rows = [
        [*key, str(value), f"{tally[value]:,}", f"{tally[value] / tally.total():.0%}"]
        for key, tally in tallies.items()
        for value in sorted(tally, key=lambda value: (isinstance(value, str), value))
    ]
    if not rows:
        return []
    noun = "scenario" if scenarios[0].design.is_simulation else "dataset"
    over = f", over {counted(len(scenarios), noun)}" * (len(scenarios) > 1)
    lead = (
        f"How many fits chose each value{over}. On a tie the first value of the grid wins. A value "
        "that never won is not listed."
    )
    table = Table(["algorithm", "argument", "value", "fits", "share"], rows, text_columns=3)
    return [Section("Values chosen by tuning", lead, table)]
