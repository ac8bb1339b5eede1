"""steadfit check"""

from typing import Annotated

from typer import Exit, Option

from steadfit.cli.console import say_notes
from steadfit.cli.flags import FileFlags, Json, ModelPath, Report, TablePath, share_option

ALARM = 3
_MOST_PRINTED = 20


def check(
    model_path: ModelPath,
    table: TablePath,
    *,
    fail_on_alarm: Annotated[
        bool, Option("--fail-on-alarm", help=f"Exit with status {ALARM} if the alarm sounds.")
    ] = False,
    false_alarms: Annotated[
        float, share_option("The share of unshifted batches that may raise the alarm.")
    ] = 0.05,
    as_json: Json = False,
    report: Report = None,
    file: FileFlags,
) -> None:
    """Say which columns of a new batch have moved since training.

    It needs no labels, and reads a table of any length in parts.
    """
    from steadfit.cli import inputs, outputs
    from steadfit.shift.check import BatchChecker
    from steadfit.tables.schema import read_new_chunks

    outputs.check_outputs({"the report": report}, {"the model": model_path, "the table": table})
    model, schema = inputs.saved_model(model_path)
    checker, notes = BatchChecker(model, false_alarms), []
    for rows in read_new_chunks(table, schema, inputs.read_options(file)):
        checker.add(inputs.model_inputs(model, rows.frame, schema))
        notes += rows.notes
    checked = checker.result()
    say_notes(notes := notes + checked.notes)
    if as_json:
        outputs.print_json(checked, notes)
    else:
        shown = checked.table()[: max(_MOST_PRINTED, len(checked.moved))]
        rest = len(checked.columns) - len(shown)
        more = [f"The other {rest:,} raise no alarm; --json lists them."] * bool(rest)
        outputs.print_text([checked.verdict], shown, [*more, *checked.consequences])
    if report is not None:
        outputs.write_report(report, model, checked, table, notes)
    if fail_on_alarm and checked.alarm:
        raise Exit(ALARM)
