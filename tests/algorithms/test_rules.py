import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from imblearn.metrics import geometric_mean_score
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import entropy
from sklearn.metrics import recall_score, roc_auc_score
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from algorithms import LR, RMT, TIR, Rebalance, Resampling, TPlugIn
from algorithms.rules import soften_as_published
from simulation_infrastructure.common.errors import InputError
from simulation_infrastructure.protocols import use_libraries
from tests.algorithms.support import Given

pytestmark = pytest.mark.filterwarnings("error", "ignore:the base fits its training rows perfectly")
repeatable = settings(max_examples=50, deadline=None, derandomize=True)
seeds = st.integers(0, 2**32 - 1)
two_sizes = st.tuples(st.integers(1, 150), st.integers(1, 150))
any_sizes = st.lists(st.integers(1, 60), min_size=2, max_size=4)
RULES = [TIR, TPlugIn, RMT]


def noisy_posteriors(seed, sizes, coarse=False, lean=1):
    """Posteriors that lean to large classes, or with lean < 0 to small ones. Coarse ones tie."""
    random = np.random.default_rng(seed)
    y = np.arange(len(sizes)).repeat(sizes)
    evidence = random.standard_normal((len(y), len(sizes))) + np.eye(len(sizes))[y]
    scores = np.exp(evidence) * np.array(sizes, float) ** lean
    if coarse:
        scores = np.round(4 * scores / scores.max(axis=1, keepdims=True))
    return scores / scores.sum(axis=1, keepdims=True), y


def objective(y, labels):
    recalls = np.array([np.mean(labels[y == label] == label) for label in np.unique(y)])
    k = len(recalls)
    return recalls.prod() ** (1 / k) - np.abs(recalls - recalls[:, None]).sum() / (2 * k * (k - 1))


def trained_objective(rule, C, y, **options):
    return objective(y, rule(Given(), **options).fit(C, y).predict(C))


def normalised(scores):
    scores = scores.clip(0)
    return scores / scores.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("rule", [TIR, TPlugIn, Rebalance])
def test_strength_zero_is_the_base(draw, rule):
    X, y = draw()
    model, base = rule(strength=0).fit(X, y), LR().fit(X, y)
    assert_allclose(model.predict_proba(X), base.predict_proba(X), rtol=1e-15)
    assert_array_equal(model.predict(X), base.predict(X))


@repeatable
@given(seed=seeds, sizes=any_sizes, a=st.floats(0, 0.999), inverse=st.booleans())
def test_the_general_rule_follows_its_formula(seed, sizes, a, inverse):
    C, y = noisy_posteriors(seed, sizes)
    f = np.array(sizes) / len(y)
    f = 1 - f if inverse else f
    for name, target in {"w/f": C / f, "1-f": 1 - f, "w*(1-f)": C * (1 - f), "w^f": C**f}.items():
        model = Rebalance(Given(), function=name, strength=a, inverse=inverse).fit(C, y)
        expected = normalised((1 - a) * C + a * target)
        assert_allclose(model.predict_proba(C), expected, rtol=1e-12)
        assert_array_equal(model.predict(C), expected.argmax(axis=1))


def test_negative_scores_are_clipped():
    C, y = noisy_posteriors(0, (90, 10))
    model = Rebalance(Given(), function="w*(1-f)", strength=2).fit(C, y)
    assert_array_equal(model.predict_proba(C), [[0, 1]] * 100)


@pytest.mark.parametrize(("sizes", "factors"), [((90, 10), [3, 9]), ((10, 90), [9, 3])])
def test_rmt_follows_its_formula(sizes, factors):
    C, y = noisy_posteriors(0, sizes)
    assert_allclose(RMT(Given(), strength=3).fit(C, y).predict_proba(C), normalised(C * factors))


@settings(repeatable, max_examples=20)
@given(seed=seeds, rule=st.sampled_from(RULES), sizes=st.sampled_from([(270, 30), (140, 160)]))
def test_no_rule_changes_the_auc(draw, seed, rule, sizes):
    X, y = draw(sizes, seed=seed)
    ours, base = (model.fit(X, y).predict_proba(X)[:, 1] for model in (rule(), LR()))
    assert roc_auc_score(y, ours) == pytest.approx(roc_auc_score(y, base), abs=1e-12)


@repeatable
@given(seed=seeds, sizes=two_sizes)
def test_tplugin_is_a_moved_threshold(seed, sizes):
    C, y = noisy_posteriors(seed, sizes)
    model = TPlugIn(Given(), inverse=False).fit(C, y)
    a = model.strength_
    cut = 0.5 - a * (1 - 2 * y.mean()) / (2 * (1 - a))
    assert 0 <= a < 1
    assert_array_equal(model.predict(C), C[:, 1] > cut)


@repeatable
@given(seed=seeds, a=st.floats(0, 2))
def test_tir_and_rmt_agree_at_the_same_cut(seed, a):
    C, y = noisy_posteriors(seed, (90, 10))
    m = 9 * (1 - a + a / 0.9) / (1 - a + a / 0.1)
    tir, rmt = TIR(Given(), strength=a).fit(C, y), RMT(Given(), strength=m).fit(C, y)
    assert_allclose(tir.predict_proba(C), rmt.predict_proba(C), rtol=1e-12)


@repeatable
@given(seed=seeds, sizes=any_sizes, coarse=st.booleans(), lean=st.sampled_from([-1, 0, 1]))
def test_tuning_never_falls_below_the_base_nor_exact_below_algorithm_1(seed, sizes, coarse, lean):
    C, y = noisy_posteriors(seed, sizes, coarse, lean)
    for rule in RULES if len(sizes) == 2 else [TIR, TPlugIn]:
        searched = trained_objective(rule, C, y)
        assert trained_objective(rule, C, y, tuner="exact") >= searched - 1e-12
        assert rule is RMT or searched >= objective(y, C.argmax(axis=1)) - 1e-12


@settings(repeatable, max_examples=20)
@given(seed=seeds, sizes=any_sizes)
def test_the_exact_tuner_is_not_beaten_by_a_fine_grid(seed, sizes):
    C, y = noisy_posteriors(seed, sizes)
    f = np.array(sizes) / len(y)
    grid = np.linspace(0, 2, 401)
    best = max(objective(y, ((1 - a) * C + a * C / f).argmax(axis=1)) for a in grid)
    assert trained_objective(TIR, C, y, tuner="exact", inverse=False) >= best - 1e-12


@settings(repeatable, max_examples=150)
@given(
    seed=seeds,
    sizes=two_sizes,
    rule=st.sampled_from(RULES),
    coarse=st.booleans(),
    lean=st.sampled_from([-1, 0, 1]),
)
def test_the_compiled_tuner_equals_the_numpy_one(seed, sizes, rule, coarse, lean):
    C, y = noisy_posteriors(seed, sizes, coarse, lean)
    readable = rule(Given())
    use_libraries(readable)
    assert rule(Given()).fit(C, y).strength_ == readable.fit(C, y).strength_


@pytest.mark.parametrize("tuner", ["algorithm1", "exact"])
def test_ties_go_to_the_smallest_edit(tuner):
    y = np.array([0] * 40 + [1] * 10)
    strengths = [rule(Given(), tuner=tuner).fit(np.eye(2)[y], y).strength_ for rule in RULES]
    assert strengths == [0, 0, 4]


@pytest.mark.parametrize("rule", [TIR, TPlugIn])
@pytest.mark.parametrize("lean", [-1, 1])
def test_recalls_are_evened_whichever_class_the_base_favours(rule, lean):
    C, y = noisy_posteriors(0, (800, 200), lean=lean)
    model = rule(Given()).fit(C, y)
    assert model.inverse_ is (lean < 0)
    assert np.ptp(recall_score(y, C.argmax(axis=1), average=None)) > 0.4
    assert np.ptp(recall_score(y, model.predict(C), average=None)) < 0.05


@pytest.mark.parametrize("rule", [TIR, TPlugIn])
def test_three_classes_gain_in_geometric_mean(draw, rule):
    X, y = draw((600, 60, 200))
    ours, base = (geometric_mean_score(y, model.fit(X, y).predict(X)) for model in (rule(), LR()))
    assert ours > base + 0.1


@pytest.mark.parametrize("sizes", [(90, 10), (60, 30, 10)])
@pytest.mark.parametrize("row_strength", ["entropy", lambda C: entropy(C, base=C.shape[1], axis=1)])
def test_row_strength_scales_each_rows_edit(sizes, row_strength):
    C, y = noisy_posteriors(0, sizes)
    model = TIR(Given(), row_strength=row_strength).fit(C, y)
    a = model.strength_ * entropy(C, base=len(sizes), axis=1)[:, None]
    assert model.strength_ > 0
    assert_allclose(model.predict_proba(C), normalised((1 - a) * C + a * C * 100 / sizes))


def test_a_users_function_may_work_in_place():
    def divide(f, w):
        w /= f
        f[:] = 0
        return w

    C, y = noisy_posteriors(0, (90, 10))
    ours = Rebalance(Given(), function=divide).fit(C, y).predict_proba(C)
    assert_array_equal(ours, TIR(Given()).fit(C, y).predict_proba(C))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"function": lambda f, w: w[:3]}, "function must return shape"),
        ({"function": lambda f, w: w * np.nan}, "function returned NaN"),
        ({"row_strength": lambda C: C}, "row_strength must return shape"),
    ],
)
def test_a_users_bad_function_is_named(draw, options, message):
    with pytest.raises(ValueError, match=message):
        Rebalance(**options).fit(*draw())


@pytest.mark.parametrize("rule", RULES)
def test_a_bases_bad_posteriors_are_not_hidden(rule):
    C, y = noisy_posteriors(0, (90, 10))
    model = rule(Given()).fit(C, y)
    with pytest.raises(ValueError, match="returned shape"):
        model.predict(C[:, :1])
    C[3] = np.nan
    for call in (model.predict, model.predict_proba, lambda C: model.fit(C, y)):
        with pytest.raises(ValueError, match="returned NaN"):
            call(C)


def test_out_of_fold_tuning_corrects_a_base_that_memorises(draw):
    X, y = draw()
    base, seen = LR().fit(X, y), []

    class Memoriser(Given):
        def fit(self, X, y):
            self.rows = X[:, 0]
            self.tree = DecisionTreeClassifier(random_state=0).fit(X, y)
            seen.append(y.sum())

        def predict_proba(self, X):
            known = np.isin(X[:, 0], self.rows)[:, None]
            return np.where(known, self.tree.predict_proba(X), base.predict_proba(X))

    out_of_fold = TIR(Memoriser(), cv=5, random_state=0).fit(X, y)
    assert seen == [30] + [24] * 5
    assert out_of_fold.strength_ == TIR().fit(X, y).strength_ > 0
    with pytest.warns(UserWarning, match="cv=5"):
        assert TIR(Memoriser()).fit(X, y).strength_ == 0


def test_out_of_fold_tuning_is_seeded(draw):
    X, y = draw()
    first, again, other = (TIR(cv=3, random_state=s).fit(X, y).strength_ for s in (0, 0, 1))
    assert first == again != other


def test_out_of_fold_tuning_with_few_minority_rows(draw):
    assert 0 <= TIR(cv=50, random_state=0).fit(*draw((20, 2))).strength_ <= 2
    X, y = draw((20, 1))
    with pytest.warns(UserWarning, match="not out of fold"):
        assert TIR(cv=5).fit(X, y).strength_ == TIR().fit(X, y).strength_


@pytest.mark.parametrize("rule", RULES)
def test_a_shared_base_fit_gives_the_same_result(draw, rule):
    X, y = draw()
    shared = rule().fit_on_base(LR().fit(X, y), X, y)
    assert_array_equal(shared.predict_proba(X), rule().fit(X, y).predict_proba(X))


def test_corrections_compose_and_leave_their_base_unfitted(draw):
    X, y = draw()
    learner = LR()
    model = TIR(Resampling(learner, random_state=0)).fit(X, y)
    assert model.name == "Resampling+TIR"
    assert model.uncorrected().uncorrected() is learner
    assert not hasattr(learner, "coef_")


def test_published_softening_touches_only_confident_rows():
    C = np.array([[0.999, 0.001], [0.001, 0.999], [0.9, 0.1], [0, 1]])
    share = (2 * np.log(999) + 5) / (2 * np.log(999) + 10)
    expected = [[share, 1 - share], [1 - share, share], [0.9, 0.1], [0, 1]]
    assert_allclose(soften_as_published(C), expected)
    model = TIR(Given(), strength=0, published_softening=True).fit(C, [0, 1, 0, 1])
    assert_allclose(model.predict_proba(C), expected)


def test_rmt_refuses_three_classes(draw):
    with pytest.raises(ValueError, match="RMT is defined for two classes"):
        RMT().fit(*draw((20, 10, 10)))


@pytest.mark.parametrize(
    ("rule", "options", "message"),
    [
        (TIR, {"base": LinearSVC()}, "TIR needs probabilities"),
        (TIR, {"tuner": "exakt"}, "Did you mean 'exact'"),
        (TIR, {"strength": -1}, "strength must be"),
        (TPlugIn, {"strength": 1}, r"strength must be a number in \[0, 1\)"),
        (RMT, {"cv": 1}, "cv must be"),
        (RMT, {"random_state": "a"}, "random_state must be"),
        (TIR, {"inverse": "yes"}, "inverse must be"),
        (TIR, {"row_strength": 2}, "unknown row_strength"),
        (Rebalance, {"function": "f/w"}, "unknown function"),
    ],
)
def test_bad_arguments_are_refused(rule, options, message):
    with pytest.raises(InputError, match=message):
        rule(**options)
