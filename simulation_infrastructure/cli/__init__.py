"""The command line. Nothing heavy is imported until the arguments have been understood."""

import os
import shlex
import sys
from collections.abc import Sequence

from simulation_infrastructure.cli.arguments import parse
from simulation_infrastructure.errors import InputError, command_line

DONE, FAILED, BAD_INPUT, INTERRUPTED = 0, 1, 2, 130


def main(argv: Sequence[str] | None = None) -> int:
    given = list(sys.argv[1:] if argv is None else argv)
    arguments = parse(given)
    # The workers are the parallelism. Set before the libraries load, this also starts them faster.
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    serving = command_line.set(shlex.join(["imbsim", *given]))
    try:
        from simulation_infrastructure.cli.commands import COMMANDS

        status = COMMANDS[arguments.command](arguments)
        sys.stdout.flush()
    except InputError as error:
        print(f"imbsim: error: {error}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        print("imbsim: interrupted", file=sys.stderr)
        status = INTERRUPTED
    except BrokenPipeError:  # The reader, such as head, has all it wants.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return DONE
    finally:
        command_line.reset(serving)
    if status == INTERRUPTED:
        # A thread in the middle of a long fit cannot be stopped, and Python would wait for it.
        sys.stderr.flush()
        os._exit(status)
    return status
