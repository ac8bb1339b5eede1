"""The rows that `steadfit predict` writes, made a few thousand at a time."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from steadfit.certificates.view import ModelView
from steadfit.cli.console import say_notes
from steadfit.errors import InputError, SteadfitWarning, warn
from steadfit.inspection.predictions import prediction_frame
from steadfit.preparation.findings import ABOUT_ROWS, Findings
from steadfit.preparation.table import TablePreparation
from steadfit.tables.schema import NewRows

# A few categories in a file can become a thousand columns inside a model.
_MOST_ROWS, _MOST_PREPARED_CELLS = 20_000, 4_000_000


@dataclass
class PredictionParts:
    """Notes and warnings are about the whole table, and each is given once."""

    model: Any
    chunks: Iterable[NewRows]
    explain: int | None
    interval: float | None
    n_rows: int = 0

    def __iter__(self) -> Iterator[pd.DataFrame]:
        first = ModelView.of(self.model).first
        findings = Findings(first) if isinstance(first, TablePreparation) else None
        width = len(first.indicators_) if findings else first.n_features_in_
        step = max(1, min(_MOST_ROWS, _MOST_PREPARED_CELLS // width))
        for rows in self.chunks:
            say_notes(rows.notes)
            if findings:
                is_named = hasattr(first, "feature_names_in_")
                findings.read(rows.frame if is_named else rows.frame.to_numpy())
            for start in range(0, len(rows.frame), step):
                yield self._predicted(rows, slice(start, start + step))
            self.n_rows += len(rows.frame)
        for note in findings.notes() if findings else []:
            warn(note)

    def _predicted(self, rows: NewRows, part: slice) -> pd.DataFrame:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ABOUT_ROWS, SteadfitWarning)
            predictions = prediction_frame(
                self.model, rows.frame.iloc[part], explain=self.explain, interval=self.interval
            )
        if rows.ids is not None:
            if (name := rows.ids.name) in predictions:
                raise InputError(f"The id column cannot be {name!r}: an output has that name.")
            ids = pd.Series(rows.ids.iloc[part].to_numpy(object), predictions.index, object)
            predictions.insert(0, name, ids)
        return predictions
