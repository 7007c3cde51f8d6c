"""scikit-learn's make_classification as a DGP."""

import math
import numbers
import warnings
from collections.abc import Sequence, Set
from dataclasses import KW_ONLY, dataclass, field
from typing import cast

import numpy as np

from dgps import make_classification_stream as stream
from dgps.arguments import check_ordered_weights
from dgps.mersenne import MOST_SEED
from dgps.seeds import Seed, check_seed, random_state
from simulation_infrastructure.common.errors import (
    InputError,
    check_flag,
    check_integer,
    check_number,
)
from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.protocols import Split, built_in


@built_in
@dataclass(eq=False)
class SKImbalancedTwoClassesDGP:
    """make_classification, split by class into exactly the sizes asked for.

    Each class is made of Gaussian clusters, centred on the corners of a hypercube.

    Args:
        n_train_samples: The rows of each training set.
        n_test_samples: The rows of each test set.
        weights: The shares of class 0 and class 1, before `flip_y`.
        num_features: The number of features. A feature that is not informative, redundant or
            repeated is noise.
        n_informative: The hypercube's dimensions. By default 2, or 1 with a single feature.
        n_redundant: How many features are linear combinations of the informative ones.
        n_repeated: How many features are copies of informative or redundant ones.
        n_clusters_per_class: The clusters in each class.
        flip_y: The share of rows relabelled at random. With the default, weights of
            (0.99, 0.01) give about 1.5% positives.
        class_sep: Half the hypercube's side. A larger value makes the task easier.
        hypercube: False centres the clusters on the corners of a random polytope.
        shift: Added to every feature.
        scale: Multiplies every feature, after the shift.

    Example:
        >>> import imbsim
        >>> import numpy as np
        >>> dgp = imbsim.SKImbalancedTwoClassesDGP(weights=(0.8, 0.2), flip_y=0)
        >>> X_train, X_test, y_train, y_test = dgp.sample(seed=0)
        >>> np.bincount(y_train)
        array([480, 120])
    """

    n_train_samples: int = 600
    n_test_samples: int = 200
    weights: Sequence[float] = (0.9, 0.1)
    num_features: int = 2
    _: KW_ONLY
    n_informative: int | None = field(default=None, metadata={"in_words": "min(2, num_features)"})
    n_redundant: int = 0
    n_repeated: int = 0
    n_clusters_per_class: int = 2
    flip_y: float = 0.01
    class_sep: float = 1.0
    hypercube: bool = True
    shift: float = 0.0
    scale: float = 1.0

    name = "make_classification"
    _on_libraries = False

    def __post_init__(self) -> None:
        check_integer("n_train_samples", self.n_train_samples, 2)
        check_integer("n_test_samples", self.n_test_samples, 1)
        if isinstance(self.weights, Set):
            self.weights = tuple(self.weights)
            warnings.warn(
                f"weights is a set, which has no order, and was read as {self.weights}. Give a "
                "list, with the share of class 0 first.",
                stacklevel=3,
            )
        check_ordered_weights(self.weights)
        if len(self.weights) > 2:
            raise InputError(
                f"weights must be the shares of the two classes, got {self.weights!r}. For more "
                "classes, use MultinomialDGP."
            )
        check_integer("num_features", self.num_features, 1)
        check_integer("n_informative", self._informative, 1)
        check_integer("n_redundant", self.n_redundant, 0)
        check_integer("n_repeated", self.n_repeated, 0)
        check_integer("n_clusters_per_class", self.n_clusters_per_class, 1)
        check_number("flip_y", self.flip_y, 0, 1)
        check_number("class_sep", self.class_sep, 0, math.inf, "()")
        check_flag("hypercube", self.hypercube)
        check_number("shift", self.shift, -math.inf, math.inf, "()")
        check_number("scale", self.scale, 0, math.inf, "()")
        needed = self._informative + self.n_redundant + self.n_repeated
        if needed > self.num_features:
            raise InputError(
                f"num_features is {self.num_features}, but the informative, redundant and repeated "
                f"features add up to {needed}. Raise num_features, or lower n_informative, "
                "n_redundant or n_repeated."
            )
        if math.log2(2 * self.n_clusters_per_class) > self._informative:
            raise InputError(
                f"n_informative is {self._informative}, which gives too few hypercube corners: "
                f"there are {2**self._informative}, and n_clusters_per_class = "
                f"{self.n_clusters_per_class} needs {2 * self.n_clusters_per_class}. Lower "
                "n_clusters_per_class, or raise n_informative and num_features."
            )

    def sample(self, seed: Seed | np.random.RandomState) -> Split:
        """Draw X_train, X_test, y_train and y_test. The same `seed` gives the same data.

        A seed of None gives fresh data on every call.
        """
        if isinstance(seed, numbers.Integral):
            check_seed(seed, MOST_SEED)
            X_train, X_test, y_train, y_test = self._sample_stack([int(seed)])
            return X_train[0], X_test[0], y_train[0], y_test[0]
        return self._sample_with_library(seed)

    def _sample_stack(self, seeds: Sequence[int]) -> Split:
        extras = (self.n_redundant, self.n_repeated, self.hypercube, self.shift, self.scale)
        is_plain = extras == (0, 0, True, 0, 1) and self._informative <= stream.MOST_INFORMATIVE
        if is_plain and not self._on_libraries:
            return stream.make_and_split(
                seeds,
                self.n_train_samples,
                self.n_test_samples,
                self.weights,
                self.num_features,
                self._informative,
                self.n_clusters_per_class,
                self.class_sep,
                self.flip_y,
            )
        parts = zip(*map(self._sample_with_library, seeds), strict=True)
        X_train, X_test, y_train, y_test = map(np.array, parts)
        return X_train, X_test, y_train, y_test

    def _sample_with_library(self, seed: Seed | np.random.RandomState) -> Split:
        X, y = self._draw(random_state(seed), self.n_train_samples + self.n_test_samples)
        is_whole = isinstance(seed, numbers.Integral)
        # To stratify, scikit-learn needs two rows in each class and two rows in the test set.
        can_stratify = min(*np.bincount(y, minlength=2), self.n_test_samples) > 1
        if can_stratify and (self._on_libraries or not is_whole):
            from sklearn.model_selection import train_test_split

            train, test = train_test_split(
                np.arange(len(y)),
                test_size=self.n_test_samples,
                stratify=y,
                random_state=random_state(seed),
            )
        else:
            whole = seed if is_whole else random_state(seed).randint(2**31)
            (picked,) = stream.split_by_class(
                [cast(int, whole)], y.astype(np.uint8)[None], self.n_train_samples
            )
            train, test = np.split(picked, [self.n_train_samples])
        return X.take(train, axis=0), X.take(test, axis=0), y.take(train), y.take(test)

    @property
    def _informative(self) -> int:
        return min(2, self.num_features) if self.n_informative is None else self.n_informative

    def _draw(self, random: np.random.RandomState, rows: int) -> tuple[Floats, Ints]:
        from sklearn.datasets import make_classification

        X, y = make_classification(
            n_samples=rows,
            n_features=self.num_features,
            n_informative=self._informative,
            n_redundant=self.n_redundant,
            n_repeated=self.n_repeated,
            n_clusters_per_class=self.n_clusters_per_class,
            weights=list(self.weights),
            flip_y=self.flip_y,
            class_sep=self.class_sep,
            hypercube=self.hypercube,
            shift=self.shift,
            scale=self.scale,
            random_state=random,
        )
        return X, y

    def _use_libraries(self) -> None:
        self._on_libraries = True
