"""The files that a command writes, checked before it starts work."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn
from zipfile import BadZipFile, ZipFile

from steadfit.cli.console import progress, say
from steadfit.errors import InputError
from steadfit.tables.atomic import check_writable
from steadfit.tables.schema import Schema, column_names
from steadfit.tables.sources import STANDARD_INPUT, as_path

_TABLE_NAME = re.compile(
    r"\.(csv|tsv|tab|txt|data?|xls[xmb]?|ods|parquet|dta|z?sav|sas7bdat|xpt)(\.gz)?$", re.IGNORECASE
)
_TABLE_ROLES = ("predictions", "the effects", "the worst rows")


def check_outputs(outputs: Mapping[str, str | None], inputs: Mapping[str, str]) -> None:
    """Both map a role, such as "the table", to a path."""
    taken = dict(inputs)
    for role, path in outputs.items():
        if path is None:
            continue
        for other_role, other in taken.items():
            if other != STANDARD_INPUT and _are_one_file(as_path(path), as_path(other)):
                _refuse(path, f"is {other_role}", role)
        check_writable(path)
        if as_path(path).is_file():
            if _TABLE_NAME.search(path) and role not in _TABLE_ROLES:
                _refuse(path, "looks like a table", role)
            if not role.endswith("model") and _is_model(as_path(path)):
                _refuse(path, "is a model", role)
        taken[role] = path


def check_not_data(path: str | None, schema: Schema, role: str = "predictions") -> None:
    """Results may replace earlier ones, but not a table that holds a model's inputs."""
    if path is not None and as_path(path).is_file() and (names := column_names(path, schema)):
        trained = (*schema.kinds, schema.target)
        if "prediction" not in names or "prediction" in trained:
            _refuse(path, "holds the columns that the model reads", role)


def _refuse(path: str, what: str, role: str) -> NoReturn:
    raise InputError(f"{path} {what}, and writing {role} would replace it. Choose another name.")


def _is_model(path: Path) -> bool:
    try:
        with ZipFile(path) as archive:
            return "steadfit.json" in archive.namelist()
    except (BadZipFile, OSError):
        return False


def _are_one_file(first: Path, second: Path) -> bool:
    try:
        return first.samefile(second) and first.is_file()
    except OSError:  # not written yet
        return os.path.realpath(first) == os.path.realpath(second)


def write_report(path: str, model: Any, results: Any, source: str, notes: Sequence[str]) -> None:
    with progress("Drawing the report"):
        from steadfit.report.model_page import model_page  # matplotlib is slow to import

        name = "standard input" if source == STANDARD_INPUT else Path(source).name
        page = model_page(model, results, source=name, notes=notes)
    page.write(path)
    say(f"Wrote the report to {path}.")
