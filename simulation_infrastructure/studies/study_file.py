"""A TOML study file as a study. Every mistake is reported with the file and the key."""

import math
import re
import tomllib
from collections.abc import Sequence
from pathlib import Path

from simulation_infrastructure.common.errors import (
    InputError,
    check_integer,
    check_number,
    located,
    option,
)
from simulation_infrastructure.common.paths import anchored, decode
from simulation_infrastructure.metrics.lookup import DEFAULT_METRICS, goal_first
from simulation_infrastructure.metrics.metric import Metric
from simulation_infrastructure.planning.planner import plan_source
from simulation_infrastructure.planning.recipes import Recipe, Variant, make_recipe
from simulation_infrastructure.planning.seeds import MOST_REPLICATES
from simulation_infrastructure.scenarios import SimulationScenario
from simulation_infrastructure.studies.entries import Entries, Toml, check_keys, tables_of, text_of
from simulation_infrastructure.studies.grids import MOST_SCENARIOS, check_size, cross, label
from simulation_infrastructure.studies.names import ALGORITHMS, DGPS, algorithms_of, find
from simulation_infrastructure.studies.study import Study, load_goal, load_metrics

_KEYS = ("name", "aim", "replicates", "seed", "engine", "metrics", "dgps", "algorithms")
_READING_KEYS = (
    *("target", "positive", "drop", "keep", "categorical", "groups", "time", "test"),
    *("delimiter", "decimal", "header", "encoding", "sheet", "date_order", "missing"),
)
_COMPARE_KEYS = ("goal", "base", "folds", *_READING_KEYS)
_VIEW_KEYS = ("baseline", "margin", "statistic", "layout")
_MOST_BYTES = 10_000_000


class StudyFile:
    def __init__(self, path: Path) -> None:
        self._path, self._folder = path, anchored(path).parent
        with located(str(path)):
            self._content = _parse(path)
            check_keys(
                self._content, (*_KEYS, *_VIEW_KEYS, "keep_predictions", "timeout", *_COMPARE_KEYS)
            )
            goal = text_of(self._content, "goal")
            self.goal = load_goal(goal, self._folder, self._metrics()) if goal else None
        self._entries = Entries(self._folder, self._content)

    def study(self) -> Study:
        with located(str(self._path)):
            if self.goal:
                raise InputError(
                    "goal is for compare. In a simulation, give a cut or a rule "
                    f'params = {{ objective = "{self._content["goal"]}" }}.'
                )
            for key in _COMPARE_KEYS:
                if key in self._content:
                    raise InputError(
                        f"{key} at the top is for compare. In a simulation, remove it, or move it "
                        "to the entry that it describes."
                    )
            replicates = self._content.get("replicates", 1000)
            check_integer("replicates", replicates, 1, MOST_REPLICATES)
            dgps: list[Variant] = []
            columns: list[Toml] = []
            for where, table in tables_of(self._content, "dgps"):
                with located(where):
                    variants = self._entries.dgps(table)
                    check_size(len(dgps) + len(variants), MOST_SCENARIOS, "scenarios")
                    plan_source(variants[0].recipe)
                    dgps += variants
                    extra = {key: label(value) for key, value in table.get("factors", {}).items()}
                    columns += [extra] * len(variants)
            if not dgps:
                raise InputError('there is no [[dgps]] entry. Add one, such as type = "gaussian".')
            scenarios = cross(dgps, self._algorithms(), replicates)
            for scenario, extra in zip(scenarios, columns, strict=True):
                scenario.factors = {**extra, **scenario.factors}
        return self.settings(scenarios)

    @property
    def lists_algorithms(self) -> bool:
        return bool(self._content.get("algorithms"))

    @property
    def folds(self) -> int | None:
        folds: int | None = self._content.get("folds")
        if folds is not None:
            with located(str(self._path)):
                check_integer("folds", folds, 2)
        return folds

    @property
    def simulation_keys(self) -> list[str]:
        return [key for key in ("dgps", "replicates") if key in self._content]

    def reading(self) -> Toml:
        """The options for reading a table. The test file is found beside the study."""
        reading = {key: self._content[key] for key in _READING_KEYS if key in self._content}
        with located(str(self._path)):
            test = text_of(reading, "test")
        return reading | ({"test": self._folder / Path(test).expanduser()} if test else {})

    def base(self) -> list[Variant] | None:
        with located(str(self._path)):
            if (base := text_of(self._content, "base")) is None:
                return None
            with located("base"):
                return self._entries.algorithm({"type": base})

    def algorithms(self) -> list[Variant]:
        with located(str(self._path)):
            return self._algorithms()

    def settings(self, scenarios: Sequence[SimulationScenario]) -> Study:
        """The file's seed, metrics and other settings, on these scenarios."""
        with located(str(self._path)):
            baseline, statistic, layout = (
                text_of(self._content, key) for key in ("baseline", "statistic", "layout")
            )
            study = self._study(scenarios).keeping(self._content.get("keep_predictions"))
            margin = self._content.get("margin")
            study = study.keyed() if isinstance(margin, dict) else study
            return study.viewed(baseline, margin, statistic, layout)

    def _algorithms(self) -> list[Variant]:
        return self._entries.algorithms() or algorithms_of(None)

    def _study(self, scenarios: Sequence[SimulationScenario]) -> Study:
        if (timeout := self._content.get("timeout")) is not None:
            check_number("timeout", timeout, 0, math.inf, "()")
        return Study(
            text_of(self._content, "name") or self._path.stem,
            scenarios,
            goal_first(self.goal, self._metrics()) if self.goal else self._metrics(),
            self._content.get("seed"),
            self._content.get("engine", "compiled"),
            text_of(self._content, "aim") or "",
            origin=str(self._path),
            timeout=timeout,
        )

    def _metrics(self) -> tuple[Metric, ...]:
        wanted = self._content.get("metrics", list(DEFAULT_METRICS))
        with located("metrics"):
            if not isinstance(wanted, list):
                raise InputError(f'this must be a list, such as ["gm", "iloss"], got {wanted!r}.')
            return load_metrics(wanted, self._folder)


def plug_in_recipe(name: str, params: str) -> Recipe:
    """`params` is the inside of a study file's inline table."""
    try:
        table = tomllib.loads(f"params = {{ {params} }}")["params"]
    except tomllib.TOMLDecodeError:
        raise InputError(
            f"{option('params')} must be like 'a = 1, b = \"text\"', got {params!r}."
        ) from None
    arguments = Entries(Path(), {}).arguments(table)
    return make_recipe(find(name, DGPS | ALGORITHMS, Path()), arguments)


def _parse(path: Path) -> Toml:
    try:
        with path.open("rb") as file:
            raw = file.read(_MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read the study file: {error.strerror}.") from error
    if len(raw) > _MOST_BYTES:
        raise InputError("this is over 10 MB, so is no study file. For a dataset, use compare.")
    if (decoded := decode(raw)) is None:
        raise InputError("this is not text, so is no study file. For a dataset, use compare.")
    text = re.sub(r"\r\n?", "\n", decoded[0])
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        line = re.search(r"\(at line (\d+), column \d+\)$", str(error))
        shown = text.split("\n")[int(line[1]) - 1].strip()[:80] if line else ""
        raise InputError(f"not valid TOML: {error}" + (f": {shown!r}" if shown else "")) from error
