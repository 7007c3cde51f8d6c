"""After an upgrade: whether today's libraries still give the stored numbers."""

from collections.abc import Callable, Mapping
from contextlib import closing

import numpy as np

from simulation_infrastructure.executors.threads import Threads
from simulation_infrastructure.ledger import Ledger
from simulation_infrastructure.records import Rows

_MOST_SCENARIOS = 20


def same_numbers(first: Rows, second: Rows) -> bool:
    """Up to rounding. Times are never the same."""
    return all(
        np.allclose(column, second.columns[name], rtol=1e-6, atol=1e-9, equal_nan=True)
        for name, column in first.columns.items()
        if name != "fit_seconds"
    )


def check_versions(
    stored: Mapping[str, str],
    current: Mapping[str, str],
    ledgers: Mapping[str, Ledger],
    warn: Callable[[str], None],
) -> list[str]:
    """Where versions differ, recompute some stored replicates. Return the clashes."""
    changed = ", ".join(
        f"{name} {stored.get(name)} to {current.get(name)}"
        for name in sorted(stored.keys() & current.keys())
        if stored[name] != current[name]
    )
    if not changed:
        return []
    started = [ledger for ledger in ledgers.values() if ledger.started()]
    with closing(Threads(1)) as executor:
        for ledger in started[:: len(started) // _MOST_SCENARIOS + 1]:
            for name in ledger.started():
                old = ledger.rows(name).take(np.array([0]))
                number = int(old.replicates[0])
                job = executor.submit(ledger.plan.only([name]), range(number, number + 1), 0)
                if not same_numbers(old, job.result().rows[name]):
                    return [
                        f"the versions have changed ({changed}), and {name} now gives other "
                        f"numbers on replicate {number} of {ledger.plan.name!r}"
                    ]
    warn(f"the versions have changed ({changed}), but the replicates recomputed as a check agree")
    return []
