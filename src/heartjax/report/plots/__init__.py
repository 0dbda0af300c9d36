"""Each figure of the reports. All return a matplotlib figure, and draw on `ax` if it is given."""

from heartjax.report.plots.assessments import candidates, group_scores
from heartjax.report.plots.curves import convergence, diversity, pareto
from heartjax.report.plots.predictions import (
    calibration,
    confusion,
    decision_curve,
    predicted_values,
    roc,
)
from heartjax.report.plots.ranks import critical_difference
from heartjax.report.plots.searches import score_by_size, selection_frequency
from heartjax.report.plots.spreads import box_plot, sensitivity
from heartjax.report.plots.tables import bars, heat_map, lines

__all__ = [
    "bars",
    "box_plot",
    "calibration",
    "candidates",
    "confusion",
    "convergence",
    "critical_difference",
    "decision_curve",
    "diversity",
    "group_scores",
    "heat_map",
    "lines",
    "pareto",
    "predicted_values",
    "roc",
    "score_by_size",
    "selection_frequency",
    "sensitivity",
]
