"""Stratified cross-validation, in the place of a DGP."""

from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from dgps.datasets.labelled import LabelledTable, encode_fold, own_frame
from simulation_infrastructure.errors import check_integer
from simulation_infrastructure.numerics import Ints
from simulation_infrastructure.protocols import Split, Splitting, Supplies, built_in

if TYPE_CHECKING:
    import pandas as pd


@built_in
@dataclass(eq=False)
class CrossValidation:
    """A replicate is one pass over scikit-learn's StratifiedKFold, shuffled by its seed."""

    dataset: LabelledTable
    folds: int = 10

    def __post_init__(self) -> None:
        check_integer("folds", self.folds, 2, len(self.dataset.y))

    def __repr__(self) -> str:
        return f"Stratified {self.folds}-fold cross-validation on {self.dataset!r}"

    @property
    def name(self) -> str:
        return self.dataset.name

    @property
    def n_train_samples(self) -> int:
        return len(self.dataset.y) * (self.folds - 1) // self.folds

    @property
    def n_features(self) -> int:
        """After one-hot encoding, near enough."""
        codes = self.dataset.features[:, list(self.dataset.is_category)]
        return len(self.dataset.is_category) + int(np.fmax.reduce(codes, initial=0).sum())

    @property
    def weights(self) -> tuple[float, float]:
        prevalence = float(self.dataset.y.mean())
        return 1 - prevalence, prevalence

    def _dataset(self, seed: int, fold: int) -> tuple[Split, Supplies]:
        y, (train, test) = self.dataset.y, self._rows(seed, fold)
        X_train, X_test, groups = encode_fold(self.dataset, train, test)
        return (X_train, X_test, y[train], y[test]), {"category_columns": groups}

    def _columns(self) -> dict[str, bool]:
        return dict(zip(self.dataset.columns, self.dataset.is_category, strict=True))

    def _frames(self, seed: int, fold: int, raw: bool) -> "tuple[pd.DataFrame, pd.DataFrame]":
        import pandas as pd

        table, (train, test) = self.dataset, self._rows(seed, fold)
        if raw:
            return own_frame(table, train), own_frame(table, test)
        (X_train, X_test, _), names = encode_fold(table, train, test), list(table.columns)
        return pd.DataFrame(X_train, columns=names), pd.DataFrame(X_test, columns=names)

    def _splitting(self) -> Splitting:
        return ""

    def _test_rows(self, seed: int, fold: int) -> Ints:
        return self.dataset.positions[self._rows(seed, fold)[1]]

    def _rows(self, seed: int, fold: int) -> tuple[Ints, Ints]:
        is_test = _fold_of_each_row(self.dataset.y.tobytes(), self.folds, seed) == fold
        return np.flatnonzero(~is_test), np.flatnonzero(is_test)


@lru_cache(maxsize=4)
def _fold_of_each_row(labels: bytes, folds: int, seed: int) -> Ints:
    from sklearn.model_selection import StratifiedKFold

    y = np.frombuffer(labels, np.int64)
    numbers, splitter = np.empty_like(y), StratifiedKFold(folds, shuffle=True, random_state=seed)
    for fold, (_, test) in enumerate(splitter.split(y, y)):
        numbers[test] = fold
    return numbers
