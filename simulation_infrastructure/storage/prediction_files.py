"""Writing a block's kept predictions as a Parquet file, and reading them back."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa

from simulation_infrastructure.numerics import Bools, Floats
from simulation_infrastructure.records.rows import (
    Block,
    Kept,
    KeptByReplicate,
    kept_classes,
)
from simulation_infrastructure.records.study import ScenarioRecord
from simulation_infrastructure.storage.blocks import (
    About,
    DamagedError,
    Fingerprint,
    StoredBlock,
    as_file,
    opened,
)

_AMOUNT = "amount:"
"""In a file of predictions, the prefix of each table column that holds costs."""


def encode_predictions(
    block: Block, scenario: ScenarioRecord, run_id: str, fingerprints: dict[str, Fingerprint]
) -> tuple[str, bytes]:
    """Return the name and content of a file of predictions.

    Scores have their own column, so the column `p` always holds posteriors.
    """
    with_posteriors = {a.name for a in scenario.algorithms if a.gives_posteriors}
    parts = [(name, i, kept) for name, own in block.kept.items() for i, kept in own.items()]
    names, replicates, all_kept = zip(*parts, strict=True)
    sizes = [len(kept.y) for kept in all_kept]
    row, y, label, p, weight, amounts = Kept.joined(all_kept)
    is_posterior = np.repeat([name in with_posteriors for name in names], sizes)
    columns = {
        "scenario": pa.array([scenario.name]).dictionary_encode().take(np.zeros(len(y), np.int8)),
        "replicate": np.repeat(replicates, sizes),
        "algorithm": pa.array(names).dictionary_encode().take(np.arange(len(parts)).repeat(sizes)),
        "row": row,
        "y": y.astype(np.int8 if p.ndim == 1 else np.int16),
        "label": label.astype(np.int8 if p.ndim == 1 else np.int16),
        **_posterior_columns(p, is_posterior),
        **({} if weight is None else {"sample_weight": weight}),
        **{_AMOUNT + name: values for name, values in amounts.items()},
    }
    repeating = ["scenario", "replicate", "algorithm", "y", "label"]
    about = About(run_id, [], False, fingerprints)
    return as_file(columns, repeating, about, scenario.name, block.replicates.start)


def _posterior_columns(p: Floats, is_posterior: Bools) -> dict[str, pa.Array]:
    if p.ndim == 1:
        return {"p": pa.array(p, mask=~is_posterior), "score": pa.array(p, mask=is_posterior)}
    return {f"p_{k}": pa.array(column, mask=~is_posterior) for k, column in enumerate(p.T)}


def _posteriors_in(table: pa.Table) -> Floats:
    """Return the posteriors or scores in a file, laid out like `Kept.p`."""
    n_classes = sum(name.startswith("p_") for name in table.column_names)
    names = [f"p_{k}" for k in range(n_classes)] or ["p"]
    p = np.column_stack([table[name].cast(pa.float64()).to_numpy() for name in names])
    if np.any((p < 0) | (p > 1.001)):
        raise DamagedError
    if n_classes:
        return p
    return np.where(np.isnan(p[:, 0]), table["score"].cast(pa.float64()).to_numpy(), p[:, 0])


def decode_predictions(path: Path) -> StoredBlock:
    """Read kept predictions, as a block that has no rows."""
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
    p = _posteriors_in(table)
    n_classes = 2 if p.ndim == 1 else p.shape[1]
    if not np.isin([y, label], range(n_classes)).all():
        raise DamagedError
    others = {
        name: table[name].cast(pa.float64()).to_numpy()
        for name in table.column_names
        if name == "sample_weight" or name.startswith(_AMOUNT)
    }
    if not all(np.all((values >= 0) & (values < np.inf)) for values in others.values()):
        raise DamagedError
    weight = others.pop("sample_weight", None)
    amounts = {name.removeprefix(_AMOUNT): values for name, values in others.items()}
    joined = Kept(
        row, kept_classes(y, n_classes), kept_classes(label, n_classes), p, weight, amounts
    )
    owners = table["algorithm"].combine_chunks().dictionary_encode()
    is_last = (np.diff(owners.indices.to_numpy()) != 0) | (np.diff(replicates) != 0)
    kept: dict[str, KeptByReplicate] = {}
    for start, stop in pairwise([0, *(np.flatnonzero(is_last) + 1).tolist(), len(table)]):
        own = kept.setdefault(str(owners[start].as_py()), {})
        own[int(replicates[start])] = joined.take(slice(start, stop))
    return kept
