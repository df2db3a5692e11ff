"""The work of ``fit``, ``predict`` and ``explain``."""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TextIO

from bagwise import load, save
from bagwise.cli.arguments import (
    fitting_arguments,
    load_data,
    load_data_for,
    parameters_by_model,
    pipeline,
)
from bagwise.cli.files import check_outputs, staged
from bagwise.cli.options import Fitting, Reading
from bagwise.cli.terminal import progress_bar, say
from bagwise.evaluation import describe_model, explain_table, fit_model, predict_table
from bagwise.lazy import LazyBags, batches
from bagwise.report import explanation_report, write_csv
from bagwise.report.wording import as_settings


def fit(
    source: str,
    reading: Reading,
    name: str,
    fitting: Fitting,
    threshold: float | None,
    output: Path,
) -> None:
    check_outputs([output], [source, reading.labels])
    (params,) = parameters_by_model([name], fitting.settings)
    data = load_data(source, reading, allow_missing=fitting.impute)
    with progress_bar(f"{'Tuning' if fitting.tune else 'Fitting'} {name}"):
        model = fit_model(
            pipeline(name, fitting, data),
            data,
            params=params,
            threshold=threshold,
            **fitting_arguments(fitting, data),
        )
    save(model, output)
    facts = describe_model(model)
    say_positive(facts["positive"])
    if facts["positive"] is None and not facts["multilabel"]:
        say(f"There are {len(facts['classes'])} classes, each fitted against the rest.")
    if facts["tuned"]:
        say(f"Tuning chose {as_settings(facts['tuned'])}.")
    say(f"Saved {name} to {output}.")


def predict(
    model_file: Path, source: str, reading: Reading, threshold: float | None, output: Path | None
) -> None:
    check_outputs([output], [model_file, source, reading.labels])
    model = load(model_file)
    data = load_data_for(model, source, reading, labelled=False)
    with progress_bar("Predicting"):
        table = predict_table(model, data, threshold=threshold)
    with staged(output) as (draft,):
        write_csv(table, draft or sys.stdout)
    say_positive(describe_model(model)["positive"])


def explain(
    model_file: Path,
    source: str,
    reading: Reading,
    threshold: float | None,
    output: Path | None,
    report: Path | None,
) -> None:
    check_outputs([output, report], [model_file, source, reading.labels])
    model = load(model_file)
    data = load_data_for(model, source, reading, labelled=False)
    if report is None and isinstance(data.bags, LazyBags):
        _explain_in_batches(model, data.bags, threshold, output)
        say_positive(describe_model(model)["positive"])
        return
    with progress_bar("Explaining"):
        table = explain_table(model, data, threshold=threshold)
    with staged(output, report) as (csv_draft, report_draft):
        if report_draft:
            page = explanation_report(
                table, title=f"{model_file.name} on {Path(source).name}", model=model, X=data
            )
            report_draft.write_text(page, encoding="utf-8")
        if csv_draft:
            write_csv(table, csv_draft)
    # Someone who asks for the page does not want a row per instance scrolling past.
    if output is None and not (report and sys.stdout.isatty()):
        write_csv(table, sys.stdout)
    say_positive(describe_model(model)["positive"])
    if report:
        say(f"Wrote {report}.")


def _explain_in_batches(
    model: Any, bags: LazyBags, threshold: float | None, output: Path | None
) -> None:
    """A row for every instance on disk may itself be too much to hold."""
    with staged(output) as (draft,), ExitStack() as stack:
        stream: TextIO = sys.stdout
        if draft:
            stream = stack.enter_context(draft.open("w", encoding="utf-8", newline=""))
            stack.enter_context(progress_bar("Explaining"))
        for index, batch in enumerate(batches(bags)):
            table = explain_table(model, batch, threshold=threshold)
            write_csv(table, stream, header=index == 0)


def say_positive(label: object) -> None:
    if label is not None:
        say(f"The positive label is {label!r}.")
