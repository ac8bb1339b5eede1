"""steadfit evaluate"""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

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
    share_option,
)

if TYPE_CHECKING:
    from steadfit.tables.schema import Schema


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
    horizon: Horizon = None,
    points: Annotated[bool, Option("--points", help="Also score its card of points.")] = False,
    as_json: Json = False,
    report: Report = None,
    file: FileFlags,
) -> None:
    """Score a saved model on a table whose target is known, with an interval on every figure."""
    import pandas as pd

    from steadfit.cli import inputs, outputs
    from steadfit.evaluation import evaluation
    from steadfit.preparation.subjects import repeats_in

    outputs.check_outputs({"the report": report}, {"the model": model_path, "the table": table})
    model, schema = inputs.saved_model(model_path)
    target = truth.target
    if schema.target is None and schema.unnamed_columns and target and target.isdecimal():
        names = list(schema.unnamed_columns)  # the model's own; the target stands among them
        names.insert(int(target) - 1, "target")
        schema = replace(schema, unnamed_columns=tuple(names))
    rows = inputs.labelled_table(
        table,
        model,
        replace(schema, id_column=_subject_column(model, schema)),
        truth,
        file,
        extra={"group": group, "weight": weight, **{f"by {name}": name for name in by or ()}},
    )
    groups, ids = rows.extra.get("group"), rows.ids
    if groups is None and ids is not None and (found := repeats_in(str(ids.name), ids.to_numpy())):
        groups = pd.Series(found.codes, ids.index, name=ids.name)
    scored = evaluation.evaluate(
        model,
        rows.frame,
        rows.target,
        groups=groups,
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


def _subject_column(model: Any, schema: "Schema") -> str | None:
    """The column of the training table that said whose row it is, which no model reads."""
    import numpy as np

    from steadfit.preparation.subjects import names_subjects

    names = [getattr(model, "group_name_", None), *getattr(model, "feature_names_in_", [])]
    unread = (str(name) for name in names if name and name not in schema.kinds)
    any_ids = np.arange(10.0)
    return next((name for name in unread if names_subjects(name, any_ids)), schema.id_column)
