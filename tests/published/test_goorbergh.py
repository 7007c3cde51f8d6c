import pandas as pd

from simulation_infrastructure import run
from simulation_infrastructure.published.built_in import published_rows


def test_medians_are_within_the_tolerance_of_the_published_ones():
    """Two scenarios at 40 of the 2,000 replicates, for time. Fewer make this harder to pass."""
    results = run("goorbergh", scenarios=["sc1", "sc9"], replicates=40, quiet=True)
    theirs = pd.DataFrame(published_rows("goorbergh")).melt(
        ["scenario", "algorithm"], var_name="metric"
    )
    cells = results.summary().merge(theirs, on=["scenario", "algorithm", "metric"])
    assert len(cells) == 2 * 16 * 6
    cells = cells[(cells["prevalence"] != 0.3) | ~cells["correction"].str.contains("SMOTE")]
    is_close = (cells["median"] - cells["value"].astype(float)).abs() <= 0.05
    for learner, share in (("LR", 0.95), ("Ridge", 0.90)):
        own = is_close[cells["learner"] == learner]
        assert own.mean() >= share
        assert f"{own.sum()} of 84 with {learner}" in " ".join(str(results).split())
