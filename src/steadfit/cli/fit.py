"""steadfit fit"""

from typing import Annotated

from typer import Option

from steadfit.cli.console import printable, say, say_notes
from steadfit.cli.flags import MethodFlags, ProblemFlags, Report, TablePath, TrainingFileFlags
from steadfit.core.errors import InputError


def fit(
    table: TablePath,
    *,
    output: Annotated[
        str, Option("--output", "-o", metavar="MODEL", help="Where to write the model.")
    ],
    problem: ProblemFlags,
    report: Report = None,
    how: MethodFlags,
    file: TrainingFileFlags,
) -> None:
    """Train a model on a table, and save it.

    With --report, it is also compared with baselines on held-out rows, and refitted on resamples.
    """
    from steadfit.cli import inputs, outputs, study
    from steadfit.model_files.files import save_with_schema

    study.check_flags(how)
    for flag, value in {
        "--repeats": how.repeats,
        "--shapes": how.shapes,
        "--resamples": how.resamples,
    }.items():
        if value is not None and report is None:
            raise InputError(f"{flag} is for a report; add --report FILE.html.")
    written = {"the model": output, "the report": report}
    training, settings, notes = inputs.training_inputs(table, problem, how, file, written)
    with study.workers(how):
        model = study.fitted(training.problem, how, **settings)
        say_notes(model.estimator_.notes_)
        # Saved first, so that a fault in the longer comparison does not cost the model.
        save_with_schema(model, training.schema_for(model), output)
        say(f"Wrote the model to {output}.")
        if report is None:
            return
        comparison = study.compared(training.problem, how, **settings)
        refits = study.resampled(model, training.problem, how)
    outputs.write_report(report, model, comparison, table, notes, refits)
    outputs.print_results(comparison)
    if refits is not None:
        print(printable(str(refits)))
