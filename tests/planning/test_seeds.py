import numpy as np
import pytest
from pandas.testing import assert_frame_equal

from algorithms import LR, SMOTE
from simulation_infrastructure.planning.seeds import dataset_seed
from simulation_infrastructure.scenarios import DEFAULT_ALGORITHMS, SimulationScenario


def ordered(results):
    return results.rows().sort_values(["algorithm", "replicate"], ignore_index=True)


@pytest.fixture
def seeded(plain_algorithm):
    class Seeded(plain_algorithm):
        name, seen = "Seeded", []

        def __init__(self, random_state=42):
            self.random_state = random_state

        def predict(self, X):
            self.seen.append(self.random_state)
            return np.random.default_rng(self.random_state).integers(2, size=len(X))

    return Seeded


@pytest.mark.parametrize("workers", [1, 2, 7])
def test_workers_and_order_change_nothing(simulate, seeded, plain_algorithm, workers):
    class Global(plain_algorithm):
        def predict(self, X):
            return np.random.randint(2, size=len(X))

    algorithms = [*DEFAULT_ALGORITHMS, seeded, Global]
    first = simulate(algorithms, replicates=40, workers=1)
    second = simulate(algorithms[::-1], replicates=40, workers=workers)
    assert first.rows().error.isna().all()
    assert_frame_equal(ordered(first), ordered(second), check_exact=True)


def test_other_algorithms_and_more_replicates_change_nothing(simulate):
    among = simulate([LR, SMOTE], replicates=12).rows()
    kept = among.query("algorithm == 'SMOTE' and replicate < 6").reset_index(drop=True)
    assert_frame_equal(simulate(SMOTE).rows(), kept, check_exact=True)


def test_a_plug_in_gets_a_new_seed_for_each_replicate_and_study_seed(simulate, seeded):
    for seed in (None, 0, 1):
        simulate(seeded, seed=seed)
    assert len(set(seeded.seen)) == 18


@pytest.mark.parametrize("given", [7, 42])
def test_a_given_random_state_is_kept_even_if_it_is_the_default(simulate, seeded, small_dgp, given):
    simulate(None, SimulationScenario("s", small_dgp, {}, [seeded], [{"random_state": given}]))
    assert set(seeded.seen) == {given}


def test_study_seeds_have_their_own_stretches_of_datasets():
    assert [dataset_seed(None, i) for i in range(3)] == [0, 1, 2]
    starts = sorted(dataset_seed(seed, 0) for seed in (None, *range(100)))
    assert np.diff([*starts, 2**32]).min() > 10_000_000
