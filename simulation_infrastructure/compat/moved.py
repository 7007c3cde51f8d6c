"""Modules that have moved since a release whose stored runs or saved models name them."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

_NEW_NAMES = {
    "dgps.datasets.conventions": "dgps.datasets.columns.conventions",
    "dgps.datasets.dates": "dgps.datasets.columns.dates",
    "dgps.datasets.encoding": "dgps.datasets.columns.encoding",
    "dgps.datasets.folds": "dgps.datasets.splits.cross_validation",
    "dgps.datasets.halves": "dgps.datasets.splits.resamples",
    "dgps.datasets.labels": "dgps.datasets.columns.labels",
    "dgps.datasets.schema": "dgps.datasets.columns.schema",
    # Only manifests name this one. Pickle would find the package that now has its name.
    "dgps.datasets.splits": "dgps.datasets.splits.folds",
    "simulation_infrastructure.errors": "simulation_infrastructure.common.errors",
    "simulation_infrastructure.metrics.catalog": "simulation_infrastructure.compat.pickled_metric",
    "simulation_infrastructure.model": "simulation_infrastructure.workflows.table_classifier",
}
_OLD_NAMES = {new: old for old, new in _NEW_NAMES.items()}


def stored_name(module: str) -> str:
    """Return a module's old name for the manifest, where a new name would look like a change."""
    return _OLD_NAMES.get(module, module)


def current_name(module: str) -> str:
    return _NEW_NAMES.get(module, module)


class _OldNames:
    """Lets pickle import a module by its old name. Python asks only if its own search fails."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in _NEW_NAMES else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """Python makes an empty module, which `exec_module` then replaces."""

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(_NEW_NAMES[module.__name__])


def keep_old_names_importable() -> None:
    sys.meta_path.append(_OldNames())
