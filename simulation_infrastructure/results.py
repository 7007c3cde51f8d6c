"""What a run returns in Python."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from simulation_infrastructure.analysis.decisions import cut_columns
from simulation_infrastructure.analysis.recommendation import recommended_name
from simulation_infrastructure.analysis.views import idle_margins, viewed
from simulation_infrastructure.analysis.wins import wins
from simulation_infrastructure.common.errors import require_extra
from simulation_infrastructure.common.progress import Progress
from simulation_infrastructure.published import layout_of
from simulation_infrastructure.records.study import StudyRecord
from simulation_infrastructure.reporting import exports, latex, markup
from simulation_infrastructure.reporting.html.writing import write_report
from simulation_infrastructure.reporting.wins import WINS_COLUMNS, wins_line

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from simulation_infrastructure.planning.plan import Plan
    from simulation_infrastructure.workflows.deploying import FittedModels
    from simulation_infrastructure.workflows.table_classifier import TableClassifier


class Results:
    """The results of `run`, `compare` or `load`. They print as tables in a terminal or notebook.

    Args:
        record: The study's rows, and the choices of how to summarise them.
        plans: What was run, with its data. A loaded run has none.

    Example:
        >>> import imbsim
        >>> results = imbsim.run("lecture", replicates=2, metrics="gm", workers=1, quiet=True)
        >>> results.summary()["algorithm"].unique().tolist()
        ['LR', 'SMOTE', 'ClassWeights']
        >>> "verdict" in results.view(baseline="LR").summary()
        True
    """

    def __init__(self, record: StudyRecord, plans: "Sequence[Plan]" = ()) -> None:
        self._plans = plans
        self._fitted: FittedModels = {}
        self._record, self._layout = record, layout_of(record)

    def __getstate__(self) -> dict[str, object]:
        """Leave the plans and models out of a pickle, since they hold the user's data and code."""
        return vars(self) | {"_plans": (), "_fitted": {}}

    @property
    def partial(self) -> bool:
        """Whether some of the replicates asked for are missing."""
        return self._record.is_partial

    @property
    def recommended(self) -> str | None:
        """The name of the recommended algorithm.

        It is None without a goal, with several datasets, or if no algorithm meets the goal's floor.
        """
        return recommended_name(self._record)

    def view(
        self,
        *,
        baseline: str | None = None,
        margin: float | Mapping[str, float] | None = None,
        statistic: str | None = None,
        layout: str | None = None,
    ) -> "Results":
        """Summarise the same rows in another way. An argument left at None keeps its setting.

        Args:
            baseline: The algorithm against which the others get paired verdicts. "uncorrected"
                compares each correction with its own plain learner.
            margin: The largest difference that is too small to matter, or a dict by metric.
            statistic: "mean", "median", or "sd" for the standard deviation over replicates.
            layout: "long" for a table for each scenario, or "wide" for one for each metric.

        Returns:
            A new Results object. The original is unchanged.
        """
        record = viewed(self._record, baseline, margin, statistic, layout)
        for message in () if margin is None else idle_margins(record.view, record.metrics):
            Progress().warn(message)
        return Results(record, self._plans)

    def model(self, algorithm: str | None = None) -> "TableClassifier":
        """Fit an algorithm on all rows of the table, or with `test`, on all its training rows.

        Args:
            algorithm: The algorithm's name in the tables. By default, the recommended one.

        Returns:
            A scikit-learn classifier. It takes rows with your table's columns, and predicts your
            table's labels.

        Example:
            >>> import pandas as pd
            >>> import imbsim
            >>> frame = pd.DataFrame({"dose": [1.5, 2.5, 8.5] * 4, "ill": ["no", "no", "yes"] * 4})
            >>> model = imbsim.compare(frame, "LR", folds=2, quiet=True).model("LR")
            >>> model.predict(pd.DataFrame({"dose": [2.0, 9.0]})).tolist()
            ['no', 'yes']
        """
        from simulation_infrastructure.workflows.deploying import fit_model

        return fit_model(self._record, self._plans, algorithm, self._fitted)

    def summary(self) -> "pd.DataFrame":
        """A data frame with a row for each scenario, algorithm and metric, as in the CSV."""
        import pandas as pd

        return pd.DataFrame(exports.long_table(self._record))

    def wins(self, baseline: str | None = None) -> "pd.DataFrame":
        """Count the datasets or scenarios where each algorithm beats the baseline, ties or loses.

        Args:
            baseline: An algorithm's name, or "uncorrected". By default, the current baseline.

        Returns:
            A row for each `metric` and `algorithm`, with `wins`, `ties`, `losses`,
            `median_difference`, `p`, `p_holm` and `left_out`. A difference within the margin is a
            tie. `p` is from Wilcoxon's signed-rank test, and `p_holm` corrects it over the
            algorithms. `left_out` counts the datasets where a value is undefined. A metric for
            which no direction is better has no rows.

        Raises:
            InputError: If there is no baseline.
        """
        import pandas as pd

        found = wins(viewed(self._record, baseline, None, None))
        return pd.DataFrame(map(wins_line, found), columns=WINS_COLUMNS)

    def rows(self) -> "pd.DataFrame":
        """A data frame with the metrics of each scenario, replicate and algorithm."""
        from simulation_infrastructure.reporting.frames import study_frame

        return study_frame(self._record)

    def predictions(self) -> "pd.DataFrame":
        """The test predictions of the replicates that `keep_predictions` covered.

        Returns:
            The columns `scenario`, `replicate`, `algorithm`, `row`, `y`, `label` and `p`. Under
            `compare`, `row` is the position in your table, from 0. `p` is the posterior of
            class 1, or NaN for a model without one. With more than two classes, `p_0`, `p_1`
            and so on take its place. A failed replicate has no predictions.

        Raises:
            InputError: If no predictions were kept.
        """
        from simulation_infrastructure.reporting.frames import predictions_frame

        return predictions_frame(self._record)

    def confusion(self, algorithm: str, scenario: str | None = None) -> "pd.DataFrame":
        """What an algorithm predicts for each true class, over the test rows of all replicates.

        Args:
            algorithm: The algorithm's name in the tables.
            scenario: The name of the scenario or dataset, where there are several.

        Returns:
            A row for each true class and a column for each decision, headed by the labels. Each
            row sums to 1, or is NaN where no test row has that class. Row weights are used.
            The decisions are the algorithm's own, even where the goal sets another cut.
        """
        from simulation_infrastructure.reporting.frames import confusion_frame

        return confusion_frame(self._record, algorithm, scenario)

    def cuts(self, algorithm: str | None = None) -> "pd.DataFrame":
        """What each possible cut does to the kept predictions, from flagging no row to all.

        Args:
            algorithm: The algorithm's name in the tables. By default, the recommended one.

        Returns:
            The columns `cut`, `flagged`, `precision`, `recall` and `specificity`, and the goal
            if it scores decisions. A row is flagged where its probability is above `cut`.
            With costs for each row, it is flagged where p * fn > cut * (1 - p) * fp. `flagged` is
            a share of the rows. Every column uses the rows' weights.

        Raises:
            InputError: With more than two classes, where no single cut makes the decisions.
        """
        import pandas as pd

        return pd.DataFrame(cut_columns(self._record, algorithm))

    def by(self, column: str, algorithm: str | None = None) -> "pd.DataFrame":
        """One algorithm's held-out results within each value of a column of your table.

        Args:
            column: Any column with at most 100 values, whether or not it is a feature.
            algorithm: The algorithm's name in the tables. By default, the recommended one.

        Returns:
            A frame indexed by the value, from the first repeat. `rows` and `positives` count rows.
            `flagged` is a share. That share and each metric use the row weights. Under a capacity,
            a floor or net benefit, all subgroups have the same cut. A metric that needs more than
            the kept predictions, such as `fit_seconds`, is NaN. With more than two classes, there
            is no `positives` or `flagged`.

        Raises:
            InputError: On a loaded run, which has no table.
        """
        from simulation_infrastructure.workflows.subgroups import subgroup_frame

        return subgroup_frame(self._record, self._plans, column, algorithm)

    def figure(self, kind: str, **options: str | Iterable[str] | None) -> "Figure":
        """Draw a matplotlib figure. This needs the `report` extra.

        Args:
            kind: "metrics", "differences", "tradeoff", "nested_loop", "map", "distribution",
                "ranks", "confusion" or "datasets". From kept predictions: "calibration", "roc",
                "precision_recall" or, for two classes, "decision".
            **options: `scenarios` names the scenarios to draw. `metric` names the metric, in the
                kinds that can show any metric. For "metrics", `factor` is the factor on the axis.
                For "map", `factors` names the horizontal and the vertical factor, and `algorithm`
                shows one algorithm's difference from the baseline in place of the winner. For
                "confusion", `algorithm` is the algorithm to draw. `label` is the class whose
                curves are drawn.
        """
        require_extra("matplotlib", "report")
        from simulation_infrastructure.reporting.figures.drawing import draw

        return draw(self._record, self._layout, kind, options)

    def report(self, folder: str | Path, figures: str = "svg") -> Path:
        """Write a self-contained page, and its figures as files. This needs the `report` extra.

        Args:
            folder: Where report.html and figures/ go. It is made if it is missing.
            figures: The format of the files in figures/: "svg", "pdf" or "png".

        Returns:
            The path of report.html.
        """
        return write_report(self._record, self._layout, Path(folder).expanduser(), figures)

    def to_markdown(self) -> str:
        """The tables and their notes, as they are printed."""
        return markup.to_markdown(self._layout.sections(self._record))

    def to_latex(self) -> str:
        """The tables and their notes as LaTeX, for the booktabs package."""
        return latex.to_latex(self._layout.sections(self._record))

    def to_csv(self) -> str:
        """The rows of `summary` as CSV, at full precision."""
        return exports.to_csv(self._record)

    def to_json(self) -> str:
        """The rows of `summary` as JSON, with the study's settings, ranks and notes."""
        return exports.to_json(self._record, self._layout)

    __repr__ = _repr_markdown_ = to_markdown
