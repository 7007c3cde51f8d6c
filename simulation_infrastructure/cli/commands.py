"""Each command: one call of the API, with its results on standard output."""

from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TextIO

from simulation_infrastructure import api
from simulation_infrastructure.cli import DONE, FAILED, INTERRUPTED, command_api
from simulation_infrastructure.common.errors import InputError, no_effect
from simulation_infrastructure.common.progress import Progress
from simulation_infrastructure.results import Results


def run(arguments: Namespace, out: TextIO) -> int:
    return _compute(api.run, arguments, out)


def compare(arguments: Namespace, out: TextIO) -> int:
    return _compute(api.compare, arguments, out)


def solve(arguments: Namespace, out: TextIO) -> int:
    options = {name: value for name, value in vars(arguments).items() if name != "command"}
    text, solutions = command_api.solve_study(**options)
    out.write(text)
    for solution in solutions if arguments.format != "markdown" else ():
        for note in solution.notes:
            Progress().warn(f"{solution.scenario}, {solution.algorithm}: {note}")
    return FAILED if any(solution.outcome == "failed" for solution in solutions) else DONE


def report(arguments: Namespace, out: TextIO) -> int:
    results = api.load(arguments.folder, metrics=arguments.metrics, scenarios=arguments.scenarios)
    results = results.view(
        baseline=arguments.baseline,
        margin=arguments.margin,
        statistic=arguments.statistic,
        layout=arguments.layout,
    )
    status = _show(results, arguments, out)
    try:
        page = results.report(arguments.folder, arguments.figures)
    except InputError as error:
        Progress().warn(f"the tables are printed, but report.html was not written: {error}")
    else:
        Progress(arguments.quiet).inform(
            f"wrote {page}, and its figures in {Path(arguments.folder, 'figures')}"
        )
    return status


def replay(arguments: Namespace, out: TextIO) -> int:
    if len(arguments.scenarios or ()) != 1:
        raise InputError("replay needs exactly one scenario. Give --scenario NAME once.")
    results = command_api.replay(
        arguments.folder, arguments.scenarios[0], arguments.replicate, arguments.save
    )
    return _show(results, arguments, out)


def check(arguments: Namespace, out: TextIO) -> int:
    findings = command_api.check(arguments.plug_in, arguments.params)
    for title, fault in findings:
        print(f"FAIL  {title}: {fault}" if fault else f"ok    {title}", file=out)
    return FAILED if any(fault for _, fault in findings) else DONE


def list_all(_: Namespace, out: TextIO) -> int:
    print(command_api.catalog(), file=out)
    return DONE


_NAMED_ALIKE = run, compare, solve, report, replay, check
COMMANDS = {command.__name__: command for command in _NAMED_ALIKE} | {"list": list_all}


def _compute(function: Callable[..., Results], arguments: Namespace, out: TextIO) -> int:
    """Call `run` or `compare` with each option as the keyword of that name, and print results."""
    options = {name: value for name, value in vars(arguments).items() if value is not None}
    del options["command"], options["format"]
    if arguments.layout and arguments.format in ("csv", "json"):
        reason = (
            f"in {arguments.format.upper()}, which always has the long layout. Leave the option "
            "out, or choose --format markdown or --format latex."
        )
        Progress().warn(no_effect("layout", reason))
    if arguments.keep_predictions and not arguments.out:
        reason = "here: predictions are seen only in a stored run and its report. Add --out DIR."
        Progress().warn(no_effect("keep_predictions", reason))
    status = DONE

    def show(results: Results) -> None:
        nonlocal status
        status = _show(results, arguments, out)
        out.flush()

    showing = api.show_results.set(show)
    try:
        function(**options)
    except api.Interrupted as stop:
        loss = "these results are partial" if stop.results.partial else "the model was not saved"
        advice = ". Run the same command again to resume" if arguments.out else ""
        Progress().say(f"interrupted: {loss}{advice}")
        return INTERRUPTED
    except api.ModelNotSaved as error:
        if not error.is_unmet:
            raise
        Progress().say(str(error))
        return FAILED
    finally:
        api.show_results.reset(showing)
    return status


def _show(results: Results, arguments: Namespace, out: TextIO) -> int:
    """Print the results, and return the exit status."""
    text = getattr(results, f"to_{arguments.format}")()
    out.write(text)
    notes = []
    if arguments.format == "csv":
        notes = command_api.notes(results, only_failures=arguments.quiet)
        notes += command_api.subgroup_tables(results).splitlines()
    failures = command_api.total_failures(results)
    for message in notes + failures[:10]:
        Progress().say(message)
    return FAILED if failures else DONE
