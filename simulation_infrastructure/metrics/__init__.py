"""Counts and posteriors in, numbers out."""

from simulation_infrastructure.metrics.functions import gm, iloss, imb

__all__ = ["gm", "iloss", "imb"]
