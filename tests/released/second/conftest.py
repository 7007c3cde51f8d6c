"""What commit 94f323b added, held through public names alone.

These tests and their files stay as they are. Where one fails, the code has broken a promise.
"""

import shutil

import pytest

from tests.released.second.support import INPUTS


@pytest.fixture
def work(tmp_path, monkeypatch):
    """The current folder is a fresh copy of the inputs."""
    shutil.copytree(INPUTS, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path
