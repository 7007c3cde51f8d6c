"""Loading a class or a function from the user's file."""

import hashlib
import importlib
import importlib.util
import linecache
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any

from simulation_infrastructure.common.errors import InputError, unknown
from simulation_infrastructure.common.paths import anchored
from simulation_infrastructure.common.version import PACKAGES
from simulation_infrastructure.planning.installed import FILE_MODULE_PREFIX


def load_object(reference: str, folder: Path) -> Any:
    """Import `module:name`, or `file.py:name` with the file relative to `folder`."""
    folder = anchored(folder)
    source, _, name = (part.strip() for part in reference.rpartition(":"))
    if not source or not name:
        raise InputError(f"{reference!r} must be 'file.py:Name' or 'module:Name'.")
    as_file = source.replace(".", "/") + ".py"
    if source.partition(".")[0] in PACKAGES and (folder / as_file).is_file():
        # The user's folder has the same name as one of imbsim's packages, so an import would find
        # imbsim's.
        is_ours = (folder / as_file).resolve() == Path(__file__).resolve().parents[2] / as_file
        source = source if is_ours else as_file
    try:
        if source.endswith(".py"):
            found: Any = _load_file(folder / Path(source.replace("\\", "/")).expanduser())
        else:
            _make_importable(folder)
            found = importlib.import_module(source)
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        frames = [
            f
            for f in traceback.extract_tb(error.__traceback__)
            if f.filename.endswith(Path(source).name)
        ]
        line = f" at line {frames[-1].lineno}" if frames else ""
        raise InputError(
            f"could not import {source}{line}: {type(error).__name__}: {error}"
        ) from error
    for part in name.split("."):
        try:
            found = getattr(found, part)
        except AttributeError:
            public = [k for k in dir(found) if k[0] != "_" and callable(vars(found).get(k))]
            raise unknown(f"name in {source}", part, public) from None
    return found


def _make_importable(folder: Path) -> None:
    """Add the folder to the end of `sys.path`.

    At the end, a user's own algorithms/ or random.py cannot replace another module.
    """
    if str(folder.resolve()) not in sys.path:
        sys.path.append(str(folder.resolve()))


def _load_file(path: Path) -> ModuleType:
    if not path.is_file():
        error = unknown("file", path.name, (file.name for file in path.parent.glob("*.py")))
        raise InputError(f"{error} imbsim looked in {path.parent.resolve()}.")
    path = path.resolve()
    source = importlib.util.decode_source(path.read_bytes())
    # The module's name depends on the file's content too, so that an edit made while Python is
    # running takes effect.
    name = FILE_MODULE_PREFIX + hashlib.sha256(f"{path}\n{source}".encode()).hexdigest()[:16]
    if name not in sys.modules:
        _make_importable(path.parent)
        module = sys.modules[name] = ModuleType(name)
        vars(module).update(__file__=str(path), __source__=source)
        linecache.checkcache(str(path))
        try:
            exec(compile(source, path, "exec", dont_inherit=True), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
