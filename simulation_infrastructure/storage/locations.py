"""How the manifest names classes and functions, and how replay finds them again."""

import os
import sys
from pathlib import Path
from typing import Any

import numpy as np

from simulation_infrastructure.errors import InputError
from simulation_infrastructure.planning.plugins import load_object
from simulation_infrastructure.planning.recipes import Recipe
from simulation_infrastructure.planning.specification import short_name
from simulation_infrastructure.storage.sources import is_user_code, source_hash

HASH_MARK = "#"


class Locator:
    """`module:Name` for installed code, and `file.py:Name#hash` for the user's own."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._known: dict[int, str] = {}
        self.sources: dict[str, dict[str, Any]] = {}

    def __call__(self, named: Any) -> str:
        if id(named) not in self._known:
            locate = self._user_code if is_user_code(named) else _public_name
            self._known[id(named)] = locate(named)
        return self._known[id(named)]

    def _user_code(self, named: Any) -> str:
        file = getattr(sys.modules.get(named.__module__), "__file__", None)
        digest = source_hash(named)
        name = (
            f"{Path(file).name if file else '__main__'}:{short_name(named)}{HASH_MARK}{digest[:16]}"
        )
        relative = (
            file and Path(os.path.relpath(Path(file).resolve(), self._folder.resolve())).as_posix()
        )
        self.sources[name] = {"sha256": digest, "file": relative, "module": _module_of(named)}
        return name


def _module_of(named: Any) -> str | None:
    return None if named.__module__.startswith("_plugin_") else str(named.__module__)


def _public_name(named: Any) -> str:
    """By the shortest module that exports it, as private module names change between releases."""
    name = short_name(named)
    parts = (getattr(named, "__module__", None) or "numpy").split(".")
    modules = [".".join(parts[: i + 1]) for i in range(len(parts))]
    exporters = (m for m in modules if vars(sys.modules.get(m, object)).get(name) is named)
    return f"{next(exporters, modules[-1])}:{name}"


class Rebuilder:
    """The inverse of `specify`. It imports what the manifest names, so is for replay alone."""

    def __init__(self, folder: Path, sources: dict[str, dict[str, Any]]) -> None:
        self._folder, self._sources = folder, sources
        self.edited: list[str] = []

    def __call__(self, spec: Any) -> Any:
        if isinstance(spec, list):
            return [self(item) for item in spec]
        if not isinstance(spec, dict):
            return spec
        if "class" in spec:
            return self._recipe(spec)
        if "call" in spec:
            arguments = {key: self(value) for key, value in spec["arguments"].items()}
            return self._find(spec["call"])(**arguments)
        (kind, content), *_ = spec.items()
        if kind == "name":
            return self._find(content)
        makers: dict[str, Any] = {"float": float, "tuple": tuple, "dict": dict, "set": set}
        makers |= {"path": Path, "array": np.array}
        if kind not in makers:
            raise InputError(
                f"the study holds a Python object ({content}) that a manifest cannot describe in "
                "full, so it cannot be replayed. Give such arguments as numbers, text or lists."
            )
        return makers[kind](self(content))

    def _recipe(self, spec: dict[str, Any]) -> Recipe:
        kind = self._find(spec["class"])
        members = spec["params"] if "params" in spec else spec["state"]
        params = {key: self(value) for key, value in members.items()}
        if "params" in spec:
            return Recipe(kind, params)
        prototype = object.__new__(kind)
        vars(prototype).update(params)
        return Recipe(kind, params, prototype)

    def _find(self, location: str) -> Any:
        if location not in self._sources:
            return load_object(location, Path())
        source, title = self._sources[location], location.rpartition(HASH_MARK)[0]
        name, file = title.rpartition(":")[2], self._folder / (source["file"] or "")
        is_script = source["module"] == "__main__"
        # Importing a script that has no guard would run its whole study again.
        if "<" in name or (is_script and not (file.is_file() and b"__main__" in file.read_bytes())):
            raise InputError(
                f"{title} was defined in a notebook, a function or an unguarded script, so it "
                "cannot be imported. Put it in a file of its own."
            )
        found = load_object(f"{file}:{name}", Path())
        if source_hash(found) != source["sha256"] and title not in self.edited:
            self.edited.append(title)
        return found
