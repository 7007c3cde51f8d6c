from collections import namedtuple
from dataclasses import make_dataclass
from types import SimpleNamespace

import pytest
from pandas.testing import assert_frame_equal

from algorithms import LR
from dgps import GaussianDGP
from simulation_infrastructure import InputError, run
from simulation_infrastructure.orchestrator import SimulationOrchestrator
from simulation_infrastructure.scenarios import SimulationScenario

SIX = {
    "name": "own",
    "dgp": GaussianDGP,
    "dgp_kwargs": {"prevalence": 0.2},
    "algorithms": [LR],
    "algorithm_kwargs_list": [{}],
    "n_simulations": 3,
}


@pytest.mark.parametrize(
    "kind", [make_dataclass("Own", SIX, frozen=True), namedtuple("Own", SIX), SimpleNamespace]
)
def test_any_object_with_the_six_attributes_is_a_scenario(kind):
    expected = run(SimulationScenario(**SIX), replicates=2, quiet=True).rows()
    for given in (kind(**SIX), [kind(**SIX)]):
        assert_frame_equal(run(given, replicates=2, quiet=True).rows(), expected)
    orchestrator = SimulationOrchestrator([kind(**SIX)])
    orchestrator.run_all()
    assert len(orchestrator.summary_results["own"]) == 3


def test_the_missing_attributes_are_named():
    with pytest.raises(InputError, match="lacks the attributes dgp, dgp_kwargs"):
        SimulationOrchestrator([SimpleNamespace(name="own")])
