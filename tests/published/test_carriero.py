from simulation_infrastructure import run
from simulation_infrastructure.published.built_in import published_rows


def test_medians_are_within_a_quarter_of_the_published_interquartile_range():
    """With 300 of the 2,000 replicates, for time. Fewer make this harder to pass."""
    results = run(
        "carriero", scenarios=[f"sc{n}" for n in range(1, 10)], replicates=300, quiet=True
    )
    medians = results.summary().set_index(["scenario", "algorithm", "metric"])["median"]
    held = [
        r for r in published_rows("carriero") if r["algorithm"] == "LR" or r["prevalence"] != "0.5"
    ]
    assert len(held) == 108
    for row in held:
        ours = medians[row["scenario"], row["algorithm"], row["metric"]]
        assert abs(ours - float(row["median"])) <= float(row["iqr"]) / 4, row
    assert "108 of 108 medians" in str(results)
