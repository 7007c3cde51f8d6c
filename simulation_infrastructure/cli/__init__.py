"""The command line. Nothing heavy is imported until the arguments have been understood."""

import gc
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, redirect_stdout
from pathlib import Path
from typing import TextIO

from simulation_infrastructure.cli.arguments import parse
from simulation_infrastructure.common.errors import InputError, command_line
from simulation_infrastructure.common.paths import shareable_command
from simulation_infrastructure.common.streams import reserved_stdout

DONE, FAILED, BAD_INPUT, INTERRUPTED = 0, 1, 2, 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status.

    Without `argv`, the command is read from `sys.argv` and takes over the process's streams.
    """
    with reserved_stdout(_refuse_output, for_good=argv is None) as out:
        try:
            status = _serve(list(sys.argv[1:] if argv is None else argv), out, argv is None)
        except InputError as error:
            print(f"imbsim: error: {error}", file=sys.stderr)
            status = BAD_INPUT
        except KeyboardInterrupt:
            print("imbsim: interrupted", file=sys.stderr)
            status = INTERRUPTED
    if status == INTERRUPTED:
        # A thread in the middle of a long fit cannot be stopped, and Python would wait for it.
        os._exit(status)
    return status


def _refuse_output(error: OSError) -> None:
    if not isinstance(error, BrokenPipeError):  # A reader such as head has all it wants.
        raise InputError(
            f"cannot write to standard output: {error.strerror}. Send the output elsewhere."
        ) from error


@contextmanager
def _never_collected() -> Iterator[None]:
    """Hide the objects made inside the block from the garbage collector.

    Imported modules last as long as the process, so searching them only wastes time.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _serve(given: list[str], out: TextIO, owns_process: bool) -> int:
    with redirect_stdout(out):  # For --help and --version.
        arguments = parse(given)
    # The workers already use every core. A library that loads with one thread also starts faster.
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    serving = command_line.set(shareable_command(["imbsim", *given], Path.cwd()))
    try:
        with _never_collected() if owns_process else nullcontext():
            from simulation_infrastructure.cli.commands import COMMANDS

        return COMMANDS[arguments.command](arguments, out)
    finally:
        command_line.reset(serving)
