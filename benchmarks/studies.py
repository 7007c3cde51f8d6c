"""Whole studies, beside the peers."""

import json
import os
import subprocess
import time
from collections.abc import Iterator
from functools import partial

import numpy as np
import peer
from measuring import (
    HERE,
    Line,
    UnavailableError,
    in_turns,
    medians,
    process,
    require_agreement,
    seconds,
    speed_up,
)
from workloads import TITLES, study

from algorithms import LR, SMOTE, TIR, ClassWeights, TPlugIn
from dgps import MultinomialDGP
from simulation_infrastructure import Results, run

_JAX_PYTHON = "IMBSIM_JAX_PYTHON"


def _beside_peer(title: str, ours, replicate, count: int, factor: int) -> Line:
    """Time both sides warm. imbsim runs `factor` times the replicates, to take about as long."""
    require_agreement(ours(count), peer.means(replicate, count))
    our_time, their_time = in_turns(
        partial(ours, count * factor), partial(peer.means, replicate, count)
    )
    work = f"{title}, a replicate, against scikit-learn"
    return speed_up(work, our_time / count / factor, their_time / count)


def gaussian() -> Iterator[Line]:
    yield _beside_peer(TITLES["gaussian"], partial(study, "gaussian"), peer.six_algorithms, 200, 40)


def three_classes() -> Iterator[Line]:
    def ours(count: int) -> Results:
        dgp, algorithms = MultinomialDGP(peer.BETA, 500), [LR, SMOTE, ClassWeights, TIR, TPlugIn]
        metrics = ["precision", "recall", "f1", "gm", "imb", "iloss"]
        options = {"replicates": count, "workers": peer.WORKERS, "quiet": True}
        results = run(dgp, algorithms, metrics=metrics, **options)
        results.to_markdown()
        return results

    yield _beside_peer("Five algorithms on three classes", ours, peer.three_classes, 200, 25)


def jax() -> Iterator[Line]:
    if not (python := os.environ.get(_JAX_PYTHON)):
        raise UnavailableError(f"set {_JAX_PYTHON} to a Python that has JAX")
    count, factor = 1000, 4
    command = [python, HERE / "jax_peer.py", str(count)]
    same_scores = study("gaussian", count, metrics=["recall", "gm", "iloss"])
    # JAX has a process of its own, so our turns come before and after its three.
    ours = partial(seconds, partial(study, "gaussian", count * factor, 1), time.process_time)
    before = medians(ours)
    theirs = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    our_time = np.mean(before + medians(ours)) / count / factor
    require_agreement(same_scores, np.array(theirs["means"]), same_data=False)
    work = f"{TITLES['gaussian']}, a replicate, against JAX in CPU time"
    yield speed_up(work, our_time, theirs["seconds"])


def lecture() -> Iterator[Line]:
    ours = partial(process, "main.py", "run", "lecture", "--workers", str(peer.WORKERS))
    ours()
    # The peer takes long enough for one turn to be steady.
    times = *in_turns(ours), seconds(partial(process, HERE / "peer.py"))
    yield speed_up("`run lecture`, whole process, against scikit-learn", *times)


def carriero() -> Iterator[Line]:
    yield _beside_peer(TITLES["sc6"], partial(study, "sc6"), peer.carriero_sc6, 30, 8)
