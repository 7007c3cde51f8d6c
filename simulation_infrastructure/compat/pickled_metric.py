"""The class that 94f323b pickled as the objective of a cut or a rule, inside a saved model."""

from typing import Any

from simulation_infrastructure.metrics.lookup import resolve_metrics


class Metric:
    def __setstate__(self, state: dict[str, Any]) -> None:
        """Become today's metric of the same name or function."""
        (current,) = resolve_metrics([state["function"] or state["name"]])
        self.__class__, self.__dict__ = type(current), dict(vars(current))  # type: ignore[assignment]
