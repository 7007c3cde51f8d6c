import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

from algorithms import LR, SMOTE, TIR
from dgps import LogisticDGP
from simulation_infrastructure import Results, compare, load
from simulation_infrastructure.planning.components import components_of
from simulation_infrastructure.planning.recipes import make_recipe
from simulation_infrastructure.records.study import View
from simulation_infrastructure.reporting.figures.factors import stem
from simulation_infrastructure.reporting.html.design import design, parameters
from simulation_infrastructure.reporting.html.exhibits import headline
from simulation_infrastructure.reporting.html.page import page
from simulation_infrastructure.reporting.tables import Layout

VERSIONS = {"numpy": "0.0.7"}


def words(results):
    sections = design(results._record, VERSIONS) + parameters(results._record)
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
    parts = ("better than LR", "Paired differences: auc", "<h3>iloss", '<h2 id="figures">')
    parts += ('<h2 id="design">', "<details><summary>Every parameter", "<h3>Methods")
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


def test_a_table_is_described_by_a_list_of_facts():
    frame = pd.DataFrame(
        {"x": np.random.default_rng(0).normal(size=60), "y (1; 0)": [0, 0, 1] * 20}
    )
    record = compare(frame, "LR", folds=2, replicates=2, quiet=True)._record
    data, name = design(record, VERSIONS)[1], record.scenarios[0].name
    assert data.lead == f"Stratified 2-fold cross-validation on {name}, repeated 2 times."
    assert data.notes[-2].startswith("Target: column 'y (1; 0)'.")
    assert data.notes[-1] == "Class ratio: 40 to 20 (33.3% positive)."
    assert f"<h1>Algorithms compared on {name}</h1>" in page(record, Layout(), [])


def test_the_population_and_the_looks_are_described(made_up):
    record = made_up({"only": {}}, metrics="auc")
    assert "a training set and a test set" in words(Results(record))
    (scenario,) = record.scenarios
    scenario.design, scenario.looks = replace(scenario.design, points=4096), 3
    early = scenario.algorithms[1]
    early.rows, early.stopped_at = early.rows.without(range(25, 30)), 25
    text = words(Results(record))
    assert "a training set and a test set" not in text
    assert "on about 4,096 points" in text
    assert "up to 3 looks" in text
    assert design(record, VERSIONS)[0].table.rows[0][1] == "25 to 30"
    for kind in ("metrics", "differences", "distribution"):
        note = " ".join(Results(record).figure(kind).get_supxlabel().split())
        assert "scored on the population" in note
        assert "numbers of replicates can differ" in note
