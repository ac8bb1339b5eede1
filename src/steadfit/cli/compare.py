"""steadfit compare"""

from steadfit.cli.console import say_notes
from steadfit.cli.file_flags import TrainingFileFlags
from steadfit.cli.flags import Json, MethodFlags, ProblemFlags, Report, TablePath


def compare(
    table: TablePath,
    *,
    problem: ProblemFlags,
    as_json: Json = False,
    report: Report = None,
    how: MethodFlags,
    file: TrainingFileFlags,
) -> None:
    """Test a method against tuned baselines, and find the shape that the table needs.

    All get the same repeated splits. Privileged columns and judgements face a shuffled copy.
    """
    from steadfit.cli import inputs, outputs, results, study

    study.check_flags(how)
    outputs.check_outputs({"the report": report}, {"the table": table})
    training = inputs.training_table(table, problem, file)
    with study.workers(how):
        comparison = study.compared(training.problem, how)
        say_notes(comparison.remarks)
        if as_json:
            results.print_json(comparison, training.schema.notes)
        else:
            results.print_comparison(comparison)
        if report is not None:
            model = study.fitted(training.problem, how)
            outputs.write_report(report, model, comparison, table, training.schema.notes)
