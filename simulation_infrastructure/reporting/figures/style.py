"""How algorithms and users' names look in every figure."""

import re
import textwrap
from typing import Any

from simulation_infrastructure.records import StudyRecord
from simulation_infrastructure.reporting.markup import printable

# Okabe and Ito's, without the yellow, which is lost on white, and then two of Tol's.
_COLOURS = (
    *("#000000", "#E69F00", "#56B4E9", "#009E73", "#0072B2", "#D55E00", "#CC79A7"),
    *("#332288", "#999933"),
)
# Ten against nine colours, so that 90 algorithms pass before a pair repeats.
_MARKERS = "os^Dv<>PXp"

GREY, PALE = "#666666", "#e6e6e6"

_NOT_IN_XML = re.compile(r"[\ud800-\udfff\ufffe\uffff]")

Look = dict[str, Any]


def looks(record: StudyRecord) -> dict[str, Look]:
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
