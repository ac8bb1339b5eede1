"""The columns that `steadfit predict` prints."""

from typing import Any

import pandas as pd

from steadfit.certificates.view import ModelView


def prediction_frame(model: Any, frame: pd.DataFrame) -> pd.DataFrame:
    view = ModelView.of(model)
    X = frame if hasattr(view.first, "feature_names_in_") else frame.to_numpy()
    columns = {"prediction": model.predict(X)}
    if hasattr(model, "predict_proba"):
        chances = dict(zip(model.classes_.tolist(), model.predict_proba(X).T, strict=True))
        # Ordered classes are easier to read from lowest to highest.
        levels = getattr(view.final, "levels_", model.classes_).tolist()
        columns |= {f"probability_{level}": chances[level] for level in levels if level in chances}
    return pd.DataFrame(columns)
