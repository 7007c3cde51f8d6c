"""What a DGP and an algorithm must have, and each ability that they may have.

These are structural types: a plain class with the members fits, with no base class.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from inspect import isfunction
from typing import (
    TYPE_CHECKING,
    Any,
    NamedTuple,
    Protocol,
    TypedDict,
    TypeGuard,
    TypeVar,
    cast,
)

from simulation_infrastructure.common.classes import Classes
from simulation_infrastructure.common.designs import Design
from simulation_infrastructure.numerics import Bools, Floats, Ints

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["AlgorithmProtocol", "DGPProtocol"]

Split = tuple[Floats, Floats, Ints, Ints]
"""X_train, X_test, y_train, y_test."""

Params = Mapping[str, Any]
"""A constructor's arguments, which may be anything."""

Ability = TypeVar("Ability")
Class = TypeVar("Class", bound=type)


class DGPProtocol(Protocol):
    """A data-generating process with labels 0, 1 and so on.

    With two classes, class 1 is the class of interest.

    Attributes:
        name: The default name of the DGP's scenarios.
        n_train_samples: The rows of each training set.
        weights: The expected share of each class.
    """

    # Real properties would stop a class that inherits from this from assigning the attributes.
    if TYPE_CHECKING:

        @property
        def name(self) -> str: ...

        @property
        def n_train_samples(self) -> int: ...

        @property
        def weights(self) -> Sequence[float]: ...

    def sample(self, seed: int) -> Split:
        """Draw X_train, X_test, y_train and y_test. The same `seed` must give the same data."""


class AlgorithmProtocol(Protocol):
    """A classifier. If its constructor takes `random_state`, imbsim passes a seed there.

    Attributes:
        name: The name of the algorithm's row in the tables.
    """

    if TYPE_CHECKING:

        @property
        def name(self) -> str: ...

    def fit(self, X: Floats, y: Ints) -> object:
        """Learn from the rows of `X` and their labels `y`."""

    def predict(self, X: Floats) -> Ints:
        """A class number for each row of `X`."""


class Supplies(TypedDict, total=False):
    """What a dataset passes to an algorithm whose constructor has a parameter of that name."""

    true_posterior: Callable[[Floats], Floats]
    category_columns: Sequence[tuple[int, int]]


class KnowsTruth(Protocol):
    """A DGP on which `Bayes` and `proba_error` are available."""

    def true_posterior(self, X: Floats) -> Floats:
        """P(y = 1 given x) for each row, or with more than two classes a column for each."""


class HasPopulation(Protocol):
    """A DGP that chooses the points on which `test_on="population"` scores."""

    def population(self, seed: int, n: int) -> tuple[Floats, Floats]:
        """About `n` rows of features, and their weights, which sum to 1."""


class GivesPosteriors(Protocol):
    """An algorithm for which the metrics of posteriors are available."""

    def predict_proba(self, X: Floats) -> Floats:
        """A row for each row of X and a column for each class. Rows sum to 1."""


class GivesScores(Protocol):
    """An algorithm that ranks rows, which is enough for AUC and average precision."""

    def decision_function(self, X: Floats) -> Floats:
        """A number for each row, larger for class 1."""


class DeclaresReference(Protocol):
    """An algorithm that says what its ILoss is measured against."""

    def uncorrected(self) -> object:
        """The learner under the correction: an instance, a class, or a class and its arguments."""


class SharesBaseFit(Protocol):
    """A correction that only reads its base's posteriors, so many can share one fit of the base."""

    def fit_on_base(self, fitted: GivesPosteriors, X: Floats, y: Ints) -> object: ...


class PassesPredictionsOn(Protocol):
    """One of our corrections whose labels and posteriors are those of a model inside it."""

    def _predictor(self) -> object:
        """Return the fitted model inside the correction."""


class RemembersFolds(Protocol):
    """A shared fit that keeps its learner's out-of-fold posteriors for the next correction."""

    def _remembered(self, folds: object, work: Callable[[], Floats]) -> Floats: ...


class MayStall(Protocol):
    """A built-in rule whose search can be too coarse for a rare class."""

    def _stalling_ratio(self) -> float:
        """The class ratio from which the search can stall. Infinite if it cannot."""


class LimitsClasses(Protocol):
    """One of our algorithms that does not suit every set of classes."""

    def _require_defined(self, classes: Classes) -> None:
        """Raise an InputError if the algorithm does not suit these classes.

        The algorithm's base is asked separately.
        """


class Tunes(Protocol):
    """One of our algorithms that has the tag `tunes`."""

    algorithm: object
    grid: Params
    _candidates: Sequence[object]
    """An unfitted model for each combination in the grid."""

    def _chosen_text(self) -> str:
        """Return the arguments that the fit chose, as one line of JSON."""


class Sampler(Protocol):
    """A sampler as in imbalanced-learn. If it is listed as an algorithm, its learner is LR."""

    def fit_resample(self, X: Floats, y: Ints) -> tuple[Floats, Ints]: ...


class HasParams(Protocol):
    """A model that reports its arguments, as scikit-learn's do."""

    def get_params(self, deep: bool = True) -> Params: ...


class ClonesItself(Protocol):
    """A model that says how scikit-learn's `clone` is to copy it."""

    def __sklearn_clone__(self) -> object: ...


class Splitter(Protocol):
    """A splitter as in scikit-learn, which cuts rows into folds."""

    def split(self, X: Floats, y: Ints, groups: Ints | None) -> Iterable[tuple[Ints, Ints]]: ...

    def get_n_splits(self) -> int: ...


class DataSource(Protocol):
    """Where a replicate's datasets come from: one draw of a DGP, or each fold of a table."""

    def _design(self) -> Design: ...

    def _dataset(self, seed: int, fold: int) -> tuple[Split, Supplies]: ...


class NamesClasses(Protocol):
    """A DGP or a DataSource whose classes have the labels of the user's table."""

    def _classes(self) -> Classes: ...


class HasTable(Protocol):
    """A DataSource that can give a fold's rows as data frames too."""

    def _columns(self) -> dict[str, bool]:
        """Whether each column holds categories, by name and in order."""

    def _number_labels(self, labels: Sequence[object]) -> list[int] | None:
        """The class of each of the user's labels. None if the table lacks one of them."""

    def _merged_classes(self) -> str:
        """A sentence that says how several classes became two. Empty where there were two."""

    def _frames(self, seed: int, fold: int, raw: bool) -> "tuple[pd.DataFrame, pd.DataFrame]": ...


class HasTablePopulation(HasPopulation, Protocol):
    """A DataSource whose population is the rows of its table."""

    def _population_frame(self, seed: int, n: int, raw: bool) -> "pd.DataFrame": ...


class SplitsTable(HasTable, Protocol):
    """A DataSource whose test rows are the table's own, with their own labels."""

    def _test_rows(self, seed: int, fold: int) -> Ints:
        """The positions in the user's table of the fold's test rows."""

    def _test_labels(self, seed: int, fold: int) -> Ints: ...


class RedrawsTestRows(Protocol):
    """A DataSource whose design is a bootstrap."""

    def _times_drawn(self, seed: int) -> Ints:
        """How often the resample holds each test row, in the order of the folds."""


class DrawsStacks(Protocol):
    """One of our DGPs that can draw many datasets in one call."""

    def _sample_stack(self, seeds: Sequence[int]) -> Split:
        """Each seed's `sample`, bit for bit, along a new first axis of contiguous arrays."""


class FittedStack(Protocol):
    """A fit for each dataset of a stack."""

    @property
    def unsettled(self) -> Bools:
        """Which datasets need the algorithm's ordinary methods, as where `fit` would warn.

        These datasets are fitted one by one, and what `predict` gives for them is ignored.
        """

    def predict(self, X: Floats) -> tuple[Ints, Floats]:
        """The labels and the posteriors by dataset and row, laid out like `Predictions.p`."""


class FitsStacks(Protocol):
    """One of our algorithms that can fit many datasets in one call, with the numbers of `fit`."""

    def _fits_stacks(self, n_classes: int) -> bool:
        """Whether the algorithm can fit a stack with its present arguments."""

    def _fit_stack(self, X: Floats, y: Ints, seeds: Sequence[int]) -> FittedStack:
        """Fit every dataset of a stack.

        `X` is indexed by dataset, row and feature, and `seeds` holds each dataset's `random_state`.
        Some dataset has the last class, so the number of classes is `y.max() + 1`.

        An algorithm that shares its base's fit gets the base's posteriors in place of the features,
        here and in `predict`. The posteriors may be anything where the base is unsettled.
        """


class Remarks(NamedTuple):
    understood: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    """The notes are printed under the table. The other two fields are printed before the run."""


class ReadsData(Protocol):
    """A DGP made from the user's `data`. Making it is slow, so one instance draws all datasets."""

    @staticmethod
    def _prepared(params: Params) -> Params:
        """Return the arguments with `data` read, so that a recipe depends on its content."""

    def _remarks(self) -> Remarks: ...


class HasLibraryTwin(Protocol):
    """One of our classes that can run on scikit-learn and imbalanced-learn, not our kernels."""

    def _use_libraries(self) -> None: ...


class Specified(Protocol):
    """An argument, such as a user's table, that says what a stored run keeps of it."""

    def _specification(self) -> dict[str, object]: ...

    def _details(self) -> dict[str, str]:
        """More hashes for a stored run to compare. Seeds do not depend on these."""


COST_DETAIL = "costs in "
"""The prefix of each key in a table's `_details` that holds the hash of a cost column."""
FILE_ARGUMENTS = ("source", "test", "path")
"""The `arguments` of a table's specification that are paths."""


@dataclass(frozen=True)
class Tags:
    """Facts about one of our algorithms, which its class declares as `_imbsim_tags = Tags(...)`."""

    takes_objective: bool = False
    """Its `objective` argument is a metric. A booster's `objective` is something else."""
    distorts_posteriors: bool = False
    """On two classes it decides as a moved cut does, and also spoils the probabilities."""
    ignores_features: bool = False
    """It predicts the same for every row."""
    needs_numbers: bool = False
    """It cannot read a column of categories."""
    takes_raw_table: bool = False
    """It wants a table's own columns, with nothing imputed, scaled or encoded."""
    tunes: bool = False
    """It chooses among values in its `grid` for the arguments of its `algorithm`."""


def tags_of(kind: type) -> Tags:
    return getattr(kind, "_imbsim_tags", Tags())


def offers(candidate: object, ability: type[Ability]) -> TypeGuard[Ability]:
    """Whether the candidate has every member of a protocol.

    Unlike isinstance, this notices that a scikit-learn model has some methods only with certain
    arguments.
    """
    return all(hasattr(candidate, member) for member in _members(cast(type, ability)))


@cache
def _members(ability: type) -> list[str]:
    declared = (n for n, v in vars(ability).items() if isfunction(v) or isinstance(v, property))
    return [name for name in declared if name.startswith("__sklearn") or name[:2] != "__"]


def is_bare_sampler(kind: type) -> bool:
    return offers(kind, Sampler) and not hasattr(kind, "predict")


_BUILT_IN: set[type] = set()


def built_in(kind: Class) -> Class:
    """Mark a class that changes neither its input nor any global state. Subclasses are unmarked."""
    _BUILT_IN.add(kind)
    return kind


def is_built_in(kind: type) -> bool:
    return kind in _BUILT_IN


def use_libraries(instance: object) -> None:
    if offers(instance, HasLibraryTwin):
        instance._use_libraries()
