import doctest
import importlib
import inspect
import re
from pathlib import Path

import pytest

from algorithms.logistic import LogisticRegressionSK, LogisticRegressionSMOTE

ROOT = Path(__file__).parents[1]
PACKAGES = [importlib.import_module(n) for n in ("algorithms", "dgps", "simulation_infrastructure")]
WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for package in PACKAGES
    for path in sorted((ROOT / package.__name__).rglob("*.py"))
    if re.search(r"^ *>>> ", path.read_text(encoding="utf-8"), re.MULTILINE)
]
PUBLIC = [getattr(package, name) for package in PACKAGES for name in package.__all__]
PUBLIC += [LogisticRegressionSK, LogisticRegressionSMOTE]
MODELS = [kind for kind in PUBLIC if kind.__module__.startswith(("algorithms", "dgps"))]


def name_of(public):
    return public.__name__


def parameters_of(public):
    function = public.__init__ if inspect.isclass(public) else public
    if not inspect.isfunction(function):  # An exception with the built-in constructor.
        return set()
    return set(inspect.signature(function).parameters) - {"self"}


def listed_under_args(docstring):
    section = re.search(r"^Args:\n((?: .*\n?)+)", inspect.cleandoc(docstring), re.MULTILINE)
    entries = re.findall(r"^    ([*\w][*\w, ]*):", section[1] if section else "", re.MULTILINE)
    return set(re.findall(r"\w+", " ".join(entries)))


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_the_examples_print_what_they_show(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcome = doctest.testmod(importlib.import_module(module), verbose=False)
    assert outcome.attempted
    assert not outcome.failed


@pytest.mark.parametrize("public", PUBLIC, ids=name_of)
def test_every_parameter_is_listed(public):
    assert public.__doc__
    assert parameters_of(public) <= listed_under_args(public.__doc__)


@pytest.mark.parametrize("kind", MODELS, ids=name_of)
def test_no_other_parameter_is_listed(kind):
    assert listed_under_args(kind.__doc__) <= parameters_of(kind)


@pytest.mark.parametrize("kind", MODELS, ids=name_of)
def test_every_public_method_names_its_parameters(kind):
    for name, method in inspect.getmembers(kind, inspect.isfunction):
        if not name.startswith("_") and not method.__module__.startswith("sklearn"):
            assert method.__doc__, name
            assert parameters_of(method) <= set(re.findall(r"\w+", method.__doc__)), name
