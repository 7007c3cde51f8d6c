"""Where a replicate's rows come from, which decides how they are pooled and what captions say."""

import math
from dataclasses import dataclass
from typing import ClassVar, Literal

from simulation_infrastructure.common.classes import TWO_CLASSES, Classes

Splitting = Literal["", "groups", "time", "test", "splitter"]
"""How a table is split. Empty for plain stratified folds, and for a simulation."""

Intervals = Literal["", "halves", "bootstrap", "none"]

Ranking = Literal["within folds", "mean of folds", "pooled scores"]
"""How ranking metrics treat folds. Now rows are ranked "within folds", unlike in earlier releases.

Under "mean of folds", average precision is a mean over the folds however small they are. Under
"pooled scores", the scores of different folds are ranked together, as in the rebalancing paper.
"""


@dataclass(frozen=True)
class Design:
    """A replicate makes `n_folds` fits, and their test rows are pooled and then scored once.

    Attributes:
        ranking: How ranking metrics treat the folds.
        repeats_alike: Whether every replicate has the same split.
        is_weighted: Whether the rows have sampling weights.
        gap: The least time between a training row and a test row, such as "90 days", if any.
        intervals: For a table, how its intervals are made. Empty if not yet chosen.
        parent: For `Resamples`, the name of the scenario that is resampled.
        minority: For `Resamples`, how many rows, or groups, of the rarest class are drawn from.
        points: About how many points stand for the population. With 0, test rows are scored.
    """

    n_folds: int = 1
    splitting: Splitting = ""
    ranking: Ranking = "within folds"
    repeats_alike: bool = False
    is_weighted: bool = False
    intervals: Intervals = ""
    parent: str = ""
    minority: int = 0
    gap: str = ""
    classes: Classes = TWO_CLASSES
    points: int = 0

    is_simulation: ClassVar = False
    """Whether each replicate has fresh data. If so, replicates are independent and give an MCSE."""
    refits: ClassVar = True
    """Whether each replicate has its own fits."""
    unit: ClassVar = "repeat"
    """What the tables call a replicate."""
    source_name: ClassVar = "the folds"
    """What a message calls the maker of the datasets."""

    @property
    def is_fixed_split(self) -> bool:
        """Whether times or a test file decide which rows are tested, whatever the seed."""
        return self.splitting in ("test", "time")

    @property
    def is_bootstrapped(self) -> bool:
        """Whether the intervals come from a bootstrap of this scenario's replicate 0."""
        return self.intervals == "bootstrap" and not self.parent

    @property
    def has_uneven_folds(self) -> bool:
        """Whether the training sets can differ by more than a row."""
        return self.n_folds > 1 and self.splitting != ""

    @property
    def predictions_caption(self) -> str:
        """The caption that says which predictions of a table are scored."""
        gap = f", with a gap of {self.gap}" * bool(self.gap)
        return self._split_caption + gap + ", scored with the rows' weights" * self.is_weighted

    @property
    def _split_caption(self) -> str:
        if self.n_folds == 1:
            tested = "the test file" if self.splitting == "test" else "the splitter's one split"
            return f"Predictions for {tested}"
        splits = {
            "": "stratified {}-fold cross-validation",
            "groups": "{}-fold cross-validation by group",
            "time": "{} periods, each from a fit on earlier rows only",
            "splitter": "the splitter's {} splits, where a row counts each time it is tested",
        }
        return f"Pooled predictions of {splits[self.splitting].format(self.n_folds)}"


class Simulation(Design):
    """Each replicate is a new draw from a DGP."""

    is_simulation = True
    unit, source_name = "replicate", "the DGP"


class TableSplit(Design):
    """Each replicate is one pass over a table's folds, its test periods or its test file."""


class Resamples(Design):
    """The replicates of a companion scenario, from which the intervals of a table come."""

    count: ClassVar[int]
    """The number of replicates."""
    label: ClassVar[Intervals]
    """The value of `intervals` that chooses this design. It is added to the parent's name too."""
    draws_name: ClassVar[str]
    draw_size: ClassVar[int]
    """How many replicates one random draw gives."""
    telling_ties: ClassVar[float]
    """The share of tied resamples above which their spread is not trusted."""

    @property
    def widening(self) -> float:
        """What the standard error over the resamples is multiplied by."""
        return 1.0

    def interval_caption(self, parent: Design) -> str:
        """The end of the caption that starts "Each interval comes from"."""
        raise NotImplementedError


class WithinHalves(Resamples):
    """Replicates 2k and 2k + 1 cross-validate within the two halves of one random split."""

    count, label, draws_name = 20, "halves", "halvings"
    draw_size, telling_ties = 2, 0.5

    def interval_caption(self, parent: Design) -> str:
        units = "groups" if self.splitting == "groups" else "rows"
        text = f"cross-validating within {self.count // 2} random halvings of the {units}."
        if parent.splitting == "splitter":
            text += (
                f" The halves do not use your splitter: they assume that the {units} are "
                "independent, that their order does not matter, and that all of them are tested."
            )
        return text


class Bootstrapped(Resamples):
    """Each replicate scores the same predictions, weighted by how often it drew each test row."""

    refits = False
    count, label, draws_name = 400, "bootstrap", "resamples"
    # If two algorithms differ on only one row, 37% of the draws leave that row out and tie.
    draw_size, telling_ties = 1, 0.1

    @property
    def widening(self) -> float:
        """A cross-validation judges the method, so its interval must allow for the training rows.

        The bootstrap resamples only the test rows, so the variance is doubled.
        """
        return 1.0 if self.is_fixed_split else math.sqrt(2)

    def interval_caption(self, parent: Design) -> str:
        if not self.is_fixed_split:
            return (
                f"{self.count} paired bootstrap resamples of the out-of-fold predictions. The "
                "interval is widened by a factor of 1.41, to allow for the luck of the training "
                "rows."
            )
        return (
            f"{self.count} paired bootstrap resamples of the test rows. "
            "The interval does not allow for the luck of the training set."
        )


RESAMPLES: dict[str, type[Resamples]] = {kind.label: kind for kind in (WithinHalves, Bootstrapped)}
