"""Results for people: plots, self-contained pages, and CSV that is safe in a spreadsheet."""

from bagwise.report.pages import evaluation_report, explanation_report
from bagwise.report.plots import (
    plot_accuracy,
    plot_bag_scores,
    plot_confusion,
    plot_heat_map,
    plot_instance_scores,
    plot_roc,
)
from bagwise.report.spreadsheet import write_csv

__all__ = [
    "evaluation_report",
    "explanation_report",
    "plot_accuracy",
    "plot_bag_scores",
    "plot_confusion",
    "plot_heat_map",
    "plot_instance_scores",
    "plot_roc",
    "write_csv",
]
