"""The short versions of the long checks."""

import random

from checks import fuzz_manifest, kills


def test_killed_runs_give_an_uninterrupted_runs_rows(tmp_path):
    tally = kills.check_folder(tmp_path, ["threads", "threads", "processes"], random.Random(0))
    assert 0 < tally["rows that killed runs stored"] < tally["rows compared"]


def test_a_damaged_folder_gives_tables_or_a_refusal():
    assert {fuzz_manifest.outcome(case) for case in range(200)} == {"tables", "refused"}
