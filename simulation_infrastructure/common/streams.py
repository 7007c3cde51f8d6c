"""Keeping standard output for the results, which a broken standard error must not harm."""

import os
import select
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import TextIO, cast

_STDOUT, _STDERR = 1, 2


class _Guarded:
    """A stream whose failures to write go to `on_failure`."""

    def __init__(self, stream: TextIO, on_failure: Callable[[OSError], None]) -> None:
        self._stream, self._on_failure = stream, on_failure

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
            self._stream.flush()
        except OSError as error:
            self._on_failure(error)
        return len(text)

    def __getattr__(self, name: str) -> object:
        return getattr(self._stream, name)


def _discard(*descriptors: int, access: int = os.O_WRONLY) -> None:
    """Point the descriptors at the null device, which also takes what is left in their buffers."""
    null = os.open(os.devnull, access)
    for descriptor in descriptors:
        os.dup2(null, descriptor)
    if null in descriptors:
        os.set_inheritable(null, True)
    else:
        os.close(null)


def messages() -> TextIO:
    """Standard error, as a stream that drops the text if standard error is closed or full."""
    if sys.stderr is None:  # The process was started without one.
        sys.stderr = open(os.devnull, "w", errors="backslashreplace")  # noqa: SIM115
        os.set_inheritable(sys.stderr.fileno(), True)  # Workers then have one too.
    stream = sys.stderr

    def give_up(_: OSError) -> None:
        with suppress(OSError):  # Not every stream has a descriptor.
            _discard(stream.fileno())

    return cast(TextIO, _Guarded(stream, give_up))


def _is_dead(descriptor: int) -> bool:
    """Whether writing to the descriptor fails. If so, a plug-in that prints would fail its fit."""
    try:
        os.write(descriptor, b"")
    except OSError:
        return True
    if sys.platform == "win32":
        return False
    pipe = select.poll()
    pipe.register(descriptor, select.POLLERR)
    return any(events & select.POLLERR for _, events in pipe.poll(0))


def print_to_stderr() -> None:
    """From now on, send whatever Python, C code or a child process prints to standard error."""
    if sys.stderr is None or _is_dead(_STDERR):
        _discard(_STDERR)
    os.dup2(_STDERR, _STDOUT)
    guarded = _Guarded(sys.stderr or messages(), lambda _: _discard(_STDOUT, _STDERR))
    sys.stdout = sys.stderr = cast(TextIO, guarded)


def flush_c_buffers() -> None:
    if os.name == "posix":
        import ctypes

        ctypes.CDLL(None).fflush(None)


@contextmanager
def reserved_stdout(on_failure: Callable[[OSError], None], for_good: bool) -> Iterator[TextIO]:
    """Yield the only stream to standard output, and send all other printing to standard error.

    Args:
        on_failure: Called if the results cannot be written.
        for_good: Whether to leave the streams like this afterwards, because threads and libraries
            may print as the process ends.
    """
    # The next file to be opened would get a closed descriptor's number, and so get what is printed.
    if sys.stderr is None:
        _discard(_STDERR)
    if sys.stdout is None:
        _discard(_STDOUT, access=os.O_RDONLY)
    else:
        sys.stdout.flush()
    flush_c_buffers()
    results, descriptor = sys.stdout, os.dup(_STDOUT)
    with ExitStack() as undo:
        undo.callback(os.close, descriptor)
        if results is sys.__stdout__:  # Otherwise a caller is capturing it.
            encoding = results.encoding if results and results.isatty() else "utf-8"
            results = undo.enter_context(
                open(descriptor, "w", encoding=encoding, errors="backslashreplace", closefd=False)
            )
            undo.callback(_discard, descriptor)  # Otherwise closing retries a failed write.
        if not for_good:
            undo.enter_context(redirect_stdout(sys.stdout))
            undo.enter_context(redirect_stderr(sys.stderr))
            undo.callback(os.dup2, descriptor, _STDOUT)
        if sys.__stdout__ is not None:
            undo.callback(_Guarded(sys.__stdout__, lambda _: _discard(_STDOUT)).write, "")
        undo.callback(flush_c_buffers)
        print_to_stderr()
        yield cast(TextIO, _Guarded(results, on_failure))
