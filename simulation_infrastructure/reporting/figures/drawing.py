"""From a record and a kind to a figure, and from a figure to a file's bytes."""

import io
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

from simulation_infrastructure.common.errors import check_choice, chosen_by_name, located
from simulation_infrastructure.metrics.lookup import find_metric
from simulation_infrastructure.records.study import StudyRecord
from simulation_infrastructure.reporting.figures import (
    confusions,
    curves,
    differences,
    distribution,
    maps,
    metrics,
    nested_loop,
    ranks,
    scatter,
)
from simulation_infrastructure.reporting.figures.sheet import WIDTH, Sheet
from simulation_infrastructure.reporting.tables import Layout

# What draws each kind, and the options that it takes besides `scenarios`.
_KINDS: dict[str, tuple[Callable[..., None], tuple[str, ...]]] = {
    "metrics": (metrics.draw, ("metric", "factor")),
    "differences": (differences.draw, ("metric",)),
    "tradeoff": (scatter.draw_tradeoff, ()),
    "nested_loop": (nested_loop.draw, ("metric",)),
    "map": (maps.draw, ("metric", "factors", "algorithm")),
    "distribution": (distribution.draw, ("metric",)),
    "ranks": (ranks.draw, ("metric",)),
    "datasets": (scatter.draw_datasets, ()),
    "confusion": (confusions.draw, ("algorithm",)),
    "calibration": (curves.draw_calibration, ("label",)),
    "decision": (curves.draw_decision, ()),
    "roc": (curves.draw_roc, ("label",)),
    "precision_recall": (curves.draw_precision_recall, ("label",)),
}

_SETTINGS: dict[Any, object] = {
    "font.size": 9,
    "axes.titlesize": 9.5,
    "xtick.labelsize": 8.5,
    "ytick.labelsize": 8.5,
    "text.usetex": False,
    "text.parse_math": True,  # Otherwise an escaped dollar would show its backslash.
    "svg.fonttype": "none",
    "svg.hashsalt": "imbsim",
    "pdf.fonttype": 42,
}

# Without a date, the same rows give the same bytes.
_METADATA = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def draw(
    record: StudyRecord,
    layout: Layout,
    kind: str,
    options: Mapping[str, str | Iterable[str] | None],
    width: float = WIDTH,
) -> Figure:
    check_choice("figure", kind, tuple(_KINDS))
    draw_kind, own = _KINDS[kind]
    with located(f"figure {kind!r}"), rc_context(_SETTINGS):
        for name in options:
            check_choice("option", name, (*own, "scenarios"))
        scenarios = chosen_by_name("scenario", record.scenarios, options.get("scenarios"))
        arguments: dict[str, object] = {name: options.get(name) for name in own}
        if (metric := options.get("metric")) is not None:
            arguments["metric"] = find_metric(metric, record.metrics)
        sheet = Sheet(record, layout, scenarios, width)
        draw_kind(sheet, **arguments)
        return sheet.finished()


def render(figure: Figure, extension: str) -> bytes:
    content = io.BytesIO()
    with rc_context(_SETTINGS), warnings.catch_warnings():
        if extension == "svg":  # Its text is drawn by the viewer, which has more fonts.
            warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(content, format=extension, dpi=150, metadata=_METADATA.get(extension))
    return content.getvalue()
