"""steadfit predict"""

import sys
from typing import Annotated, Any

from typer import Option

from steadfit.cli.console import say, say_notes
from steadfit.cli.flags import FileFlags, Model, Table
from steadfit.errors import InputError


def predict(
    model_path: Model,
    table: Table,
    *,
    output: Annotated[
        str | None,
        Option("--output", "-o", metavar="FILE", help="A .csv, .tsv, .xlsx or .parquet file."),
    ] = None,
    id_column: Annotated[
        str | None,
        Option("--id", metavar="COL", help="A column to carry through. [default: as in training]"),
    ] = None,
    file: FileFlags,
) -> None:
    """Predict each row of a table, as CSV on stdout.

    Columns are found by name, and those that the model does not need are ignored.
    """
    import pandas as pd

    from steadfit.auto.wording import counted
    from steadfit.cli import inputs, outputs
    from steadfit.io.schema import read_new_rows
    from steadfit.io.writing import check_table_format, write_csv, write_table

    output = None if output == "-" else output
    outputs.check_outputs({"predictions": output}, {"the model": model_path, "the table": table})
    if output is not None:
        check_table_format(output)
    model, schema = inputs.saved_model(model_path)
    rows = read_new_rows(table, schema, inputs.read_options(file), id_column=id_column)
    say_notes(rows.notes)
    predictions = pd.DataFrame(_predictions(model, rows.frame))
    if rows.ids is not None:
        if rows.ids.name in predictions:
            raise InputError(f"The id column cannot be {rows.ids.name!r}: an output has that name.")
        predictions.insert(0, rows.ids.name, rows.ids)
    if output is None:
        write_csv(predictions, sys.stdout)
    else:
        write_table(predictions, output)
        say(f"Wrote {counted(len(predictions), 'prediction')} to {output}.")


def _predictions(model: Any, frame: Any) -> dict[str, Any]:
    knows_names = hasattr(getattr(model, "preparation_", model), "feature_names_in_")
    X = frame if knows_names else frame.to_numpy()
    columns = {"prediction": model.predict(X)}
    if hasattr(model, "predict_proba"):
        chances = dict(zip(model.classes_.tolist(), model.predict_proba(X).T, strict=True))
        # Ordered classes are easier to read from lowest to highest.
        levels = getattr(getattr(model, "model_", model), "levels_", model.classes_).tolist()
        columns |= {f"probability_{level}": chances[level] for level in levels if level in chances}
    return columns
