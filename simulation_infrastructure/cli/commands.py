"""Each command: one call of the API, with its results on standard output."""

import io
import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import TextIO

from simulation_infrastructure import api
from simulation_infrastructure.cli import DONE, FAILED, INTERRUPTED
from simulation_infrastructure.errors import InputError
from simulation_infrastructure.progress import Progress
from simulation_infrastructure.results import Results

_CONSOLE = Progress()


def run(arguments: Namespace) -> int:
    return _compute(api.run, arguments)


def compare(arguments: Namespace) -> int:
    return _compute(api.compare, arguments)


def report(arguments: Namespace) -> int:
    results = api.load(arguments.folder, metrics=arguments.metrics, scenarios=arguments.scenarios)
    results = results.view(
        baseline=arguments.baseline, margin=arguments.margin, statistic=arguments.statistic
    )
    status = _show(results, arguments)
    sys.stdout.flush()  # The tables need not wait for the figures.
    try:
        page = results.report(arguments.folder, arguments.figures)
    except InputError as error:
        _CONSOLE.warn(f"the tables are printed, but report.html was not written: {error}")
    else:
        Progress(arguments.quiet).inform(
            f"wrote {page}, and its figures in {Path(arguments.folder, 'figures')}"
        )
    return status


def replay(arguments: Namespace) -> int:
    if len(arguments.scenarios or ()) != 1:
        raise InputError("replay needs exactly one --scenario NAME.")
    with _plug_ins_print_to_stderr():
        results = api.replay(
            arguments.folder, arguments.scenarios[0], arguments.replicate, arguments.save
        )
    return _show(results, arguments)


def check(arguments: Namespace) -> int:
    with _plug_ins_print_to_stderr():
        findings = api.check(arguments.plug_in, arguments.params)
    for title, fault in findings:
        print(f"FAIL  {title}: {fault}" if fault else f"ok    {title}")
    return FAILED if any(fault for _, fault in findings) else DONE


def list_all(_: Namespace) -> int:
    print(api.catalog())
    return DONE


COMMANDS = {c.__name__: c for c in (run, compare, report, replay, check)} | {"list": list_all}


def _plug_ins_print_to_stderr() -> redirect_stdout[TextIO]:
    """Their prints would otherwise land in the middle of a CSV."""
    return redirect_stdout(sys.stderr)


def _compute(function: Callable[..., Results], arguments: Namespace) -> int:
    """Each option is the keyword of that name."""
    options = {name: value for name, value in vars(arguments).items() if value is not None}
    del options["command"], options["format"]
    try:
        with _plug_ins_print_to_stderr():
            results = function(**options)
    except api.Interrupted as stop:
        _show(stop.results, arguments)
        advice = ". The same command resumes" if arguments.out else ""
        _CONSOLE.say(f"interrupted: these results are partial{advice}")
        return INTERRUPTED
    return _show(results, arguments)


def _show(results: Results, arguments: Namespace) -> int:
    """Print the results, and return the exit status."""
    text = getattr(results, f"to_{arguments.format}")()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    sys.stdout.write(text)
    notes = api.notes(results, only_failures=arguments.quiet) if arguments.format == "csv" else []
    failures = api.total_failures(results)
    for message in notes + failures[:10]:
        _CONSOLE.say(message)
    return FAILED if failures else DONE
