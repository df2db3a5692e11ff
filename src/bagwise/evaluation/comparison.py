"""Whether two models differ by more than chance."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from bagwise.evaluation.result import Evaluation


def compare(results: Sequence[Evaluation]) -> pd.DataFrame:
    """Test every pair of models for a difference in accuracy on the same folds.

    Training sets overlap, so the folds' differences are not independent, and a plain paired
    t-test finds differences that are not there. With k folds in all, the corrected test takes
    the variance of their mean to be (1/k + n_test/n_train) s² instead of s²/k.

    One test set has no spread between folds. It gets the exact sign test over the bags on which
    the models differ, which is McNemar's test, or over groups if there are any.

    Parameters
    ----------
    results : sequence of Evaluation
        From the same data, folds, repeats and seed.

    Returns
    -------
    DataFrame
        A row per pair, best models first: ``model`` (the more accurate), ``rival``, their
        ``difference``, the ``test``, its two-sided ``p_value``, and ``p_adjusted``, which is
        Holm's correction for the number of pairs.

    References
    ----------
    Nadeau and Bengio (2003). Inference for the generalization error. Machine Learning 52.

    Examples
    --------
    >>> from bagwise import evaluate
    >>> from bagwise.datasets import make_bags
    >>> data = make_bags(40, random_state=0)
    >>> results = [evaluate(name, data, folds=4) for name in ("bag-misvm", "instance-misvm")]
    >>> compare(results)["test"].tolist()
    ['corrected t-test']
    """
    ranked = sorted(results, key=lambda result: -result.accuracy)
    rows = [
        (one.model, other.model, one.accuracy - other.accuracy, *_paired_test(one, other))
        for one, other in combinations(ranked, 2)
    ]
    table = pd.DataFrame(rows, columns=["model", "rival", "difference", "test", "p_value"])
    return table.assign(p_adjusted=holm(table["p_value"].to_numpy(dtype=float)))


def corrected_t_test(differences: np.ndarray, test_to_train: float) -> float:
    """The two-sided p-value of a mean difference between folds whose training sets overlap."""
    variance = (1 / len(differences) + test_to_train) * differences.var(ddof=1)
    return float(2 * stats.t.sf(abs(differences.mean()) / np.sqrt(variance), len(differences) - 1))


def holm(p_values: np.ndarray) -> np.ndarray:
    """Adjust p-values so that the chance of any false finding stays below the level."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def _paired_test(one: Evaluation, other: Evaluation) -> tuple[str, float]:
    if not (one._sizes == other._sizes and np.array_equal(one._tested, other._tested)):
        raise ValueError(
            f"{one.model} and {other.model} were not tested on the same folds; "
            "evaluate both on the same data with the same folds, repeats and seed."
        )
    differences = (one.folds["accuracy"] - other.folds["accuracy"]).to_numpy()
    if np.ptp(differences) > 1e-12:
        test_to_train = one.folds["n_test"].sum() / one.folds["n_train"].sum()
        return "corrected t-test", corrected_t_test(differences, test_to_train)
    # With no spread the t statistic is infinite or undefined, however few the bags.
    leads = np.bincount(one._units[one._tested], one._right - other._right).round(9)
    wins, losses = (leads > 0).sum(), (leads < 0).sum()
    return "sign test", float(min(1, 2 * stats.binom.cdf(min(wins, losses), wins + losses, 0.5)))
