"""A comparison's results within each value of a column of the user's table."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, cast

import numpy as np

from dgps.datasets.labelled import LabelledTable
from simulation_infrastructure.analysis.decisions import chosen_algorithm, goal_of
from simulation_infrastructure.analysis.subgroups import SubgroupScorer
from simulation_infrastructure.common.errors import InputError, located, option
from simulation_infrastructure.common.progress import Progress
from simulation_infrastructure.planning.plan import Plan
from simulation_infrastructure.records.study import (
    StudyRecord,
    Subgroup,
    Subgroups,
    with_companions_attached,
)
from simulation_infrastructure.replicates.scoring import tested_cases
from simulation_infrastructure.studies.study import Study

if TYPE_CHECKING:
    import pandas as pd

_MOST_VALUES = 100
_SIZES = ("rows", "positives", "flagged")


def check_by(study: Study, plans: Sequence[Plan]) -> None:
    """Check before any fit that the study can give results by the column `by`."""
    argument = option("by", study.by)
    if study.keep_predictions == 0:
        raise InputError(
            f"{argument} reads the kept predictions, and this run would keep none. "
            f"Leave out {option('keep_predictions', 0)}."
        )
    for plan in plans:
        if not study.goal and len(plan.algorithms) > 1:
            raise InputError(
                f"{argument} shows the recommended algorithm, and a recommendation needs a goal. "
                f"Give one, such as {option('goal', 'cost(fn=20)')}, or compare only one algorithm."
            )
        with located(plan.name):
            _tested_values(_table_of(plan), study.by)


def note_subgroups(
    record: StudyRecord, plans: Sequence[Plan], column: str, warn: Callable[[str], None]
) -> None:
    """Put each dataset's subgroups in its record, from which they are printed and stored."""
    own = {scenario.name: scenario for scenario in record.scenarios}
    for scenario in with_companions_attached(record.scenarios):
        alone = replace(record, scenarios=[scenario])
        if alone.is_partial:
            continue
        try:
            name = chosen_algorithm(alone, None)[1].name
            frame = subgroup_frame(alone, plans, column, name)
        except InputError as error:
            warn(f"{scenario.name} has no results by {column}: {error}")
        else:
            own[scenario.name].subgroups = _as_stored(alone, frame, column, name)


def subgroup_frame(
    record: StudyRecord, plans: Sequence[Plan], column: str, name: str | None
) -> "pd.DataFrame":
    import pandas as pd

    if not plans:
        raise InputError(
            "a loaded run has no table to read the column from. Call compare again with the same "
            f"{option('out')}, which reuses the stored rows. Then call by() on the new results. "
            f"Or give compare {option('by', column)}, which stores the subgroups for the report."
        )
    table = _table_of(next(plan for plan in plans if plan.name == record.scenarios[0].name))
    scenario, algorithm = chosen_algorithm(record, name)
    (plan,) = (plan for plan in plans if plan.name == scenario.name)
    goal = goal_of(record)
    if goal and goal.constraint and plan.design.splitting == "test" and algorithm.cut is None:
        Progress().warn(
            f"the cut of {algorithm.name} is chosen on the test rows here, so these figures are "
            "too good. Only the recommended algorithm has a cut from the training rows."
        )
    values = _tested_values(table, column)
    scorer = SubgroupScorer(record, scenario, algorithm, tested_cases(plan, 0))
    tested = values.loc[pd.Index(algorithm.kept[0].row)]
    codes, distinct = pd.factorize(tested, sort=True, use_na_sentinel=False)
    groups = [np.flatnonzero(codes == code) for code in range(len(distinct))]
    columns = scorer.sizes(groups) | {
        f"metric_{metric.name}" if metric.name in _SIZES else metric.name: scorer.values(
            metric, groups
        )
        for metric in record.metrics
    }
    return pd.DataFrame(columns, pd.Index(distinct, name=column))


def _table_of(plan: Plan) -> LabelledTable:
    table = plan.source.builder.recipe.params.get("dataset")
    if plan.design.is_simulation or not isinstance(table, LabelledTable):
        raise InputError(
            "subgroups come from a column of your own table, and this study has no table. "
            "Use compare with a table."
        )
    return table


def _tested_values(table: LabelledTable, column: object) -> "pd.Series":
    """The column's values in the rows that can be tested, indexed like the kept predictions."""
    if not isinstance(column, str) or not column:
        raise InputError(f"{option('by')} must be the name of one column, got {column!r}.")
    values = table.values_of(column, option("by", column)).set_axis(
        table.positions - table.test_offset
    )
    values = values.iloc[table.test_start or 0 :]
    if (count := values.nunique()) > _MOST_VALUES:
        raise InputError(
            f"the column {column!r} has {count:,} values, and subgroups can have {_MOST_VALUES} "
            "at most. Add a column that groups these values into bands, and name the new column."
        )
    return values


def _as_stored(record: StudyRecord, frame: "pd.DataFrame", column: str, name: str) -> Subgroups:
    groups = []
    lines = zip(frame.index, frame.index.isna(), frame.to_numpy(float).tolist(), strict=True)
    for value, is_missing, line in lines:
        (rows, *of_two_classes), numbers = (
            line[: -len(record.metrics)],
            line[-len(record.metrics) :],
        )
        metrics = {
            metric.column: number if math.isfinite(number) else None
            for metric, number in zip(record.metrics, numbers, strict=True)
        }
        is_whole = isinstance(value, float) and value.is_integer()
        text = None if is_missing else str(int(cast(float, value)) if is_whole else value)
        group = Subgroup(value=text, rows=int(rows), metrics=metrics)
        if of_two_classes:
            group["positives"], group["flagged"] = int(of_two_classes[0]), of_two_classes[1]
        groups.append(group)
    return Subgroups(column=column, algorithm=name, groups=groups)
