"""What is needed to read and resume a folder that was stored in format 1."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from msgspec import UNSET, UnsetType

from simulation_infrastructure.records.rows import Rows


def one_grid(spec: object) -> object:
    """Turn `param_grid=[grid]`, which format 1 may hold, into `param_grid=grid`.

    A model that takes a seed is left as it is, since its seed depends on how its arguments are
    written.
    """
    match spec:
        case {"class": str(kind), "params": dict(params)} if kind.endswith(
            (":GridSearchCV", ":Pipeline")
        ):
            members = {name: one_grid(value) for name, value in params.items()}
            match members.get("param_grid"):
                case [grid]:
                    members["param_grid"] = grid
            return {"class": kind, "params": members}
        case {"tuple": list(items)}:
            return {"tuple": one_grid(items)}
        case list():
            return [one_grid(item) for item in spec]
    return spec


class _Part(NamedTuple):
    file: str
    rows: Rows
    is_marked: bool


class UnmarkedBlocks:
    """The checks on blocks of format 1, which have no fingerprint to say what made their rows.

    `listed` is the manifest's list of such files. It is unset until the folder is upgraded.
    """

    def __init__(self, listed: list[str] | UnsetType) -> None:
        self._listed = None if listed is UNSET else set(listed)
        self._parts: dict[tuple[str, str], list[_Part]] = defaultdict(list)

    def allows(self, file: str) -> bool:
        return self._listed is None or file in self._listed

    def add(self, key: tuple[str, str], file: str, rows: Rows, is_marked: bool) -> None:
        """Remember a file's rows. `key` holds the names of the scenario and the algorithm."""
        if self._listed is None or self._listed:
            self._parts[key].append(_Part(file, rows, is_marked))

    def disagreements(self) -> Iterator[tuple[tuple[str, str], list[str]]]:
        """Yield each pair of files that hold different rows for one replicate, with their key."""
        for key, parts in self._parts.items():
            overlapping: list[_Part] = []
            for part in sorted(parts, key=lambda part: part.rows.replicates[0]):
                first = part.rows.replicates[0]
                overlapping = [p for p in overlapping if p.rows.replicates[-1] >= first]
                for other in overlapping:
                    if not ((part.is_marked and other.is_marked) or _agree(part.rows, other.rows)):
                        yield key, [other.file, part.file]
                overlapping.append(part)


def _agree(first: Rows, second: Rows) -> bool:
    first, second = first.without(first.retry), second.without(second.retry)
    _, here, there = np.intersect1d(first.replicates, second.replicates, return_indices=True)
    return first.take(here).agrees_with(second.take(there))
