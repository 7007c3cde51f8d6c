import csv
from pathlib import Path

import pytest

from dgps.datasets.reading import read_dataset

FOLDER = Path(__file__).parents[4] / "shared" / "data" / "paper"


@pytest.mark.skipif(not FOLDER.is_dir(), reason="the paper's datasets are not here")
def test_every_file_has_the_manifests_counts():
    entries = list(csv.DictReader((FOLDER / "manifest.csv").read_text().splitlines()))
    assert len(entries) == 23
    with_identifier = set()
    for entry in entries:
        target = 1 if entry["label_column"] == "first" else None
        data = read_dataset(FOLDER / entry["file"], target=target)
        expected = int(entry["rows"]), int(entry["minority_rows"])
        assert (len(data.y), data.y.sum()) == expected, entry["file"]
        if any("identifier" in warning for warning in data.warnings):
            with_identifier.add(data.name)
    assert with_identifier == {"glass", "yeast"}
