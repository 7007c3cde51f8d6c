"""imbsim compare"""

from argparse import Namespace
from pathlib import Path

from simulation_infrastructure.cli.arguments import READING
from simulation_infrastructure.cli.output import Talkative, plug_ins_print_to_stderr
from simulation_infrastructure.cli.run import run_and_show
from simulation_infrastructure.scenarios import DEFAULT_ALGORITHMS
from simulation_infrastructure.studies.files import StudyFile
from simulation_infrastructure.studies.real_data import comparison_study


def execute(arguments: Namespace) -> int:
    given = {option[2:]: getattr(arguments, option[2:]) for option in READING}
    reading = {name: value for name, value in given.items() if value is not None}
    sources = [(None, file) for file in arguments.files]
    with plug_ins_print_to_stderr():
        file = StudyFile(Path(arguments.study)) if arguments.study else None
        algorithms = file.algorithms() if file else DEFAULT_ALGORITHMS
        # What was understood is no progress report, so --quiet leaves it in.
        study = comparison_study(sources, algorithms, arguments.folds, reading, Talkative())
        if file:
            study = file.settings(study.scenarios)
    return run_and_show(study, arguments)
