"""The metrics, which score an algorithm's labels and posteriors on test rows."""

from simulation_infrastructure.metrics.functions import gm, iloss, imb

__all__ = ["gm", "iloss", "imb"]
