"""Counts and posteriors in, numbers out."""

from simulation_infrastructure.metrics.recalls import gm, iloss, imb

__all__ = ["gm", "iloss", "imb"]
