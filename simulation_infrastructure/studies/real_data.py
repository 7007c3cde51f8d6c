"""Studies that cross-validate on real data: the user's own, and the rebalancing paper's."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from algorithms import LR, RMT, TIR, Resampling, TPlugIn
from dgps.datasets.dataset import Dataset
from dgps.datasets.folds import CrossValidation
from dgps.datasets.paper import locate, paper_files, read_as_published
from simulation_infrastructure.errors import InputError, check_integer, chosen_by_name, located
from simulation_infrastructure.metrics.catalog import resolve_metrics
from simulation_infrastructure.progress import Progress
from simulation_infrastructure.scenarios import SimulationScenario
from simulation_infrastructure.studies.study import Study

# A ridge of 1e-8: in effect no penalty, yet a separable dataset has an optimum.
_PAPER_C = 1e8


def _scenario(
    name: str, data: Dataset, folds: int, algorithms: Sequence[Any]
) -> SimulationScenario:
    arguments = {"dataset": data, "folds": folds}
    return SimulationScenario(name, CrossValidation, arguments, algorithms, n_simulations=1)


def paper_study(
    name: str, data: str | Path | None, only: Any, inform: Callable[[str], None]
) -> Study:
    """`only` names the datasets wanted, so that no others are fetched."""
    is_published = name == "paper-published"
    algorithms: list[Any] = []
    for base in (LR(_PAPER_C), Resampling(LR(_PAPER_C), published_sizes=is_published)):
        rules = (rule(base, published_softening=is_published) for rule in (TIR, TPlugIn, RMT))
        algorithms += [base, *rules]
    folder = None if data is None else Path(data).expanduser()
    entries = chosen_by_name("scenario", paper_files(), only)
    paths = [locate(entry, folder, inform) for entry in entries]
    datasets = [
        read_as_published(str(p), e.name, e.label_column)
        for p, e in zip(paths, entries, strict=True)
    ]
    manner = "as its authors' code ran it" if is_published else "with the method as it is described"
    return Study(
        name,
        [_scenario(dataset.name, dataset, 10, algorithms) for dataset in datasets],
        resolve_metrics(["gm", "imb", "auc", "iloss"]),
        aim=f"Repeat the experiment of Krasanakis et al. (2017), {manner}.",
        published="paper",
    )


def comparison_study(
    sources: Sequence[tuple[str | None, Any]],
    algorithms: Sequence[Any],
    folds: int,
    reading: Mapping[str, Any],
    progress: Progress,
) -> Study:
    """Each source is a file or a data frame, with its name or None. It says what it understood."""
    from dgps.datasets.reading import read_dataset

    check_integer("folds", folds, 2)
    datasets = [read_dataset(source, **reading) for _, source in sources]
    stems = [dataset.name for dataset in datasets]
    scenarios = []
    for position, ((name, source), dataset) in enumerate(zip(sources, datasets, strict=True), 1):
        if name is None and stems.count(dataset.name) > 1:
            name = str(source) if dataset.reader else f"{dataset.name} {position}"
        name = name or dataset.name
        for line in dataset.understood:
            progress.inform(f"{name}: {line}")
        for line in dataset.warnings:
            progress.warn(f"{name}: {line}")
        with located(name):
            _require_minority_in_each_fold(dataset, folds)
        scenarios.append(_scenario(name, dataset, folds, algorithms))
    return Study("compare", scenarios, aim="Compare corrections for class imbalance on real data.")


def _require_minority_in_each_fold(dataset: Dataset, folds: int) -> None:
    minority = min(int(dataset.y.sum()), int((1 - dataset.y).sum()))
    if minority < folds:
        fewer = f"Use --folds {minority}, or choose" if minority > 1 else "Choose"
        raise InputError(
            f"the minority class has {minority} row(s), fewer than the {folds} folds. "
            f"{fewer} another class with --positive or another column with --target."
        )
