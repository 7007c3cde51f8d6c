"""Whole studies, beside the peer."""

from collections.abc import Iterator

import numpy as np
import peer
from measuring import Line, against_peer, in_turns, process

from dgps import GaussianDGP
from simulation_infrastructure import Results, run


def _replicate_times(ours, replicate, count: int, factor: int) -> tuple[float, float]:
    """With warm workers on both sides. We run `factor` times as many, to take about as long."""
    _require_agreement(ours(count), peer.means(replicate, count))
    our_time, their_time = in_turns(
        lambda: ours(count * factor).to_markdown(), lambda: peer.means(replicate, count), rounds=7
    )
    return our_time / count / factor, their_time / count


def _require_agreement(ours: Results, theirs: np.ndarray) -> None:
    """A ratio means nothing unless both sides compute the same thing."""
    summary = ours.summary()
    gaps = np.abs(summary["mean"] - theirs.ravel())
    if not np.all(gaps <= 4 * summary["mcse"] + 1e-9):
        raise SystemExit(f"The peer disagrees:\n{summary.assign(peer=theirs.ravel())}")


def gaussian() -> Iterator[Line]:
    def ours(count: int) -> Results:
        return run(GaussianDGP, replicates=count, workers=peer.WORKERS, quiet=True)

    times = _replicate_times(ours, peer.six_algorithms, 600, 15)
    yield against_peer("Six algorithms on Gaussian data, a replicate", *times, 20)


def lecture() -> Iterator[Line]:
    def ours() -> None:
        process("main.py", "run", "lecture", "--workers", str(peer.WORKERS))

    ours()
    times = in_turns(ours, lambda: process("benchmarks/peer.py"))
    yield against_peer("`run lecture`, whole process", *times, 5)


def carriero() -> Iterator[Line]:
    def ours(count: int) -> Results:
        return run("carriero", scenarios="sc6", replicates=count, workers=peer.WORKERS, quiet=True)

    times = _replicate_times(ours, peer.carriero_sc6, 80, 8)
    yield against_peer("Carriero's `sc6` with its four metrics, a replicate", *times, 5)


def library_models() -> Iterator[Line]:
    def ours(count: int) -> Results:
        metrics = ["precision", "recall", "f1", "gm", "imb"]
        options = {"replicates": count, "workers": peer.WORKERS, "quiet": True}
        return run(GaussianDGP, peer.library_models(), metrics=metrics, **options)

    times = _replicate_times(ours, peer.library_models_only, 250, 1)
    yield against_peer("scikit-learn models only, a replicate", *times, 1 / 1.1)
