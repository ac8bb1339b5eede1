"""steadfit predict"""

import sys
from typing import Annotated

from typer import Option

from steadfit.cli.console import say, say_notes
from steadfit.cli.file_flags import FileFlags
from steadfit.cli.flags import ModelPath, TablePath
from steadfit.errors import InputError


def predict(
    model_path: ModelPath,
    table: TablePath,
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
    from steadfit.cli import inputs, outputs
    from steadfit.inspection.predictions import prediction_frame
    from steadfit.tables.schema import read_new_rows
    from steadfit.tables.writing import check_table_format, write_csv, write_table
    from steadfit.wording import counted

    output = None if output == "-" else output
    outputs.check_outputs({"predictions": output}, {"the model": model_path, "the table": table})
    if output is not None:
        check_table_format(output)
    model, schema = inputs.saved_model(model_path)
    rows = read_new_rows(table, schema, inputs.read_options(file), id_column=id_column)
    say_notes(rows.notes)
    predictions = prediction_frame(model, rows.frame)
    if rows.ids is not None:
        if rows.ids.name in predictions:
            raise InputError(f"The id column cannot be {rows.ids.name!r}: an output has that name.")
        predictions.insert(0, rows.ids.name, rows.ids)
    if output is None:
        write_csv(predictions, sys.stdout)
    else:
        write_table(predictions, output)
        say(f"Wrote {counted(len(predictions), 'prediction')} to {output}.")
