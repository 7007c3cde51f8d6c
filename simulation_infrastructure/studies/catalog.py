"""The built-in DGPs and algorithms, by the names that study files use."""

from pathlib import Path
from typing import Any

import algorithms
import dgps
from simulation_infrastructure.errors import InputError, unknown
from simulation_infrastructure.planning.plugins import load_object

DGPS: dict[str, type] = {
    "gaussian": dgps.GaussianDGP,
    "logistic": dgps.LogisticDGP,
    "make_classification": dgps.SKImbalancedTwoClassesDGP,
}

ALGORITHMS: dict[str, type] = {
    kind.__name__: kind
    for kind in (
        *(algorithms.LR, algorithms.SMOTE, algorithms.ClassWeights),
        *(algorithms.TIR, algorithms.TPlugIn, algorithms.RMT, algorithms.Rebalance),
        *(algorithms.RUS, algorithms.ROS, algorithms.Resampling),
        *(algorithms.Threshold, algorithms.Bayes),
    )
}


def find(text: Any, built_in: dict[str, type], folder: Path) -> Any:
    """A built-in name, `module:Name`, or `file.py:Name` relative to `folder`."""
    if not isinstance(text, str):
        raise InputError(f"type must be text, got {text!r}.")
    if ":" in text:
        return load_object(text, folder)
    if text in built_in:
        return built_in[text]
    if "." in text:
        example = f"{text}:MyClass" if text.endswith(".py") else ":".join(text.rsplit(".", 1))
        raise InputError(f"type {text!r} needs a colon before the class, as in {example!r}.")
    raise InputError(
        f"{unknown('type', text, built_in)} For any other, write 'module:Class' or 'file.py:Class'."
    )
