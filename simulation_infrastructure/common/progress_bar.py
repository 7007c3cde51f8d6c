"""The progress bar, with an estimate of the time left that leaves out the start of the run."""

from collections import deque
from typing import Any

from tqdm import tqdm


class Pace:
    """How fast the work goes, measured over the second half of the time so far.

    The first work to finish also had to wait for compiling and for the workers to start, so its
    time never counts.
    """

    def __init__(self) -> None:
        self._counts: deque[tuple[float, float]] = deque()

    def note(self, seconds: float, done: float) -> None:
        """Record that `done` units in all were finished `seconds` after the start."""
        self._counts.append((seconds, done))
        while len(self._counts) > 1 and self._counts[1][0] < seconds / 2:
            self._counts.popleft()

    @property
    def per_second(self) -> float:
        """The units finished in a second, or 0 while it is too early to say."""
        if not self._counts:
            return 0
        (start, done_before), (end, done) = self._counts[0], self._counts[-1]
        # Workers that start together finish together, so a short span would look far too fast.
        return (done - done_before) / (end - start) if end > 1.5 * start else 0


class ProgressBar(tqdm):  # type: ignore[type-arg]
    def __init__(self, **settings: Any) -> None:
        self._pace = Pace()
        super().__init__(miniters=1, **settings)

    def advance(self, done: int, added: int) -> None:
        self.total = (self.total or 0) + added
        self._pace.note(self.format_dict["elapsed"], self.n + done)
        self.update(done)

    @property
    def format_dict(self) -> Any:
        """What tqdm prints. It shows a rate of 0 as "?", and for None the whole run's rate."""
        rate = None if self.n == self.total else self._pace.per_second
        return {**super().format_dict, "rate": rate}
