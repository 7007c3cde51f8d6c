"""The part of the API that only the command line needs. None of it is public."""

from collections.abc import Mapping

from simulation_infrastructure.api import Names
from simulation_infrastructure.common.paths import anchored, keeping_directory
from simulation_infrastructure.common.progress import Progress
from simulation_infrastructure.published import STUDIES, find_study
from simulation_infrastructure.reporting.advice import advice_sections
from simulation_infrastructure.reporting.decision_tables import subgroup_sections
from simulation_infrastructure.reporting.markup import to_markdown
from simulation_infrastructure.reporting.notes import failure_notes, scenario_notes
from simulation_infrastructure.reporting.solutions import Solution, formatted
from simulation_infrastructure.results import Results
from simulation_infrastructure.runner import Pool
from simulation_infrastructure.studies.names import as_study, describe
from simulation_infrastructure.studies.study_file import plug_in_recipe


def solve_study(
    study: str,
    vary: Mapping[str, tuple[float, float]],
    target: Mapping[str, float],
    format: str,
    *,
    baseline: str | None = None,
    statistic: str | None = None,
    precision: float | None = None,
    replicates: int | None = None,
    seed: int | None = None,
    scenarios: Names | None = None,
    test_on: str | None = None,
    points: int | None = None,
    workers: int | None = None,
    executor: str = "auto",
    quiet: bool = False,
) -> tuple[str, list[Solution]]:
    """Solve for each scenario and algorithm. Returns the text to print, and the solutions."""
    from simulation_infrastructure.studies.questions import question_of
    from simulation_infrastructure.workflows.solving import solve_all

    pool = Pool(workers, executor, None, Progress(quiet))
    with keeping_directory():
        chosen = as_study(find_study(study, None, scenarios, pool.progress), None)
        chosen = chosen.adjusted(seed=seed, scenarios=scenarios).viewed(None, None, statistic)
        question = question_of(
            chosen.tested_on(test_on, points), vary, target, precision, replicates
        )
        solutions = solve_all(question, baseline, pool)
    return formatted(solutions, format), solutions


def replay(folder: str, scenario: str, replicate: int, save: str | None) -> Results:
    from simulation_infrastructure.workflows import replaying

    saved = anchored(save) if save else None
    return Results(replaying.replay(anchored(folder), scenario, replicate, saved))


def check(plug_in: str, params: str) -> list[tuple[str, str | None]]:
    """Test a plug-in, and return each check's title with the fault that it found, or None."""
    from simulation_infrastructure.workflows.checking import check_contract

    return list(check_contract(plug_in_recipe(plug_in, params)))


def catalog() -> str:
    return describe({name: study.summary for name, study in STUDIES.items()})


def notes(results: Results, only_failures: bool) -> list[str]:
    """The advice and the notes that go with the tables, for a format that has no place for them."""
    record = results._record
    return [f"{section.title}: {section.lead}" for section in advice_sections(record)] + [
        f"{s.name}: {note}"
        for s in record.scenarios
        for note in (failure_notes(s) if only_failures else scenario_notes(s, record.metrics))
    ]


def subgroup_tables(results: Results) -> str:
    """The tables of subgroups as Markdown. CSV output is one table, and has no place for them."""
    return to_markdown(subgroup_sections(results._record)).strip()


def total_failures(results: Results) -> list[str]:
    return [
        f"{algorithm.name} failed on every replicate of scenario {scenario.name!r}. "
        + "On replicate {}: {}".format(*min(algorithm.rows.errors.items()))
        for scenario, algorithm in results._record.total_failures()
    ]
