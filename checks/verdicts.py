"""How often the verdicts are false, and how often a clear difference is found.

One large pool of real replicates is drawn for each prevalence, and its mean difference is the
truth. Runs are resampled from it and judged as a study with a single comparison, so that
Bonferroni's adjustment cannot help. The truth is put where a verdict is most easily wrong.
A run has a fixed size, or goes on until it is decided.

    python checks/verdicts.py [--until-decided]
"""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.stats import binom

sys.path.insert(0, str(Path(__file__).parents[1]))

from algorithms import LR, RUS, SMOTE, Threshold
from dgps import GaussianDGP
from simulation_infrastructure import run
from simulation_infrastructure.analysis.deciding import FIRST_LOOK, LAST_LOOK, look_sizes
from simulation_infrastructure.analysis.intervals import interval
from simulation_infrastructure.analysis.margins import default_margin, scale_of
from simulation_infrastructure.analysis.paired import LEVEL, paired_gaps, verdict_of
from simulation_infrastructure.metrics.metric import Metric
from simulation_infrastructure.numerics import Floats

PREVALENCES, SIZES = (0.5, 0.2, 0.05, 0.02, 0.01), (20, 50, 200, 1000)
METRICS = "recall,gm,accuracy,auc,brier,log_loss"
UNTIL = ", until decided"
MOST_FALSE, FEWEST_CALLED, RETRIED = 0.05, 0.90, 5


class Pool(NamedTuple):
    name: str
    metric: Metric
    gaps: Floats
    margin: float
    scale: float


class Setting(NamedTuple):
    case: str
    pool: Pool
    size: int
    """The replicates of a run, or the most where it goes on until it is decided."""
    gaps: Floats
    truth: float
    margin: float

    def count(self, runs: int, random: np.random.Generator) -> int:
        """Count the right verdicts if the difference is clear, and otherwise the false verdicts."""
        verdicts = [self._verdict(drawn) for drawn in random.choice(self.gaps, (runs, self.size))]
        is_good = (self.truth > 0) == (self.pool.metric.better == "higher")
        right = ("better" if is_good else "worse") if self.truth else None
        if self.case == "clear":
            return verdicts.count(right)
        allowed = {right, "undecided", "equivalent" if abs(self.truth) <= self.margin else None}
        return sum(verdict not in allowed for verdict in verdicts)

    def _verdict(self, drawn: Floats) -> str:
        sizes = look_sizes(FIRST_LOOK, self.size) if self.case.endswith(UNTIL) else [self.size]
        tail = (1 - LEVEL) / len(sizes) / 2
        intervals = (interval(drawn[:size], "mean", tail, self.pool.scale) for size in sizes)
        verdicts = (verdict_of(self.pool.metric, *ends, self.margin) for ends in intervals)
        return next((verdict for verdict in verdicts if verdict != "undecided"), "undecided")

    def chance(self, count: int, runs: int) -> float:
        """The chance of a count at least this bad, if the true rate were exactly on target."""
        if self.case == "clear":
            return float(binom.cdf(count, runs, FEWEST_CALLED))
        return float(binom.sf(count - 1, runs, MOST_FALSE))


def pools(prevalence: float, replicates: int) -> Iterator[Pool]:
    """Yield hard cases: a nearby cut mostly ties with LR, and the samplers' gaps are skewed."""
    algorithms = {"LR": LR, "cut 0.4": Threshold(cut=0.4), "SMOTE": SMOTE, "RUS": RUS}
    dgp = GaussianDGP(prevalence=prevalence)
    record = run(dgp, algorithms, metrics=METRICS, replicates=replicates, quiet=True)._record
    (scenario,) = record.scenarios
    baseline, *others = scenario.algorithms
    for algorithm in others:
        for metric in record.metrics:
            gaps = paired_gaps(algorithm.rows, baseline.rows, metric)
            if len(gaps := gaps[~np.isnan(gaps)]) and gaps.any():
                name = f"{metric.name} of {algorithm.name} at {prevalence:.0%}"
                sizes = default_margin(metric, scenario), scale_of(metric, scenario)
                yield Pool(name, metric, gaps, *sizes)


def settings(pool: Pool, size: int) -> Iterator[Setting]:
    gaps, truth = pool.gaps, float(pool.gaps.mean())
    yield Setting("as drawn", pool, size, gaps, truth, pool.margin)
    yield Setting("just past the margin", pool, size, gaps, truth, 0.999 * abs(truth))
    yield Setting("zero, symmetric", pool, size, np.concatenate([gaps, -gaps]), 0.0, 0.0)
    # Only the unequal pairs are moved, so that ties stay ties.
    unequal = gaps != 0
    centred = np.where(unequal, gaps - gaps[unequal].mean(), 0.0)
    if np.ptp(gaps[unequal]) > 1e-9:
        yield Setting("zero, skewed", pool, size, centred, 0.0, 0.0)
    share, spread = unequal.mean(), centred.var()

    def excess(shift: float) -> float:
        error = np.sqrt((spread + shift**2 * share * (1 - share)) / size)
        return float(shift * share - pool.margin - 6 * error)

    # If nearly all pairs tie, no shift of the others puts the mean six standard errors out.
    if excess(1e6) > 0:
        for shift in np.array([1, -1]) * brentq(excess, 0, 1e6):
            yield Setting(
                "clear", pool, size, centred + shift * unequal, shift * share, pool.margin
            )


def settings_until_decided(pool: Pool) -> Iterator[Setting]:
    for setting in settings(pool, LAST_LOOK):
        if setting.case != "clear":
            yield setting._replace(case=setting.case + UNTIL)


def check(prevalences: Sequence[float], sizes: Sequence[int], replicates: int, runs: int) -> bool:
    """Print the rates, and say whether none is further off target than chance allows."""
    random = np.random.default_rng(0)
    drawn = [pool for prevalence in prevalences for pool in pools(prevalence, replicates)]
    every = [setting for pool in drawn for size in sizes for setting in settings(pool, size)]
    every += [setting for pool in drawn for setting in settings_until_decided(pool)]
    passed = True
    for case in dict.fromkeys(setting.case for setting in every):
        own = [(s, s.count(runs, random)) for s in every if s.case == case]
        share = sum(count for _, count in own) / len(own) / runs
        word = "called" if case == "clear" else "false"
        print(f"{case}: {word} in {share:.1%} of the runs of {len(own)} settings")
        # The worst of many settings is mostly bad luck, so it is measured again with more runs.
        own.sort(key=lambda pair: pair[0].chance(pair[1], runs))
        for setting, _ in own[:RETRIED]:
            count = setting.count(10 * runs, random)
            is_met = setting.chance(count, 10 * runs) > 0.001
            passed &= is_met
            where = f"{setting.pool.name}, {setting.size:,} replicates"
            print(f"  {count / 10 / runs:.1%} for {where}{'' if is_met else ': MISSED'}")
    return passed


if __name__ == "__main__":
    fixed_sizes = () if "--until-decided" in sys.argv else SIZES
    sys.exit(0 if check(PREVALENCES, fixed_sizes, replicates=10_000, runs=400) else 1)
