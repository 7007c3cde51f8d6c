import importlib
import linecache
import os
import subprocess
import sys

import pytest

from simulation_infrastructure.numerics import caching

KERNEL = "from simulation_infrastructure.numerics.compiling import kernel\n"
SOURCES = {
    "__init__": "",
    "constants": "STEP = 1\n",
    "inner": f"{KERNEL}from toy.constants import STEP\nstep = kernel(lambda a: a + STEP)\n",
    "outer": f"{KERNEL}from toy import (\n  inner,\n)\nf = kernel(lambda a: 2 * inner.step(a))\n",
    "apart": f"{KERNEL}f = kernel(lambda a: -a)\n",
}


@pytest.fixture
def toy(tmp_path, monkeypatch):
    (folder := tmp_path / "toy").mkdir()
    for name, source in SOURCES.items():
        (folder / f"{name}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    return folder


def call_afresh(module, value):
    """As a new process would: the result, and whether the kernel came from the cache."""
    for name in [name for name in sys.modules if name.partition(".")[0] == "toy"]:
        del sys.modules[name]
    linecache.clearcache()
    for remembered in (caching._source, caching._imports, caching._stamp):
        remembered.cache_clear()
    function = importlib.import_module(f"toy.{module}").f
    return function(value), bool(function.stats.cache_hits)


def edit_keeping_the_time(path, text):
    before = path.stat()
    path.write_text(text)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_an_edit_recompiles_what_imports_it_and_nothing_else(toy):
    assert [call_afresh("outer", 1), call_afresh("apart", 1)] == [(4, False), (-1, False)]
    edit_keeping_the_time(toy / "constants.py", "STEP = 2\n")
    assert [call_afresh("outer", 1), call_afresh("apart", 1)] == [(6, False), (-1, True)]
    assert call_afresh("outer", 1) == (6, True)


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda b: b[: len(b) // 2], lambda b: b[:200] + b"\xff" * 8 + b[208:]],
    ids=["emptied", "truncated", "overwritten"],
)
def test_a_damaged_file_is_replaced(toy, pattern, damage):
    call_afresh("apart", 1)
    [path] = toy.rglob(pattern)
    path.write_bytes(damage(path.read_bytes()))
    assert [call_afresh("apart", 1), call_afresh("apart", 1)] == [(-1, False), (-1, True)]


def test_old_code_left_by_a_save_that_failed_half_way_is_not_run(toy):
    call_afresh("outer", 1)
    old = {path: path.read_bytes() for path in toy.rglob("*.nbc")}
    edit_keeping_the_time(toy / "constants.py", "STEP = 2\n")
    call_afresh("outer", 1)
    for path, content in old.items():
        path.write_bytes(content)
    assert call_afresh("outer", 1) == (6, False)


def test_the_code_of_another_signature_is_not_run(toy):
    call_afresh("apart", 1)
    call_afresh("apart", 1.5)
    integers, floats = sorted(toy.rglob("*.nbc"))
    floats.write_bytes(integers.read_bytes())
    assert call_afresh("apart", 1.5) == (-1.5, False)


def test_files_that_can_be_neither_read_nor_replaced_cost_only_a_compilation(toy):
    call_afresh("apart", 1)
    for path in list(toy.rglob("*.nb?")):
        path.unlink()
        path.mkdir()
    assert call_afresh("apart", 1) == (-1, False)


def test_a_cached_kernel_runs_without_importing_the_compiler(toy):
    source = "f = kernel(lambda a: np.searchsorted(np.arange(9.0), a))\n"
    (toy / "search.py").write_text(f"import numpy as np\n{KERNEL}{source}")
    program = "import sys, toy.search as s; print(s.f(2.5), 'scipy.linalg' in sys.modules)"
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    compiled, cached = (
        subprocess.check_output([sys.executable, "-c", program], env=environment).split()
        for _ in range(2)
    )
    assert (compiled[0], cached) == (b"3", [b"3", b"False"])
