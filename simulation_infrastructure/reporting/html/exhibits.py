"""The figures of a report: the one that leads it, and all that apply."""

from collections.abc import Iterator
from typing import NamedTuple

from simulation_infrastructure.common.errors import InputError
from simulation_infrastructure.metrics.built_in import BUILT_IN
from simulation_infrastructure.records.study import StudyRecord
from simulation_infrastructure.reporting.figures.drawing import draw, render
from simulation_infrastructure.reporting.figures.factors import axis_for
from simulation_infrastructure.reporting.figures.sheet import MOST_METRICS, WIDTH
from simulation_infrastructure.reporting.html.findings import leading_metric
from simulation_infrastructure.reporting.tables import Layout

_MOST_FOREST_ROWS = 30
_PHONE = 4.6
"""The width of a figure for a phone, in inches."""

_TITLES = {
    "ranks": "Critical differences",
    "metrics": "Results",
    "differences": "Paired differences",
    "tradeoff": "GM against ILoss",
    "nested_loop": "The whole grid",
    "map": "Which algorithm wins",
    "distribution": "The replicates",
    "confusion": "Confusion matrices",
    "calibration": "Calibration",
    "decision": "Decision curves",
    "roc": "ROC curves",
    "precision_recall": "Precision against recall",
    "datasets": "Sample datasets",
}


class Exhibit(NamedTuple):
    file_name: str
    title: str
    content: bytes
    svg: bytes
    """The page shows the figure as SVG, whatever the format of its file."""
    narrow_svg: bytes = b""
    """The leading figure is also drawn for a phone, since a part of it could hide the finding."""


def headline(record: StudyRecord, layout: Layout) -> Exhibit | None:
    """The figure that shows the first finding. It is on the page alone, and has no file."""
    metric = leading_metric(record).name
    rows = sum(len(scenario.algorithms) for scenario in record.scenarios)
    is_forest_short = rows <= _MOST_FOREST_ROWS or len(record.scenarios) == 1
    for kind in ("ranks", *["differences"] * is_forest_short, "metrics"):
        try:
            figures = [draw(record, layout, kind, {"metric": metric}, w) for w in (WIDTH, _PHONE)]
        except InputError:
            continue
        svg, narrow_svg = (render(figure, "svg") for figure in figures)
        return Exhibit("", f"{_TITLES[kind]}: {metric}", svg, svg, narrow_svg)
    return None


def exhibits(record: StudyRecord, layout: Layout, extension: str) -> Iterator[Exhibit]:
    """All the figures that apply to the study."""
    is_faceted = len(axis_for(record.scenarios, None).facets) > 1
    for kind, title in _TITLES.items():
        is_split = kind in ("nested_loop", "map") or (kind == "metrics" and is_faceted)
        for stem, caption, options in _by_metric(record) if is_split else [("", "", {})]:
            try:
                figure = draw(record, layout, kind, options)
            except InputError:
                continue
            svg = render(figure, "svg")
            content = svg if extension == "svg" else render(figure, extension)
            yield Exhibit(f"{kind}{stem}.{extension}", title + caption, content, svg)


def _by_metric(record: StudyRecord) -> Iterator[tuple[str, str, dict[str, str]]]:
    """What each metric's own figure adds to the file's name, the caption and the options."""
    rest = len(record.metrics) - MOST_METRICS
    for i, metric in enumerate(record.metrics[:MOST_METRICS], 1):
        stem = metric.name if metric.name in BUILT_IN else i  # Only our names reach a file's name.
        more = f" (and {rest} more, not drawn)" if i == MOST_METRICS and rest else ""
        yield f"-{stem}", f": {metric.name}{more}", {"metric": metric.name}
