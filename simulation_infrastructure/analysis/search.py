"""Where to spend replicates to find a crossing: a scan of the range, then rounds that close in."""

import math
from collections import Counter
from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from simulation_infrastructure.analysis.crossings import (
    Crossing,
    Point,
    brackets,
    likeliest_step,
    local_curve,
)

_SCAN_POINTS, _FIRST_LOOK = 9, 16
SMALLEST_CAP = _SCAN_POINTS * _FIRST_LOOK
# A point of the scan gets the first number of replicates before it can count against a single
# crossing. After the second number, the point is given up as too close to the target to tell.
_SECOND_LOOK, _LAST_LOOK = 128, 4096
_SMALLEST_ROUND = 96
# A round has a centre and two flanks, which are this many half-widths of the interval from the
# centre. That is far enough to give the slope, and near enough for a quadratic to hold.
_FLANK = 7

Round = Mapping[float, int]
"""How many more replicates to run, by value of the parameter."""

Outcome = Literal["solved", "capped", "none", "several"]


@dataclass(frozen=True)
class Axis:
    """A parameter's range. A range that spans a factor of 4 or more is searched on a log scale."""

    low: float
    high: float
    is_whole: bool

    @property
    def _is_logarithmic(self) -> bool:
        return 0 < 4 * self.low <= self.high

    def position(self, value: float) -> float:
        """Return where a value lies in the range, from 0 at the low end to 1 at the high end."""
        if self._is_logarithmic:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)

    def value(self, position: float) -> float:
        if not 0 < position < 1:
            return self.low if position <= 0 else self.high
        if self._is_logarithmic:
            return self.low * math.pow(self.high / self.low, position)
        return self.low + position * (self.high - self.low)

    def setting(self, position: float) -> float:
        """The nearest value that the parameter can take."""
        return round(self.value(position)) if self.is_whole else float(self.value(position))

    def interval(self, crossing: Crossing) -> tuple[float, float]:
        low, high = self.value(crossing.low), self.value(crossing.high)
        if self.is_whole:
            return math.floor(round(low, 6)), math.ceil(round(high, 6))
        return low, high

    def step(self, position: float) -> float:
        """The distance to the next value that the parameter can take."""
        value = self.value(position)
        return self.position(value + 1) - self.position(value) if self.is_whole else 0.0


class Finding(NamedTuple):
    outcome: Outcome
    crossing: Crossing | None = None


class Search:
    """The search for the value of a parameter at which a statistic crosses its target.

    `look` gives the point at a value, from all the rounds that have been run.
    """

    def __init__(
        self, axis: Axis, precision: float, cap: int, look: Callable[[float], Point]
    ) -> None:
        self._axis, self._precision, self._cap, self._look = axis, precision, cap, look
        self.spent: Counter[float] = Counter()
        self.scanned = sorted({axis.setting(at) for at in np.linspace(0, 1, _SCAN_POINTS).tolist()})

    def rounds(self) -> Generator[Round, None, Finding]:
        """Yield the rounds and return the finding. Run each round before asking for the next."""
        wanted: Round = dict.fromkeys(self.scanned, _FIRST_LOOK)
        while wanted and (afforded := self._spend(wanted)):
            yield afforded
            wanted = self._next_scan_round()
        found = self.scan_brackets()
        if len(found) == 1:
            return (yield from self._close_in(*found[0]))
        return Finding("several" if found else "capped" if wanted else "none")

    def scan_brackets(self) -> list[tuple[Point, Point]]:
        return brackets([self._look(value) for value in self.scanned])

    def _spend(self, wanted: Round) -> Round:
        """Shrink a round to fit under the cap, and count its replicates as spent."""
        left, total = self._cap - self.spent.total(), sum(wanted.values())
        shares = {value: count * min(left, total) // total for value, count in wanted.items()}
        afforded = {value: count for value, count in shares.items() if count}
        self.spent.update(afforded)
        return afforded

    def _next_scan_round(self) -> Round:
        """Ask for twice the replicates at the points that could change the scan's conclusion."""
        found, wanted = self.scan_brackets(), {}
        for value in self.scanned:
            point = self._look(value)
            if len(found) == 1:
                is_inside = found[0][0].position <= point.position <= found[0][1].position
                enough = 0 if point.side or is_inside else _SECOND_LOOK
            else:
                is_open = point.is_usable and not (found or point.side)
                enough = _LAST_LOOK if is_open else _SECOND_LOOK
            if self.spent[value] < enough:
                wanted[value] = self.spent[value]
        return wanted

    def _close_in(self, left: Point, right: Point) -> Generator[Round, None, Finding]:
        axis, side = self._axis, left.side
        best = self._bracket(left, right)
        centre, flank, size = best.position, (best.high - best.low) / 2, _SMALLEST_ROUND
        while True:
            flank = max(min(flank, 0.25), axis.step(centre))
            wanted: Counter[float] = Counter()
            for offset, sixths in ((-flank, 1), (0, 4), (flank, 1)):
                wanted[axis.setting(centre + offset)] += math.ceil(size * sixths / 6)
            if not (afforded := self._spend(wanted)):
                return Finding("capped", best)
            yield afforded
            window = max(centre - 2 * flank, 0), min(centre + 2 * flank, 1)
            curve = local_curve([self._look(value) for value in sorted(self.spent)], *window, side)
            best, found = self._bracket(left, right), curve.crossing
            if not curve.fits:
                if self._shortfall(best) <= 1 or best.high - best.low < 1.5 * axis.step(best.low):
                    return Finding("solved", best)
                centre, flank = best.position, min(flank / 2, (best.high - best.low) / 3)
                size = max(size, _SMALLEST_ROUND) * 5 // 4
            elif found is None or (found := _within_range(found, window)) is None:
                centre = curve.crossing.position if curve.crossing else best.position
                flank, size = 1.5 * flank, max(curve.n, size)
            else:
                best, shortfall = found, self._shortfall(found)
                half = (found.high - found.low) / 2
                # Far from the centre, or between distant flanks, the quadratic's own error counts.
                is_local = flank <= max(2 * _FLANK * half, 1.5 * axis.step(centre))
                is_central = abs(found.position - centre) <= max(flank / 2, axis.step(centre))
                if shortfall <= 1 and is_local and is_central:
                    return Finding("solved", found)
                growth = min(max(1.05 * min(shortfall, 2) ** 2 - 1, 0.1), 1.5)
                size = max(int(growth * curve.n), _SMALLEST_ROUND)
                centre = found.position
                flank = max(_FLANK * half / math.sqrt(1 + growth), flank / 3)

    def _bracket(self, left: Point, right: Point) -> Crossing:
        """Locate the crossing from the signs of the points in the bracket, fitting no curve."""
        points = [self._look(value) for value in self.spent]
        inside = [point for point in points if left.position < point.position < right.position]
        found = brackets([left, *inside, right])
        low, high = found[0][0], found[-1][1]
        between = [point for point in inside if low.position < point.position < high.position]
        step = likeliest_step([low, *between, high], left.side)
        return Crossing(step, low.position, high.position)

    def _shortfall(self, crossing: Crossing) -> float:
        """The interval's half-width divided by the precision.

        A precision below 1 applies to the interval before it is rounded.
        """
        low, high = self._axis.interval(crossing)
        if self._precision < 1:
            low, high = self._axis.value(crossing.low), self._axis.value(crossing.high)
        return (high - low) / 2 / self._precision


def _within_range(crossing: Crossing, window: tuple[float, float]) -> Crossing | None:
    """Where the window reaches an end of the range, that end bounds the interval."""
    low = max(crossing.low, 0) if window[0] == 0 else crossing.low
    high = min(crossing.high, 1) if window[1] == 1 else crossing.high
    return Crossing(crossing.position, low, high) if math.isfinite(high - low) else None
