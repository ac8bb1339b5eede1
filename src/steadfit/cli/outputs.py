"""The files that a command writes, checked before it starts work."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from steadfit.cli.console import progress, say
from steadfit.errors import InputError
from steadfit.tables.atomic import check_writable, replacing
from steadfit.tables.sources import as_path

_TABLE_ENDINGS = (".csv", ".tsv", ".xlsx", ".xls", ".parquet", ".csv.gz", ".tsv.gz")


def check_outputs(outputs: Mapping[str, str | None], inputs: Mapping[str, str]) -> None:
    """Both map a role, such as "the table", to a path."""
    taken = dict(inputs)
    for role, path in outputs.items():
        if path is None:
            continue
        for other_role, other in taken.items():
            if _are_one_file(as_path(path), as_path(other)):
                raise InputError(
                    f"{path} is {other_role}, and writing {role} would replace it. Choose "
                    "another name."
                )
        check_writable(path)
        is_table = path.lower().endswith(_TABLE_ENDINGS) and as_path(path).is_file()
        if is_table and role != "predictions":
            raise InputError(
                f"{path} looks like a table, and writing {role} would replace it. Choose another "
                "name."
            )
        taken[role] = path


def _are_one_file(first: Path, second: Path) -> bool:
    try:
        return first.samefile(second) and first.is_file()
    except OSError:  # not written yet
        return os.path.realpath(first) == os.path.realpath(second)


def write_report(path: str, model: Any, results: Any, source: str, notes: Sequence[str]) -> None:
    with progress("Drawing the report"):
        from steadfit.report.page import render_page  # matplotlib is slow to import

        page = render_page(model, results, source=Path(source).name, notes=notes)
    with replacing(path) as file:
        file.write(page.encode(errors="replace"))
    say(f"Wrote the report to {path}.")
