"""steadfit adapt"""

import json
from dataclasses import asdict
from typing import Annotated

from typer import Option

from steadfit.cli.console import collecting_warnings, progress, say, say_notes
from steadfit.cli.flags import FileFlags, Json, ModelPath, Report, TablePath, TargetFlags, Weight


def adapt(
    model_path: ModelPath,
    table: TablePath,
    *,
    output: Annotated[
        str, Option("--output", "-o", metavar="NEW", help="Where to write the new model.")
    ],
    truth: TargetFlags,
    group: Annotated[
        str | None, Option(metavar="COL", help="The subject, whose rows are held out together.")
    ] = None,
    weight: Weight = None,
    as_json: Json = False,
    report: Report = None,
    file: FileFlags,
) -> None:
    """Make a model for a new site, from a few of its labelled rows.

    Says what changed, and whether that helped on rows that were held out.
    """
    from steadfit.cli import inputs, outputs
    from steadfit.model_files.files import save_with_schema
    from steadfit.outcomes.labels import plain_labels
    from steadfit.preparation.tasks import checked_groups, checked_weights, rows_with_target
    from steadfit.shift import adaptation

    files = {"the old model": model_path, "the table": table}
    outputs.check_outputs({"the model": output, "the report": report}, files)
    model, schema = inputs.saved_model(model_path)
    read_as = inputs.with_subjects(model, schema)
    extra = {"group": group, "weight": weight}
    rows = inputs.labelled_table(table, model, read_as, truth, file, extra=extra)
    frame, left_out = rows_with_target(rows.frame, *rows.targets)
    say_notes(notes := [*rows.notes, *left_out])
    y = frame[rows.targets].apply(plain_labels)[rows.target]
    y.attrs = frame.attrs
    X, groups = frame.drop(columns=rows.target), None
    if group:
        groups = checked_groups(rows.extra["group"][frame.index])
    elif (found := inputs.subjects_in(rows)) is not None and found[frame.index].nunique() > 1:
        groups = found[frame.index]
    weights = checked_weights(rows.extra["weight"][frame.index]) if weight else None
    with progress("Adapting the model"), collecting_warnings() as warned:
        new = adaptation.adapt(model, X, y, weights, groups=groups)
    save_with_schema(new, schema, output)
    say(f"Wrote the model to {output}.")
    account, notes = new.adaptation_, [*notes, *warned]
    if as_json:
        print(json.dumps(asdict(account) | {"notes": [*notes, *account.notes]}, indent=2))
    else:
        outputs.print_text(account.notes)
    if report is not None:
        outputs.write_report(report, new, account, table, notes)
