"""scikit-learn's learners under imbsim, beside a careful joblib loop, as whole processes.

As a program, it runs imbsim's side: library.py LEARNER alone|SMOTE REPLICATES [EXECUTOR]
"""

import math
import statistics
import sys
from collections.abc import Iterator
from functools import cache, partial

import numpy as np
from library_loop import METRICS, WORKERS, learner_class, replicate
from measuring import HERE, Line, process, require_agreement, seconds, speed_up

from algorithms import SMOTE
from dgps import GaussianDGP
from simulation_infrastructure import Results, run

_TITLES = {"forest": "A forest", "boosting": "Boosting", "neighbours": "Nearest neighbours"}
_CORRECTIONS = {"alone": "alone", "SMOTE": "after SMOTE"}
_CHECKED_REPLICATES = 6


def _study(learner: str, correction: str, count: int, executor: str = "auto") -> Results:
    model = learner_class(learner)()
    algorithm = SMOTE(model) if correction == "SMOTE" else model
    options = {"replicates": count, "workers": WORKERS, "executor": executor, "quiet": True}
    return run(GaussianDGP, [algorithm], metrics=METRICS, **options)


@cache
def _times(learner: str, correction: str, quick: bool) -> tuple[float, float]:
    """Time imbsim and the loop, on as many replicates as take imbsim about 20 seconds."""
    ours, count = partial(_study, learner, correction), _CHECKED_REPLICATES
    theirs = np.mean([replicate(seed, learner, correction) for seed in range(count)], axis=0)
    require_agreement(ours(count), theirs, same_data=False)
    while (taken := seconds(partial(ours, count))) < 0.5:
        count *= 4
    count = math.ceil(count * (1 if quick else 20) / taken)
    our_time, their_time = (
        seconds(partial(process, HERE / program, learner, correction, str(count)))
        for program in ("library.py", "library_loop.py")
    )
    return our_time, their_time


def _lines(learner: str, quick: bool) -> Iterator[Line]:
    for correction, words in _CORRECTIONS.items():
        work = f"{_TITLES[learner]} {words}, whole process, against a careful joblib loop"
        yield speed_up(work, *_times(learner, correction, quick))


def forest(quick: bool = False) -> Iterator[Line]:
    yield from _lines("forest", quick)


def boosting(quick: bool = False) -> Iterator[Line]:
    yield from _lines("boosting", quick)


def neighbours(quick: bool = False) -> Iterator[Line]:
    yield from _lines("neighbours", quick)


def library_mean(quick: bool = False) -> Iterator[Line]:
    times = [_times(learner, fix, quick) for learner in _TITLES for fix in _CORRECTIONS]
    mean = statistics.geometric_mean(theirs / ours for ours, theirs in times)
    yield Line("The three learners, alone and after SMOTE", "geometric mean", f"{mean:.2f}x")


if __name__ == "__main__":
    learner, correction, count, *executor = sys.argv[1:]
    print(_study(learner, correction, int(count), *executor).to_markdown())
