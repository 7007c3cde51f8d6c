"""Writing a block's rows as a Parquet file, and reading them back."""

import json
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypeGuard

import msgspec
import numpy as np
import pyarrow as pa

from simulation_infrastructure.metrics.built_in import CORE
from simulation_infrastructure.metrics.metric import COUNTS
from simulation_infrastructure.numerics import Ints
from simulation_infrastructure.records.rows import (
    Block,
    Rows,
    chosen_column,
)
from simulation_infrastructure.records.study import ScenarioRecord, factor_columns
from simulation_infrastructure.storage.blocks import (
    About,
    DamagedError,
    Fingerprint,
    StoredBlock,
    as_file,
    opened,
)

# These columns are for people who read the files directly. imbsim derives them from the counts.
_DERIVED = [m for m in CORE.values() if m.needs == COUNTS and not m.arguments]
# No metric or grid factor can have these names, because they are not Python identifiers.
_RETRY, _CELLS = "machine-failure", "confusion-matrix"
_REPEATING = ("scenario", "algorithm", "error", "warnings")


def _is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, (int, float)) and not isinstance(value, bool)


def _in_file(column: str, factors: Collection[str]) -> str:
    """Return a metric's column name in a file: it gets a prefix if a factor has the same name."""
    return f"metric_{column}" if column in factors else column


def factor_types(scenarios: Iterable[ScenarioRecord], taken: Collection[str]) -> dict[str, str]:
    """Return each grid factor's type. All files use this type, so that they read as one table."""
    types: dict[str, str] = {}
    for scenario in scenarios:
        for algorithm in scenario.algorithms:
            for name, value in factor_columns(scenario, algorithm, taken).items():
                is_number = types.get(name) != "string" and (value is None or _is_number(value))
                types[name] = "float64" if is_number else "string"
    return types


def encode_rows(
    block: Block,
    scenario: ScenarioRecord,
    run_id: str,
    factors: Mapping[str, str],
    fingerprints: dict[str, Fingerprint],
    names: Sequence[str],
) -> tuple[str, bytes]:
    """Return the name and content of a file of rows. A column that the block lacks is NaN."""
    parts, blank = list(block.rows.values()), np.full(len(block.replicates), math.nan)
    stacked = Rows(
        np.concatenate([part.replicates for part in parts]),
        {name: np.concatenate([part.columns.get(name, blank) for part in parts]) for name in names},
        classes=scenario.design.classes,
    )
    matrices = {}
    if len(stacked.classes) > 2:
        stacked.cells = np.concatenate([part.cells for part in parts if part.cells is not None])
        matrices[_CELLS] = pa.FixedSizeListArray.from_arrays(
            stacked.cells.ravel(), len(stacked.classes) ** 2
        )
    taken = [name for name in names if name not in factors]
    owner = pa.array(np.arange(len(parts)).repeat(len(block.replicates)))
    by_name = {algorithm.name: algorithm for algorithm in scenario.algorithms}
    levels = [factor_columns(scenario, by_name[name], taken) for name in block.rows]
    columns = {
        "scenario": pa.repeat(scenario.name, len(stacked)),
        "replicate": stacked.replicates,
        "algorithm": pa.array(list(block.rows)).take(owner),
        **{name: _levels(levels, name, kind).take(owner) for name, kind in factors.items()},
        **{metric.name: stacked.values(metric) for metric in _DERIVED},
        **{_in_file(name, factors): column for name, column in stacked.columns.items()},
        **matrices,
        "error": _texts([part.errors for part in parts], block.replicates),
        "warnings": _texts(
            [{i: "\n".join(texts) for i, texts in part.warnings.items()} for part in parts],
            block.replicates,
        ),
        _RETRY: np.concatenate([np.isin(part.replicates, list(part.retry)) for part in parts]),
    }
    if any(choices := [part.chosen for part in parts]):
        columns[chosen_column(columns)] = _texts(choices, block.replicates)
    about = About(run_id, block.sample, block.used_global_random, fingerprints)
    return as_file(columns, [*_REPEATING, *factors], about, scenario.name, block.replicates.start)


def amended(
    path: Path,
    measured: Mapping[str, Rows],
    blanked: Mapping[str, Sequence[str]],
    factors: Collection[str],
    fingerprints: dict[str, Fingerprint],
) -> tuple[str, bytes]:
    """Return the new name and content of a file of rows to which metrics are added.

    `blanked` lists the columns to fill for each algorithm. A column gets its values from
    `measured`, and is NaN if `measured` lacks it.
    """
    with opened(path) as (about, scenario, table):
        columns = dict(zip(table.column_names, table.columns, strict=True))
    owners, replicates = np.array(table["algorithm"].to_pylist()), table["replicate"].to_pylist()
    for algorithm, names in blanked.items():
        own = measured[algorithm].columns if algorithm in measured else {}
        for name in names:
            stored = _in_file(name, factors)
            values = np.full(len(table), math.nan)
            if stored in columns:
                values[:] = columns[stored]
            values[owners == algorithm] = own.get(name, math.nan)
            columns[stored] = values
    heard = table["warnings"].to_pylist()
    for row, (algorithm, replicate) in enumerate(zip(owners.tolist(), replicates, strict=True)):
        if algorithm in measured and (more := measured[algorithm].warnings.get(replicate)):
            earlier = heard[row].split("\n") if heard[row] else []
            heard[row] = "\n".join(dict.fromkeys([*earlier, *more]))
    columns["warnings"] = pa.array(heard, pa.string())
    about = msgspec.structs.replace(about, fingerprints=(about.fingerprints or {}) | fingerprints)
    repeating = [*_REPEATING, *(name for name in factors if name in columns)]
    return as_file(columns, repeating, about, scenario, replicates[0])


def _levels(levels: list[dict[str, object]], name: str, kind: str) -> pa.Array:
    values = [level.get(name) for level in levels]
    if kind == "string":
        return pa.array([None if value is None else str(value) for value in values], kind)
    return pa.array([float(value or 0) if _is_number(value) else None for value in values], kind)


def _texts(parts: list[dict[int, str]], replicates: range) -> pa.Array:
    if not any(parts):
        return pa.nulls(len(parts) * len(replicates), pa.string())
    return pa.array([part.get(i) for part in parts for i in replicates], pa.string())


def decode_rows(path: Path, names: Sequence[str], factors: Collection[str] = ()) -> StoredBlock:
    """Read a file of rows. `names` are the columns to read."""
    with opened(path) as (about, scenario, table):
        lacks = [name for name in names if _in_file(name, factors) not in table.column_names]
        rows = {} if lacks else _rows(table, names, factors)
    block = Block(range(0), rows, 0, about.sample, about.used_global_random)
    return StoredBlock(about, scenario, block, lacks)


def _rows(table: pa.Table, names: Sequence[str], factors: Collection[str]) -> dict[str, Rows]:
    if table["algorithm"].null_count or table["replicate"].null_count:
        raise DamagedError
    owners = table["algorithm"].cast(pa.string()).combine_chunks().dictionary_encode()
    replicates = table["replicate"].cast(pa.int64()).to_numpy()
    is_retried = np.zeros(len(table), bool)
    if _RETRY in table.column_names:
        is_retried = table[_RETRY].to_numpy().astype(bool)
    columns = {name: table[_in_file(name, factors)].to_numpy().astype(np.float64) for name in names}
    cells = None
    if _CELLS in table.column_names:
        flat = table[_CELLS].combine_chunks().flatten().cast(pa.float64()).to_numpy()
        size = math.isqrt(len(flat) // len(table))
        cells = flat.reshape(len(table), size, size)
    rows, chosen = {}, _chosen(table, factors)
    for index, name in enumerate(owners.dictionary.to_pylist()):
        # Indexing copies, so that the rest of the table can be freed.
        (own,) = (owners.indices.to_numpy() == index).nonzero()
        numbers = replicates[own]
        if numbers[0] < 0 or np.any(numbers[1:] <= numbers[:-1]):
            raise DamagedError
        heard = _texts_by_replicate(table["warnings"], own, replicates)
        errors = _texts_by_replicate(table["error"], own, replicates)
        rows[name] = Rows(
            numbers,
            {name: column[own] for name, column in columns.items()},
            errors,
            {i: tuple(text.split("\n")) for i, text in heard.items()},
            set(numbers[is_retried[own]].tolist()),
            None if cells is None else cells[own],
            chosen=_texts_by_replicate(chosen, own, replicates),
        )
    return rows


def _chosen(table: pa.Table, factors: Collection[str]) -> pa.ChunkedArray:
    """Return the arguments that tuning chose, or nulls if the block has no tuned algorithm."""
    numbers = [column.name for column in table.schema if column.type != pa.string()]
    if (name := chosen_column([*numbers, *factors])) not in table.column_names:
        return pa.chunked_array([pa.nulls(len(table))])
    for text in table[name].drop_null().unique().to_pylist():
        for line in text.split("\n"):
            msgspec.convert(json.loads(line), dict[str, object])  # Anything else is damage.
    return table[name]


def _texts_by_replicate(column: pa.ChunkedArray, own: Ints, replicates: Ints) -> dict[int, str]:
    if column.null_count == len(column):
        return {}
    texts = zip(replicates[own].tolist(), column.take(own).to_pylist(), strict=True)
    return {i: str(text) for i, text in texts if text is not None}
