"""Results to standard output, and everything else to standard error."""

import io
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout

from simulation_infrastructure.cli import DONE, FAILED
from simulation_infrastructure.metrics.catalog import Metric
from simulation_infrastructure.progress import Progress, ProgressBar
from simulation_infrastructure.records import StudyRecord
from simulation_infrastructure.reporting.markup import printable
from simulation_infrastructure.reporting.notes import failure_notes, scenario_notes
from simulation_infrastructure.results import Results


def tell(message: str) -> None:
    print(f"imbsim: {printable(message)}", file=sys.stderr)


def warn(message: str) -> None:
    tell(f"warning: {message}")


class _Quiet(Progress):
    def warn(self, message: str) -> None:
        warn(message)


class Talkative(ProgressBar):
    def warn(self, message: str) -> None:
        self.inform(f"warning: {message}")


def progress_for(arguments: Namespace) -> Progress:
    return _Quiet() if arguments.quiet else Talkative()


@contextmanager
def plug_ins_print_to_stderr() -> Iterator[None]:
    """Their prints would otherwise land in the middle of a CSV."""
    with redirect_stdout(sys.stderr):
        yield


def view_choices(
    arguments: Namespace, metrics: Sequence[Metric]
) -> tuple[str | None, dict[str, float], str | None]:
    """The baseline, the margins and the statistic. A bare margin is for every metric."""
    named = dict(arguments.margin or ())
    general = (
        dict.fromkeys((metric.name for metric in metrics), named.pop("")) if "" in named else {}
    )
    return arguments.baseline, general | named, arguments.statistic


def show(record: StudyRecord, arguments: Namespace) -> int:
    """Print the results, and return the exit status."""
    text = getattr(Results(record), f"to_{arguments.format}")()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    sys.stdout.write(text)
    if arguments.format == "csv":
        for scenario in record.scenarios:
            notes = (
                failure_notes(scenario)
                if arguments.quiet
                else scenario_notes(scenario, record.metrics)
            )
            for note in notes:
                tell(f"{scenario.name}: {note}")
    failures = record.total_failures()
    for scenario, algorithm in failures[:10]:
        first, cause = min(algorithm.rows.errors.items())
        tell(
            f"{algorithm.name} failed on every replicate of scenario {scenario.name!r}. "
            f"On replicate {first}: {cause}"
        )
    return FAILED if failures else DONE
