"""From the flags of `steadfit stress` to the test that they ask for, and to its rows."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from steadfit.cli.inputs import by_column, model_inputs, tolerance_flags
from steadfit.core.errors import InputError
from steadfit.fitted.tolerances import hardening_of
from steadfit.fitted.view import ModelView
from steadfit.preparation.tasks import checked_weights, rows_with_target
from steadfit.shift.column_harms import ColumnHarms, column_harms
from steadfit.shift.scenario import Scenario, scenario
from steadfit.shift.tolerance_certificate import ToleranceCertificate, certify_tolerances
from steadfit.tables.schema import NewRows, Schema

Result = Scenario | ToleranceCertificate | ColumnHarms


class StressTest:
    def __init__(
        self,
        model: Any,
        schema: Schema,
        changes: list[str],
        sizes: list[str],
        share: float | None,
        rank: bool,
    ) -> None:
        self._model, self._schema, self._share = model, schema, share
        self.ranks = rank or not (changes or sizes or hardening_of(ModelView.of(model)))
        self._tolerances = tolerance_flags(sizes, list(schema.kinds))
        self._changes = {
            name: text if text.startswith(tuple("+-−*=")) else _as_value(name, text, schema)
            for name, text in by_column(changes, list(schema.kinds), "--change", "age=+5").items()
        }

    def run(self, rows: NewRows) -> tuple[Result, list[str]]:
        """With its notes."""
        frame, y, notes = rows.frame, None, list[str]()
        if frame[rows.targets].notna().to_numpy().any():
            frame, notes = rows_with_target(frame, *rows.targets)
            y = frame[rows.target]
        X = model_inputs(self._model, frame, self._schema)
        labels = dict(zip(self._schema.kinds, X.columns, strict=True))
        given = {labels[name]: text for name, text in (self._changes or self._tolerances).items()}
        column = rows.extra.get("weight")
        weights = None if column is None else checked_weights(column[frame.index])
        (view := ModelView.of(self._model)).refuse_wild(frame, y, weights)
        view.checked_offsets(X)
        result: Result
        if self._changes:
            result = scenario(self._model, X, given, y, sample_weight=weights)
        elif self.ranks:
            share = 1.0 if self._share is None else self._share
            result = column_harms(self._model, X, y, share=share, sample_weight=weights)
        else:
            result = certify_tolerances(self._model, X, y, given or None, self._share, weights)
        return result, notes + result.notes

    def written_rows(self, result: Result, rows: NewRows) -> pd.DataFrame:
        """Any id, the model's columns, any target, and what becomes of each prediction."""
        assert not isinstance(result, ColumnHarms)
        changed = result.rows if isinstance(result, Scenario) else result.worst_rows_for_cost
        given = rows.frame.loc[changed.index]
        added = {
            "prediction_before": self._model.predict(
                model_inputs(self._model, given, self._schema)
            ),
            "prediction": self._model.predict(changed),
        }
        if isinstance(result, ToleranceCertificate):
            added["stable"] = result.stable
        frame = changed.set_axis(list(self._schema.kinds), axis="columns")
        if rows.ids is not None and rows.ids.name not in frame:
            frame.insert(0, rows.ids.name, rows.ids.set_axis(rows.frame.index))
        if rows.target is not None:
            frame[rows.target] = given[rows.target]
        for name, values in added.items():
            while name in frame:
                name += "_"
            frame[name] = values
        return frame


def text_blocks(result: Result) -> list[Sequence[str] | pd.DataFrame]:
    if isinstance(result, Scenario):
        return [result.findings]
    remedy = [result.remedy] if result.remedy else []
    if isinstance(result, ColumnHarms):
        advice = ["Try sizes of your own with --tolerance.", *remedy]
        return [result.findings, result.table(), advice]
    return [result.findings + remedy]


def _as_value(name: str, text: str, schema: Schema) -> str:
    holds_words = schema.kinds[name] not in ("numbers", "binary", "dates")
    if text.endswith("%") and schema.notation_of(name).unit != "%" and not holds_words:
        raise InputError(f"--change needs a direction: write {name}=+{text} or {name}=-{text}.")
    return f"={text}"
