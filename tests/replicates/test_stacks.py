"""A row depends on nothing but its own replicate and algorithm."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from algorithms import LR, RMT, ROS, RUS, SMOTE, TIR, ClassWeights, Resampling, Threshold, TPlugIn
from dgps import GaussianDGP, LogisticDGP, SKImbalancedTwoClassesDGP
from simulation_infrastructure import compare, run
from simulation_infrastructure.replicates import block, fitting

ALGORITHMS = {
    **{
        kind.__name__: kind for kind in (LR, SMOTE, ClassWeights, TIR, TPlugIn, RMT, Threshold, ROS)
    },
    "separable": RUS(LR(math.inf)),
    "chain": TIR(Resampling()),
    "exact": TIR(tuner="exact"),
}
METRICS = "gm,iloss,auc,average_precision,brier,log_loss,calibration_intercept,calibration_slope"


def rows_in_stacks_of(datasets, dgp, seed):
    features = getattr(dgp, "n_features", 2)
    with pytest.MonkeyPatch.context() as patch:
        size = 8 * features * (dgp.n_train_samples + dgp.n_test_samples)
        patch.setattr(block, "STACK_BYTES", datasets * size)
        patch.setattr(block, "_FEW_DATASETS", 1)
        options = {"replicates": 24, "seed": seed, "workers": 1, "quiet": True}
        return run(dgp, ALGORITHMS, metrics=METRICS, **options).rows()


@st.composite
def dgps(draw):
    """Small and rare enough that some datasets have one class, or too few rows of one."""
    sizes = draw(st.sampled_from([25, 90, 530])), draw(st.sampled_from([17, 64]))
    share, features = draw(st.sampled_from([0.03, 0.15, 0.5])), draw(st.integers(1, 5))
    kind = draw(st.sampled_from([GaussianDGP, LogisticDGP, SKImbalancedTwoClassesDGP]))
    if kind is SKImbalancedTwoClassesDGP:
        return kind(*sizes, (1 - share, share))
    return kind(*sizes, features, share)


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=15)
@given(dgps(), st.integers(2, 30), st.integers(0, 1000))
def test_rows_are_identical_for_any_size_of_stack(dgp, size, seed):
    alone, stacked = (rows_in_stacks_of(datasets, dgp, seed) for datasets in (1, size))
    assert_frame_equal(stacked, alone, check_exact=True)


def test_stacks_give_the_counts_and_messages_of_single_fits(monkeypatch):
    dgp = GaussianDGP(60, 50, prevalence=0.05)
    stacked = rows_in_stacks_of(10, dgp, 1)
    monkeypatch.setattr(fitting, "STACK_BYTES", 0)
    assert stacked.error.notna().any()
    assert stacked.warnings.notna().any()
    assert_frame_equal(stacked, rows_in_stacks_of(1, dgp, 1), rtol=1e-9, atol=1e-12)


def test_built_ins_stay_stacked_beside_plug_ins(simulate, plain_algorithm, plain_dgp, monkeypatch):
    class Roomy(plain_dgp):
        n_train_samples = 600

        def sample(self, seed):
            return GaussianDGP().sample(seed)

    ours, singly, fit_one = (
        [LR, SMOTE, ClassWeights, TIR, TPlugIn, RMT],
        set(),
        fitting.Fitter._fit_one,
    )

    def noted(fitter, step, index):
        singly.add(step.builder.recipe.kind)
        return fit_one(fitter, step, index)

    monkeypatch.setattr(fitting.Fitter, "_fit_one", noted)
    beside = simulate([*ours, plain_algorithm], {"d": Roomy}).rows().query("algorithm != 'Plain'")
    assert singly == {plain_algorithm}
    alone = simulate(ours, {"d": GaussianDGP}, metrics="iloss").rows()
    assert np.array_equal(beside[["tp", "fp", "iloss"]], alone[["tp", "fp", "iloss"]])


@pytest.mark.parametrize("executor", ["threads", "processes"])
def test_folds_shared_among_workers_give_the_rows_of_one(executor):
    class Fussy(LR):
        def fit(self, X, y):
            if len(y) % 2:
                raise ValueError("an odd number of rows")
            return super().fit(X, y)

    X, _, y, _ = GaussianDGP(203).sample(0)
    table, options = pd.DataFrame(X).assign(y=y), {"folds": 4, "replicates": 2, "quiet": True}
    alone, shared = (
        compare(table, [SMOTE, TIR, Fussy], metrics=METRICS, **options, **pool).rows()
        for pool in ({"workers": 1}, {"workers": 2, "executor": executor})
    )
    assert alone.error.str.contains("fold 3").sum() == 2
    assert_frame_equal(shared, alone, check_exact=True)
