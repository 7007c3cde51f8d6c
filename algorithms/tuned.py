"""Choosing an algorithm's arguments by cross-validation within its training rows."""

import json
import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Self

import numpy as np

from algorithms.candidates import candidate, checked_grid, choices_in, required_arguments
from algorithms.correction import check_seed, generator
from algorithms.foreign_models import copy_of
from algorithms.inner_scoring import InnerScorer, tuning_metric
from algorithms.inputs import as_labels, as_table
from algorithms.objectives import ObjectiveChoice, facts_read_by, require_objective_defined
from algorithms.samplers import Resampled
from simulation_infrastructure.common.classes import Classes
from simulation_infrastructure.common.errors import InputError, check_integer
from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.protocols import (
    DeclaresReference,
    GivesPosteriors,
    GivesScores,
    Params,
    Tags,
    built_in,
    is_bare_sampler,
    offers,
    use_libraries,
)
from simulation_infrastructure.routing.facts import FOLD_FACTS, NO_FACTS, RowFacts
from simulation_infrastructure.routing.handover import fit_with, predict_with, wanted_by


@built_in
@dataclass(eq=False)
class Tuned:
    """An algorithm whose arguments are chosen on inner folds of its training rows.

    Every combination in the grid is scored on the same folds, which keep groups together and
    train only on the past. The best is then fitted on all the training rows. On a tie, the first
    combination wins. One that cannot be fitted on some fold is left out, with a warning.

    Args:
        algorithm: A classifier or a sampler, or its class. A sampler alone resamples for LR.
            A class of your own must store each argument as an attribute of the same name. Each
            candidate is built from those arguments alone, so other attributes are lost.
        grid: A list of values for each argument to choose. base__C is the C of the base.
        objective: Any metric that can be a goal. None is the goal of the comparison, or else gm.
        cv: The number of inner folds.
        random_state: The seed of the folds, and of each part of the algorithm that has no seed.
            A study supplies one.

    Attributes:
        chosen_: The arguments that won, as a dict, after `fit`.
        algorithm_: The algorithm, fitted with the chosen arguments. Its fitted attributes, such as
            `cut_`, can also be read from this object.

    Example:
        >>> import imbsim
        >>> import numpy as np
        >>> X, y = np.arange(40.0)[:, None], np.arange(40) // 30
        >>> imbsim.Tuned(imbsim.LR, {"C": [1e-6, 1.0]}, random_state=0).fit(X, y).chosen_
        {'C': 1.0}
    """

    algorithm: Any
    grid: Mapping[str, Sequence[Any]]
    objective: ObjectiveChoice = field(default=None, metadata={"in_words": "gm"})
    cv: int = 5
    _: KW_ONLY
    random_state: int | None = None

    _imbsim_tags = Tags(takes_objective=True, tunes=True)

    def __post_init__(self) -> None:
        check_integer("cv", self.cv, 2)
        check_seed(self.random_state)
        self.grid = grid = checked_grid(self.grid)
        if isinstance(self.algorithm, type):
            self.algorithm = self.algorithm(**required_arguments(self.algorithm, grid))
        if is_bare_sampler(type(self.algorithm)):
            self.algorithm = Resampled(sampler=self.algorithm)
        if not hasattr(self.algorithm, "fit"):
            raise InputError(
                f"Tuned needs a classifier or a sampler, or its class, got {self.algorithm!r}."
            )
        self._choices = choices_in(grid)
        self._candidates = [candidate(self.algorithm, c, self.random_state) for c in self._choices]
        self._metric = tuning_metric(self.objective)
        self._require_output(n_classes=2)

    @property
    def name(self) -> str:
        """The name in tables of results, such as Tuned(SMOTE). You can set another."""
        inner = getattr(self.algorithm, "name", type(self.algorithm).__name__)
        return str(vars(self).get("name", f"Tuned({inner})"))

    @name.setter
    def name(self, name: str) -> None:
        vars(self)["name"] = name

    def fit(self, X: Floats, y: Ints) -> Self:
        """Learn from the rows of `X` and their classes `y`, numbered from 0, and return self."""
        return self._fit_with(X, y, NO_FACTS)

    def _fit_with(self, X: Floats, y: Ints, facts: RowFacts) -> Self:
        X, (y, _) = as_table(X), as_labels(y, len(X))
        self._require_defined(facts.classes_of(y))
        best = self._best(X, y, facts) if len(self._choices) > 1 else 0
        fitted = copy_of(self._candidates[best])
        fit_with(fitted, X, y, facts)
        self.algorithm_, self.chosen_ = fitted, dict(self._choices[best])
        return self

    def _best(self, X: Floats, y: Ints, facts: RowFacts) -> int:
        folds = facts.inner_folds(
            y, self.cv, generator(self.random_state), two_classes_suffice=True
        )
        scorer = InnerScorer(self._metric, X, y, facts, folds)
        merits = np.full(len(self._choices), -math.inf)
        for place, choice in enumerate(self._choices if scorer.has_two_classes else ()):
            try:
                outputs = scorer.held_out(self._candidates[place])
            except (ValueError, RuntimeError) as error:  # Such as too few rows for k neighbours.
                warnings.warn(
                    f"tuning left out the combination {self._as_text(choice)}, because it raised "
                    f"{type(error).__name__} on an inner fold",
                    stacklevel=4,
                )
            else:
                merits[place] = scorer.merit(outputs)
        if merits.max() == -math.inf:
            warnings.warn(
                f"{self._metric.name} could not be computed on the inner folds for any combination "
                "in the grid, so tuning took the first combination. A class may have too few rows, "
                "groups or periods",
                stacklevel=4,
            )
        return int(merits.argmax())

    def predict(self, X: Floats) -> Ints:
        """Return the predicted class of each row of `X`."""
        return self._predict_with(X, NO_FACTS)

    def _predict_with(self, X: Floats, facts: RowFacts) -> Ints:
        return np.asarray(predict_with(self.algorithm_, X, facts))

    def __getattr__(self, name: str) -> Any:
        """Pass on the fitted algorithm's attributes, and the methods that every candidate has."""
        own = vars(self)
        if name in ("predict_proba", "decision_function"):
            if all(hasattr(model, name) for model in self._candidates):
                return getattr(own.get("algorithm_", self._candidates[0]), name)
        elif "algorithm_" in own and name.endswith("_") and not name.startswith("_"):
            return getattr(self.algorithm_, name)
        raise AttributeError(f"this Tuned has no attribute {name!r}")

    def uncorrected(self) -> object:
        """Return the reference for ILoss: the base, tuned over only the grid's base__ entries."""
        model = self.algorithm
        if not offers(model, DeclaresReference) or (base := model.uncorrected()) is model:
            return self
        grid = {k.removeprefix("base__"): v for k, v in self.grid.items() if k.startswith("base__")}
        return replace(self, algorithm=base, grid=grid) if grid else model

    def _chosen_text(self) -> str:
        return self._as_text(self.chosen_)

    def _as_text(self, choice: Params) -> str:
        """Write one combination of arguments as JSON.

        A value that JSON cannot hold is written as its class and its position in the grid, because
        its repr may change with the seed.
        """
        shown = {}
        for key, value in choice.items():
            place = next(i for i, own in enumerate(self.grid[key], 1) if own is value)
            try:
                shown[key] = json.loads(json.dumps(value))
            except TypeError:
                shown[key] = f"{getattr(value, '__name__', type(value).__name__)} #{place}"
        return json.dumps(shown)

    def _require_output(self, n_classes: int) -> None:
        metric = self._metric
        takes_scores = metric.only_ranks and n_classes == 2 and offers(self, GivesScores)
        if metric.needs_posteriors and not (offers(self, GivesPosteriors) or takes_scores):
            raise InputError(
                f"the objective {metric.name} needs probabilities, and {self.name} has no "
                "predict_proba. Choose an objective that needs only predicted labels, such as gm."
            )

    def _require_defined(self, classes: Classes) -> None:
        require_objective_defined(self._metric, classes)
        self._require_output(len(classes))

    def _wanted_facts(self) -> frozenset[str]:
        return FOLD_FACTS.union(facts_read_by(self._metric), *map(wanted_by, self._candidates))

    def _use_libraries(self) -> None:
        for model in self._candidates:
            use_libraries(model)
