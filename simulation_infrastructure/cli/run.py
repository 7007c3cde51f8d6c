"""imbsim run"""

from argparse import Namespace
from pathlib import Path

from simulation_infrastructure.cli import INTERRUPTED
from simulation_infrastructure.cli.output import (
    plug_ins_print_to_stderr,
    progress_for,
    show,
    tell,
    view_choices,
)
from simulation_infrastructure.coordinator import Venue, run_study
from simulation_infrastructure.errors import InputError
from simulation_infrastructure.metrics.catalog import split_list
from simulation_infrastructure.published import find_study
from simulation_infrastructure.studies.files import load_metrics
from simulation_infrastructure.studies.study import Study


def execute(arguments: Namespace) -> int:
    with plug_ins_print_to_stderr():
        study = find_study(
            arguments.study, arguments.data, arguments.scenario, progress_for(arguments)
        )
    return run_and_show(study, arguments)


def run_and_show(study: Study, arguments: Namespace) -> int:
    with plug_ins_print_to_stderr():
        metrics = arguments.metrics
        if metrics is not None:
            metrics = load_metrics(split_list(metrics), Path())
        study = study.adjusted(
            arguments.replicates, arguments.seed, metrics, arguments.engine, arguments.scenario
        )
        study = study.viewed(*view_choices(arguments, study.metrics))
        targets = arguments.until and dict(arguments.until)
        if targets and "" in targets:
            raise InputError("--until needs a metric, as in --until gm=0.002.")
        study = study.until(targets, arguments.min_replicates, arguments.replicates)
        venue = Venue(
            arguments.workers,
            arguments.executor,
            arguments.scheduler,
            arguments.out,
            progress_for(arguments),
            arguments.command_line,
        )
        record = run_study(study, venue)
    status = show(record, arguments)
    if record.is_partial:
        advice = ". The same command resumes" if arguments.out else ""
        tell(f"interrupted: these results are partial{advice}")
        return INTERRUPTED
    return status
