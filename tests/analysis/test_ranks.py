import numpy as np
import pytest
from scipy import stats

from simulation_infrastructure.analysis.ranks import rank
from simulation_infrastructure.published.built_in import published_rows
from simulation_infrastructure.published.paper import TABLES

# The average ranks that Krasanakis et al.'s printed tables give, and whether Friedman rejects.
EXPECTED = {
    (4, "gm"): ([1.98, 1.96, 2.05], False),
    (4, "imb"): ([1.77, 1.89, 2.34], True),
    (4, "auc"): ([1.96, 2.11, 1.93], False),
    (4, "iloss"): ([1.57, 3.00, 1.43], True),
    (5, "gm"): ([2.41, 2.43, 2.32, 2.84], False),
    (5, "imb"): ([2.70, 2.20, 2.32, 2.79], False),
    (5, "auc"): ([1.79, 2.59, 2.89, 2.73], True),
    (5, "iloss"): ([1.75, 3.00, 2.30, 2.95], True),
}


@pytest.mark.parametrize(("table", "metric"), EXPECTED)
def test_the_published_tables_give_the_published_ranks(table, metric):
    names, rows = TABLES[table - 4].ranked, published_rows(f"paper_table{table}")
    values = np.array([[float(r[metric]) for r in rows if r["algorithm"] == n] for n in names]).T
    ranking = rank(names, -values if metric in ("gm", "auc") else values)
    ranks = [round(value, 2) for value in ranking.average_ranks.values()]
    assert (ranks, ranking.rejects) == EXPECTED[table, metric]
    assert round(ranking.critical_difference, 2) == {4: 0.55, 5: 0.79}[table]


@pytest.mark.parametrize("seed", range(10))
def test_friedman_matches_scipy_with_ties(seed):
    losses = np.random.default_rng(seed).integers(4, size=(12, 3 + seed % 4)).astype(float)
    ranking = rank(list("abcdef")[: losses.shape[1]], losses)
    assert ranking.p_value == pytest.approx(stats.friedmanchisquare(*losses.T).pvalue)


def test_all_tied_is_no_difference():
    ranking = rank("ab", np.ones((5, 2)))
    assert (ranking.p_value, ranking.differing_pairs()) == (1, [])


def test_only_ranks_further_apart_than_the_critical_difference_differ():
    ranking = rank("abc", np.tile([1.0, 2.0, 3.0], (5, 1)))
    assert 1 < ranking.critical_difference < 2
    assert ranking.differing_pairs() == [("a", "c")]
