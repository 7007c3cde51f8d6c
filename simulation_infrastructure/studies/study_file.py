"""Reading a TOML study file. Every mistake is reported with the file and the key."""

import re
import tomllib
from collections.abc import Sequence
from pathlib import Path

from simulation_infrastructure.common.errors import InputError, located, option, unknown
from simulation_infrastructure.common.paths import anchored, decode
from simulation_infrastructure.metrics.lookup import DEFAULT_METRICS, goal_first
from simulation_infrastructure.planning.planner import plan_source
from simulation_infrastructure.planning.recipes import Recipe, Variant, make_recipe
from simulation_infrastructure.scenarios import SimulationScenario
from simulation_infrastructure.studies.entries import Entries
from simulation_infrastructure.studies.file_keys import (
    READING,
    Algorithms,
    Comparison,
    DgpEntry,
    Settings,
    Simulation,
    Toml,
    names_in,
    read_entry,
    read_keys,
)
from simulation_infrastructure.studies.grids import MOST_SCENARIOS, check_size, cross, label
from simulation_infrastructure.studies.learners import learners_of
from simulation_infrastructure.studies.metric_names import load_goal, load_metrics
from simulation_infrastructure.studies.names import ALGORITHMS, DGPS, algorithms_of, find
from simulation_infrastructure.studies.study import Study

_KEYS = (*names_in(Settings, Simulation, Algorithms, Comparison), *READING)
_MOST_BYTES = 10_000_000


class StudyFile:
    """A study file that has been parsed.

    `run` calls `study` for all of it. `compare` asks only for the parts that its own arguments do
    not replace.
    """

    def __init__(self, path: Path) -> None:
        self._path, self._folder = path, anchored(path).parent
        with located(str(path)):
            self._content = _parse(path)
            for key in self._content:
                if key not in _KEYS:
                    raise unknown("key", key, _KEYS)
            self._settings = read_keys(self._content, Settings)
            wanted = self._content.get("metrics", DEFAULT_METRICS)
            with located("metrics"):
                self._metrics = load_metrics(wanted, self._folder)
        goal = self._comparison("goal").goal
        with located(str(path)):
            self.goal = load_goal(goal, self._folder, self._metrics) if goal else None
        self._entries = Entries(self._folder, self._content)
        self.lists_algorithms = bool(self._content.get("algorithms"))
        self.simulation_keys = sorted(self._content.keys() & names_in(Simulation))

    def study(self) -> Study:
        with located(str(self._path)):
            self._refuse_comparison_keys()
            simulation = read_keys(self._content, Simulation)
            if not simulation.dgps:
                raise InputError('there is no [[dgps]] entry. Add one, such as type = "gaussian".')
            dgps: list[Variant] = []
            columns: list[Toml] = []
            for number, table in enumerate(simulation.dgps, 1):
                with located(f"[[dgps]] entry {number}"):
                    entry = read_entry(table, DgpEntry)
                    variants = self._entries.dgps(entry)
                    check_size(len(dgps) + len(variants), MOST_SCENARIOS, "scenarios")
                    plan_source(variants[0].recipe)
                    dgps += variants
                    extra = {key: label(value) for key, value in entry.factors.items()}
                    columns += [extra] * len(variants)
            scenarios = cross(dgps, self._algorithms(), simulation.replicates)
            for scenario, extra in zip(scenarios, columns, strict=True):
                scenario.factors = {**extra, **scenario.factors}
        study = self.settings(scenarios)
        with located(str(self._path)):
            return study.tested_on(simulation.test_on, simulation.points)

    @property
    def folds(self) -> int | None:
        return self._comparison("folds").folds

    @property
    def intervals(self) -> str | None:
        return self._comparison("intervals").intervals

    @property
    def by(self) -> str | None:
        return self._comparison("by").by

    def reading(self) -> Toml:
        """The options for reading a table. Paths of other files start from the study's folder."""
        reading = {key: self._content[key] for key in READING if key in self._content}
        for key in ("test", "costs"):
            if file := getattr(self._comparison(key), key):
                reading[key] = self._folder / Path(file).expanduser()
        return reading

    def base(self, listed: Sequence[Variant]) -> list[Variant] | None:
        base = self._comparison("base").base
        with located(f"{self._path}: base"):
            return None if base is None else learners_of(base, listed, self._folder)

    def algorithms(self) -> list[Variant]:
        with located(str(self._path)):
            return self._algorithms()

    def settings(self, scenarios: Sequence[SimulationScenario]) -> Study:
        """A study of these scenarios, with the file's seed, metrics and other settings."""
        given = self._settings
        with located(str(self._path)):
            study = Study(
                given.name or self._path.stem,
                scenarios,
                goal_first(self.goal, self._metrics) if self.goal else self._metrics,
                given.seed,
                given.engine,
                given.aim or "",
                origin=str(self._path),
                timeout=given.timeout,
            ).keeping(given.keep_predictions)
            study = study.keyed() if isinstance(given.margin, dict) else study
            return study.viewed(given.baseline, given.margin, given.statistic, given.layout)

    def _algorithms(self) -> list[Variant]:
        return self._entries.algorithms() or algorithms_of(None)

    def _comparison(self, key: str) -> Comparison:
        """Check only this key, because the arguments of `compare` may replace the others."""
        with located(str(self._path)):
            return read_keys({key: self._content.get(key)}, Comparison)

    def _refuse_comparison_keys(self) -> None:
        if self.goal:
            raise InputError(
                "goal is for compare. In a simulation, remove it, and in the entry of each cut or "
                f'rule write params = {{ objective = "{self._content["goal"]}" }}.'
            )
        for key in (*names_in(Comparison), *READING):
            if key in self._content:
                raise InputError(
                    f"{key} at the top of the file is for compare. In a simulation, remove the "
                    "key, or move it to the entry that it describes."
                )


def plug_in_recipe(name: str, params: str) -> Recipe:
    """The class that `imbsim check` tests. `params` is TOML, such as 'a = 1, b = "text"'."""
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
        raise InputError(
            "this file is over 10 MB, so it is not a study file. For a dataset, use compare."
        )
    if (decoded := decode(raw)) is None:
        raise InputError(
            "this file is not text, so it is not a study file. For a dataset, use compare."
        )
    text = re.sub(r"\r\n?", "\n", decoded[0])
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        line = re.search(r"\(at line (\d+), column \d+\)$", str(error))
        shown = text.split("\n")[int(line[1]) - 1].strip()[:80] if line else ""
        raise InputError(f"not valid TOML: {error}" + (f": {shown!r}" if shown else "")) from error
