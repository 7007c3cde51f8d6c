"""Tables as formats 1 and 2 stored them: by an absolute path, and a hash of the numbers alone."""

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np

from simulation_infrastructure.common.paths import file_name, relative_path, shareable_command
from simulation_infrastructure.planning.plan import Plan
from simulation_infrastructure.planning.seeds import dataset_seed
from simulation_infrastructure.protocols import SplitsTable
from simulation_infrastructure.records.study import ScenarioRecord
from simulation_infrastructure.storage.tables import details_of, files_of, tables_in

if TYPE_CHECKING:
    from simulation_infrastructure.storage.manifest import Manifest, ScenarioEntry

_CLASSES = re.compile(r"Positive class: (.*?), against (.*?); Class ratio")


def bring_up_to_date(manifest: "Manifest", folder: Path) -> None:
    """Take out the absolute paths, and say which classes were merged. Nothing is written."""
    with suppress(ValueError):  # A command that was edited may have an open quote.
        manifest.command = shareable_command(shlex.split(manifest.command))
    for scenario in manifest.scenarios:
        for table in tables_in(scenario.spec):
            for key, file in files_of(table).items():
                if os.path.isabs(file):
                    table["arguments"][key] = relative_path(file, folder)
                for parameters in (component["parameters"] for component in scenario.components):
                    for name, text in parameters.items():
                        parameters[name] = text.replace(file, file_name(file))
        found = _CLASSES.search(scenario.description)
        if found and not scenario.classes and re.fullmatch(r"the other \d+ classes", found[2]):
            scenario.classes = f"Class 1 is {found[1]}, against {found[2]} together."


def lacks_details(scenario: "ScenarioEntry") -> bool:
    return not all(map(details_of, tables_in(scenario.spec)))


def changes_on_record(stored: "ScenarioEntry", plan: Plan, rows: ScenarioRecord) -> Iterator[str]:
    """Describe the changes to a table that its stored description or kept predictions show."""
    before, now = (_CLASSES.search(text) for text in (stored.description, rows.description))
    if before and now and before.groups() != now.groups():
        yield f"scenario {plan.name!r}: the table's class labels have changed"
    kept = [item for algorithm in rows.algorithms for item in algorithm.kept.items()]
    if kept and not plan.design.is_simulation:
        replicate, predictions = kept[0]
        table, seed = (
            cast(SplitsTable, plan.source.build(0, False)),
            dataset_seed(plan.seed, replicate),
        )
        tested = np.concatenate([table._test_rows(seed, k) for k in range(plan.design.n_folds)])
        if not np.array_equal(np.unique(tested), np.unique(predictions.row)):
            yield f"scenario {plan.name!r}: the table's row positions have changed"
