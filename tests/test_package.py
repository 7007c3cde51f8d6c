"""The wheel as a user gets it: read-only, without its extras, and far from the checkout."""

import ast
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tomllib
import venv
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from simulation_infrastructure.common.errors import InputError, require_extra

ROOT = Path(__file__).parent.parent
PACKAGES = ("algorithms", "dgps", "imbsim", "simulation_infrastructure")
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
LEFT_OUT = re.compile(r"imbsim|\.pth$|^(dask|distributed|jinja2|matplotlib|openpyxl)\b", re.I)
COMPILING = "compiling kernels"

PLUG_IN = """
class Mine:
    name = "Mine"

    def fit(self, X, y):
        self.cut = X[:, 0].mean()

    def predict(self, X):
        return (X[:, 0] > self.cut).astype(int)
"""
STUDY = """
replicates = 3
metrics = ["gm"]
dgps = [{ type = "make_classification" }]
algorithms = [{ type = "algorithms/mine.py:Mine" }]
"""
FULL_DISK = """
import resource
from simulation_infrastructure.numerics.compiling import kernel

add_one = kernel(lambda a: a + 1)
resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
print(add_one(1))
"""


def call(*command, status=0, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    """The sdist, and the wheel built from it, of a checkout in which a user has left their data."""
    folder = tmp_path_factory.mktemp("build")
    checkout = shutil.copytree(
        ROOT, folder / "checkout", ignore=shutil.ignore_patterns(".*", "__pycache__", "dist")
    )
    (checkout / "patients.csv").touch()
    call(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, checkout)
    return folder


class Install:
    def __init__(self, folder, wheel):
        self.prefix, self.home, self.work = folder / "env", folder / "home", folder / "work"
        venv.create(self.prefix, symlinks=True)
        call(
            *(sys.executable, "-m", "pip", "--python", self.prefix / "bin/python", "install"),
            *("--no-deps", "--no-index", "--no-compile", wheel),
        )
        (self.site,) = self.prefix.glob("lib/python*/site-packages")
        # The dependencies are borrowed. Without the .pth files, the checkout is out of reach.
        for entry in Path(sysconfig.get_path("purelib")).iterdir():
            if not LEFT_OUT.search(entry.name) and entry.name not in PACKAGES:
                (self.site / entry.name).symlink_to(entry)
        # Root ignores permissions, but nobody can make a folder where a file is.
        for package in PACKAGES:
            for source in list((self.site / package).rglob("__init__.py")):
                source.with_name("__pycache__").touch()

        self.home.mkdir()
        for name in ("algorithms", "dgps"):
            (self.work / name).mkdir(parents=True)
            (self.work / name / "__init__.py").write_text("raise RuntimeError('not imbsim')")
        (self.work / "algorithms/mine.py").write_text(PLUG_IN)
        (self.work / "study.toml").write_text(STUDY)

    def __call__(self, *arguments, program="imbsim", status=0, **variables):
        environment = {"PATH": os.defpath, "HOME": str(self.home), **variables}
        command = self.prefix / "bin" / program
        return call(command, *arguments, status=status, cwd=self.work, env=environment)


@pytest.fixture(scope="module")
def imbsim(dist, tmp_path_factory):
    """The installed command, run beside a user's own algorithms/ and dgps/."""
    return Install(tmp_path_factory.mktemp("install"), *dist.glob("*.whl"))


def test_the_wheel_holds_the_packages_with_their_data_and_the_licence(dist):
    with zipfile.ZipFile(*dist.glob("*.whl")) as wheel:
        names = set(wheel.namelist())
    sources = {
        path.relative_to(ROOT).as_posix()
        for package in PACKAGES
        for path in (ROOT / package).rglob("*")
        if path.suffix in (".py", ".toml", ".csv", ".jinja")
    }
    assert sources | {f"{package}/py.typed" for package in PACKAGES} <= names
    (information,) = {name.partition("/")[0] for name in names} - set(PACKAGES)
    assert f"{information}/licenses/LICENSE" in names


def test_the_sdist_leaves_out_a_users_files(dist):
    with tarfile.open(*dist.glob("*.tar.gz")) as sdist:
        top = {name.split("/")[1] for name in sdist.getnames()}
    assert {"LICENSE", "README.md", "main.py", "requirements.txt", "scripts"} <= top
    assert "patients.csv" not in top


def test_the_dependencies_are_exactly_what_is_imported():
    imported = set()
    for path in (path for package in PACKAGES for path in (ROOT / package).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            match node:
                case ast.Import(names):
                    imported.update(alias.name for alias in names)
                case ast.ImportFrom(module):
                    imported.add(module)
                case ast.Call(ast.Name("require_extra"), [ast.Constant(module), _]):
                    imported.add(module)
    modules = {name.partition(".")[0] for name in imported} - {*PACKAGES, *sys.stdlib_module_names}
    modules.discard("_typeshed")  # Only type checkers import it.
    providers = metadata.packages_distributions()
    groups = [PROJECT["dependencies"], *PROJECT["optional-dependencies"].values()]
    declared = {Requirement(requirement).name for group in groups for requirement in group}
    assert {providers[module][0].lower() for module in modules} == declared


def pinned(*sections):
    text = (ROOT / "requirements.txt").read_text(encoding="utf-8")
    found = dict(re.findall(r"^# \[(\w+)\]\n((?:.+\n)+)", text, re.MULTILINE))
    lines = [line for name in sections for line in found[name].splitlines() if line[0] != "#"]
    return applying(lines)


def applying(lines):
    requirements = map(Requirement, lines)
    return {
        canonicalize_name(each.name)
        for each in requirements
        if not each.marker or each.marker.evaluate({"extra": ""})
    }


@pytest.mark.parametrize("extra", ["report", "dask", "download", "excel"])
def test_a_section_of_the_pins_holds_all_that_it_needs(extra):
    names = pinned("run") if extra == "report" else pinned("run", extra)
    needed = [*PROJECT["dependencies"], *PROJECT["optional-dependencies"][extra]]
    needed += [line for name in names for line in metadata.requires(name) or []]
    assert applying(needed) - names == (set() if extra == "download" else {"pooch"})


@pytest.mark.parametrize("succeeds", [True, False])
def test_the_scripts_environment_installs_a_missing_extra(tmp_path, monkeypatch, succeeds):
    setup = tmp_path / "imbsim-setup"
    work = f'echo "section = \'$1\'" >"{tmp_path}/arriving.py"' if succeeds else "exit 1"
    setup.write_text(f"#!/bin/sh\n{work}\n")
    setup.chmod(0o755)
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    monkeypatch.syspath_prepend(tmp_path)
    if succeeds:
        assert require_extra("arriving", "excel").section == "excel"
        del sys.modules["arriving"]
    else:
        with pytest.raises(InputError, match="scripts/setup excel"):
            require_extra("arriving", "excel")


def test_the_installed_copy_is_the_one_found(imbsim):
    code = f"from importlib.util import find_spec\nfor p in {PACKAGES}: print(find_spec(p).origin)"
    found = imbsim("-P", "-c", code, program="python").stdout.splitlines()
    assert [Path(origin).parents[1].resolve() for origin in found] == [imbsim.site.resolve()] * 4


def test_the_package_runs_as_a_module_beside_a_users_own_algorithms(imbsim):
    assert "gaussian(" in imbsim("-m", "imbsim", "list", program="python").stdout


@pytest.mark.parametrize(
    ("arguments", "status"),
    [("--help", 0), ("compare --help", 0), ("--version", 0), ("--replicates 0", 2), ("rnu", 2)],
)
def test_help_and_usage_errors_import_no_numpy(imbsim, arguments, status):
    imports = imbsim(*arguments.split(), status=status, PYTHONPROFILEIMPORTTIME="1").stderr
    assert "simulation_infrastructure.cli" in imports
    assert "numpy" not in imports


def test_the_default_study_compiles_once_and_only_what_it_needs(imbsim):
    first, second = imbsim("--replicates", "3"), imbsim("--replicates", "3")
    assert first.stdout.count("| SMOTE") == 4
    assert first.stdout == second.stdout
    assert COMPILING in first.stderr
    assert COMPILING not in second.stderr
    assert ("GIL off" in first.stderr) == bool(sysconfig.get_config_var("Py_GIL_DISABLED"))

    cached = " ".join(path.name for path in imbsim.home.rglob("*.nbi"))
    assert "fit_logistic" in cached
    assert not re.search("auc|brier|calibration|gaussian|merge_tile|loss_and_gradient", cached)
    assert not re.search("multinomial|many_class", cached)


def test_it_runs_with_nowhere_to_cache(imbsim):
    done = imbsim("run", "study.toml", "--workers", "1", HOME=str(imbsim.work / "study.toml"))
    assert "| Mine" in done.stdout


def test_a_kernel_runs_when_the_caches_disk_is_full(imbsim):
    (imbsim.work / "full.py").write_text(FULL_DISK)
    assert imbsim("full.py", program="python").stdout == "2\n"


def test_a_plug_in_in_a_users_algorithms_folder_reaches_a_process(imbsim):
    done = imbsim("run", "study.toml", "--executor", "processes", "--workers", "1")
    assert "| Mine" in done.stdout


def test_a_missing_extra_gives_its_install_command(imbsim):
    done = imbsim("run", "study.toml", "--executor", "dask", status=2)
    assert 'pip install ".[dask]"' in done.stderr

    with zipfile.ZipFile(imbsim.work / "data.xlsx", "w") as workbook:
        workbook.writestr("[Content_Types].xml", "")
    assert 'pip install ".[excel]"' in imbsim("compare", "data.xlsx", status=2).stderr

    shutil.copytree(ROOT / "tests/fixtures/format-1", imbsim.work / "stored")
    done = imbsim("report", "stored")
    assert 'pip install ".[report]"' in done.stderr
    assert "| algorithm" in done.stdout
