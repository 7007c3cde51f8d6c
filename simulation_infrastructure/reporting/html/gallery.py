"""The figures that a report holds: all those that apply to the study."""

from collections.abc import Iterator
from typing import NamedTuple

from simulation_infrastructure.errors import InputError
from simulation_infrastructure.metrics.catalog import BUILT_IN
from simulation_infrastructure.records import StudyRecord
from simulation_infrastructure.reporting.figures.drawing import draw, render
from simulation_infrastructure.reporting.figures.layouts import layout_for
from simulation_infrastructure.reporting.figures.sheet import MOST_METRICS

_TITLES = {
    "ranks": "Critical differences",
    "metrics": "Results",
    "differences": "Paired differences",
    "tradeoff": "GM against ILoss",
    "nested_loop": "The whole grid",
    "datasets": "Sample datasets",
}


class Exhibit(NamedTuple):
    file_name: str
    title: str
    content: bytes
    svg: bytes
    """For the page, whatever the format of the file."""


def exhibits(record: StudyRecord, extension: str) -> Iterator[Exhibit]:
    is_faceted = len(layout_for(record.scenarios, None).facets) > 1
    for kind, title in _TITLES.items():
        wanted: list[tuple[str, str, dict[str, str]]] = [(kind, title, {})]
        if kind == "nested_loop" or (kind == "metrics" and is_faceted):
            # Only our own names reach a file's name.
            wanted = [
                (
                    f"{kind}-{m.name if m.name in BUILT_IN else i}",
                    f"{title}: {m.name}" + _left_out(record, i),
                    {"metric": m.name},
                )
                for i, m in enumerate(record.metrics[:MOST_METRICS], 1)
            ]
        for stem, caption, options in wanted:
            try:
                figure = draw(record, kind, **options)
            except InputError:
                continue
            svg = render(figure, "svg")
            content = svg if extension == "svg" else render(figure, extension)
            yield Exhibit(f"{stem}.{extension}", caption, content, svg)


def _left_out(record: StudyRecord, position: int) -> str:
    rest = len(record.metrics) - position
    return f" (and {rest} more, not drawn)" if position == MOST_METRICS and rest else ""
