import inspect

import pytest
from pandas.testing import assert_frame_equal

from algorithms import LR, SMOTE
from algorithms.logistic import LogisticRegressionSK, LogisticRegressionSMOTE
from dgps.sklearn_based import SKImbalancedTwoClassesDGP as DGP
from simulation_infrastructure import InputError
from simulation_infrastructure.orchestrator import SimulationOrchestrator
from simulation_infrastructure.protocols import AlgorithmProtocol, DGPProtocol
from simulation_infrastructure.runner import SimulationRunner
from simulation_infrastructure.scenarios import SimulationScenario, scenarios


@pytest.mark.parametrize(
    ("kind", "names", "defaults"),
    [
        (
            SimulationScenario,
            "name dgp dgp_kwargs algorithms algorithm_kwargs_list",
            {"n_simulations": 1000},
        ),
        (
            SimulationRunner,
            "dgp_type dgp_kwargs algorithm_types algorithm_kwargs_list",
            {"n_simulations": 1000, "n_workers": 1},
        ),
        (SimulationOrchestrator, "scenarios", {"n_workers": 1}),
        (
            DGP,
            "",
            {
                "n_train_samples": 600,
                "n_test_samples": 200,
                "weights": (0.9, 0.1),
                "num_features": 2,
            },
        ),
        (LogisticRegressionSK, "", {"class_weight": None, "random_state": None}),
        (LogisticRegressionSMOTE, "", {"random_state": None}),
        (DGPProtocol.sample, "self seed", {}),
        (AlgorithmProtocol.fit, "self X y", {}),
        (AlgorithmProtocol.predict, "self X", {}),
    ],
)
def test_the_lectures_signatures_are_kept(kind, names, defaults):
    parameters, expected = inspect.signature(kind).parameters, [*names.split(), *defaults]
    assert list(parameters)[: len(expected)] == expected
    assert {name: parameters[name].default for name in defaults} == defaults


def test_the_default_study():
    dgps = [scenario.dgp(**scenario.dgp_kwargs) for scenario in scenarios]
    assert [dgp.weights[1] for dgp in dgps] == [0.5, 0.1, 0.05, 0.01]
    assert {(dgp.n_train_samples, dgp.n_test_samples) for dgp in dgps} == {(600, 1000)}
    assert {(s.n_simulations, len(s.algorithms)) for s in scenarios} == {(1000, 6)}


def test_the_lectures_code_runs_and_runs_the_same_again():
    kinds = [LogisticRegressionSK, LogisticRegressionSMOTE, LogisticRegressionSK]
    runner = SimulationRunner(DGP, {}, kinds, [{}, {}, {"class_weight": "balanced"}], 3, 2)
    frame = runner.run_all()
    assert len(frame) == 9
    assert frame.algorithm.nunique() == 3
    assert (set(frame.n_training), set(frame.first_class_weight)) == ({600}, {0.9})
    by_class = [f"{name}_{label}" for name in ("precision", "recall", "f1") for label in (0, 1)]
    columns = ["scenario", "replicate", "accuracy", "gm", "imb", "iloss", *by_class]
    assert frame[columns].notna().all(axis=None)
    assert_frame_equal(frame, runner.run_all(), check_exact=True)


def test_the_orchestrator_fills_the_same_results_each_time():
    both = [SimulationScenario(name, DGP, {}, [SMOTE], [{}], 4) for name in "ab"]
    orchestrator = SimulationOrchestrator(both, 2)
    orchestrator.run_all()
    first = dict(orchestrator.summary_results)
    orchestrator.run_all()
    assert list(first) == ["a", "b"]
    for name, frame in first.items():
        assert len(frame) == 4
        assert_frame_equal(frame, orchestrator.summary_results[name], check_exact=True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"algorithm_kwargs_list": [{}, {}]}, "length 2, but algorithms has length 1"),
        ({"algorithm_kwargs_list": [{"c": 1}]}, "unknown argument 'c' of LR. Did you mean 'C'"),
        ({"dgp_kwargs": {"weight": 1}}, "Did you mean 'weights'"),
        ({"dgp_kwargs": {"weights": (0.9, 0.2)}}, "must sum to 1"),
        ({"n_simulations": 0}, "number of replicates .* got 0"),
        ({"name": "good"}, "duplicate scenario name.*'good'"),
        ({"algorithms": []}, "at least one"),
    ],
)
def test_a_bad_scenario_is_refused_before_any_work(plain_dgp, change, message):
    bad = SimulationScenario(**{"name": "bad", "dgp": DGP, "algorithms": [LR], **change})
    with pytest.raises(InputError, match=message):
        SimulationOrchestrator([SimulationScenario("good", plain_dgp), bad])


def without(kind, member):
    return type(
        "Lacking", (), {k: v for k, v in vars(kind).items() if k not in (member, "__dict__")}
    )


@pytest.mark.parametrize("member", ["name", "fit", "predict"])
def test_an_algorithm_lacking_a_member_is_refused(plain_algorithm, member):
    with pytest.raises(InputError, match=f"Lacking: an algorithm needs .*{member}"):
        SimulationRunner(DGP, {}, [without(plain_algorithm, member)], [{}])


@pytest.mark.parametrize("member", ["name", "sample", "weights", "n_train_samples"])
def test_a_dgp_lacking_a_member_is_refused(plain_dgp, member):
    with pytest.raises(InputError, match=f"Lacking: a DGP needs .*{member}"):
        SimulationRunner(without(plain_dgp, member), {}, [LR], [{}])


@pytest.mark.parametrize("member", ["fit", "predict"])
def test_a_stub_inherited_from_the_algorithm_protocol_is_no_method(plain_algorithm, member):
    class Half(without(plain_algorithm, member), AlgorithmProtocol):
        pass

    with pytest.raises(InputError, match=f"an algorithm needs the method {member}"):
        SimulationRunner(DGP, {}, [Half], [{}])


def test_classes_may_inherit_from_the_protocols_and_assign_attributes(plain_algorithm, plain_dgp):
    class Source(DGPProtocol):
        def __init__(self):
            self.name, self.n_train_samples, self.weights = "Source", 20, (0.5, 0.5)

        def sample(self, seed):
            return plain_dgp().sample(seed)

    class Model(without(plain_algorithm, "name"), AlgorithmProtocol):
        def __init__(self):
            self.name = "Model"

    frame = SimulationRunner(Source, {}, [Model], [{}], 2).run_all()
    assert frame.algorithm.tolist() == ["Model", "Model"]
    assert frame.error.isna().all()


def test_a_property_that_raises_is_bad_input(plain_algorithm, plain_dgp):
    broken = property(lambda self: {}["missing"])
    with pytest.raises(InputError, match=r"Odd.*name.*KeyError"):
        SimulationRunner(DGP, {}, [type("Odd", (plain_algorithm,), {"name": broken})], [{}])
    with pytest.raises(InputError, match=r"Odd.*weights.*KeyError"):
        SimulationRunner(type("Odd", (plain_dgp,), {"weights": broken}), {}, [LR], [{}])


def test_algorithms_of_one_name_are_never_merged():
    frame = SimulationRunner(DGP, {}, [LR] * 3, [{}, {"C": 0.01}, {}], 2).run_all()
    assert frame.algorithm.tolist() == ["LR", "LR(C=0.01)", "LR #2"] * 2


def test_a_majority_class_1_gets_a_warning():
    with pytest.warns(UserWarning, match="class 1 is the majority"):
        SimulationRunner(DGP, {"weights": (0.1, 0.9)}, [LR], [{}], 1).run_all()


def test_failures_in_a_data_frame_get_a_warning(plain_algorithm):
    broken = type("Broken", (plain_algorithm,), {"fit": lambda self, X, y: 1 / 0})
    with pytest.warns(UserWarning, match="Plain failed on 2 of 2 .* replicate 0: ZeroDivision"):
        SimulationRunner(DGP, {}, [broken], [{}], 2).run_all()
