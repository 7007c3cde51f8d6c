"""A report as plain text in sections, before any markup."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass
class Table:
    header: list[str]
    rows: list[list[str]]
    text_columns: int = 1
    """So many columns from the left hold names. The rest hold numbers."""


@dataclass
class Section:
    title: str
    lead: str = ""
    table: Table | None = None
    notes: list[str] = field(default_factory=list)


def decimals_for(errors: Iterable[float]) -> int:
    """Three, or as many as give the typical standard error of a column a digit."""
    positive = sorted(error for error in errors if 0 < error < math.inf)
    if not positive:
        return 3
    return min(max(3, -math.floor(math.log10(positive[len(positive) // 2]))), 7)


def number(value: float, decimals: int = 3, sign: str = "") -> str:
    if math.isnan(value):
        return "-"
    return f"{value:{sign}.2e}" if abs(value) >= 1e5 else f"{value:{sign}z.{decimals}f}"


def with_error(value: float, error: float, decimals: int) -> str:
    shown = number(value, decimals)
    return shown if math.isnan(error) else f"{shown} ({number(error, decimals)})"


def listed(names: Iterable[str]) -> str:
    *most, last = names
    return f"{', '.join(most)} and {last}" if most else last
