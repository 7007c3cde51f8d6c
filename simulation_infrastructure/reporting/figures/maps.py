"""Which algorithm wins, or one paired difference, over two factors of the grid."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgb
from matplotlib.patches import Rectangle

from simulation_infrastructure.analysis.paired import LEVEL, differences, with_baseline
from simulation_infrastructure.analysis.winners import winner
from simulation_infrastructure.common.errors import InputError, check_choice, option, unknown
from simulation_infrastructure.metrics.metric import Metric
from simulation_infrastructure.records.study import ScenarioRecord
from simulation_infrastructure.reporting.cells import NO_INTERVAL, compared_quantity, verdict_text
from simulation_infrastructure.reporting.document import decimals_for, number
from simulation_infrastructure.reporting.figures.factors import grid_values, label, varying
from simulation_infrastructure.reporting.figures.sheet import Sheet, metric_title, plain

_MOST_LEVELS, _MOST_PANELS = 12, 12

_Places = dict[tuple[str, str], ScenarioRecord]


class _Tile(NamedTuple):
    text: str
    verdict: str
    colour: str


def draw(
    sheet: Sheet,
    metric: Metric | None = None,
    factors: str | Iterable[str] | None = None,
    algorithm: str | None = None,
) -> None:
    sheet.refuse_spread()
    metric, levels = metric or sheet.main_metric(), varying(sheet.scenarios)
    across, up = _two_factors(levels, factors)
    facets = _facets(sheet, across, up)
    titles = sheet.capped(list(facets), _MOST_PANELS, "settings of the other factors")
    xs, ys = (sheet.capped(levels[f], _MOST_LEVELS, f"values of {f}") for f in (across, up))
    scenarios = [scenario for title in titles for scenario in facets[title].values()]
    if algorithm is None:
        heading, tiles = _winners(sheet, scenarios, metric)
    else:
        heading, tiles = _differences(sheet, scenarios, metric, algorithm)

    columns = min(len(titles), sheet.columns_for(len(titles)), max(1, 10 // len(xs)))
    room = 115 // columns // len(xs) - 2
    panels = sheet.panels(len(titles), columns, 1.2 + 0.6 * len(ys))
    sheet.figure.suptitle(plain(heading, 110, 2))
    for axes, title in zip(panels, titles, strict=True):
        axes.set(xlim=(-0.5, len(xs) - 0.5), ylim=(-0.5, len(ys) - 0.5))
        axes.set(title=plain(title, sheet.title_width, 3), xlabel=plain(across), ylabel=plain(up))
        axes.set_xticks(range(len(xs)), [plain(x, room, 3) for x in xs])
        axes.set_yticks(range(len(ys)), [plain(y, 16, 2) for y in ys])
        axes.grid(False)
        for (x, y), scenario in facets[title].items():
            if x in xs and y in ys and scenario.name in tiles:
                _draw_tile(axes, xs.index(x), ys.index(y), tiles[scenario.name], room)
        if len(axes.patches) < len(xs) * len(ys):
            sheet.note("An empty cell has no scenario, or no values to compare.")


def _two_factors(levels: dict[str, list[str]], chosen: str | Iterable[str] | None) -> list[str]:
    if len(levels) < 2:
        raise InputError(
            "a map needs scenarios that vary in two factors or more. Draw 'metrics' instead."
        )
    if chosen is None:
        return sorted(levels, key=lambda name: -len(levels[name]))[:2]
    names = list(chosen) if isinstance(chosen, Iterable) and not isinstance(chosen, str) else []
    if len(names) != 2 or names[0] == names[1]:
        raise InputError(f"factors must be two names, such as {list(levels)[:2]}, got {chosen!r}.")
    for name in names:
        check_choice("varying factor", name, tuple(levels))
    return names


def _facets(sheet: Sheet, across: str, up: str) -> dict[str, _Places]:
    """Place the scenarios in panels, one for each setting of the other factors."""
    placed = [
        s for s in sheet.scenarios if all(grid_values(s).get(f, "") != "" for f in (across, up))
    ]
    if not placed:
        raise InputError(f"no scenario has both {across} and {up}. Choose other factors.")
    sheet.note_left_out(placed, f"which lack {across} or {up}")
    others = [name for name in varying(placed) if name not in (across, up)]
    facets: dict[str, _Places] = {}
    for scenario in placed:
        values = {name: label(value) for name, value in grid_values(scenario).items()}
        title = ", ".join(f"{name}={values[name]}" for name in others if name in values)
        places = facets.setdefault(title, {})
        if (first := places.setdefault((values[across], values[up]), scenario)) is not scenario:
            raise InputError(
                f"no factor tells {first.name} from {scenario.name}. "
                f"Choose among them with {option('scenarios')}."
            )
    return facets


def _winners(
    sheet: Sheet, scenarios: Sequence[ScenarioRecord], metric: Metric
) -> tuple[str, dict[str, _Tile]]:
    if metric.better is None:
        raise InputError(
            f"{metric.name} has no good direction, so nothing wins. "
            "Give algorithm= to map its difference from the baseline."
        )
    found = {s.name: best for s in scenarios if (best := winner(sheet.record, s, metric))}
    if not found:
        raise InputError(f"a map needs two algorithms with values of {metric.name}.")
    sheet.note(
        f"A cell names the algorithm with the best {sheet.statistic} {compared_quantity(metric)}. "
        f"It wins if it is better than every other, by paired {LEVEL:.0%} intervals adjusted for "
        "all pairs in the scenario. Equivalent: those that it does not beat are within the margin. "
        "Undecided (hatched): these replicates cannot tell it from some other."
    )
    return f"The winner on {metric_title(metric)}", {
        scenario: _Tile(
            name, verdict, _tint(sheet.looks[name]["color"], 0.5 if verdict == "wins" else 0.12)
        )
        for scenario, (name, verdict) in found.items()
    }


def _differences(
    sheet: Sheet, scenarios: Sequence[ScenarioRecord], metric: Metric, algorithm: str
) -> tuple[str, dict[str, _Tile]]:
    record = with_baseline(sheet.record)
    baseline = record.view.baseline
    if algorithm not in list(sheet.looks):
        raise unknown("algorithm", algorithm, sheet.looks)
    rows = [(s, a) for s in scenarios for a in s.algorithms if a.name == algorithm]
    if rows and all(s.baseline_of(a, baseline) is a for s, a in rows):
        raise InputError(f"{algorithm} is the baseline. Name another, or view another baseline.")
    found = {
        s.name: d
        for s in scenarios
        for d in differences(record, s)
        if d.algorithm == algorithm and d.metric.name == metric.name and d.n
    }
    if not found:
        raise InputError(f"no scenario has {metric.name} for both {algorithm} and {baseline}.")
    sheet.note(
        f"{sheet.statistic.capitalize()} difference on the same datasets, with the verdict of the "
        f"tables. Blue is {'better' if metric.better is not None else 'higher'}, red is the "
        "reverse, and undecided cells are hatched."
    )
    decimals = decimals_for(d.estimate.mcse for d in found.values())
    largest = max(abs(d.estimate.value) for d in found.values()) or math.inf
    sign = 1 if metric.better in ("higher", None) else -1
    learners = " or ".join(dict.fromkeys(d.baseline for d in found.values()))
    return f"{algorithm} minus {learners}: {compared_quantity(metric)}", {
        name: _Tile(
            number(d.estimate.value, decimals, "+"),
            verdict_text(d),
            to_hex(colormaps["RdBu"](0.5 + 0.28 * sign * d.estimate.value / largest)),
        )
        for name, d in found.items()
    }


def _tint(colour: str, strength: float) -> str:
    red, green, blue = (1 - strength * (1 - part) for part in to_rgb(colour))
    return to_hex((red, green, blue))


def _draw_tile(axes: Axes, x: int, y: int, tile: _Tile, room: int) -> None:
    hatch = "///" if tile.verdict in ("undecided", NO_INTERVAL) else None
    corner = x - 0.48, y - 0.48
    axes.add_patch(Rectangle(corner, 0.96, 0.96, fc=tile.colour, ec="#b0b0b0", lw=0, hatch=hatch))
    text = f"{plain(tile.text, max(room, 10), 2)}\n{tile.verdict}"
    backing = {"facecolor": tile.colour, "linewidth": 0, "pad": 1}
    axes.text(x, y, text, ha="center", va="center", fontsize=8, bbox=backing)
