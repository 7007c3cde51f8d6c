"""The supervisor's patience, with a stand-in for the child so that a loss costs no time."""

import pytest

from simulation_infrastructure.executors import supervisor
from simulation_infrastructure.records.rows import Block
from simulation_infrastructure.replicates.attempts import Attempt
from simulation_infrastructure.replicates.block import Task


@pytest.fixture
def supervise(monkeypatch):
    """Gives the attempts that cost a worker, and the error of each that has no result."""
    boss = supervisor.Supervisor()

    def go(crashes, run_id="run"):
        losses, errors, left = [], {}, range(1000)

        def run_once(order, *_):
            skipped = order.task.skipped or {}
            for key in ((actor, i) for i in order.task.replicates for actor in range(3)):
                if key in skipped:
                    errors[key] = str(skipped[key][1])
                elif crashes(*key):
                    losses.append(key)
                    raise supervisor._WorkerLost(Attempt(*key, 0), ChildProcessError("crashed"))
            return Block(order.task.replicates, {}, 0, [], False)

        monkeypatch.setattr(boss, "_run_once", run_once)
        while left:
            order = supervisor.Order(run_id, b"", "s", list("abc"), Task(left[:50], 1), None)
            left = left[len(boss.run(order, bool, print).replicates) :]
        return losses, errors

    return go


def test_what_always_crashes_is_tried_ever_more_rarely(supervise):
    losses, errors = supervise(lambda actor, _: actor > 0)
    assert [i for actor, i in losses if actor == 1] == [*range(8), 16, 81, 594]
    assert len(losses) == 22
    assert set(errors) == {(actor, i) for actor in (1, 2) for i in range(1000)}
    assert errors[1, 999].startswith("not tried")
    assert supervise(lambda *_: False, "the next run") == ([], {})


def test_what_has_survived_once_is_always_tried(supervise):
    losses, errors = supervise(lambda actor, i: actor == 1 and i != 7)
    assert len(losses) == 999
    assert set(errors.values()) == {"crashed"}


def test_a_bad_start_costs_few_rows(supervise):
    _, errors = supervise(lambda actor, i: actor == 1 and i < 8)
    assert set(errors) == {(1, i) for i in range(16)}
