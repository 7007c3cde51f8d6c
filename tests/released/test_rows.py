"""A new run gives the rows that the release gave."""

import pytest

from simulation_infrastructure import load
from tests.released.support import (
    STORED,
    STUDIES,
    add_algorithm,
    assert_rows,
    expected,
    paper,
    store,
)


@pytest.mark.parametrize("study", STUDIES, ids=lambda study: study.__name__)
def test_rows(study):
    assert_rows(study(), expected(study.__name__))


def test_several_pinned_fits_are_separated():
    assert expected("carriero").query("algorithm.str.contains('RUS')")["separated"].sum() >= 3


def test_study_file(work):
    add_algorithm("study")
    store("study", STORED["study"])
    assert_rows(load("study").rows(), expected("study").query(f"replicate < {STORED['study']}"))


def test_compare(work):
    """Only a format 1 folder has to pool the ranking metrics over the folds."""
    add_algorithm("compare")
    store("compare", STORED["compare"] + 1)
    wanted = expected("compare").drop(columns=["auc", "average_precision"])
    assert_rows(load("compare").rows(), wanted)


def test_paper(paper_data):
    assert_rows(paper(paper_data), expected("paper"))
