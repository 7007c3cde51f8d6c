"""What a run tells the person waiting for it, on standard error."""

import sys
import warnings
from typing import Any


class Progress:
    """Silent but for warnings. ProgressBar shows the rest."""

    def start(self, total: int, description: str) -> None:
        """`total` replicates are about to be computed."""

    def advance(self, done: int, added: int) -> None:
        """`done` more are finished, and `added` more have been found necessary."""

    def inform(self, message: str) -> None:
        """Something worth knowing while waiting."""

    def warn(self, message: str) -> None:
        warnings.warn(message, stacklevel=4)

    def close(self) -> None:
        """The run is over."""


class ProgressBar(Progress):
    _bar: Any = None

    def start(self, total: int, description: str) -> None:
        from tqdm import tqdm

        self.inform(description)
        # Into a log file, a line every few seconds is plenty.
        interval = 0.1 if sys.stderr.isatty() else 5
        self._bar = tqdm(total=total, unit=" replicates", mininterval=interval, smoothing=0.05)

    def advance(self, done: int, added: int) -> None:
        self._bar.total += added
        self._bar.update(done)

    def inform(self, message: str) -> None:
        if self._bar is None:
            sys.stderr.write(f"imbsim: {message}\n")
        else:
            self._bar.write(f"imbsim: {message}", file=sys.stderr)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None
