"""imbsim check"""

import tomllib
from argparse import Namespace
from pathlib import Path

from simulation_infrastructure.checking import check_contract
from simulation_infrastructure.cli import DONE, FAILED
from simulation_infrastructure.cli.output import plug_ins_print_to_stderr
from simulation_infrastructure.errors import InputError
from simulation_infrastructure.planning.recipes import make_recipe
from simulation_infrastructure.studies.catalog import ALGORITHMS, DGPS, find
from simulation_infrastructure.studies.entries import Entries


def execute(arguments: Namespace) -> int:
    try:
        params = tomllib.loads(f"params = {{ {arguments.params} }}")["params"]
    except tomllib.TOMLDecodeError:
        raise InputError(
            f"--params must be like 'a = 1, b = \"text\"', got {arguments.params!r}."
        ) from None
    with plug_ins_print_to_stderr():
        params = Entries(Path(), {}).arguments(params)
        recipe = make_recipe(find(arguments.plug_in, DGPS | ALGORITHMS, Path()), params)
        findings = list(check_contract(recipe))
    for check, fault in findings:
        print(f"FAIL  {check}: {fault}" if fault else f"ok    {check}")
    return FAILED if any(finding.fault for finding in findings) else DONE
