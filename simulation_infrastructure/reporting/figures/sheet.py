"""What all figures share: what is drawn, a grid of panels, the legend and the footnote."""

import math
from collections.abc import Sequence
from typing import TypeVar

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D

from simulation_infrastructure.analysis.summaries import Z_95, summarise
from simulation_infrastructure.errors import InputError
from simulation_infrastructure.metrics.catalog import Metric
from simulation_infrastructure.records import AlgorithmRecord, ScenarioRecord, StudyRecord
from simulation_infrastructure.reporting.figures.style import GREY, PALE, Look, looks, plain

T = TypeVar("T")

WIDTH = 10.0
MOST_ALGORITHMS, MOST_METRICS, MOST_PANELS = 20, 12, 24

_LEGEND_CHARACTERS, _FOOTNOTE_CHARACTERS = 130, 160


def spread(items: Sequence[T], most: int) -> list[T]:
    """At most so many, evenly from the first to the last."""
    if len(items) <= most:
        return list(items)
    return [items[i * (len(items) - 1) // max(most - 1, 1)] for i in range(most)]


def direction(metric: Metric) -> str:
    if metric.better is None:
        return ""
    is_ideal = isinstance(metric.better, float)
    return f"{metric.better:g} is ideal" if is_ideal else f"{metric.better} is better"


def metric_title(metric: Metric) -> str:
    return f"{metric.name} ({direction(metric)})" if direction(metric) else metric.name


class Sheet:
    """One figure in the making."""

    def __init__(self, record: StudyRecord, scenarios: Sequence[ScenarioRecord]) -> None:
        self.record = record
        self.scenarios = [s for s in scenarios if s.has_started]
        if not self.scenarios:
            raise InputError("there is nothing to draw: no replicate is finished.")
        self.looks = looks(record)
        self.figure = Figure(layout=ConstrainedLayoutEngine(h_pad=0.08, w_pad=0.08))
        self._notes: list[str] = []
        if any(scenario.is_partial for scenario in scenarios):
            self.note("Partial results.")

    def note(self, sentence: str) -> None:
        if sentence not in self._notes:
            self._notes.append(sentence)

    def capped(self, items: Sequence[T], most: int, what: str) -> list[T]:
        if len(items) > most:
            self.note(f"Showing {most:,} of {len(items):,} {what}.")
        return spread(items, most)

    def algorithms(self, scenarios: Sequence[ScenarioRecord]) -> list[str]:
        present = {a.name for scenario in scenarios for a in scenario.algorithms}
        return self.capped([n for n in self.looks if n in present], MOST_ALGORITHMS, "algorithms")

    def estimate(
        self, scenario: ScenarioRecord, algorithm: AlgorithmRecord, metric: Metric
    ) -> tuple[float, float]:
        """The view's statistic, and half the width of its 95% interval. NaN where there is none."""
        summary = summarise(scenario, algorithm, metric)
        value, mcse = summary.estimate(self.record.view.statistic)
        if not (summary.is_available and math.isfinite(value)):
            return math.nan, math.nan
        return value, Z_95 * mcse if math.isfinite(mcse) else math.nan

    def note_estimates(self) -> None:
        if all(scenario.folds for scenario in self.scenarios):
            self.note("Cross-validation gives no standard error, so there are no intervals.")
        else:
            self.note(
                f"{self.record.view.statistic.capitalize()}s with 95% Monte Carlo intervals, "
                "which can be smaller than the markers."
            )

    def panels(self, count: int, columns: int, height: float) -> list[Axes]:
        """`height` is that of a row, in inches."""
        columns = min(columns, count)
        rows = math.ceil(count / columns)
        self.figure.set_size_inches(WIDTH, rows * height)
        panels = [self.figure.add_subplot(rows, columns, i + 1) for i in range(count)]
        for axes in panels:
            axes.spines[["top", "right"]].set_visible(False)
            axes.set_axisbelow(True)
            axes.grid(color=PALE, linewidth=0.6)
            axes.locator_params(nbins=5)
            axes.ticklabel_format(useOffset=False)
        return panels

    def scenario_panels(self, scenarios: Sequence[ScenarioRecord]) -> list[Axes]:
        """One for each, under its name."""
        columns = min(columns_for(len(scenarios)), len(scenarios))
        panels = self.panels(len(scenarios), columns, {1: 4.2, 2: 2.9}.get(columns, 2.3))
        for axes, scenario in zip(panels, scenarios, strict=True):
            axes.set_title(plain(scenario.name, title_width(columns), 3))
        return panels

    def legend(self, entries: dict[str, Look]) -> None:
        width = min(max(1, *map(len, entries)), 110)
        rows = math.ceil(len(entries) / (_LEGEND_CHARACTERS // (width + 8)))
        legend = self.figure.legend(
            [Line2D([], [], linestyle="", **look) for look in entries.values()],
            # Named afterwards: some versions drop a label that starts with an underscore.
            ["-"] * len(entries),
            loc="outside upper center",
            ncols=math.ceil(len(entries) / rows),
            frameon=False,
            handletextpad=0.1,
            columnspacing=1.2,
        )
        for text, name in zip(legend.get_texts(), entries, strict=True):
            text.set_text(plain(name, width))
        self._grow(0.25 + 0.2 * rows)

    def algorithm_legend(self, names: Sequence[str]) -> None:
        self.legend({name: self.looks[name] for name in names})

    def finished(self) -> Figure:
        footnote = plain(" ".join(self._notes), _FOOTNOTE_CHARACTERS, 8)
        self.figure.supxlabel(footnote, x=0.01, ha="left", fontsize=8, color=GREY)
        self._grow(0.3 + 0.14 * footnote.count("\n"))
        return self.figure

    def _grow(self, inches: float) -> None:
        self.figure.set_figheight(self.figure.get_figheight() + inches)


def columns_for(count: int) -> int:
    return 2 if count == 4 else 3 if count <= 9 or count == 12 else 4


def title_width(columns: int) -> int:
    """The characters that fit above a panel."""
    return 120 // columns - 5


def mark_empty(axes: Axes) -> None:
    axes.text(0.5, 0.5, "no values", ha="center", color=GREY, transform=axes.transAxes)
    axes.tick_params(left=False, bottom=False, labelleft=False, labelbottom=False)
    axes.grid(False)
