"""Stratified cross-validation, in the place of a DGP."""

from dataclasses import dataclass
from itertools import islice

import numpy as np

from dgps.datasets.labelled import LabelledTable, encode_fold
from simulation_infrastructure.errors import check_integer
from simulation_infrastructure.protocols import Split, Supplies, built_in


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
        from sklearn.model_selection import StratifiedKFold

        y = self.dataset.y
        splits = StratifiedKFold(self.folds, shuffle=True, random_state=seed).split(y, y)
        train, test = next(islice(splits, fold, None))
        X_train, X_test, groups = encode_fold(self.dataset, train, test)
        return (X_train, X_test, y[train], y[test]), {"category_columns": groups}
