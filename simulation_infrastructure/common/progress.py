"""What a run tells the person waiting for it, on standard error."""

import inspect
import threading
import traceback
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

from simulation_infrastructure.common.errors import command_line, printable
from simulation_infrastructure.common.streams import messages

if TYPE_CHECKING:
    from simulation_infrastructure.common.progress_bar import ProgressBar

_HOME = str(Path(__file__).parents[1])


class Progress:
    def __init__(self, quiet: bool = False) -> None:
        self._is_quiet = quiet
        self._stream = messages()
        self._bar: ProgressBar | None = None

    def start(self, total: int, description: str, unit: str = "replicates") -> None:
        """Print the description, and start a bar for `total` replicates or other units of work."""
        if not self._is_quiet:
            from simulation_infrastructure.common.progress_bar import ProgressBar

            if command_line.get():
                # tqdm's own lock is a semaphore, which the exit after Ctrl-C reports as leaked.
                ProgressBar.set_lock(threading.RLock())
            self.say(description)
            # Into a log file, a line every few seconds is plenty.
            interval = 0.1 if self._stream.isatty() else 5
            self._bar = ProgressBar(
                total=total,
                unit=f" {unit}",
                mininterval=interval,
                file=self._stream,
                dynamic_ncols=self._stream.isatty(),
            )

    def advance(self, done: int, added: int) -> None:
        """Count `done` more units as finished, and add `added` units to the total."""
        if self._bar is not None:
            self._bar.advance(done, added)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None

    def inform(self, message: str) -> None:
        """Print news about the run's progress, unless the run is quiet."""
        if not self._is_quiet:
            self.say(message)

    def explain(self, message: str) -> None:
        """Say how the input was understood. This is not progress, so --quiet does not hide it."""
        (self.say if command_line.get() else self.inform)(message)

    def explain_table(self, caption: str, table: str) -> None:
        """Like `explain`, for a table. Its lines get no prefix, so that they can be pasted."""
        if command_line.get() or not self._is_quiet:
            self.say(caption)
            self._stream.write(f"\n{table}\n\n")

    def warn(self, message: str) -> None:
        if command_line.get():
            self.say(f"warning: {message}")
        else:
            frames = enumerate(traceback.walk_stack(inspect.currentframe()), 1)
            outside = (n for n, (f, _) in frames if _HOME not in f.f_code.co_filename)
            warnings.warn(message, stacklevel=next(outside, 1))

    def say(self, message: str) -> None:
        line = f"imbsim: {printable(message)}"
        if self._bar is None:
            self._stream.write(f"{line}\n")
        else:
            self._bar.write(line, file=self._stream)
