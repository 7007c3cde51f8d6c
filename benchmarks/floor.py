"""Each study's time beside the time to draw its random numbers, which no design can avoid.

NumPy seeds and draws those numbers, with the generators that the DGPs use.
"""

import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from measuring import Line, duration, medians, seconds
from workloads import SCENARIOS, TITLES, study


def _gaussian(rows: int, features: int, count: int) -> None:
    for seed in range(count):
        random = np.random.Generator(np.random.PCG64(seed))
        random.random(rows)
        random.standard_normal((rows, features))


def _make_classification(count: int) -> None:
    """Draw the features, the flipped labels and the shuffle, then the split's two shuffles."""
    random, rows = np.random.RandomState(), np.arange(600 + 1000)
    for seed in range(count):
        random.seed(seed)
        random.standard_normal((len(rows), 2))
        random.random_sample(len(rows))
        random.shuffle(rows)
        random.seed(seed)
        random.shuffle(rows)
        random.shuffle(rows)


_DRAWS: dict[str, tuple[Callable[[int], None], int]] = {
    "gaussian": (partial(_gaussian, 800, 2), 3000),
    "default": (_make_classification, 300),
    "sc6": (partial(_gaussian, 1797 + 17_970, 8), 60),
}


def random_numbers() -> Iterator[Line]:
    for name, (draw, count) in _DRAWS.items():
        study(name, 10, 1)
        datasets = count * SCENARIOS[name]
        works = partial(study, name, count, 1), partial(draw, datasets)
        ours, floor = medians(*(partial(seconds, work, time.process_time) for work in works))
        yield Line(
            f"{TITLES[name]}, CPU time against its random numbers",
            f"{duration(ours / datasets)} against {duration(floor / datasets)}",
            f"{ours / floor:.1f} times their cost",
        )
