"""steadfit evaluate"""

from typing import Annotated

from typer import Option

from steadfit.cli.console import say_notes
from steadfit.cli.file_flags import FileFlags
from steadfit.cli.flags import Json, ModelPath, Report, TablePath
from steadfit.errors import InputError


def evaluate(
    model_path: ModelPath,
    table: TablePath,
    *,
    target: Annotated[
        str | None,
        Option(metavar="COL", help="The column of true values. [default: as in training]"),
    ] = None,
    as_json: Json = False,
    report: Report = None,
    file: FileFlags,
) -> None:
    """Score a saved model on a table whose target is known."""
    from steadfit.cli import inputs, outputs, results
    from steadfit.evaluation import evaluation
    from steadfit.tables.schema import read_new_rows

    outputs.check_outputs({"the report": report}, {"the model": model_path, "the table": table})
    model, schema = inputs.saved_model(model_path)
    if schema.target is None:
        raise InputError(
            f"{model_path} was saved from Python, so it does not record its task or target. "
            "Score it in Python, or train with `steadfit fit`."
        )
    rows = read_new_rows(table, schema, inputs.read_options(file), with_target=True, target=target)
    scored = evaluation.evaluate(model, rows.frame)
    say_notes([*rows.notes, *scored.problem.notes])
    if as_json:
        results.print_json(scored, rows.notes)
    else:
        results.print_evaluation(scored)
    if report is not None:
        outputs.write_report(report, model, scored, table, rows.notes)
