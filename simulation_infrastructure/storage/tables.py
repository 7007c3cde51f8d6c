"""What a manifest keeps of a user's table: where it is, and hashes of what it holds."""

import copy
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from simulation_infrastructure.common.paths import relative_path
from simulation_infrastructure.protocols import COST_DETAIL, FILE_ARGUMENTS, Specified

Table = dict[str, Any]


def stored_table(table: Specified, folder: Path) -> Table:
    stored: Table = table._specification() | {"details": table._details()}
    for key, file in files_of(stored).items():
        stored["arguments"][key] = relative_path(file, folder)
    return stored


def files_of(table: Table) -> dict[str, str]:
    """Return the paths of the table's files, by argument. A data frame has none."""
    match table:
        case {"arguments": dict(given)}:
            return {key: given[key] for key in FILE_ARGUMENTS if isinstance(given.get(key), str)}
    return {}


def details_of(table: Table) -> dict[str, str]:
    """Return the hashes of the table's details, such as its column names. Format 3 added them."""
    details = table.get("details")
    return details if isinstance(details, dict) else {}


def cost_columns_of(table: Table) -> list[str]:
    return [
        key.removeprefix(COST_DETAIL) for key in details_of(table) if key.startswith(COST_DETAIL)
    ]


def tables_in(spec: object) -> Iterator[Table]:
    """Yield the tables at any depth of a specification."""
    match spec:
        case {"call": _, "sha256": _} | {"opaque": "a data frame", "sha256": _}:
            yield spec  # type: ignore[misc]
        case dict():
            yield from tables_in(list(spec.values()))
        case list():
            for item in spec:
                yield from tables_in(item)


def with_earlier_details(spec: Any, earlier: object) -> Any:
    """Return a copy of the specification in which each table also keeps its earlier details.

    Stored rows may have read a cost column that the present study does not name.
    """
    spec = copy.deepcopy(spec)
    for old, new in zip(tables_in(earlier), tables_in(spec), strict=False):
        new["details"] = details_of(old) | details_of(new)
    return spec


def changed_details(old: Table, new: Table) -> list[str]:
    """Return the names of the details that differ, such as "column names".

    A detail that either table lacks is not compared.
    """
    now = details_of(new)
    changed = [name for name, digest in details_of(old).items() if now.get(name, digest) != digest]
    return changed + ["costs in the cost matrix"] * (old.get("costs") != new.get("costs"))
