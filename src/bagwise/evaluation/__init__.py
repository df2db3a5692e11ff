"""All that the commands do: fit, predict, explain, cross-validate and compare."""

from bagwise.evaluation.comparison import compare
from bagwise.evaluation.fitting import fit_model
from bagwise.evaluation.pipeline import make_model
from bagwise.evaluation.result import Evaluation
from bagwise.evaluation.studies import evaluate, evaluate_fitted
from bagwise.evaluation.tables import explain_table, predict_table
from bagwise.evaluation.wrappers import describe_model

__all__ = [
    "Evaluation",
    "compare",
    "describe_model",
    "evaluate",
    "evaluate_fitted",
    "explain_table",
    "fit_model",
    "make_model",
    "predict_table",
]
