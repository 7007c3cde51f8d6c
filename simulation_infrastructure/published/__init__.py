"""The built-in studies, which run by name. To add one, give it an entry in STUDIES."""

from collections.abc import Iterable
from pathlib import Path

from simulation_infrastructure import scenarios
from simulation_infrastructure.common.errors import InputError, command_line, option, unknown
from simulation_infrastructure.common.progress import Progress
from simulation_infrastructure.published import carriero, goorbergh, paper, pate
from simulation_infrastructure.published.built_in import BuiltInStudy, DataRequest, shipped_study
from simulation_infrastructure.records.study import StudyRecord
from simulation_infrastructure.reporting.tables import Layout
from simulation_infrastructure.studies.study import Study
from simulation_infrastructure.studies.study_file import StudyFile

_DEFAULT_AIM = "Compare corrections for class imbalance as the minority class gets rarer."

STUDIES = {
    "default": BuiltInStudy(
        "six algorithms on make_classification at 50/50, 90/10, 95/5 and 99/1",
        lambda _: Study("default", scenarios.scenarios, aim=_DEFAULT_AIM),
    ),
    "lecture": BuiltInStudy(
        "LR, SMOTE and ClassWeights as in Morozov's lecture", lambda _: shipped_study("lecture")
    ),
    "paper": paper.AS_DESCRIBED,
    "paper-published": paper.AS_PUBLISHED,
    "carriero": carriero.STUDY,
    "goorbergh": goorbergh.STUDY,
    "pate": pate.STUDY,
}


def find_study(
    name: str | Path, data: str | Path | None, only: str | Iterable[str] | None, progress: Progress
) -> Study:
    """Return the built-in study of this name, or the study in this file.

    Args:
        name: A key of STUDIES, or the path of a TOML file.
        data: The folder of the datasets, for a study that reads some. None downloads them.
        only: The names of the scenarios that will be run, or None for all.
        progress: Reports downloads, and any datasets that are left out.
    """
    built_in = STUDIES.get(name) if isinstance(name, str) else None
    if data is not None and not (built_in and built_in.reads_data):
        raise InputError(
            f"{option('data')} is for the paper's studies. For your own data, use compare."
        )
    if built_in:
        folder = None if data is None else Path(data).expanduser()
        return built_in.design(DataRequest(folder, only, progress))
    path = Path(name).expanduser()
    if path.is_dir():
        opener = "imbsim report" if command_line.get() else "imbsim.load"
        raise InputError(f"{name} is a folder, not a study file. For a stored run, use {opener}.")
    if not path.exists():
        files = sorted(str(file) for file in path.parent.glob("*.toml"))
        raise unknown("study or file", str(name), [*STUDIES, *files])
    return StudyFile(path).study()


def layout_of(record: StudyRecord) -> Layout:
    """The layout of the published study that `record` repeats, or else the usual layout."""
    return STUDIES.get(record.published, STUDIES["default"]).layout
