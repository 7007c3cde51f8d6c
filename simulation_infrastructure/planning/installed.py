"""Telling the user's own code from libraries, wherever those are installed."""

import json
import site
import sys
import sysconfig
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from types import ModuleType
from urllib.parse import urlparse

from simulation_infrastructure.common.version import PACKAGES

FILE_MODULE_PREFIX = "_plugin_"

# These count as libraries even as a bare copy or a checkout, with no record of an installation.
_KNOWN = {"catboost", "imblearn", "lightgbm", "numba", "numpy", "pandas", "scipy", "sklearn"}
_KNOWN |= {"joblib", "statsmodels", "xgboost"}


def is_user_module(module: ModuleType | None) -> bool:
    """Whether the module is the user's own: not part of Python, a library or imbsim."""
    if not is_editable_module(module):
        return False
    if module is None or module.__name__.startswith(("__main__", FILE_MODULE_PREFIX)):
        return True
    script = getattr(sys.modules.get("__main__"), "__file__", None) or "."
    file = Path(vars(module)["__file__"]).resolve()
    projects = [p for p in _editable_projects(tuple(sys.path)) if file.is_relative_to(p)]
    # An editable installation is the user's own project if the user is working in its folder.
    return not projects or any(
        Path(place).resolve().is_relative_to(project)
        for place in (".", script)
        for project in projects
    )


def is_editable_module(module: ModuleType | None) -> bool:
    """Whether the module's code can change while every version number stays the same.

    That is true of the user's own modules, and of those installed as editable.
    """
    if module is None or vars(module).get("__name__") == "__main__":
        return True
    file = vars(module).get("__file__")
    if not isinstance(file, str) or not file.endswith(".py") or file.startswith(_library_folders()):
        return False
    top, path = module.__name__.partition(".")[0], Path(file)
    depth = module.__name__.count(".") + (path.name == "__init__.py")
    if top in PACKAGES or (depth and top in _KNOWN):
        return False
    if top.startswith(FILE_MODULE_PREFIX) or depth >= len(path.parents):
        return True
    root = path.parents[depth]
    return path.relative_to(root).as_posix() not in _installed_files(root)


@cache
def _library_folders() -> tuple[str, ...]:
    folders = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")]
    folders += [*site.getsitepackages(), site.getusersitepackages()]
    return tuple({*folders, *(str(Path(folder).resolve()) for folder in folders)})


@cache
def _installed_files(folder: Path) -> frozenset[str]:
    """The files that an installer, such as `pip install --target`, put in the folder."""
    records = (found.read_text("RECORD") or "" for found in distributions(path=[str(folder)]))
    return frozenset(line.partition(",")[0] for record in records for line in record.splitlines())


@cache
def _editable_projects(search_path: tuple[str, ...]) -> list[Path]:
    """The folders of the editable installations. imbsim's is left out, as it may hold plug-ins."""
    from urllib.request import url2pathname

    origins = (
        json.loads(found.read_text("direct_url.json") or "{}")
        for found in distributions(path=list(search_path))
    )
    folders = (
        Path(url2pathname(urlparse(origin["url"]).path)).resolve()
        for origin in origins
        if origin.get("dir_info", {}).get("editable")
    )
    return [folder for folder in folders if not (folder / "simulation_infrastructure").is_dir()]
