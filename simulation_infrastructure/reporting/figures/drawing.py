"""From a record and a kind to a figure, and from a figure to a file's bytes."""

import inspect
import io
import warnings
from collections.abc import Callable
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

from simulation_infrastructure.errors import check_choice, chosen_by_name, located, unknown
from simulation_infrastructure.metrics.catalog import Metric
from simulation_infrastructure.records import StudyRecord
from simulation_infrastructure.reporting.figures import (
    datasets,
    differences,
    metrics,
    nested_loop,
    ranks,
    tradeoff,
)
from simulation_infrastructure.reporting.figures.sheet import Sheet

_KINDS: dict[str, Callable[..., None]] = {
    "metrics": metrics.draw,
    "differences": differences.draw,
    "tradeoff": tradeoff.draw,
    "nested_loop": nested_loop.draw,
    "ranks": ranks.draw,
    "datasets": datasets.draw,
}

_SETTINGS: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9.5,
    "xtick.labelsize": 8.5,
    "ytick.labelsize": 8.5,
    "text.usetex": False,
    "text.parse_math": True,  # Which is what turns an escaped dollar back into a dollar.
    "svg.fonttype": "none",
    "svg.hashsalt": "imbsim",
    "pdf.fonttype": 42,
}

# Without a date, the same rows give the same bytes.
_METADATA: dict[str, dict[str, Any]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def draw(record: StudyRecord, kind: str, **options: Any) -> Figure:
    check_choice("figure", kind, tuple(_KINDS))
    valid = [*list(inspect.signature(_KINDS[kind]).parameters)[1:], "scenarios"]
    with located(f"figure {kind!r}"), rc_context(_SETTINGS):
        for name in options:
            if name not in valid:
                raise unknown("option", name, valid)
        scenarios = chosen_by_name("scenario", record.scenarios, options.pop("scenarios", None))
        if options.get("metric") is not None:
            options["metric"] = _metric(record, options["metric"])
        sheet = Sheet(record, scenarios)
        _KINDS[kind](sheet, **options)
        return sheet.finished()


def _metric(record: StudyRecord, name: str) -> Metric:
    by_name = {metric.name: metric for metric in record.metrics}
    check_choice("metric", name, tuple(by_name))
    return by_name[name]


def render(figure: Figure, extension: str) -> bytes:
    content = io.BytesIO()
    with rc_context(_SETTINGS), warnings.catch_warnings():
        if extension == "svg":  # Its text is drawn by the viewer, which has more fonts.
            warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(content, format=extension, dpi=150, metadata=_METADATA.get(extension))
    return content.getvalue()
