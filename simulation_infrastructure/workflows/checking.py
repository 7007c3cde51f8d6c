"""The checks that `imbsim check` runs on a DGP or an algorithm, built in or a plug-in."""

import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from types import FrameType
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dgps import GaussianDGP
from simulation_infrastructure.planning.admission import (
    admit_algorithm,
    admit_dgp,
    name_of,
    names_its_seed,
)
from simulation_infrastructure.planning.building import Builder
from simulation_infrastructure.planning.global_random import Snapshot, global_state_kept, is_svm_fit
from simulation_infrastructure.planning.recipes import Recipe
from simulation_infrastructure.protocols import (
    DGPProtocol,
    GivesPosteriors,
    KnowsTruth,
    Split,
    Supplies,
    offers,
)
from simulation_infrastructure.replicates import outputs
from simulation_infrastructure.replicates.outputs import ContractError
from simulation_infrastructure.scenarios import as_algorithm

Check = tuple[str, Callable[[], object]]

_DATASETS_WATCHED = 8


class Finding(NamedTuple):
    check: str
    fault: str | None


def check_contract(recipe: Recipe) -> Iterator[Finding]:
    """Run each check. Stop if one of the first two fails, because the others depend on them."""
    is_algorithm = bool({"fit", "predict", "fit_resample"} & {*dir(recipe.kind)})
    checks = _AlgorithmChecks(as_algorithm(recipe)) if is_algorithm else _DGPChecks(recipe)
    for position, (title, check) in enumerate(checks.all()):
        fault = _fault_of(check)
        yield Finding(title, fault)
        if fault and position < 2:
            return


def _fault_of(check: Callable[[], object]) -> str | None:
    try:
        with warnings.catch_warnings(action="ignore"), global_state_kept():
            check()
    except (Exception, SystemExit) as error:
        is_ours = type(error).__module__.startswith("simulation_infrastructure")
        return str(error) if is_ours else f"{type(error).__name__}: {error}"
    return None


def _require(condition: object, fault: str) -> None:
    if not condition:
        raise ContractError(fault)


def _are_equal(first: Iterable[ArrayLike], second: Iterable[ArrayLike]) -> bool:
    return all(np.array_equal(a, b) for a, b in zip(first, second, strict=True))


def _no_global_randomness(work: Callable[[int], object], advice: str) -> None:
    """Fail if `work` uses a global random generator.

    Several datasets are tried, because the code may take another branch on some of them.
    """
    before, profiler, fits_an_svm = Snapshot(), sys.getprofile(), False

    def look_for_an_svm(frame: FrameType, event: str, _: object) -> None:
        nonlocal fits_an_svm
        fits_an_svm |= event == "call" and is_svm_fit(frame)

    sys.setprofile(look_for_an_svm)
    try:
        for seed in range(_DATASETS_WATCHED):
            work(seed)
    finally:
        sys.setprofile(profiler)
    _require(
        not before.saw_a_draw(), f"the code uses the global state of np.random or random. {advice}"
    )
    _require(
        not fits_an_svm,
        "the code uses liblinear or libsvm, which have one random generator for the whole process. "
        "The results stay reproducible, but on threads these fits run one at a time",
    )


def _sample(dgp: DGPProtocol, seed: int) -> Split:
    """Draw a dataset, passing the seed in the same way as a run does."""
    return dgp.sample(seed=seed) if names_its_seed(dgp.sample) else dgp.sample(seed)


class _DGPChecks:
    def __init__(self, recipe: Recipe) -> None:
        self._builder = Builder(recipe)

    def all(self) -> list[Check]:
        advice = "Draw from np.random.default_rng(seed)"
        return [
            ("has the members of a DGP", partial(admit_dgp, self._builder)),
            ("shapes and labels", self._shapes),
            ("the same seed gives the same data", self._repeats),
            ("different seeds give different data", self._varies),
            ("no global random state", partial(_no_global_randomness, self._draw, advice)),
        ]

    def _draw(self, seed: int) -> outputs.Dataset:
        dgp = self._builder.build(0, {})
        return outputs.checked_dataset(_sample(dgp, seed), {}, len(dgp.weights))

    def _shapes(self) -> None:
        dgp, data = self._builder.build(0, {}), self._draw(0)
        _require(
            len(data.y_train) == dgp.n_train_samples,
            f"n_train_samples is {dgp.n_train_samples}, but X_train has {len(data.y_train)} rows",
        )
        n_classes = len(dgp.weights)
        if offers(dgp, KnowsTruth):
            outputs.checked_truth(dgp.true_posterior(data.X_test), len(data.y_test), n_classes)

    def _repeats(self) -> None:
        dgp = self._builder.build(0, {})
        first = [np.array(part) for part in _sample(dgp, 1)]
        _require(
            _are_equal(first, _sample(dgp, 1)) and _are_equal(first, self._draw(1)[:4]),
            "sample(1) gave different data on a second call. Make all randomness come from seed",
        )

    def _varies(self) -> None:
        trainings = {self._draw(seed).X_train.tobytes() for seed in range(3)}
        _require(len(trainings) == 3, "two seeds gave the same X_train. Use the seed in sample")


class _AlgorithmChecks:
    def __init__(self, recipe: Recipe) -> None:
        self._builder = Builder(recipe)
        self._dgp = GaussianDGP(n_train_samples=300, n_features=3, prevalence=0.2)
        self._supplies: Supplies = {"true_posterior": self._dgp.true_posterior}

    def all(self) -> list[Check]:
        advice = "Take random_state in the constructor, and draw from default_rng(random_state)"
        return [
            ("has the members of an algorithm", self._members),
            ("shapes, labels and probabilities", self._outputs),
            ("the same seed gives the same result", self._repeats),
            ("no global random state", partial(_no_global_randomness, self._outputs_on, advice)),
            ("leaves its input unchanged", self._keeps_input),
        ]

    def _members(self) -> None:
        name_of(admit_algorithm(self._builder, self._supplies))

    def _outputs(self, split: Split | None = None) -> list[ArrayLike]:
        X_train, X_test, y_train, y_test = split or self._dgp.sample(0)
        model = self._builder.build(0, self._supplies)
        model.fit(X_train, y_train)
        results: list[ArrayLike] = [outputs.checked_labels(model.predict(X_test), len(y_test))]
        if offers(model, GivesPosteriors):
            results.append(outputs.checked_posteriors(outputs.posteriors_from(model, X_test)))
        return results

    def _outputs_on(self, seed: int) -> list[ArrayLike]:
        return self._outputs(self._dgp.sample(seed))

    def _repeats(self) -> None:
        _require(
            _are_equal(self._outputs(), self._outputs()),
            "two fits on the same data differ. Take random_state in the constructor, and make all "
            "randomness come from it",
        )

    def _keeps_input(self) -> None:
        split = self._dgp.sample(0)
        self._outputs(split)
        _require(
            _are_equal(split, self._dgp.sample(0)),
            "the algorithm changed X or y in place. Copy an array before you change it",
        )
