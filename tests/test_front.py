"""`import imbsim`. tests/test_package.py runs it from a wheel."""

import subprocess
import sys
from pathlib import Path

import pytest

import algorithms
import dgps
import imbsim
import simulation_infrastructure

ROOT = Path(__file__).parents[1]


def test_it_has_every_public_name_and_no_other():
    homes = {n: p for p in (simulation_infrastructure, algorithms, dgps) for n in p.__all__}
    assert sorted(imbsim.__all__) == sorted(homes)
    assert all(getattr(imbsim, name) is getattr(home, name) for name, home in homes.items())
    assert set(homes) <= set(dir(imbsim))
    with pytest.raises(AttributeError, match="'imbsim' has no attribute 'kernels'"):
        _ = imbsim.kernels


def test_it_imports_nothing_heavy_until_a_name_is_used():
    code = "import imbsim, sys; hasattr(imbsim, '_repr_html_'); print('numpy' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, cwd=ROOT)
    assert done.stdout == "False\n", done.stderr
