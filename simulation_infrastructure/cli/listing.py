"""imbsim list"""

import inspect
from argparse import Namespace

from simulation_infrastructure.cli import DONE
from simulation_infrastructure.metrics.catalog import BUILT_IN as METRICS
from simulation_infrastructure.planning.building import SUPPLIED
from simulation_infrastructure.planning.recipes import parameters_of
from simulation_infrastructure.published import STUDIES
from simulation_infrastructure.studies.catalog import ALGORITHMS, DGPS


def execute(_: Namespace) -> int:
    print("Studies")
    for name, study in STUDIES.items():
        print(f"  {name:17}{study.summary}")
    for title, kinds in (("DGPs", DGPS), ("Algorithms", ALGORITHMS)):
        print(f"\n{title}")
        for name, kind in kinds.items():
            summary = (inspect.getdoc(kind) or "").partition("\n")[0]
            print(f"  {name}({_parameters(kind)})\n      {summary}")
    print("  A+B puts B over A, as in Resampling+TIR. Any other is module:Class or file.py:Class.")
    print("\nMetrics")
    for name, metric in METRICS.items():
        listed = ",".join(f"{key}={value:g}" for key, value in metric.arguments.items())
        way = (
            f"{metric.better} is better"
            if isinstance(metric.better, str)
            else f"ideally {metric.better:g}"
        )
        print(f"  {name + f'({listed})' * bool(listed):23}{metric.meaning}; {way}")
    return DONE


def _parameters(kind: type) -> str:
    return ", ".join(
        "base=LR" if name == "base" else f"{name}={parameter.default!r}"
        for name, parameter in parameters_of(kind)[0].items()
        if name not in SUPPLIED
    )
