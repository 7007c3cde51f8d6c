import io

import pytest

from simulation_infrastructure.common.progress_bar import Pace, ProgressBar


def pace_after(counts):
    pace = Pace()
    for seconds, done in counts:
        pace.note(seconds, done)
    return pace.per_second


def test_the_time_spent_compiling_does_not_slow_the_pace():
    assert pace_after((20 + second, 1 + 100 * second) for second in range(12)) == 100


@pytest.mark.parametrize("counts", [[], [(20, 1)], [(60, 1), (61, 2), (62, 3)]])
def test_the_first_work_of_each_worker_gives_no_pace(counts):
    assert pace_after(counts) == 0


def test_the_pace_follows_a_slower_scenario():
    fast = [(second, 100 * second) for second in range(1, 11)]
    slow = [(10 + second, 1000 + second) for second in range(1, 21)]
    assert pace_after(fast + slow) == 1


def test_the_bar_shows_no_time_left_until_there_is_a_pace():
    with ProgressBar(total=10, file=io.StringIO()) as bar:
        bar.advance(1, added=2)
        assert "1/12" in str(bar)
        assert "<?" in str(bar)
        bar.advance(11, added=0)
        assert bar.format_dict["rate"] is None
