"""Checking the choices of how results are read: baseline, margins, statistic and layout."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from simulation_infrastructure.analysis.summaries import ESTIMATORS
from simulation_infrastructure.common.designs import Design
from simulation_infrastructure.common.errors import (
    InputError,
    check_choice,
    check_number,
    listed,
    located,
    no_effect,
    option,
    unknown,
)
from simulation_infrastructure.metrics.lookup import find_metric
from simulation_infrastructure.metrics.metric import Metric
from simulation_infrastructure.records.study import (
    UNCORRECTED,
    StudyRecord,
    View,
    means_own_learner,
)

STATISTICS = tuple(ESTIMATORS)
LAYOUTS = ("long", "wide")

Margin = float | Mapping[str, float]
"""One margin for all metrics, or a margin by name. The empty name means every other metric."""


def changed_view(
    view: View,
    metrics: Sequence[Metric],
    baseline: str | None,
    margin: Margin | None,
    statistic: str | None,
    layout: str | None = None,
) -> View:
    """The view, changed by each choice that is not None."""
    margins = dict(view.margins)
    if margin is not None:
        by_name = dict(margin) if isinstance(margin, Mapping) else {"": margin}
        if "" in by_name:
            others = _margin("every metric", by_name.pop(""))
            margins |= dict.fromkeys((metric.column for metric in metrics), others)
        named: dict[str, float] = {}
        for name, value in by_name.items():
            with located(f"the margin for {name}"):
                column = find_metric(name, metrics).column
            size = _margin(name, value)
            if named.setdefault(column, size) != size:
                raise InputError(
                    f"{column} has two margins, under two of its names. Keep one margin."
                )
        margins |= named
    if statistic is not None:
        check_choice("statistic", statistic, STATISTICS)
    if layout is not None:
        check_choice("layout", layout, LAYOUTS)
    statistic = statistic or view.statistic
    if statistic == "sd" and baseline is not None:
        raise InputError(
            f"standard deviations get no paired verdicts, so {option('statistic')} sd takes no "
            f"{option('baseline')}. Leave out {baseline!r}, or choose the mean or the median."
        )
    # Nothing could unset the baseline of a stored run or a study file, so it is set aside.
    inherited = None if statistic == "sd" else view.baseline
    return replace(
        view,
        baseline=inherited if baseline is None else baseline,
        margins=margins,
        statistic=statistic,
        layout=layout or view.layout,
    )


def _margin(name: str, value: float) -> float:
    check_number(f"the margin of {name}", value, 0, math.inf, "[)")
    return float(value)


def idle_margins(view: View, metrics: Sequence[Metric]) -> Iterator[str]:
    """Yield a warning if the user gave a margin that no verdict in the tables would use."""
    if view.margins and view.statistic == "sd":
        yield no_effect("margin", "here: standard deviations get no verdicts.")
    elif view.margins and view.baseline is None:
        yield no_effect("margin", f"in tables without a baseline. Give {option('baseline')} too.")
    elif unshown := sorted(view.margins.keys() - {metric.column for metric in metrics}):
        yield no_effect("margin", f"for metrics that are not shown: {', '.join(unshown)}.")


def check_baseline(view: View, algorithms: Iterable[tuple[str, str | None]]) -> None:
    """Require that the baseline is among the results.

    `algorithms` has each algorithm's name, and the name of its plain learner if that has a row.
    """
    pairs = dict.fromkeys(algorithms)
    names = [name for name, _ in pairs]
    if view.baseline not in [None, UNCORRECTED, *names]:
        raise unknown("baseline", view.baseline, [*names, UNCORRECTED])
    lacking = [name for name, learner in pairs if learner is None]
    if lacking and means_own_learner(view.baseline, names):
        raise InputError(
            f"these results have no row for the plain learner under {listed(lacking)}. Run the "
            f"study with {option('baseline', UNCORRECTED)}, which adds that learner, or choose "
            "another baseline."
        )


def check_statistic(view: View, designs: Iterable[Design]) -> None:
    if view.statistic == "sd" and not all(design.is_simulation for design in designs):
        raise InputError(
            f"{option('statistic')} sd is for simulations. Repeats on real data reuse the same "
            f"rows, so their spread understates the uncertainty. For intervals, use "
            f"{option('baseline')}."
        )


def viewed(
    record: StudyRecord,
    baseline: str | None,
    margin: Margin | None,
    statistic: str | None,
    layout: str | None = None,
) -> StudyRecord:
    view = changed_view(record.view, record.metrics, baseline, margin, statistic, layout)
    check_baseline(view, ((a.name, a.uncorrected) for s in record.scenarios for a in s.algorithms))
    check_statistic(view, (scenario.design for scenario in record.scenarios))
    return replace(record, view=view)
