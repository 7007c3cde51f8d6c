"""imbsim report"""

import sys
from argparse import Namespace
from pathlib import Path

from simulation_infrastructure.analysis.views import viewed
from simulation_infrastructure.cli.output import show, tell, view_choices, warn
from simulation_infrastructure.errors import InputError
from simulation_infrastructure.results import Results
from simulation_infrastructure.storage.reading import load_record


def execute(arguments: Namespace) -> int:
    folder = Path(arguments.folder)
    record = load_record(folder, warn, arguments.metrics, arguments.scenario)
    record = viewed(record, *view_choices(arguments, record.metrics))
    status = show(record, arguments)
    sys.stdout.flush()  # The tables need not wait for the figures.
    try:
        report = Results(record).report(folder, arguments.figures)
    except InputError as error:
        warn(f"the tables are printed, but report.html was not written: {error}")
    else:
        if not arguments.quiet:
            tell(f"wrote {report}, and its figures in {folder / 'figures'}")
    return status
