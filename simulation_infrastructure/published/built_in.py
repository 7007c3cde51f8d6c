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
    """What a study of real datasets is to read."""

    folder: Path | None
    """None to download them."""
    only: str | Iterable[str] | None
    """The datasets that will be run, so that no others are fetched."""
    progress: Progress


@dataclass(frozen=True)
class BuiltInStudy:
    """A study that can be run by its name.

    Attributes:
        summary: Its line in `imbsim list`.
        design: Makes the study.
        layout: Sets out the records whose `published` is this study's name.
        reads_data: Whether it takes a folder of datasets.
    """

    summary: str
    design: Callable[[DataRequest], Study]
    layout: Layout = field(default_factory=Layout)
    reads_data: bool = False


def shipped_study(name: str, published: str = "") -> Study:
    """The design in this package's `name`.toml."""
    study = StudyFile(Path(__file__).with_name(f"{name}.toml")).study()
    return replace(study, published=published, origin="")


def published_rows(name: str) -> list[dict[str, str]]:
    """Other people's figures, from this package's `name`.csv. SOURCES.md says whose they are."""
    with Path(__file__).with_name(f"{name}.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))
