"""Turning names and Python objects into DGPs and algorithms, and listing the built-in ones."""

import inspect
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import algorithms
import dgps
from simulation_infrastructure.common.errors import InputError, located, unknown
from simulation_infrastructure.metrics.built_in import BUILT_IN as METRICS
from simulation_infrastructure.metrics.within import Within
from simulation_infrastructure.planning.building import SUPPLIED
from simulation_infrastructure.planning.plugins import load_object
from simulation_infrastructure.planning.recipes import (
    Variant,
    as_variant,
    make_recipe,
    parameters_of,
)
from simulation_infrastructure.planning.references import NamedReference
from simulation_infrastructure.protocols import Params, offers
from simulation_infrastructure.scenarios import (
    DEFAULT_ALGORITHMS,
    ScenarioLike,
    as_algorithm,
    as_scenario,
)
from simulation_infrastructure.studies.grids import cross
from simulation_infrastructure.studies.study import Study

DGPS: dict[str, type] = {
    "gaussian": dgps.GaussianDGP,
    "logistic": dgps.LogisticDGP,
    "multinomial": dgps.MultinomialDGP,
    "clusters": dgps.ClustersDGP,
    "make_classification": dgps.SKImbalancedTwoClassesDGP,
    "data": dgps.FromData,
}

ALGORITHMS: dict[str, type] = {
    kind.__name__: kind
    for kind in (
        *(algorithms.LR, algorithms.Firth, algorithms.SMOTE, algorithms.ClassWeights),
        *(algorithms.TIR, algorithms.TPlugIn, algorithms.RMT, algorithms.Rebalance),
        *(algorithms.RUS, algorithms.ROS, algorithms.Resampling, algorithms.Recalibrate),
        *(algorithms.Threshold, algorithms.TunedThreshold, algorithms.Bayes, algorithms.Unencoded),
        *(algorithms.AllPositive, algorithms.AllNegative, algorithms.Prevalence),
        algorithms.Constant,
    )
}


class _LibraryLearner(NamedTuple):
    location: str
    """The class as `module:Class`. It is imported only if used, as scikit-learn is slow to load."""
    defaults: Params


SHORT_NAMES = {
    "Forest": _LibraryLearner("sklearn.ensemble:RandomForestClassifier", {}),
    # Its default stops early only above 10,000 rows, so the folds and the final fit could differ.
    "Boosting": _LibraryLearner(
        "sklearn.ensemble:HistGradientBoostingClassifier", {"early_stopping": False}
    ),
}
ALGORITHM_NAMES = (*ALGORITHMS, *SHORT_NAMES)


def short_name(text: object) -> str | None:
    """The text if it is a short name, such as Forest, and otherwise None."""
    return text if isinstance(text, str) and text in SHORT_NAMES else None


def find(text: object, built_in: dict[str, type], folder: Path) -> object:
    """Look up a built-in name, `module:Name`, or `file.py:Name` with the file in `folder`."""
    if not isinstance(text, str):
        raise InputError(f"type must be text, got {text!r}.")
    if ":" in text:
        return load_object(text, folder)
    if text in built_in:
        return built_in[text]
    short_names = {} if built_in is DGPS else SHORT_NAMES
    if learner := short_names.get(text):
        return make_recipe(load_object(learner.location, folder), learner.defaults)
    if "." in text.strip("."):
        example = f"{text}:MyClass" if text.endswith(".py") else ":".join(text.rsplit(".", 1))
        raise InputError(f"type {text!r} needs a colon before the class, as in {example!r}.")
    if built_in is not DGPS and _is_correction_over_base(text):
        base, _, correction = text.rpartition("+")
        raise InputError(
            f"{text!r} cannot be given as one name here. Give {correction!r}, and add "
            f'base = {{ type = "{base}" }} to its params.'
        )
    raise InputError(
        f"{unknown('type', text, [*built_in, *short_names])} "
        "For any other class, write 'module:Class' or 'file.py:Class'."
    )


def _is_correction_over_base(name: str) -> bool:
    """Whether the name has the form of Forest+SMOTE, with built-in corrections after each +."""
    _, *corrections = name.split("+")
    return bool(corrections) and all(
        part in ALGORITHMS and "base" in parameters_of(ALGORITHMS[part])[0] for part in corrections
    )


def _as_python(name: str) -> str:
    """The Python for a name: SMOTE+TIR is imbsim.TIR(base=imbsim.SMOTE())."""
    base, _, last = name.rpartition("+")
    if base:
        return f"imbsim.{last}(base={_as_python(base)})"
    if learner := SHORT_NAMES.get(name):
        arguments = ", ".join(f"{key}={value!r}" for key, value in learner.defaults.items())
        return f"{learner.location.replace(':', '.')}({arguments})"
    return f"imbsim.{name}()" if name in ALGORITHMS else "your_model"


def variants_of(given: object) -> list[Variant]:
    """The variants of a class, instance, name or grid, given alone, in a list or in a dict."""
    if isinstance(given, Mapping):
        for name in given:
            if not isinstance(name, str) or not name.strip():
                raise InputError(f"a name must be some text, got {name!r}.")
        return [replace(v, name=name) for name, item in given.items() for v in variants_of(item)]
    if isinstance(given, (list, tuple)):
        return [variant for item in given for variant in variants_of(item)]
    if isinstance(given, str):
        if _is_correction_over_base(given):
            raise InputError(
                f"{given!r} cannot be given as a name here. In Python a correction takes its base "
                f"as an argument. Write {_as_python(given)} instead."
            )
        recipe = make_recipe(find(given, DGPS | ALGORITHMS, Path()))
        return [Variant(recipe, usual_name=short_name(given))]
    return [given if isinstance(given, Variant) else as_variant(given)]


def algorithms_of(given: object) -> list[Variant]:
    if given is None:
        return [replace(variant, is_default=True) for variant in variants_of(DEFAULT_ALGORITHMS)]
    return variants_of(given)


def with_references(study: Study, given: object) -> Study:
    """The study with the user's references for ILoss.

    `given` maps an algorithm's name to a model, to another algorithm's name, or to a type.
    """
    if given is None:
        return study
    if not isinstance(given, Mapping) or not all(isinstance(name, str) for name in given):
        raise InputError(f"references must be like {{'name': model}}, got {given!r}.")
    return replace(study, references={name: _reference(name, m) for name, m in given.items()})


def _reference(name: str, model: object) -> NamedReference:
    title = model if isinstance(model, str) else ""
    if title and title not in ALGORITHM_NAMES and ":" not in title:
        return NamedReference(title, None)
    with located(f"references[{name!r}]"):
        variants = variants_of(model)
        if len(variants) != 1:
            raise InputError(f"a reference must be one model, got {len(variants)}. Choose one.")
    return NamedReference(title, as_algorithm(variants[0].recipe))


def as_study(source: object, given_algorithms: object) -> Study:
    """Make a study from a study, scenarios or DGPs. Any given algorithms replace the source's."""
    chosen = algorithms_of(given_algorithms)
    items = source if isinstance(source, (list, tuple)) else [source]
    if offers(source, ScenarioLike):  # One scenario may itself be a named tuple.
        items = [source]
    if isinstance(source, Study):
        study = source
    elif any(offers(item, ScenarioLike) for item in items):
        study = Study("study", [as_scenario(item) for item in items])
    else:
        return Study("study", cross(variants_of(source), chosen, 1000))
    if given_algorithms is None:
        return study
    swapped = [replace(s, algorithms=chosen, algorithm_kwargs_list=None) for s in study.scenarios]
    return replace(study, scenarios=swapped, published="")


def describe(studies: Mapping[str, str]) -> str:
    """What `imbsim list` prints. `studies` holds a summary for each name."""
    lines = ["Studies", *(f"  {name:17}{summary}" for name, summary in studies.items())]
    for title, kinds in (("DGPs", DGPS), ("Algorithms", ALGORITHMS)):
        lines += ["", title]
        for name, kind in kinds.items():
            summary = (inspect.getdoc(kind) or "").partition("\n")[0]
            lines += [f"  {name}({_parameters(kind)})", f"      {summary}"]
    for name, learner in SHORT_NAMES.items():
        defaults = "".join(f"{key}={value!r}, " for key, value in learner.defaults.items())
        lines += [
            f"  {name}({defaults}...)",
            f"      {learner.location}, whose arguments it takes.",
        ]
    lines += [
        "  In a study file or in --base, A+B is the correction B with A as its base: SMOTE+TIR.",
        "  For any other algorithm, write module:Class or file.py:Class.",
        "  To tune an algorithm's arguments, use the key tune in a study file, or Tuned in Python.",
        *("", "Metrics"),
    ]
    for name, metric in METRICS.items():
        listed = ",".join(f"{key}={value:g}" for key, value in metric.arguments.items())
        better = metric.better
        way = f"{better} is better" if isinstance(better, str) else f"ideally {better:g}"
        lines.append(f"  {name + f'({listed})' * bool(listed):23}{metric.meaning}; {way}")
        if metric.with_more_classes and not metric.for_more_classes and name == metric.family:
            lines.append(f"{'':25}With more classes: {metric.with_more_classes}")
    lines.append(f"  within(metric,low,high) {Within.meaning}; higher is better")
    return "\n".join(lines)


def _parameters(kind: type) -> str:
    return ", ".join(
        "base=LR"
        if name == "base"
        else name
        if parameter.default is parameter.empty
        else f"{name}={parameter.default!r}"
        for name, parameter in parameters_of(kind)[0].items()
        if name not in SUPPLIED
    )
