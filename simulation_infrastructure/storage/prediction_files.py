"""A block's kept predictions as one Parquet file, named and marked as the file of its rows is."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa

from simulation_infrastructure.records.rows import Block, Kept, KeptByReplicate
from simulation_infrastructure.records.study import ScenarioRecord
from simulation_infrastructure.storage.blocks import (
    About,
    DamagedError,
    Fingerprint,
    StoredBlock,
    as_file,
    opened,
)


def encode(
    block: Block, scenario: ScenarioRecord, run_id: str, fingerprints: dict[str, Fingerprint]
) -> tuple[str, bytes]:
    """The file's name and content. Scores have their own column, so `p` is always a posterior."""
    with_posteriors = {a.name for a in scenario.algorithms if a.gives_posteriors}
    parts = [(name, i, kept) for name, own in block.kept.items() for i, kept in own.items()]
    names, replicates, all_kept = zip(*parts, strict=True)
    sizes = [len(kept.y) for kept in all_kept]
    row, y, label, p = map(np.concatenate, zip(*all_kept, strict=True))
    is_posterior = np.repeat([name in with_posteriors for name in names], sizes)
    columns = {
        "scenario": pa.array([scenario.name]).dictionary_encode().take(np.zeros(len(y), np.int8)),
        "replicate": np.repeat(replicates, sizes),
        "algorithm": pa.array(names).dictionary_encode().take(np.arange(len(parts)).repeat(sizes)),
        "row": row,
        "y": y.astype(np.int8),
        "label": label.astype(np.int8),
        "p": pa.array(p, mask=~is_posterior),
        "score": pa.array(p, mask=is_posterior),
    }
    repeating = ["scenario", "replicate", "algorithm", "y", "label"]
    about = About(run_id, [], False, fingerprints)
    return as_file(columns, repeating, about, scenario.name, block.replicates.start)


def decode(path: Path) -> StoredBlock:
    """As a block with no rows."""
    with opened(path) as (about, scenario, table):
        if about.fingerprints is None:
            raise DamagedError
        kept = _kept(table)
    return StoredBlock(about, scenario, Block(range(0), {}, 0, [], False, kept=kept), [])


def _kept(table: pa.Table) -> dict[str, KeptByReplicate]:
    whole = [table[name].cast(pa.int64()) for name in ("replicate", "row", "y", "label")]
    if any(column.null_count for column in (table["algorithm"], *whole)):
        raise DamagedError
    replicates, row, y, label = (column.to_numpy() for column in whole)
    p, score = (table[name].cast(pa.float64()).to_numpy() for name in ("p", "score"))
    if np.any((p < 0) | (p > 1.001)):
        raise DamagedError
    columns = row, y == 1, label == 1, np.where(np.isnan(p), score, p)
    owners = table["algorithm"].combine_chunks().dictionary_encode()
    is_last = (np.diff(owners.indices.to_numpy()) != 0) | (np.diff(replicates) != 0)
    kept: dict[str, KeptByReplicate] = {}
    for start, stop in pairwise([0, *(np.flatnonzero(is_last) + 1).tolist(), len(table)]):
        own = kept.setdefault(str(owners[start].as_py()), {})
        own[int(replicates[start])] = Kept._make(column[start:stop] for column in columns)
    return kept
