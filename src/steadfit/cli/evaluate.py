"""steadfit evaluate"""

from dataclasses import replace
from typing import Annotated

from typer import Option

from steadfit.cli.console import say_notes
from steadfit.cli.file_flags import FileFlags
from steadfit.cli.flags import Json, ModelPath, Report, TablePath, share_option
from steadfit.errors import InputError


def evaluate(
    model_path: ModelPath,
    table: TablePath,
    *,
    target: Annotated[
        str | None,
        Option(metavar="COL", help="The column of true values. [default: as in training]"),
    ] = None,
    group: Annotated[
        str | None,
        Option(metavar="COL", help="A site, subject or year: intervals resample whole groups."),
    ] = None,
    by: Annotated[
        list[str] | None,
        Option(metavar="COL", help="Also score each value of this column. Repeat for more."),
    ] = None,
    weight: Annotated[str | None, Option(metavar="COL", help="How much each row counts.")] = None,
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
    as_json: Json = False,
    report: Report = None,
    file: FileFlags,
) -> None:
    """Score a saved model on a table whose target is known, with an interval on every figure."""
    from steadfit.cli import inputs, outputs, results
    from steadfit.cli.settings import parsed_costs
    from steadfit.evaluation import evaluation
    from steadfit.tables.schema import read_new_rows

    outputs.check_outputs({"the report": report}, {"the model": model_path, "the table": table})
    model, schema = inputs.saved_model(model_path)
    if schema.target is None and target is None:
        raise InputError(
            f"{model_path} was saved from Python, so name the column of true values: --target COL."
        )
    if schema.target is None and schema.unnamed_columns and target and target.isdecimal():
        names = list(schema.unnamed_columns)  # the model's own; the target stands among them
        names.insert(int(target) - 1, "target")
        schema = replace(schema, unnamed_columns=tuple(names))
    rows = read_new_rows(
        table,
        schema,
        inputs.read_options(file),
        with_target=True,
        target=target,
        extra={"group": group, "weight": weight, **{f"by {name}": name for name in by or ()}},
    )
    scored = evaluation.evaluate(
        model,
        rows.frame,
        rows.target,
        groups=rows.extra.get("group"),
        by=[rows.extra[f"by {name}"] for name in by or ()],
        sample_weight=rows.extra.get("weight"),
        positive=positive,
        threshold=threshold,
        costs=None if costs is None else parsed_costs(costs),
    )
    say_notes([*rows.notes, *scored.remarks])
    if as_json:
        results.print_json(scored, rows.notes)
    else:
        results.print_evaluation(scored)
    if report is not None:
        outputs.write_report(report, model, scored, table, rows.notes)
