"""A real dataset, read and ready for cross-validation."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from simulation_infrastructure.numerics import Floats, Ints


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    name: str
    features: Floats
    """NaN is missing. A category is its number, from 0, in a column that `is_category` marks."""
    is_category: tuple[bool, ...]
    y: Ints
    understood: tuple[str, ...] = ()
    """Lines that tell the user how the file was read."""
    warnings: tuple[str, ...] = ()
    reader: str | None = None
    """`module:function`, which reads it again from `arguments`: plain values or lists."""
    arguments: Mapping[str, Any] = field(default_factory=dict)

    def __repr__(self) -> str:
        size = f"{len(self.y):,} rows, {len(self.is_category):,} features"
        return f"{self.name} ({'; '.join(self.understood) or size})"

    def __deepcopy__(self, _: object) -> Self:
        """Nothing changes it, and every replicate would copy it."""
        return self

    @cached_property
    def _sha256(self) -> str:
        digest = hashlib.sha256(bytes(self.is_category))
        digest.update(np.nan_to_num(self.features, nan=np.inf).astype("<f8").tobytes())
        digest.update(self.y.astype("<i8").tobytes())
        return digest.hexdigest()

    def _specification(self) -> dict[str, Any]:
        """What a stored run keeps: enough to notice other data, and to find this again."""
        if self.reader is None:
            return {"opaque": "a data frame", "sha256": self._sha256}
        return {"call": self.reader, "arguments": dict(self.arguments), "sha256": self._sha256}
