"""What a run returns in Python."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from simulation_infrastructure.analysis.views import viewed
from simulation_infrastructure.errors import require_extra
from simulation_infrastructure.records import StudyRecord
from simulation_infrastructure.reporting import exports, markup
from simulation_infrastructure.reporting.html.writing import write_report
from simulation_infrastructure.reporting.tables import study_sections

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


class Results:
    """Prints as tables in a terminal or a notebook. `run`, `compare` and `load` make these."""

    def __init__(self, record: StudyRecord) -> None:
        self._record = record

    @property
    def partial(self) -> bool:
        """Whether some of the replicates asked for are missing."""
        return self._record.is_partial

    def view(
        self, *, baseline: str | None = None, margin: Any = None, statistic: str | None = None
    ) -> "Results":
        """The same rows with paired verdicts against `baseline`, or read by their "median".

        `margin` is the difference that counts as equivalent: a number, or a dict by metric.
        """
        return Results(viewed(self._record, baseline, margin, statistic))

    def summary(self) -> "pd.DataFrame":
        """A row for each scenario, algorithm and metric: the columns of the CSV."""
        import pandas as pd

        return pd.DataFrame(exports.long_table(self._record))

    def rows(self) -> "pd.DataFrame":
        """A row for each scenario, replicate and algorithm."""
        from simulation_infrastructure.reporting.frames import scenario_frame, stack

        return stack(scenario_frame(s, self._record.metrics) for s in self._record.scenarios)

    def figure(self, kind: str, **options: Any) -> "Figure":
        """Draw "metrics", "differences", "tradeoff", "nested_loop", "ranks" or "datasets".

        The options are `scenarios`, and `metric` and `factor` where they apply.
        """
        require_extra("matplotlib", "report")
        from simulation_infrastructure.reporting.figures.drawing import draw

        return draw(self._record, kind, **options)

    def report(self, folder: str | Path, figures: str = "svg") -> Path:
        """Write report.html and return its path. figures/ gets "svg", "pdf" or "png" files."""
        return write_report(self._record, Path(folder).expanduser(), figures)

    def to_markdown(self) -> str:
        return markup.to_markdown(study_sections(self._record))

    def to_latex(self) -> str:
        return markup.to_latex(study_sections(self._record))

    def to_csv(self) -> str:
        return exports.to_csv(exports.long_table(self._record))

    def to_json(self) -> str:
        return exports.to_json(self._record, exports.long_table(self._record))

    __repr__ = _repr_markdown_ = to_markdown
