"""`python -m imbsim` is the command `imbsim`."""

import os
import sys

from simulation_infrastructure.cli import main

if __name__ == "__main__":
    # Python searches the working folder first, where a user's own algorithms/ would hide ours.
    if sys.path[0] == os.getcwd() != os.path.dirname(os.path.dirname(__file__)):
        del sys.path[0]
    raise SystemExit(main())
