import pytest

from simulation_infrastructure import InputError
from simulation_infrastructure.metrics.lookup import resolve_metrics


def test_arguments_are_read_from_the_name():
    gm, cost = resolve_metrics("GM, cost(fp=1, fn=5)")
    assert (gm.name, cost.name, cost.arguments) == ("gm", "cost(fp=1,fn=5)", {"fp": 1, "fn": 5})


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        ("recal", "Did you mean 'recall'"),
        ("gm,gm", "twice"),
        ("", "empty"),
        ("cost(fx=1)", "unknown argument 'fx'"),
        ("net_benefit(t=1)", "t must be a number in"),
        ([lambda y, p: 0], "no name"),
    ],
)
def test_bad_metrics_are_refused(wanted, message):
    with pytest.raises(InputError, match=message):
        resolve_metrics(wanted)
