"""Writing the page that suits a result."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, overload

from steadfit.core.errors import InputError
from steadfit.evaluation.comparison import Comparison
from steadfit.evaluation.evaluation import Evaluation, evaluate
from steadfit.evaluation.stability import Stability
from steadfit.fitted.card import Card
from steadfit.report.adaptation_page import adaptation_page
from steadfit.report.blocks import Notes, Section
from steadfit.report.card_section import card_page
from steadfit.report.check_page import check_page
from steadfit.report.model_page import model_page
from steadfit.report.notes import shareable
from steadfit.report.page import Page
from steadfit.report.stress_pages import stress_page
from steadfit.shift.adaptation import Adaptation
from steadfit.shift.batch_check import BatchCheck
from steadfit.shift.column_harms import ColumnHarms
from steadfit.shift.scenario import Scenario
from steadfit.shift.tolerance_certificate import ToleranceCertificate
from steadfit.tables.sources import PathLike
from steadfit.tables.writing import check_replaceable

AnyResults = (
    Comparison | Evaluation | Scenario | ToleranceCertificate | BatchCheck | Adaptation | Card
)


@overload
def write_report(
    model: Any,
    results: AnyResults,
    path: PathLike,
    /,
    *,
    stability: Stability | None = None,
    overwrite: bool = False,
) -> None: ...
@overload
def write_report(
    model: Any,
    results: AnyResults,
    /,
    *,
    path: PathLike,
    stability: Stability | None = None,
    overwrite: bool = False,
) -> None: ...
@overload
def write_report(model: Any, X: Any, y: Any, path: PathLike, **options: Any) -> None: ...
def write_report(
    model: Any,
    X: Any,
    y: Any = None,
    path: PathLike | None = None,
    *,
    stability: Stability | None = None,
    overwrite: bool = False,
    **options: Any,
) -> None:
    """Write the report: one HTML page that needs no other file, no script and no network.

    `write_report(model, X, y, path)` scores the model on new rows, and takes the options of
    `evaluate`. `write_report(model, results, path)` takes what `evaluate`, `compare`, `scenario`,
    `check`, `points` or `certify` with tolerances returned, or an adapted model's `adaptation_`.
    Use a comparison to report on the training rows, as `steadfit fit` does, and give it what
    `stability` found for that chart.

    An existing file is replaced only if it is an earlier report, or with `overwrite=True`.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import pandas as pd
    >>> from steadfit import AutoClassifier, write_report
    >>> table = pd.DataFrame({"dose": range(40), "ill": [0] * 17 + [1, 0] * 3 + [1] * 17})
    >>> model = AutoClassifier().fit(table[["dose"]][:30], table["ill"][:30])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_report(model, table[10:], "ill", path := pathlib.Path(folder, "report.html"))
    ...     "Predicting ill" in path.read_text(encoding="utf-8")
    True
    """
    given = X if isinstance(X, AnyResults) else None
    if given is not None:
        if options or (y is not None and path is not None):
            raise InputError(
                "With results, only a path is taken: write_report(model, results, path)."
            )
        path = y if path is None else path
    if path is None:
        raise InputError("The report needs a path: write_report(model, X, y, 'report.html').")
    if stability is not None and not isinstance(given, Comparison):
        raise InputError("stability is about the training rows, so it goes with a comparison.")
    check_replaceable(path, "the report", overwrite=overwrite)
    results = evaluate(model, X, y, **options) if given is None else given
    page_for(model, results, refits=stability).write(path)


def page_for(
    model: Any,
    results: AnyResults | ColumnHarms,
    *,
    source: str = "",
    notes: Sequence[str] = (),
    refits: Stability | None = None,
) -> Page:
    """`source` names the table, and `notes` say how it was read."""
    if isinstance(results, Comparison | Evaluation):
        return model_page(model, results, source=source, notes=notes, refits=refits)
    if isinstance(results, Card):
        page = card_page(results)
    elif isinstance(results, Adaptation):
        page = adaptation_page(results, model.training_.target_name)
    else:
        page = check_page(results) if isinstance(results, BatchCheck) else stress_page(results)
        notes = list(dict.fromkeys([*notes, *results.notes]))
    block = Notes("Notes", shareable(notes, model))
    text = "What was noticed or decided on the way."
    last = [Section("notes", "What else should you know?", text, [block])] * bool(notes)
    return replace(page, parts=[*page.parts, *last], source=source)
