"""What a command writes: results on stdout, and files, which are checked before it starts work."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from steadfit.cli.console import printable, progress, say
from steadfit.cli.flags import may_overwrite
from steadfit.core.errors import InputError
from steadfit.evaluation.results import paragraphs
from steadfit.tables.schema import Schema, column_names
from steadfit.tables.sources import STANDARD_INPUT, as_path
from steadfit.tables.writing import check_replaceable, refusal


def check_outputs(outputs: Mapping[str, str | None], inputs: Mapping[str, str]) -> None:
    """Both map a role, such as "the table", to a path."""
    taken = dict(inputs)
    for role, path in outputs.items():
        if path is None:
            continue
        for other_role, other in taken.items():
            if other != STANDARD_INPUT and _are_one_file(as_path(path), as_path(other)):
                raise InputError(
                    f"{path} is {other_role}, and writing {role} would replace it. "
                    "Choose another name."
                )
        check_replaceable(path, role, overwrite=may_overwrite.get())
        taken[role] = path


def check_not_data(path: str | None, schema: Schema, role: str = "predictions") -> None:
    """Where a model's own column is called prediction, its data can pass for an earlier output."""
    if path is None or may_overwrite.get() or "prediction" not in (*schema.kinds, schema.target):
        return
    if as_path(path).is_file() and column_names(path, schema):
        raise refusal(path, "holds the columns that the model reads", role)


def _are_one_file(first: Path, second: Path) -> bool:
    try:
        return first.samefile(second) and first.is_file()
    except OSError:  # not written yet
        return os.path.realpath(first) == os.path.realpath(second)


def write_report(
    path: str, model: Any, results: Any, source: str, notes: Sequence[str], refits: Any = None
) -> None:
    with progress("Drawing the report"):
        from steadfit.report.writing import page_for  # matplotlib is slow to import

        name = "standard input" if source == STANDARD_INPUT else Path(source).name
        page = page_for(model, results, source=name, notes=notes, refits=refits)
    page.write(path)
    say(f"Wrote the report to {path}.")


def print_json(results: Any, reading_notes: Sequence[str]) -> None:
    document = results.to_dict()
    document["notes"] = list(dict.fromkeys([*reading_notes, *document["notes"]]))
    print(json.dumps(document, indent=2, allow_nan=False))


def print_results(results: Any) -> None:
    print(printable(results.text()))


def print_text(*blocks: Sequence[str] | pd.DataFrame) -> None:
    """Each block is some sentences, or a table of text."""
    parts = [
        [_aligned(block)] if isinstance(block, pd.DataFrame) else paragraphs(block)
        for block in blocks
    ]
    print(printable("\n\n".join(text for part in parts for text in part)))


def _aligned(table: pd.DataFrame) -> str:
    """To the left, since the cells are mostly words."""
    rows = [["", *table.columns], *([*map(str, row)] for row in table.itertuples())]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
