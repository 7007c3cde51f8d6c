import pandas as pd

from simulation_infrastructure import run
from simulation_infrastructure.published.built_in import published_rows


def test_medians_are_within_the_tolerance_of_the_published_ones():
    """Three of the 18 scenarios, for time."""
    results = run("pate", scenarios=["sc1_n250", "sc4_n500", "sc6_n1000"], quiet=True)
    theirs = pd.DataFrame(published_rows("pate"))
    theirs.index = theirs["scenario"] + "_n" + theirs["n_train_samples"]
    summary, shown = results.summary(), " ".join(str(results).split())
    assert len(summary) == 6
    for row in summary.itertuples():
        published = float(theirs.loc[row.scenario, f"slope_{row.metric[-2]}"])
        assert abs(row.median - published) <= 0.03
        assert f"{row.median:.3f} ({published:.3f})" in shown
    assert "6 of 6 medians" in shown
