"""imbsim report"""

from argparse import Namespace
from pathlib import Path

from simulation_infrastructure.analysis.views import viewed
from simulation_infrastructure.cli.output import show, view_choices, warn
from simulation_infrastructure.storage.reading import load_record


def execute(arguments: Namespace) -> int:
    record = load_record(Path(arguments.folder), warn, arguments.metrics, arguments.scenario)
    record = viewed(record, *view_choices(arguments, record.metrics))
    return show(record, arguments)
