"""Refusing, before any work, a class that cannot be built or lacks part of its protocol."""

import inspect
import warnings
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from functools import partial
from typing import cast

import numpy as np

from simulation_infrastructure import protocols
from simulation_infrastructure.common.classes import Classes
from simulation_infrastructure.common.errors import (
    InputError,
    check_integer,
    check_weights,
    located,
)
from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.planning.building import Builder
from simulation_infrastructure.planning.containers import leaves
from simulation_infrastructure.planning.global_random import Guard, global_state_kept
from simulation_infrastructure.planning.recipes import (
    Recipe,
    is_library,
    keeps_sklearns_contract,
    make_recipe,
    parameters_of,
)
from simulation_infrastructure.protocols import (
    AlgorithmProtocol,
    DataSource,
    DGPProtocol,
    HasParams,
    LimitsClasses,
    Supplies,
    Tunes,
    is_built_in,
    offers,
    tags_of,
)

Example = Callable[[], tuple[Floats, Ints]]
"""A function that returns one of the study's training sets."""

rehearse: ContextVar[Callable[[Callable[[], None]], None]] = ContextVar("rehearse")
"""Under a timeout, a function that tries a call in a worker, and raises if it hangs or crashes."""


def admit_dgp(builder: Builder) -> DGPProtocol:
    """Check the DGP, and return an instance that was built as a trial."""
    with located(builder.recipe.kind.__name__):
        dgp = cast(DGPProtocol, _trial(builder, {}))
        if not offers(dgp, DataSource):
            _require_method(dgp, "a DGP", "sample", "seed")
        for attribute in ("name", "n_train_samples", "weights"):
            if not _has(dgp, attribute):
                raise InputError(f"a DGP needs the attribute {attribute!r}. Add it to the class.")
        check_integer("n_train_samples", dgp.n_train_samples, 1)
        check_weights(dgp.weights)
    return dgp


def names_its_seed(sample: Callable[..., object]) -> bool:
    """Whether `sample` has a parameter called seed. If so, the seed is passed by keyword."""
    return "seed" in inspect.signature(sample).parameters


def admit_algorithm(
    builder: Builder, supplies: Supplies, example: Example | None = None
) -> AlgorithmProtocol:
    """Check the algorithm, and return an instance that was built as a trial.

    The instance is fitted if only a fit can show which methods it has.
    """
    with located(builder.recipe.kind.__name__):
        is_given = "true_posterior" in (*supplies, *builder.recipe.params)
        if "true_posterior" in parameters_of(builder.recipe.kind)[0] and not is_given:
            raise InputError(
                "this algorithm needs the true posterior, and the DGP has no method "
                "true_posterior(X). Add the method to the DGP, or leave this algorithm out."
            )
        algorithm = cast(AlgorithmProtocol, _trial(builder, supplies))
        _require_method(algorithm, "an algorithm", "fit", "X", "y")
        for recipe in builder.recipe.walk():
            if keeps_sklearns_contract(recipe.kind):
                _refuse_ours_inside(recipe)
            if hasattr(recipe.kind, "_parameter_constraints"):
                _check_library_arguments(recipe)
            for candidate in _candidates(recipe, supplies):
                admit_algorithm(Builder(candidate), supplies)
        if getattr(algorithm, "_estimator_type", None) == "regressor" or any(
            owner.__name__ == "RegressorMixin" for owner in type(algorithm).__mro__
        ):
            raise InputError(
                "this is a regressor, but an algorithm must predict classes. Use a classifier."
            )
        _refuse_multi_output(builder.recipe)
        if _may_gain_methods(algorithm, builder.recipe):
            algorithm = _fitted_trial(builder, supplies, example) or algorithm
        # If the trial fit failed, a real fit may still give the model the method that its class
        # declares.
        if _has(algorithm, "predict") or not hasattr(type(algorithm), "predict"):
            _require_method(algorithm, "an algorithm", "predict", "X")
    return algorithm


def require_defined(recipe: Recipe, classes: Classes, supplies: Supplies) -> None:
    """Refuse an algorithm if it, or a built-in part of it, is not defined for these classes."""
    if recipe.kind.__module__ == "sklearn.multiclass":  # Its parts get two classes at a time.
        return
    for part in (*leaves(recipe.params), *_candidates(recipe, supplies)):
        if isinstance(part, Recipe):
            require_defined(part, classes, supplies)
    if offers(recipe.kind, LimitsClasses):
        cast(LimitsClasses, _trial(Builder(recipe), supplies))._require_defined(classes)


def _candidates(recipe: Recipe, supplies: Supplies) -> list[Recipe]:
    """The models among which a tuned algorithm chooses. An untuned algorithm has none."""
    if not tags_of(recipe.kind).tunes:
        return []
    return list(map(make_recipe, cast(Tunes, _trial(Builder(recipe), supplies))._candidates))


def _may_gain_methods(algorithm: object, recipe: Recipe) -> bool:
    """Whether the algorithm may have more methods after a fit.

    scikit-learn's meta-estimators hide a method until they know the model that provides it.
    """
    if not _has(algorithm, "predict"):
        return True
    wanted = [name for name in ("predict_proba", "decision_function") if not _has(algorithm, name)]
    return "predict_proba" in wanted and any(
        hasattr(part.kind, name)
        for part in recipe.walk()
        if not is_built_in(part.kind)
        for name in (*wanted, "__getattr__")
    )


def _fitted_trial(
    builder: Builder, supplies: Supplies, example: Example | None
) -> AlgorithmProtocol | None:
    """Fit the model as a trial.

    Made-up rows are quick, so the study's own rows are used only if the model needs their columns.
    """
    for draw in filter(None, (_made_up_rows, example)):
        # A fit that fails is reported by the replicates, with its cause.
        with suppress(Exception):
            if elsewhere := rehearse.get(None):
                elsewhere(partial(_fit_and_discard, builder, supplies, draw))
            return _fitted(builder, supplies, draw)
    return None


def _fitted(builder: Builder, supplies: Supplies, draw: Example) -> AlgorithmProtocol:
    def fit() -> AlgorithmProtocol:
        model: AlgorithmProtocol = builder.build(0, supplies)
        model.fit(*draw())
        return model

    with warnings.catch_warnings(action="ignore"), global_state_kept():
        return Guard(builder.recipe).call(0, fit)


def _fit_and_discard(builder: Builder, supplies: Supplies, draw: Example) -> None:
    """Fit the model and return nothing, since a fitted model may be impossible to pickle."""
    _fitted(builder, supplies, draw)


def _made_up_rows() -> tuple[Floats, Ints]:
    y = (np.arange(90) % 3 == 0).astype(np.int64)
    return np.random.default_rng(0).random((90, 4)) + 0.3 * y[:, None], y


def name_of(algorithm: AlgorithmProtocol) -> str:
    with located(type(algorithm).__name__):
        is_named = _has(algorithm, "name")
    if is_named:
        if not isinstance(algorithm.name, str) or not algorithm.name.strip():
            raise InputError(
                f"{type(algorithm).__name__}: name must be a string or a property that gives one, "
                f"got {algorithm.name!r}."
            )
        return algorithm.name
    if steps := getattr(algorithm, "steps", None):
        return "+".join(type(step).__name__ for _, step in steps)
    if offers(algorithm, HasParams):
        return type(algorithm).__name__
    raise InputError(
        f"{type(algorithm).__name__}: an algorithm needs the attribute 'name'. Add it to the class."
    )


def _has(instance: object, attribute: str) -> bool:
    try:
        return hasattr(instance, attribute)
    except Exception as error:
        raise InputError(f"reading {attribute!r} raised {error!r}.") from error


def _trial(builder: Builder, supplies: Supplies) -> object:
    try:
        return builder.build(0, supplies)
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"could not make {builder.recipe!r}: {type(error).__name__}: {error}"
        ) from error


def _require_method(instance: object, role: str, name: str, *arguments: str) -> None:
    wanted = f"{role} needs the method {name}(self, {', '.join(arguments)})"
    method = getattr(instance, name, None)
    is_stub = getattr(method, "__module__", None) == protocols.__name__
    if not callable(method) or is_stub:
        raise InputError(f"{wanted}. Add it to the class.")
    try:
        signature = inspect.signature(method)
    except ValueError:  # Compiled methods may not say what they take.
        return
    by_name = name == "sample" and names_its_seed(method)
    try:
        signature.bind(seed=0) if by_name else signature.bind(*arguments)
    except TypeError:
        raise InputError(
            f"{wanted}, but this class's {name} takes {signature}. Change its parameters."
        ) from None


def _refuse_ours_inside(container: Recipe) -> None:
    """Refuse a built-in algorithm inside a library's model.

    A user's class may hold a built-in algorithm, because the user's code then makes the calls.
    """
    for part in leaves(container.params):
        if isinstance(part, Recipe) and is_built_in(part.kind):
            raise InputError(
                f"imbsim's {part.kind.__name__} cannot go inside a {container.kind.__name__}. Use "
                "the library's own classes inside the model, and put imbsim's correction around "
                "the whole model, as in TIR(model)."
            )


def _refuse_multi_output(recipe: Recipe) -> None:
    """Refuse a model that needs several columns of labels.

    Such a model is allowed inside a user's class, which may make those columns.
    """
    if not (is_library(recipe.kind) or is_built_in(recipe.kind)):
        return
    if recipe.kind.__module__ == "sklearn.multioutput":
        raise InputError(
            f"{recipe.kind.__name__} needs several columns of labels, and a study has one. "
            "Give the classifier inside it instead."
        )
    for part in leaves(recipe.params):
        if isinstance(part, Recipe):
            _refuse_multi_output(part)


def _check_library_arguments(recipe: Recipe) -> None:
    """Check the arguments now. scikit-learn checks them only in `fit`, in every replicate."""
    try:
        getattr(Builder(recipe).build(0, {}), "_validate_params", lambda: None)()
    except (TypeError, ValueError) as error:
        raise InputError(str(error)) from error
