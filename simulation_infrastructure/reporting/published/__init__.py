"""Other people's figures, to show beside ours. SOURCES.md says whose they are."""

import csv
from pathlib import Path


def published_rows(name: str) -> list[dict[str, str]]:
    with Path(__file__).with_name(f"{name}.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))
