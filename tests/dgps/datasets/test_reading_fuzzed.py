"""The start of checks/fuzz_reader.py."""

import runpy
from pathlib import Path


def test_a_damaged_file_is_read_or_refused(tmp_path):
    outcome = runpy.run_path(Path(__file__).parents[3] / "checks" / "fuzz_reader.py")["outcome"]
    assert {outcome(seed, tmp_path / "table") for seed in range(400)} == {"read", "refused"}
