"""Runs the imbsim command line: python -X gil=0 main.py --help"""

from simulation_infrastructure.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
