"""The classes of a scenario: their names, their shares, and what each decision costs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from simulation_infrastructure.common.calls import value_of
from simulation_infrastructure.common.errors import InputError, unknown


@dataclass(frozen=True)
class Classes:
    """The classes of one scenario. Each tuple is indexed by class number.

    Attributes:
        names: A table's own labels, or in a simulation the numbers. Empty strings if unknown.
        shares: The expected share of each class.
        costs: The user's cost of each decision, by true class and then by decision.
    """

    names: tuple[str, ...]
    shares: tuple[float, ...]
    costs: tuple[tuple[float, ...], ...] | None = None

    @classmethod
    def numbered(cls, shares: Iterable[float]) -> Self:
        own = tuple(map(float, shares))
        return cls(tuple(map(str, range(len(own)))), own)

    def __len__(self) -> int:
        return len(self.names)

    @property
    def rare(self) -> int:
        """The class whose share is called the prevalence: class 1 of two, or else the smallest."""
        return 1 if len(self) == 2 else self.shares.index(min(self.shares))

    @property
    def are_only_numbered(self) -> bool:
        """Whether the classes are just 0, 1 and so on, with no labels or costs to give a model."""
        return self.costs is None and all(name == str(k) for k, name in enumerate(self.names))

    @property
    def prevalence(self) -> float:
        return self.shares[self.rare]

    def number(self, label: str) -> int:
        """The number of the class with this label.

        If no class has a number as its name, the label may also be the class's own number.
        """
        if label in self.names:
            return self.names.index(label)
        # Letter case is ignored, because reading a table turns a label such as true into True.
        if len(alike := [name for name in self.names if name.casefold() == label.casefold()]) == 1:
            return self.names.index(alike[0])
        if not any(self.names):
            raise InputError(
                "this stored run does not record its table's labels. To add the labels, run the "
                "study again with the same folder for its results."
            )
        numbers = [value_of(name) for name in self.names]
        if all(isinstance(number, str) for number in numbers):
            numbers = list(range(len(self)))
        if value_of(label) in numbers:
            return numbers.index(value_of(label))
        raise unknown("label", label, self.names)

    def require_two(self, subject: str, instead: str) -> None:
        if len(self) > 2:
            raise InputError(
                f"{subject} is defined for two classes, and there are {len(self)}. Use {instead}."
            )

    def only(self, kept: Sequence[int]) -> "SomeClasses":
        """The classes whose numbers are in `kept`, numbered from 0 again."""
        total = sum(self.shares[k] for k in kept) or 1
        return SomeClasses(
            tuple(self.names[k] for k in kept),
            tuple(self.shares[k] / total for k in kept),
            self.costs and tuple(tuple(self.costs[k][j] for j in kept) for k in kept),
            whole=self.in_study,
            kept=tuple(self.study_numbers[k] for k in kept),
        )

    @property
    def in_study(self) -> "Classes":
        """All the classes of the study. The user's labels and metrics refer to these."""
        return self

    @property
    def study_numbers(self) -> tuple[int, ...]:
        """The number that each of these classes has in the study."""
        return tuple(range(len(self)))


@dataclass(frozen=True, kw_only=True)
class SomeClasses(Classes):
    """The classes that one training set has, when it lacks some of the study's classes."""

    whole: Classes
    kept: tuple[int, ...]

    @property
    def in_study(self) -> Classes:
        return self.whole

    @property
    def study_numbers(self) -> tuple[int, ...]:
        return self.kept


TWO_CLASSES = Classes.numbered((0.5, 0.5))
"""The default classes, for code that does not read the shares."""
