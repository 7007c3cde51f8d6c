import shutil
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

from algorithms import LR, SMOTE, TIR
from dgps import LogisticDGP
from simulation_infrastructure import compare, load
from simulation_infrastructure.planning.components import components_of
from simulation_infrastructure.planning.recipes import make_recipe
from simulation_infrastructure.records.study import View
from simulation_infrastructure.reporting.figures.factors import stem
from simulation_infrastructure.reporting.html.design import design
from simulation_infrastructure.reporting.html.exhibits import headline
from simulation_infrastructure.reporting.html.page import page
from simulation_infrastructure.reporting.tables import Layout


def words(results):
    sections = design(results._record, {"numpy": "0.0.7"})
    return "\n".join(text for section in sections for text in (section.lead, *section.notes))


def test_defaults_are_stated_and_stored(simulate, tmp_path):
    tree = DecisionTreeClassifier(max_depth=2)
    results = simulate([LR, SMOTE, TIR, tree], metrics="gm", out=tmp_path)
    text = words(load(tmp_path))
    assert text == words(results)
    for part in ("C = 1.0", "k_neighbors = 5", "tuner = algorithm1", "objective = gm - imb / 2"):
        assert part in text
    for name, value in tree.get_params().items():
        assert (f"{name} = {value}" in text) == (name != "random_state")


def test_an_object_that_hides_its_arguments_is_not_given_the_defaults():
    class Halved:
        def __init__(self, rate=1.0):
            self.half = rate / 2

    (component,) = components_of(make_recipe(Halved(3.0)))
    assert component["parameters"] == {"half": "1.5"}


def test_defaults_that_an_argument_replaces_are_not_stated():
    (component,) = components_of(make_recipe(LogisticDGP(beta=[-2, 1, 1, 1])))
    assert "beta" in component["parameters"]
    assert not component["parameters"].keys() & {"auc", "prevalence"}


def test_format_1_has_our_defaults_and_its_grid_once(tmp_path):
    folder = shutil.copytree(Path(__file__).parents[1] / "fixtures/format-1", tmp_path / "run")
    text = words(load(folder))
    assert text.count("GaussianDGP has n_train_samples = 100") == 1
    for part in ("prevalence = 0.5 or 0.1", "auc = 0.85", "LR has C = 1.0", "seed is 7"):
        assert part in text


def test_the_page_leads_with_a_finding_and_its_figure(made_up):
    record = made_up()
    html = page(record, Layout(), [], headline(record, Layout()))
    parts = ("better than LR", "Paired differences: auc", "<h3>iloss", '<h2 id="design">')
    assert sorted(parts, key=html.index) == list(parts)


def test_only_the_goal_has_its_intervals_in_full(made_up):
    record = made_up({"only": {}})
    record.view, record.goal = View(baseline="LR"), "auc"
    _, full, brief = Layout().body(record)
    assert [row[:2] for row in full.table.rows] == [["auc", "A"], ["auc", "B"]]
    cells = [row[1].split() for row in brief.table.rows]
    assert [(word, round(float(size), 1)) for word, size in cells] == [
        ("worse", 0.1),
        ("worse", 0.2),
    ]


def test_a_stem_may_hold_a_factors_name(made_up):
    (scenario,) = made_up({"mean=0, n=9(n=5)": {"own": 1, "n": 5}}).scenarios
    assert stem(scenario) == "mean=0, n=9"


def test_growing_training_sets_are_called_a_mean():
    x = np.random.default_rng(0).normal(size=60)
    frame = pd.DataFrame({"day": range(60), "x": x, "y": [0, 0, 1] * 20})
    results = compare(frame, "LR", time="day", folds=2, quiet=True)
    assert "rows on average" in results.to_markdown()
    assert "mean training rows" in results.view(layout="wide").to_markdown()
