"""The two reports. Each is one HTML page with no script and nothing to fetch."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from bagwise.evaluation import Evaluation, compare
from bagwise.parameters import check_integer
from bagwise.report import plots, wording
from bagwise.report.evidence import Evidence
from bagwise.report.heat import heat_grid
from bagwise.report.pictures import drawn, painted

N_MISTAKES = 12
N_TOP_INSTANCES = 10
N_PROFILE_BARS = 40
N_OPEN = 3


def evaluation_report(
    results: Evaluation | Sequence[Evaluation], *, title: str = "Evaluation"
) -> str:
    """The page of ``bagwise evaluate --report``, as HTML.

    Parameters
    ----------
    results : Evaluation, or several from the same folds

    Examples
    --------
    >>> from bagwise import evaluate
    >>> from bagwise.datasets import make_bags
    >>> page = evaluation_report(evaluate("bag-misvm", make_bags(20, random_state=0), folds=2))
    >>> page.splitlines()[0]
    '<!doctype html>'
    """
    results = plots.as_list(results)
    if not results:
        raise ValueError("There are no results to report.")
    comparison = compare(results)
    height = max(3.7, 0.36 * len(results) + 0.8)
    has_roc = not all(np.isnan(result.auc) for result in results)
    return _render(
        "evaluation.html",
        title=title,
        first=results[0],
        figures=wording.figure_rows(results),
        notes=[wording.spread_note(results[0]), *filter(None, map(wording.tuning_note, results))],
        comparison=wording.comparison_rows(comparison) if len(comparison) else None,
        accuracy_plot=drawn(plots.plot_accuracy, results, 5, height),
        roc_plot=drawn(plots.plot_roc, results, 5, height) if has_roc else None,
        models=[_model_part(result) for result in results],
    )


def explanation_report(
    table: pd.DataFrame,
    *,
    title: str = "Explanation",
    max_bags: int = 2000,
    model: Any = None,
    X: Any = None,
) -> str:
    """The page of ``bagwise explain --report``, as HTML.

    Parameters
    ----------
    table : DataFrame
        From `explain_table`. With several labels, a bag is listed for each label it was given,
        or else for the one that came closest.
    max_bags : int, default=2000
        How many to list, from the highest score. The page says if there are more.
    model, X : optional
        What the table was made from. For images or documents, each witness is then shown in place.

    Examples
    --------
    >>> from bagwise.datasets import make_bags
    >>> from bagwise.evaluation import explain_table, fit_model
    >>> data = make_bags(20, random_state=0)
    >>> explanation_report(explain_table(fit_model("bag-misvm", data), data)).count("<details")
    20
    """
    max_bags = check_integer("max_bags", max_bags)
    if table.empty:
        raise ValueError("There are no bags to report.")
    evidence = Evidence(model, X)
    n_labels = table["label"].nunique()
    is_multilabel = n_labels > 1 and table.groupby("bag")["label"].nunique().max() > 1
    if is_multilabel:
        best = table.groupby("bag")["bag_score"].transform("max")
        table = table[(table["bag_prediction"] == 1) | (table["bag_score"] == best)]
    # As a column: pandas takes an array of one number for a list of one key.
    by_entry = table.assign(entry=plots.entry_numbers(table)).groupby("entry")
    heads = by_entry.first().sort_values("bag_score", ascending=False, kind="stable")
    is_called = heads["bag_prediction"] == (1 if is_multilabel else heads["label"])
    verdicts = heads["bag_prediction"].astype(str)
    if is_multilabel:
        verdicts = heads["label"].astype(str).where(is_called, "no label")

    # One scale for the page, so that bags can be compared. A few very low scores do not set it.
    scores = table["score"][np.isfinite(table["score"])]
    scale = (low := scores.quantile(0.01), max(scores.max(), low + 1e-9))
    bags = [
        _bag_part(by_entry.get_group(number), scale, evidence)
        | {"verdict": verdicts[number], "is_called": is_called[number]}
        for number in heads.index[:max_bags]
    ]
    return _render(
        "explanation.html",
        title=title,
        n_bags=table["bag"].nunique(),
        n_entries=len(heads),
        n_open=N_OPEN if evidence.items is None else len(bags),
        positive=heads["label"].iloc[0] if n_labels == 1 else None,
        verdicts=verdicts.value_counts().to_dict(),
        columns=set(table.columns),
        overview=drawn(plots.plot_bag_scores, table, 10, 3),
        scale=scale,
        colour_bar=painted(np.linspace(*scale, 128)[None], *scale),
        bags=bags,
    )


def _model_part(result: Evaluation) -> dict[str, Any]:
    mistakes, (n_rows, n_columns) = result.mistakes, result.confusion.shape
    width, height = np.clip([1.8 + 0.36 * n_columns, 1.2 + 0.3 * n_rows], (4, 3.2), 10)
    if "label" in mistakes:
        width = 5
    return {
        "name": result.model,
        "confusion_plot": drawn(plots.plot_confusion, result, width, height),
        "is_wide": width > 6,
        "mistakes": mistakes.head(N_MISTAKES).to_dict("records"),
        "n_mistakes": len(mistakes),
    }


def _bag_part(rows: pd.DataFrame, scale: tuple[float, float], evidence: Evidence) -> dict[str, Any]:
    """What the template's macro shows of one bag."""
    low, high = scale
    order = np.argsort(rows["rank"].to_numpy())
    shares = ((rows["score"].to_numpy()[order] - low) / (high - low)).clip(0, 1)
    top = rows.iloc[order[:N_TOP_INSTANCES]].to_dict("records")
    evenly = np.linspace(0, len(rows) - 1, min(len(rows), N_PROFILE_BARS)).round().astype(int)
    grid = heat_grid(rows)
    return {
        "size": len(rows),
        "top": [row | {"share": share} for row, share in zip(top, shares, strict=False)],
        "profile": shares[evenly].tolist(),
        **evidence.of(top[0]),
        "grid": grid,
        "heat_map": None if grid is None else painted(grid.scores, low, high),
    }


def _render(template: str, **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader("bagwise.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["score"] = _score
    return environment.get_template(template).render(values)


def _score(value: float) -> str:
    is_plain = value == 0 or 0.001 <= abs(value) < 1e5
    return format(value, ".3f" if is_plain else ".1e").replace("-", "−")
