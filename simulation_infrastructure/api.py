"""The public functions, which both Python programs and the command line call."""

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import chdir
from contextvars import ContextVar
from dataclasses import replace
from pathlib import Path

from simulation_infrastructure.analysis.views import Margin
from simulation_infrastructure.common.errors import InputError, check_path, no_effect, option
from simulation_infrastructure.common.paths import anchored, keeping_directory
from simulation_infrastructure.common.progress import Progress
from simulation_infrastructure.executors.time_limit import time_limit
from simulation_infrastructure.metrics.lookup import MetricChoice
from simulation_infrastructure.orchestrator import StudyRun
from simulation_infrastructure.planning.recipes import Variant, as_variant
from simulation_infrastructure.protocols import Splitter
from simulation_infrastructure.published import find_study
from simulation_infrastructure.reporting.solutions import Solution
from simulation_infrastructure.results import Results
from simulation_infrastructure.runner import Pool
from simulation_infrastructure.studies.goals import aimed
from simulation_infrastructure.studies.grids import vary
from simulation_infrastructure.studies.names import (
    algorithms_of,
    as_study,
    variants_of,
    with_references,
)
from simulation_infrastructure.studies.study import Study
from simulation_infrastructure.studies.study_file import StudyFile
from simulation_infrastructure.studies.unused_settings import idle_settings

Names = str | Iterable[str]

show_results: ContextVar[Callable[[Results], None]] = ContextVar("show_results")
"""The command line sets this, to print the tables before a final fit can fail or hang."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped a run.

    Args:
        results: The replicates that were finished. The attribute `results` holds them.
    """

    def __init__(self, results: Results) -> None:
        super().__init__("the finished replicates are in this exception's `results`")
        self.results = results


class ModelNotSaved(InputError):
    """A comparison ended, but its model could not be fitted or written.

    Args:
        cause: What went wrong, and how to fix it.
        results: The comparison's results. The attribute `results` holds them.
        is_unmet: Whether no model meets the goal, which is a result and not a fault of the input.
    """

    def __init__(self, cause: str, results: Results, is_unmet: bool = False) -> None:
        super().__init__(cause)
        self.results, self.is_unmet = results, is_unmet
        self.add_note("The comparison is finished, and is in this exception's `results`.")

    def __reduce__(self) -> tuple[type, tuple[str, Results, bool]]:
        return type(self), (str(self), self.results, self.is_unmet)


def grid(source: object, /, **values: Iterable[object]) -> list[Variant]:
    """Make a DGP or an algorithm for every combination of some arguments' values.

    Args:
        source: The DGP or the algorithm, as a class or an instance.
        **values: A list of values for each argument. `base__C` sets `C` in the nested model `base`.

    Returns:
        A list to give to `run` or `compare`. The values become columns of the results.

    Example:
        >>> import imbsim
        >>> len(imbsim.grid(imbsim.GaussianDGP, prevalence=[0.1, 0.01], auc=[0.7, 0.8, 0.9]))
        6
    """
    return vary(as_variant(source), values)


def run(
    study: object = "default",
    algorithms: object = None,
    *,
    name: str | None = None,
    aim: str | None = None,
    replicates: int | None = None,
    seed: int | None = None,
    metrics: MetricChoice | None = None,
    scenarios: Names | None = None,
    engine: str | None = None,
    data: str | Path | None = None,
    references: Mapping[str, object] | None = None,
    baseline: str | None = None,
    margin: Margin | None = None,
    statistic: str | None = None,
    layout: str | None = None,
    until: Mapping[str, float] | str | None = None,
    min_replicates: int | None = None,
    test_on: str | None = None,
    points: int | None = None,
    keep_predictions: int | None = None,
    workers: int | None = None,
    executor: str = "auto",
    scheduler: str | None = None,
    timeout: float | None = None,
    out: str | Path | None = None,
    quiet: bool = False,
) -> Results:
    """Run a simulation study. An argument left at None keeps the study's own setting.

    Args:
        study: A built-in name, a study file, a list of SimulationScenario, or DGPs. A DGP or an
            algorithm is a class, an instance, a built-in name or a grid. Give one, a list, or a
            dict by name.
        algorithms: The algorithms to compare, in place of the study's own.
        name: The study's title, for the report.
        aim: The study's purpose, for the report.
        replicates: The number of datasets for each scenario. With `until`, the largest number.
        seed: Another seed gives other random numbers. Without a seed, replicate i has the seed i.
        metrics: The metrics to measure, as names or as your own functions.
        scenarios: The names of the scenarios to run. By default, all.
        engine: "compiled" for imbsim's own code, or "sklearn" for scikit-learn's.
        data: A folder with the paper's datasets, which are otherwise downloaded.
        references: What ILoss is measured against, by algorithm: a model, or the name of another
            algorithm. By default, the same learner with no correction.
        baseline: The algorithm that the others get paired verdicts against. "uncorrected"
            compares each correction with its own plain learner, which gets a row if it has none.
        margin: The largest difference that is too small to matter, or a dict by metric.
        statistic: "mean", "median", or "sd" for the standard deviation over replicates.
        layout: "long" for a table for each scenario, or "wide" for one for each metric.
        until: A dict such as {"gm": 0.002} adds replicates until each metric's MCSE is that small.
            "decided" runs each algorithm until its verdicts against the baseline are decided.
        min_replicates: With `until`, the smallest number of replicates.
        test_on: "rows" scores on drawn test rows. "population" removes their noise, where the DGP
            has a true posterior.
        points: How many points stand for the population. By default 2,048.
        keep_predictions: The number of replicates whose test predictions are kept. By default 0.
        workers: The number of threads or processes. By default, one for each core.
        executor: "auto", "threads", "processes" or "dask".
        scheduler: The address of a Dask scheduler to join.
        timeout: The most seconds that one algorithm may take on one dataset. After that, the fit
            counts as failed and the run goes on. With a timeout, "auto" picks processes.
        out: A folder to store the rows in, and to resume from.
        quiet: Show no progress.

    Raises:
        InputError: Before any work, where an argument cannot be used.
        Interrupted: On Ctrl-C.

    Example:
        >>> import imbsim
        >>> dgp, algorithms = imbsim.GaussianDGP, [imbsim.LR, imbsim.SMOTE]
        >>> results = imbsim.run(dgp, algorithms, replicates=20, metrics="recall", quiet=True)
        >>> results.summary()["mean"].round(1).tolist()
        [0.2, 0.7]
    """
    pool = Pool(workers, executor, scheduler, Progress(quiet), timeout)
    with keeping_directory(), time_limit(timeout):
        if isinstance(study, (str, os.PathLike)):
            source = study if isinstance(study, str) else Path(study)
            study = find_study(source, data, scenarios, pool.progress)
        elif data is not None:
            reason = "outside the paper's studies. For your own data, use compare."
            pool.progress.warn(no_effect("data", reason))
        chosen = as_study(study, algorithms).adjusted(replicates, seed, metrics, engine, scenarios)
        chosen = chosen.tested_on(test_on, points)
        chosen = chosen.titled(name, aim).keyed().viewed(baseline, margin, statistic, layout)
        chosen = chosen.until(until, min_replicates, replicates)
        return _results(with_references(chosen.keeping(keep_predictions), references), pool, out)


def compare(
    data: object,
    algorithms: object = None,
    *,
    folds: int | Splitter | None = None,
    goal: str | Callable[..., float] | None = None,
    base: object = None,
    intervals: str | None = None,
    by: str | None = None,
    study: str | Path | None = None,
    replicates: int | None = None,
    seed: int | None = None,
    metrics: MetricChoice | None = None,
    scenarios: Names | None = None,
    engine: str | None = None,
    references: Mapping[str, object] | None = None,
    baseline: str | None = None,
    margin: Margin | None = None,
    statistic: str | None = None,
    layout: str | None = None,
    keep_predictions: int | None = None,
    workers: int | None = None,
    executor: str = "auto",
    scheduler: str | None = None,
    timeout: float | None = None,
    out: str | Path | None = None,
    save_model: str | Path | None = None,
    quiet: bool = False,
    **reading: object,
) -> Results:
    """Cross-validate algorithms on your own data.

    Args:
        data: Paths or data frames: one, a list, or a dict by name. A folder, alone or in a list,
            stands for every table in it.
        algorithms: As in `run`. By default, LR and the five usual corrections.
        folds: The number of folds, by default 10, or a scikit-learn splitter. A splitter with no
            seed gets one.
        goal: The metric to decide on, such as "cost(fn=20)". The cuts and rules are tuned for it.
            A goal also adds moved cuts, trivial rules, intervals and a recommendation.
        base: The learners under the corrections: a model, text such as "LR,Boosting(max_depth=3)",
            or a list or a dict by name of models or texts.
        intervals: "halves", "bootstrap" or "none". By default halves where every learner is LR or
            Firth, and else a bootstrap, which needs no more fits. For a folder the default is
            none. A stored run keeps the kind that it has.
        by: A column of your table. The recommended algorithm's results within each value of the
            column are printed, and stored for the report.
        study: A study file to take the algorithms from, and any setting that is left at None.
        replicates: The number of repeats of the cross-validation, each with other folds.
        seed, metrics, scenarios, engine, references, baseline, margin, statistic: As in `run`.
        keep_predictions: As in `run`, but by default 1.
        layout, workers, executor, scheduler, timeout, out, quiet: As in `run`.
        save_model: A file to write the recommended model to, for `joblib.load`. It needs a goal.
        **reading: `target`, `multiclass`, `costs`, `groups`, `time` and the command line's other
            options for a file.

    Raises:
        InputError: Before any work, where an argument cannot be used. Also after the run, where
            the model could not be saved: the error's `results` then holds the comparison.

    Example:
        >>> import imbsim
        >>> from sklearn.datasets import load_breast_cancer
        >>> frame = load_breast_cancer(as_frame=True).frame
        >>> results = imbsim.compare(frame, "LR", target="target", metrics="auc", quiet=True)
        >>> results.summary()["mean"].round(1).tolist()
        [1.0]
    """
    from simulation_infrastructure.studies.real_data import (
        check_keywords,
        comparison_study,
        showing_cost_matrix,
        with_cost_columns,
    )
    from simulation_infrastructure.studies.table_folders import holds_folder, with_folders_listed
    from simulation_infrastructure.workflows import deploying

    check_keywords(reading, compare.__kwdefaults__ or ())
    check_path("study", study)
    check_path("out", out)
    pool = Pool(workers, executor, scheduler, Progress(quiet), timeout)
    with keeping_directory(), time_limit(timeout):
        file = StudyFile(Path(study)) if study else None
        compared = file.algorithms() if file and algorithms is None else algorithms_of(algorithms)
        if file:
            folds = file.folds if folds is None and reading.get("test") is None else folds
            intervals = file.intervals if intervals is None else intervals
            by = file.by if by is None else by
            base = file.base(compared) if base is None else base
            reading = file.reading() | {k: v for k, v in reading.items() if v is not None}
            if unused := " or ".join(file.simulation_keys):
                pool.progress.inform(f"compare does not use the {unused} of {study}")
        with chdir(anchored(Path())):
            if is_folder := holds_folder(data):
                data = with_folders_listed(data, pool.progress)
            chosen = comparison_study(data, compared, folds, reading, pool.progress, out, is_folder)
        chosen = file.settings(chosen.scenarios) if file else chosen
        chosen = chosen.adjusted(replicates, seed, metrics, engine, scenarios)
        are_default = algorithms is None and not (file and file.lists_algorithms)
        wanted = file.goal if file and goal is None else goal
        with time_limit(chosen.timeout):
            chosen = aimed(chosen, compared, wanted, base, are_default)
        chosen = chosen.keeping(keep_predictions, default=1).with_intervals(intervals)
        chosen = with_cost_columns(with_references(showing_cost_matrix(chosen), references))
        chosen = replace(chosen, resamples=True, by=by, usual_intervals="none" if is_folder else "")
        inputs = [data, study, reading.get("test"), reading.get("costs")]
        path = None if save_model is None else deploying.model_path(save_model, chosen, inputs, out)
        results = _results(chosen.keyed().viewed(baseline, margin, statistic, layout), pool, out)
        if path:
            with time_limit(chosen.timeout):
                _save_model(results, path)
            pool.progress.inform(f"wrote the model, {results.recommended}, to {path}")
        return results


def solve(
    dgp: object,
    algorithm: object,
    vary: Mapping[str, tuple[float, float]],
    target: Mapping[str, float] | Mapping[Callable[..., float], float],
    baseline: object = None,
    statistic: str = "mean",
    *,
    precision: float | None = None,
    replicates: int | None = None,
    seed: int | None = None,
    test_on: str | None = None,
    points: int | None = None,
    workers: int | None = None,
    executor: str = "auto",
    quiet: bool = False,
) -> Solution:
    """Find the value of a DGP's parameter at which a metric reaches a target.

    Args:
        dgp, algorithm: One DGP and one algorithm, each a class, an instance or a built-in name.
        vary: The parameter and the ends of its range, as in {"n_train_samples": (100, 2000)}.
        target: The metric and its target, as in {"gm": 0.7}. The metric can be a function.
        baseline: Another algorithm. The target is then the paired difference from it.
        statistic: "mean", "median" or "sd".
        precision: The half-width that the interval should have. By default, 1% of the range.
        replicates: The most datasets to draw.
        seed, test_on, points, workers, executor, quiet: As in `run`.

    Returns:
        An object with `value`, its 95% interval from `low` to `high`, and the `replicates` spent.
        Unless the metric crosses the target exactly once in the range, `value`, `low` and `high`
        are NaN, and a warning says why.

    Example:
        >>> import imbsim
        >>> dgp = imbsim.GaussianDGP
        >>> found = imbsim.solve(dgp, "LR", {"auc": (0.6, 0.95)}, {"auc": 0.8}, quiet=True)
        >>> round(found.value, 1)
        0.8
    """
    from simulation_infrastructure.studies.questions import question_of
    from simulation_infrastructure.workflows.solving import solve_all

    pool = Pool(workers, executor, None, Progress(quiet))
    with keeping_directory():
        algorithms = [algorithm] if baseline is None else [algorithm, baseline]
        for given in (dgp, *algorithms):
            if (count := len(variants_of(given))) != 1:
                raise InputError(
                    f"solve takes one DGP, one algorithm and at most one baseline, but {given!r} "
                    f"holds {count}. Call solve once for each."
                )
        study = as_study(dgp, algorithms).adjusted(seed=seed).viewed(None, None, statistic)
        question = question_of(
            study.tested_on(test_on, points), vary, target, precision, replicates
        )
        names = question.algorithm_names(study.scenarios[0])
        (solution,) = solve_all(question, None if baseline is None else names[-1], pool)
    for note in solution.notes:
        pool.progress.warn(note)
    return solution


def load(
    folder: str | Path, *, metrics: MetricChoice | None = None, scenarios: Names | None = None
) -> Results:
    """Open a stored run, as in `imbsim.load("my-run")`.

    No plug-in is imported and nothing is unpickled.

    Args:
        folder: The folder that was given as `out`.
        metrics: The metrics to show. The run must have measured them, unless they follow from
            the confusion counts.
        scenarios: The names of the scenarios to show. By default, all.
    """
    from simulation_infrastructure.compat.undescribed_runs import known_components
    from simulation_infrastructure.storage.loading import load_record

    path = Path(folder).expanduser()
    return Results(load_record(path, Progress().warn, metrics, scenarios, known_components))


def _results(study: Study, pool: Pool, out: str | Path | None) -> Results:
    check_path("out", out)
    pool = replace(pool, timeout=study.timeout) if pool.timeout is None else pool
    study_run = StudyRun(study, pool, out)
    for message in idle_settings(study, study_run.plans):
        pool.progress.warn(message)
    if pool.scheduler and pool.workers:
        reason = f"with {option('scheduler')}: the run uses all the workers of that cluster."
        pool.progress.warn(no_effect("workers", reason))
    with time_limit(pool.timeout):
        results = Results(study_run.finish(), study_run.plans)
    results._fitted = study_run.final_models
    if show := show_results.get(None):
        show(results)
    if results.partial:
        raise Interrupted(results)
    return results


def _save_model(results: Results, path: Path) -> None:
    from simulation_infrastructure.workflows.deploying import UnmetGoal, save_model

    try:
        save_model(results._record, results._plans, results._fitted, path)
    except KeyboardInterrupt:
        raise Interrupted(results) from None
    except InputError as error:
        raise ModelNotSaved(str(error), results, isinstance(error, UnmetGoal)) from error
