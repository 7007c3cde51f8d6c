"""What a built-in study consists of, and the files that ship with one."""

import csv
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from simulation_infrastructure.common.progress import Progress
from simulation_infrastructure.reporting.tables import Layout
from simulation_infrastructure.studies.study import Study
from simulation_infrastructure.studies.study_file import StudyFile


class DataRequest(NamedTuple):
    """Which datasets a study of real data should read, and from where."""

    folder: Path | None
    """The folder that holds the datasets, or None to download them."""
    only: str | Iterable[str] | None
    """The datasets that will be run, so that no others are fetched."""
    progress: Progress


@dataclass(frozen=True)
class BuiltInStudy:
    """A study that can be run by its name.

    Attributes:
        summary: The study's line in `imbsim list`.
        design: The function that makes the study.
        layout: Makes the tables for any record whose `published` is this study's name.
        reads_data: Whether the study takes a folder of datasets.
    """

    summary: str
    design: Callable[[DataRequest], Study]
    layout: Layout = field(default_factory=Layout)
    reads_data: bool = False


def shipped_study(name: str, published: str = "") -> Study:
    """Read the study in this package's file `name`.toml."""
    study = StudyFile(Path(__file__).with_name(f"{name}.toml")).study()
    return replace(study, published=published, origin="")


def published_rows(name: str) -> list[dict[str, str]]:
    """Read published figures from this package's file `name`.csv. SOURCES.md credits them."""
    with Path(__file__).with_name(f"{name}.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))
