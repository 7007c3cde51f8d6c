import itertools
import subprocess
import sys
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest

from simulation_infrastructure import InputError, Results, compare
from simulation_infrastructure.analysis.paired import differences
from simulation_infrastructure.records.study import View
from simulation_infrastructure.reporting.figures.drawing import draw, render
from simulation_infrastructure.reporting.tables import Layout


def grid(**levels):
    chosen = [dict(zip(levels, v, strict=True)) for v in itertools.product(*levels.values())]
    return {f"G({', '.join(f'{k}={v}' for k, v in c.items())})": c for c in chosen}


def lines(axes, label):
    return [line for line in axes.lines if line.get_label() == label]


def bars(axes):
    return {container.get_label(): container for container in axes.containers}


def ticks(axis):
    return [text.get_text() for text in axis.get_ticklabels()]


def footnote(figure):
    return figure.get_supxlabel().replace("\n", " ")


def auc(record, scenario, algorithm):
    return record.scenarios[scenario].algorithms[algorithm].rows.columns["auc"]


def test_metrics_shows_means_and_intervals_in_the_order_of_the_factor(made_up):
    record = made_up()
    (axes,) = Results(record).figure("metrics", metric="auc").axes
    line, _, (intervals,) = bars(axes)["A"]
    small, big = auc(record, 1, 1), auc(record, 0, 1)
    reach = 1.96 * small.std(ddof=1) / np.sqrt(30)
    assert (axes.get_xlabel(), ticks(axes.xaxis)) == ("n", ["50", "200"])
    assert list(line.get_ydata()) == pytest.approx([small.mean(), big.mean()])
    assert intervals.get_segments()[0][:, 1] - small.mean() == pytest.approx([-reach, reach], 1e-3)


def test_metrics_follows_the_statistic(made_up):
    record = made_up()
    figure = Results(record).view(statistic="median").figure("metrics", scenarios="big")
    assert bars(figure.axes[0])["B"][0].get_ydata()[0] == np.median(auc(record, 0, 2))
    assert footnote(figure).startswith("Medians")


def test_each_setting_of_the_other_factors_has_its_own_panel(made_up):
    record = made_up(grid(n=[1, 2, 3], shape=["round", "flat"]))
    figure = Results(record).figure("metrics", metric="auc", factor="shape")
    assert [axes.get_title().split("\n")[1] for axes in figure.axes] == ["n=1", "n=2", "n=3"]
    assert ticks(figure.axes[0].xaxis) == ["round", "flat"]
    assert len({axes.get_ylim() for axes in figure.axes}) == 1


def test_two_dgps_on_one_grid_are_kept_apart(made_up):
    record = made_up({f"{dgp}(n={n})": {"n": n} for dgp in "FG" for n in (1, 2)})
    figure = Results(record).figure("metrics", metric="auc")
    assert [axes.get_title().split("\n")[1] for axes in figure.axes] == ["DGP=F", "DGP=G"]


def test_an_algorithms_factor_can_be_the_axis(made_up):
    record = made_up({"only": {}}, {"LR": {}, **grid(k=[9, 3])})
    (axes,) = Results(record).figure("metrics", metric="auc").axes
    assert ticks(axes.xaxis) == ["3", "9"]
    assert {name: bar[0].get_xdata()[0] for name, bar in bars(axes).items()} == {
        "G(k=3)": 0,
        "G(k=9)": 1,
    }


@pytest.mark.parametrize(("chosen", "baseline"), [(None, "LR"), ("B", "B")])
def test_the_forest_has_the_intervals_of_the_verdicts(made_up, chosen, baseline):
    record = made_up()
    figure = Results(record).view(baseline=chosen).figure("differences", metric="auc")
    record.view = View(baseline=baseline)
    d = next(d for d in differences(record, record.scenarios[0]) if d.algorithm == "A")
    assert lines(figure.axes[0], "A")[0].get_xdata() == [d.estimate.value]
    assert [d.low, d.high] in [list(line.get_xdata()) for line in figure.axes[0].lines]
    assert baseline not in ticks(figure.axes[0].yaxis)


@pytest.mark.filterwarnings("ignore:margin= changes nothing in tables")
def test_a_difference_within_the_margin_is_hollow(made_up):
    figure = Results(made_up()).view(margin=0.15).figure("differences", metric="auc")
    near, far = (lines(figure.axes[0], name)[0] for name in "AB")
    assert (near.get_mfc(), far.get_mfc()) == ("white", far.get_color())


def test_tradeoff_puts_iloss_across_and_gm_up(made_up):
    record = made_up()
    point = bars(Results(record).figure("tradeoff").axes[0])["B"][0].get_xydata()[0]
    iloss = record.scenarios[0].algorithms[2].rows.columns["iloss"].mean()
    assert point == pytest.approx([iloss, 0.5])


def test_nested_loop_sorts_the_scenarios_into_loops(made_up):
    record = made_up(grid(n=[2, 1], p=[0.1, 0.5]))
    axes, below = Results(record).figure("nested_loop").axes
    expected = [auc(record, scenario, 1).mean() for scenario in (2, 3, 0, 1)]
    assert lines(axes, "A")[0].get_ydata() == pytest.approx(expected)
    assert [text.get_text() for text in below.texts] == ["n: 1, 2", "p: 0.1, 0.5"]


def test_the_diagram_has_the_tables_ranks_and_joins_what_does_not_differ(made_up):
    record = made_up({f"set {i}": {} for i in range(5)}, folds=10, replicates=1)
    ranking = Layout().rank_groups(record)[0].by_metric["auc"]
    (axes,) = Results(record).figure("ranks", metric="auc").axes
    drawn = {name: lines(axes, name)[0].get_xdata()[0] for name in ("LR", "A", "B")}
    assert drawn == ranking.average_ranks == {"LR": 3, "A": 2, "B": 1}
    assert np.ptp(lines(axes, "CD")[0].get_xdata()) == pytest.approx(ranking.critical_difference)
    assert [list(line.get_xdata()) for line in lines(axes, "clique")] == [[1, 2], [2, 3]]


def test_datasets_draws_each_class(made_up):
    axes = Results(made_up()).figure("datasets").axes[0]
    assert lines(axes, "class 0")[0].get_xydata().tolist() == [[1, 2], [5, 6]]
    assert lines(axes, "class 1")[0].get_xydata().tolist() == [[3, 4]]


def test_an_algorithm_keeps_its_look_in_every_figure(made_up):
    record = made_up(grid(n=[1, 2], p=[1, 2]))
    del record.scenarios[3].algorithms[1]
    results, last = Results(record), record.scenarios[3].name
    drawn = [
        bars(results.figure("metrics", scenarios=last).axes[0])["B"][0],
        bars(results.figure("tradeoff").axes[0])["B"][0],
        lines(results.figure("differences").axes[0], "B")[0],
        lines(results.figure("nested_loop").axes[0], "B")[0],
    ]
    assert {(line.get_color(), line.get_marker()) for line in drawn} == {("#56B4E9", "^")}


@pytest.mark.parametrize("kind", ["metrics", "differences", "tradeoff", "nested_loop", "ranks"])
def test_names_stay_text(made_up, kind):
    names = ["LR", "_hidden", r"$\nonsense{$", "<b>&\x00", "森"]
    scenarios = grid(**{"$a_$": ["$^$", "x"], "b": [1, 2]})
    record = made_up(scenarios, {name: {} for name in names}, "iloss", folds=5 * (kind == "ranks"))
    svg = ElementTree.fromstring(render(Results(record).figure(kind), "svg"))
    shown = "".join(svg.itertext())
    assert [name for name in names if name.rstrip("\x00") not in shown] == []


def test_what_is_left_out_is_said(made_up):
    record = made_up(grid(n=range(50)), {f"a{i}": {} for i in range(25)}, "auc", replicates=2)
    figure = Results(record).figure("metrics")
    assert "30 of 50 values of n" in footnote(figure)
    assert "20 of 25 algorithms" in footnote(figure)
    assert len({(b[0].get_color(), b[0].get_marker()) for b in figure.axes[0].containers}) == 20


@pytest.mark.parametrize(("width", "columns"), [(4.6, 1), (10, 3)])
def test_panels_are_wide_enough_for_their_titles(made_up, width, columns):
    record = made_up(grid(n=range(4), prevalence=[0.1, 0.2, 0.3], noise_features=[0, 6]))
    figure = draw(record, Layout(), "metrics", {"metric": "auc"}, width)
    assert figure.axes[0].get_gridspec().ncols == columns
    assert figure.axes[0].get_title().replace("\n", " ").endswith("=0.1, noise_features=0")
    assert "The n axis is not to scale." in footnote(figure)


@pytest.mark.parametrize("far", [[-300, 900], [np.inf], [*range(100, 1100, 100)]])
def test_far_values_are_off_the_scale_and_counted(made_up, far):
    record = made_up()
    auc(record, 1, 1)[: len(far)] = far
    figure = Results(record).figure("distribution")
    assert figure.axes[0].get_ylim() == pytest.approx((-0.03, 0.23), abs=0.02)
    assert f"Off the scale of auc: {len(far)} of 180 values." in footnote(figure)
    assert "scale of iloss" not in footnote(figure)


def test_the_rare_value_of_a_yes_or_no_metric_stays_on_the_scale(made_up):
    record = made_up(metrics="auc")
    for scenario, algorithm in itertools.product(range(2), range(3)):
        auc(record, scenario, algorithm)[:] = np.arange(30) > 1
    figure = Results(record).figure("distribution")
    assert figure.axes[0].get_ylim()[0] < 0
    assert "scale" not in footnote(figure)


def test_the_forest_speaks_only_of_the_intervals_that_it_draws(made_up):
    few = footnote(Results(made_up(replicates=9)).figure("differences"))
    assert "No intervals are drawn: the tables say why" in few
    assert "95%" not in few
    record = made_up(replicates=10)
    auc(record, 0, 1)[:] = auc(record, 0, 0)
    some, every = (
        footnote(Results(record).figure("differences", metric=name)) for name in ("auc", "iloss")
    )
    assert "95% intervals" in some
    assert "Some markers have no interval" in some
    assert every.endswith("The lines are 95% intervals adjusted within each scenario.")


def test_no_colour_repeats_in_the_fullest_figure(made_up):
    record = made_up(algorithms={f"a{i}": {} for i in range(20)}, metrics="auc", replicates=2)
    (axes,) = Results(record).figure("metrics").axes
    assert len({bar[0].get_color() for bar in axes.containers}) == 20


def test_a_band_lies_under_the_recommended_curve():
    random = np.random.default_rng(0)
    y = random.random(600) < 0.1
    frame = pd.DataFrame({"x": 2 * y + random.normal(size=600), "y": y})
    quick = {"folds": 3, "intervals": "none", "workers": 1, "quiet": True}
    results = compare(frame, ["SMOTE", "LR"], goal="cost(fn=9)", **quick)
    for kind in ("calibration", "decision", "roc", "precision_recall"):
        figure = results.figure(kind)
        (band,), (curve,) = (lines(figure.axes[0], name) for name in ("band", results.recommended))
        assert np.array_equal(band.get_xydata(), curve.get_xydata())
        assert band.get_zorder() < curve.get_zorder()
        assert "band marks the recommended" in footnote(figure)
        assert "posterior" not in footnote(figure) + figure.axes[0].get_xlabel()


@pytest.mark.parametrize(
    ("study", "kind", "options", "message"),
    [
        ({}, "forest", {}, "unknown figure 'forest'"),
        ({}, "metrics", {"metric": "aux"}, "Did you mean 'auc'"),
        ({}, "metrics", {"factor": "size"}, "unknown varying factor 'size'"),
        ({}, "metrics", {"scenarios": ["huge"]}, "unknown scenario 'huge'"),
        ({}, "tradeoff", {"metric": "auc"}, "unknown option 'metric'"),
        ({}, "nested_loop", {}, "two factors or more"),
        ({}, "ranks", {}, "cross-validated on two datasets"),
        ({"metrics": "auc"}, "tradeoff", {}, "needs iloss"),
        ({"folds": 5}, "differences", {}, "no paired intervals"),
        ({"algorithms": {"LR": {}}}, "differences", {}, "LR and another algorithm"),
        ({"replicates": 0}, "metrics", {}, "no replicate is finished"),
    ],
)
def test_a_figure_that_does_not_apply_says_why(made_up, study, kind, options, message):
    with pytest.raises(InputError, match=message):
        Results(made_up(**study)).figure(kind, **options)


def test_matplotlibs_settings_are_left_alone(made_up):
    before = matplotlib.rcParams.copy()
    render(Results(made_up()).figure("datasets"), "svg")
    assert dict.items(matplotlib.rcParams) == dict.items(before)


def test_matplotlib_is_imported_only_to_draw_and_pyplot_never():
    code = (
        "import sys, simulation_infrastructure.cli.commands\n"
        "assert not {'matplotlib', 'jinja2'} & set(sys.modules)\n"
        "import simulation_infrastructure.reporting.html.page\n"
        "assert 'matplotlib.pyplot' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
