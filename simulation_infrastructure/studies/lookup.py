"""Finding a study by its name or its file."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from simulation_infrastructure import scenarios
from simulation_infrastructure.errors import InputError, unknown
from simulation_infrastructure.progress import Progress
from simulation_infrastructure.studies.files import StudyFile
from simulation_infrastructure.studies.study import Study

BUILT_IN = {
    "default": "six algorithms on make_classification at 50/50, 90/10, 95/5 and 99/1",
    "lecture": "LR, SMOTE and ClassWeights as in Morozov's lecture",
    "paper": "eight schemes on 23 real datasets, as Krasanakis et al. describe them",
    "paper-published": "the same, as their code ran them for the published tables",
    "carriero": "what resampling does to calibration, in Carriero et al.'s 18 scenarios",
}


def find_study(name: str | Path, data: str | Path | None, only: Any, progress: Progress) -> Study:
    """`only` names the scenarios that will be run, or is None."""
    if name in ("paper", "paper-published"):
        from simulation_infrastructure.studies.real_data import paper_study

        return paper_study(str(name), data, only, progress.inform)
    if data is not None:
        raise InputError("--data is for the paper's studies. For your own data, use compare.")
    if name == "default":
        aim = "Compare corrections for class imbalance as the minority class gets rarer."
        return Study("default", scenarios.scenarios, aim=aim)
    if name in BUILT_IN:
        study = StudyFile(Path(__file__).with_name("built_in") / f"{name}.toml").study()
        return replace(study, published="carriero" if name == "carriero" else "", origin="")
    path = Path(name).expanduser()
    if path.is_dir():
        raise InputError(f"{name} is a folder, not a study file. For a stored run, use report.")
    if not path.exists():
        files = sorted(str(file) for file in path.parent.glob("*.toml"))
        raise unknown("study or file", str(name), [*BUILT_IN, *files])
    return StudyFile(path).study()
