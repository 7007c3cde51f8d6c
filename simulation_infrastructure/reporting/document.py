"""A report as plain text in sections, before any markup."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

_MOST_DECIMALS = 7


@dataclass
class Table:
    header: list[str]
    rows: list[list[str]]
    text_columns: int = 1
    """How many columns, from the left, hold names. The rest hold numbers."""


@dataclass
class Section:
    title: str
    lead: str = ""
    table: Table | None = None
    notes: list[str] = field(default_factory=list)
    is_detail: bool = False
    """The HTML page folds such a section, because its findings and figures give the gist."""


def decimals_for(errors: Iterable[float]) -> int:
    """A column's decimals: three, or as many as show one digit of its typical standard error."""
    positive = sorted(error for error in errors if 0 < error < math.inf)
    if not positive:
        return 3
    return min(max(3, -math.floor(math.log10(positive[len(positive) // 2]))), _MOST_DECIMALS)


def number(value: float, decimals: int = 3, sign: str = "") -> str:
    if math.isnan(value):
        return "-"
    return f"{value:{sign}.2e}" if abs(value) >= 1e5 else f"{value:{sign}z.{decimals}f}"


def p_text(p: float) -> str:
    return "< 0.001" if p < 0.001 else number(p)


def decimals_showing(error: float, decimals: int) -> int:
    """Raise `decimals` if a standard error above 0 would otherwise print as 0."""
    if error > 0 and round(error, decimals) == 0 and round(error, _MOST_DECIMALS) > 0:
        return min(-math.floor(math.log10(error)), _MOST_DECIMALS)
    return decimals


def error_text(error: float, decimals: int) -> str:
    return f"{error:.0e}" if error > 0 and round(error, decimals) == 0 else number(error, decimals)


def with_error(value: float, error: float, decimals: int) -> str:
    decimals = decimals_showing(error, decimals)
    shown = number(value, decimals)
    return shown if math.isnan(error) else f"{shown} ({error_text(error, decimals)})"
