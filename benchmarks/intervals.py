"""What the intervals of `compare` cost."""

import os
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from measuring import Line, UnavailableError, duration, medians, seconds

from simulation_infrastructure.common.progress import Progress
from simulation_infrastructure.orchestrator import StudyRun
from simulation_infrastructure.runner import Pool
from simulation_infrastructure.scenarios import DEFAULT_ALGORITHMS
from simulation_infrastructure.studies.real_data import comparison_study

_ADULT = "IMBSIM_ADULT"


def halving() -> Iterator[Line]:
    """Time the default algorithms with and without halves. Neither time includes the reading."""
    if not (path := os.environ.get(_ADULT)):
        raise UnavailableError(f"set {_ADULT} to the path of adult.data")
    pool = Pool(1, progress=Progress(quiet=True))
    plain = comparison_study(Path(path), DEFAULT_ALGORITHMS, 10, {}, pool.progress)
    judged = replace(plain, resamples=True).viewed("LR", None, None)
    works = [StudyRun(s, pool).finish for s in (plain, judged)]
    works[0]()
    own, both = medians(*(partial(seconds, work, time.process_time) for work in works), rounds=1)
    measured = f"{duration(both - own)} on top of {duration(own)} of CPU time"
    yield Line(
        "Intervals on Adult, against its cross-validation", measured, f"{both / own - 1:.2f}x"
    )
