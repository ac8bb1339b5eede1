"""steadfit evaluate"""

from typing import Annotated

from typer import Option

from steadfit.cli.console import say_notes
from steadfit.cli.flags import (
    FileFlags,
    Horizon,
    Json,
    ModelPath,
    Report,
    TablePath,
    TargetFlags,
    Weight,
    share_option,
)


def evaluate(
    model_path: ModelPath,
    table: TablePath,
    *,
    truth: TargetFlags,
    group: Annotated[
        str | None,
        Option(metavar="COL", help="A site, subject or year: intervals resample whole groups."),
    ] = None,
    by: Annotated[
        list[str] | None,
        Option(metavar="COL", help="Also score each value of this column. Repeat for more."),
    ] = None,
    weight: Weight = None,
    positive: Annotated[
        str | None,
        Option(metavar="LABEL", help="The class that counts as a case. [default: the model's]"),
    ] = None,
    threshold: Annotated[
        float | None,
        share_option("Try flagging rows above this probability. [default: the model's]"),
    ] = None,
    costs: Annotated[
        str | None,
        Option(metavar="FP,FN", help="Try the threshold that these costs of the two errors imply."),
    ] = None,
    horizon: Horizon = None,
    points: Annotated[bool, Option("--points", help="Also score its card of points.")] = False,
    as_json: Json = False,
    report: Report = None,
    file: FileFlags,
) -> None:
    """Score a saved model on a table whose target is known, with an interval on every figure."""
    from steadfit.cli import inputs, outputs
    from steadfit.evaluation import evaluation

    outputs.check_outputs({"the report": report}, {"the model": model_path, "the table": table})
    model, schema = inputs.saved_model(model_path)
    rows = inputs.labelled_table(
        table,
        model,
        inputs.with_subjects(model, schema),
        truth,
        file,
        extra={"group": group, "weight": weight, **{f"by {name}": name for name in by or ()}},
    )
    scored = evaluation.evaluate(
        model,
        rows.frame,
        rows.target,
        groups=rows.extra["group"] if group else inputs.subjects_in(rows),
        by=[rows.extra[f"by {name}"] for name in by or ()],
        sample_weight=rows.extra.get("weight"),
        positive=positive,
        threshold=threshold,
        horizon=horizon,
        points=points,
        costs=None if costs is None else inputs.parsed_costs(costs),
    )
    say_notes([*rows.notes, *scored.remarks])
    if as_json:
        outputs.print_json(scored, rows.notes)
    else:
        outputs.print_results(scored)
    if report is not None:
        outputs.write_report(report, model, scored, table, rows.notes)
