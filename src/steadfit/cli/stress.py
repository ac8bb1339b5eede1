"""steadfit stress"""

from typing import Annotated

from typer import Option

from steadfit.cli.console import collecting_warnings, say, say_notes
from steadfit.cli.flags import (
    FileFlags,
    Json,
    ModelPath,
    Report,
    TablePath,
    TargetFlags,
    Weight,
    share_option,
)
from steadfit.core.errors import InputError


def stress(
    model_path: ModelPath,
    table: TablePath,
    *,
    change: Annotated[
        list[str] | None,
        Option(
            metavar="COL=CHANGE",
            help="Such as income=-20%, age=+5 or region=north. Repeat for more.",
        ),
    ] = None,
    tolerance: Annotated[
        list[str] | None,
        Option(
            metavar="COL=SIZE", help="Such as chol=20, income=+10% or job=any. Repeat for more."
        ),
    ] = None,
    share: Annotated[
        float | None,
        share_option("The share of rows that may be off: 0.1 or 10%. [default: all]"),
    ] = None,
    rank: Annotated[
        bool, Option("--rank", help="Rank the columns, even if the model has its own tolerances.")
    ] = False,
    truth: TargetFlags,
    weight: Weight = None,
    output: Annotated[
        str | None,
        Option("--output", "-o", metavar="FILE", help="Write the changed or the worst rows."),
    ] = None,
    as_json: Json = False,
    report: Report = None,
    file: FileFlags,
) -> None:
    """Say what a change, or an error, in some columns would do.

    With --change, it predicts the changed rows. With --tolerance, it finds the worst that errors
    of that size can do. With neither, it takes the tolerances that the model was trained against;
    if it has none, it ranks the columns by the harm of an error in each.
    """
    from steadfit.cli import inputs, outputs, stress_tests
    from steadfit.core.wording import counted
    from steadfit.tables.writing import check_table_format, write_table

    if change and (tolerance or share is not None):
        other = "--tolerance" if tolerance else "--share"
        raise InputError(f"--change and {other} ask different questions; run one at a time.")
    if rank and (change or tolerance):
        other = "--change" if change else "--tolerance"
        raise InputError(f"--rank and {other} ask different questions; run one at a time.")
    written = {"the report": report, "the worst rows": output}
    outputs.check_outputs(written, {"the model": model_path, "the table": table})
    if output is not None:
        check_table_format(output)
    model, schema = inputs.saved_model(model_path)
    outputs.check_not_data(output, schema, "the worst rows")
    test = stress_tests.StressTest(model, schema, change or [], tolerance or [], share, rank)
    if output is not None and test.ranks:
        raise InputError("--output needs --change or --tolerance, to have rows to write.")
    request = {"with_target": "if present", "extra": {"weight": weight}}
    rows = inputs.labelled_table(table, model, schema, truth, file, **request)
    say_notes(rows.notes)
    with collecting_warnings() as warned:
        result, said = test.run(rows)
        say_notes(said)
        if output is not None:
            write_table(frame := test.written_rows(result, rows), output)
            say(f"Wrote {counted(len(frame), 'row')} to {output}.")
    notes = [*rows.notes, *warned, *said]
    if as_json:
        outputs.print_json(result, notes)
    else:
        outputs.print_text(*stress_tests.text_blocks(result))
    if report is not None:
        outputs.write_report(report, model, result, table, notes)
