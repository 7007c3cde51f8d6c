"""Fitting a model on a training set that may lack some of the study's classes."""

import warnings
from dataclasses import replace
from typing import cast

from simulation_infrastructure.common.errors import listed
from simulation_infrastructure.numerics import Ints
from simulation_infrastructure.planning.plan import Plan, Step
from simulation_infrastructure.protocols import GivesPosteriors
from simulation_infrastructure.routing.facts import RowFacts
from simulation_infrastructure.routing.seen_classes import SeenClasses, Widened


class TrainingClasses:
    """The classes of one training set, as one step's model is to see them.

    Attributes:
        renumbering: The classes that are present, if some are lacking and the model needs its
            classes numbered without a gap. Otherwise None.
    """

    def __init__(self, plan: Plan, step: Step, y_train: Ints) -> None:
        self._classes = plan.design.classes
        self._seen = _seen_if_some_lack(y_train, plan.n_classes)
        self.renumbering = self._seen if step.renumbers_classes else None

    def added_to(self, facts: RowFacts) -> RowFacts:
        """Return the facts about the training rows, with the classes that the model will see."""
        if self.renumbering:
            return replace(facts, classes=self._classes.only(self.renumbering.numbers.tolist()))
        return facts if self._classes.are_only_numbered else replace(facts, classes=self._classes)

    def widened(self, model: object) -> GivesPosteriors:
        """Return the fitted model as a source of posteriors for all of the study's classes."""
        source = cast(GivesPosteriors, model)
        return Widened(source, self.renumbering) if self.renumbering else source

    def warn_of_lacking(self) -> None:
        if self._seen:
            names = [self._classes.names[k] for k in self._seen.lacking]
            which = "that class" if len(names) == 1 else "each of these classes"
            warnings.warn(
                f"the training set has no rows of class {listed(names, 'or')}, so the learner "
                f"gives {which} a probability of 0",
                stacklevel=1,
            )


def _seen_if_some_lack(y_train: Ints, n_classes: int) -> SeenClasses | None:
    """Return the training set's classes if it has at least two, but not all. Otherwise None."""
    if n_classes == 2:
        return None
    seen = SeenClasses.of(y_train, n_classes)
    return seen if 2 <= len(seen.numbers) < n_classes else None
