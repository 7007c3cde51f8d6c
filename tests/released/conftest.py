"""What commit b19a16f released, held through public names alone.

These tests and their files stay as they are. Where one fails, the code has broken a promise.
"""

import shutil

import pytest

from tests.released.support import HERE


@pytest.fixture
def work(tmp_path, monkeypatch):
    """The current folder is a fresh copy of the inputs."""
    shutil.copytree(HERE / "inputs", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path
