"""What all figures share: the algorithms' looks, a grid of panels, the legend and the footnote."""

import io
import math
import re
import textwrap
from collections.abc import Sequence
from typing import TypedDict, TypeVar

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D

from simulation_infrastructure.analysis.recommendation import standings
from simulation_infrastructure.analysis.summaries import Z_95, statistic_name, summarise
from simulation_infrastructure.common.errors import InputError, printable
from simulation_infrastructure.metrics.metric import Metric
from simulation_infrastructure.records.study import AlgorithmRecord, ScenarioRecord, StudyRecord
from simulation_infrastructure.reporting.tables import Layout

T = TypeVar("T")

WIDTH = 10.0
_NARROWEST_PANEL = 2.5
MOST_ALGORITHMS, MOST_METRICS, MOST_PANELS = 20, 12, 24

# How many characters fit in an inch.
_TITLE_PITCH, _LEGEND_PITCH, _FOOTNOTE_PITCH = 12, 13, 16

# Okabe and Ito's palette without its yellow, which is hard to see on white, and three of Tol's.
# Ten more follow, so that a figure with the most algorithms repeats no colour.
_COLOURS = (
    *("#000000", "#E69F00", "#56B4E9", "#009E73", "#0072B2", "#D55E00", "#CC79A7"),
    *("#332288", "#999933", "#661100"),
    *("#AA22DD", "#66CC33", "#EE2266", "#9988FF", "#005544", "#FFAA99", "#00DDCC"),
    *("#2244FF", "#996644", "#880066"),
)
# With eleven markers and twenty colours, 220 algorithms get distinct pairs of the two.
_MARKERS = "os^Dv<>PXp*"

GREY, PALE = "#666666", "#e6e6e6"

_NOT_IN_XML = re.compile(r"[\ud800-\udfff\ufffe\uffff]")


class Look(TypedDict):
    color: str
    marker: str


def _looks(record: StudyRecord) -> dict[str, Look]:
    """A colour and a marker for each algorithm, by its place in the whole study."""
    names = dict.fromkeys(a.name for scenario in record.scenarios for a in scenario.algorithms)
    return {
        name: {"color": _COLOURS[i % len(_COLOURS)], "marker": _MARKERS[i % len(_MARKERS)]}
        for i, name in enumerate(names)
    }


def plain(value: object, width: int = 34, lines: int = 1) -> str:
    """Text that matplotlib will not read as mathematics, wrapped to fit."""
    text = _NOT_IN_XML.sub("?", printable(str(value)))
    room = width * lines
    if len(text) > room:
        # Cut in the middle, since the names in a grid differ at their ends.
        text = f"{text[: room // 3]}…{text[room // 3 + 1 - room :]}"
    wrapped = textwrap.wrap(text, width)
    if len(wrapped) > lines:
        wrapped = [text[start : start + width] for start in range(0, len(text), width)]
    return "\n".join(wrapped).replace("$", r"\$")


def spread(items: Sequence[T], most: int) -> list[T]:
    """At most `most` of the items, evenly spaced from the first to the last."""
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


class _ShownFigure(Figure):
    """A figure that shows itself in a notebook. A plain Figure needs pyplot to be set up first."""

    def _repr_png_(self) -> bytes:
        content = io.BytesIO()
        self.savefig(content, format="png")
        return content.getvalue()


class Sheet:
    """A figure while it is being drawn, with the notes for its footnote."""

    def __init__(
        self, record: StudyRecord, layout: Layout, scenarios: Sequence[ScenarioRecord], width: float
    ) -> None:
        self.record, self.layout, self.width = record, layout, width
        self.scenarios = [s for s in scenarios if s.has_started]
        if not self.scenarios:
            raise InputError("there is nothing to draw: no replicate is finished.")
        self.looks = _looks(record)
        self.recommended = {
            table.scenario.name: chosen.name
            for table in standings(record)
            if (chosen := table.recommended())
        }
        """The name of the recommended algorithm, by scenario."""
        self.statistic = statistic_name(record.view.statistic)
        self.shows_spread = record.view.statistic == "sd"
        self.figure = _ShownFigure(layout=ConstrainedLayoutEngine(h_pad=0.08, w_pad=0.08))
        self._notes: list[str] = []
        if any(scenario.is_partial for scenario in scenarios):
            self.note("Partial results.")
        if waiting := len(scenarios) - len(self.scenarios):
            self.note(
                f"Left out: {waiting:,} of {len(scenarios):,} scenarios, which did not start."
            )

    def note(self, sentence: str) -> None:
        if sentence not in self._notes:
            self._notes.append(sentence)

    def capped(self, items: Sequence[T], most: int, what: str) -> list[T]:
        if len(items) > most:
            self.note(f"Showing {most:,} of {len(items):,} {what}.")
        return spread(items, most)

    def note_left_out(self, kept: Sequence[ScenarioRecord], why: str) -> None:
        if count := len(self.scenarios) - len(kept):
            self.note(f"Left out: {count:,} of {len(self.scenarios):,} scenarios, {why}.")

    def main_metric(self) -> Metric:
        """The metric for a figure that shows only one: gm, or else the first."""
        return next((m for m in self.record.metrics if m.name == "gm"), self.record.metrics[0])

    def metrics(self, chosen: Metric | None) -> list[Metric]:
        return [chosen] if chosen else self.capped(self.record.metrics, MOST_METRICS, "metrics")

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

    def title(self, metric: Metric) -> str:
        """A panel's title. It says which way is better, unless the panel shows a spread."""
        return f"{self.statistic} of {metric.name}" if self.shows_spread else metric_title(metric)

    def refuse_spread(self) -> None:
        """Refuse standard deviations, in a figure that judges the algorithms."""
        if self.shows_spread:
            raise InputError(
                "standard deviations get no verdicts. Draw 'metrics', or view the mean instead."
            )

    def note_estimates(self) -> None:
        if not any(scenario.design.is_simulation for scenario in self.scenarios):
            paired = any(scenario.has_intervals for scenario in self.scenarios)
            self.note(
                "Only the differences between algorithms have intervals. They are in the figure "
                "of paired differences."
                if paired
                else "Held-out predictions give no standard error, so there are no intervals."
            )
        else:
            self.note(
                f"{self.statistic.capitalize()}s with 95% Monte Carlo intervals, "
                "which can be smaller than the markers."
            )
            self.note_design()

    def note_design(self) -> None:
        """Note if a simulation was scored on the population, or ran until decided."""
        if any(scenario.design.points for scenario in self.scenarios):
            self.note("Each fit is scored on the population, and not on test rows.")
        if any(scenario.looks > 1 for scenario in self.scenarios):
            self.note(
                "Each algorithm ran until decided, so their numbers of replicates can differ."
            )

    def panels(self, count: int, columns: int, height: float) -> list[Axes]:
        """Make a grid of `count` panels, whose rows are `height` inches high."""
        columns = min(columns, count)
        rows = math.ceil(count / columns)
        # The characters that fit above a panel.
        self.title_width = int(_TITLE_PITCH * self.width) // columns - 5
        self.figure.set_size_inches(self.width, rows * height)
        panels = [self.figure.add_subplot(rows, columns, i + 1) for i in range(count)]
        for axes in panels:
            axes.spines[["top", "right"]].set_visible(False)
            axes.set_axisbelow(True)
            axes.grid(color=PALE, linewidth=0.6)
            axes.locator_params(nbins=5)
            axes.ticklabel_format(useOffset=False)
        return panels

    def scenario_panels(self, scenarios: Sequence[ScenarioRecord]) -> list[Axes]:
        """Make a panel for each scenario, with its name as the title."""
        return self.titled_panels([s.name for s in scenarios], self.columns_for(len(scenarios)))

    def titled_panels(self, titles: Sequence[str], columns: int) -> list[Axes]:
        panels = self.panels(len(titles), columns, {1: 4.2, 2: 2.9}.get(columns, 2.3))
        for axes, title in zip(panels, titles, strict=True):
            axes.set_title(plain(title, self.title_width, 3))
        return panels

    def columns_for(self, count: int) -> int:
        even = 2 if count == 4 else 3 if count <= 9 or count == 12 else 4
        return min(count, even, int(self.width / _NARROWEST_PANEL))

    @staticmethod
    def mark_empty(axes: Axes) -> None:
        axes.text(0.5, 0.5, "no values", ha="center", color=GREY, transform=axes.transAxes)
        axes.tick_params(left=False, bottom=False, labelleft=False, labelbottom=False)
        axes.grid(False)

    def legend(self, entries: dict[str, Look]) -> None:
        room = int(_LEGEND_PITCH * self.width)
        width = min(max(1, *map(len, entries)), room - 20)
        rows = math.ceil(len(entries) / (room // (width + 8)))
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
        self.legend({self.labelled(name, self.scenarios): self.looks[name] for name in names})

    def labelled(self, name: str, scenarios: Sequence[ScenarioRecord]) -> str:
        """An algorithm's name, marked if it is the recommended one in all these scenarios."""
        is_chosen = all(self.recommended.get(scenario.name) == name for scenario in scenarios)
        return f"{name} (recommended)" if is_chosen else name

    def ring(self, axes: Axes, x: float, y: float) -> None:
        """Mark a point of the recommended algorithm."""
        self.note("A ring marks the recommended algorithm.")
        axes.plot(
            x, y, "o", ms=16, mfc="none", mec=GREY, mew=1.2, clip_on=False, label="recommended"
        )

    def finished(self) -> Figure:
        footnote = plain(" ".join(self._notes), int(_FOOTNOTE_PITCH * self.width), 16)
        self.figure.supxlabel(footnote, x=0.01, ha="left", fontsize=8, color=GREY)
        self._grow(0.3 + 0.14 * footnote.count("\n"))
        return self.figure

    def _grow(self, inches: float) -> None:
        self.figure.set_figheight(self.figure.get_figheight() + inches)
