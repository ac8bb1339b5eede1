"""Why a row got its prediction: each raw column's contribution, as numbers or in words."""

from typing import Any

import numpy as np
import pandas as pd

from steadfit.core.checks import check_integer
from steadfit.core.errors import InputError
from steadfit.core.wording import option
from steadfit.fitted.main_effects import contributions
from steadfit.fitted.values import plain_value, value_text
from steadfit.fitted.view import ModelView

_NIL = 1e-4  # of the score's spread: hardening may leave a column that it drops a little off 0


def explain(model: Any, X: Any, *, label: Any = None) -> pd.DataFrame:
    """Split each row's score into a contribution from each raw column.

    The score is the prediction of a regressor, the log-odds of the positive one of two classes,
    and for ordered classes the sum that is compared with `thresholds_`. With three or more
    unordered classes it is the `decision_function` of the row's predicted class.

    Parameters
    ----------
    model
        A fitted Auto model, a loaded model file or a linear Wasserstein model.
    X : data frame or array
    label : optional
        Explain this class's score instead. For the other of two classes, every sign is reversed.

    Returns
    -------
    data frame
        A row for each row of X, which sums to its score. It has a column for each raw column,
        measured from its mean in training; `baseline`, the mean score in training; and for a
        flexible model `interactions`, the part that no column accounts for alone. A raw column
        that has one of those two names gets " (column)" added to it. A plain Wasserstein model
        keeps no means, so its contributions are measured from 0. Each of `interactions_` has a
        column such as `dose × age`, and a short model lists only the columns that it reads.

    Examples
    --------
    >>> import pandas as pd
    >>> from steadfit import AutoRegressor
    >>> flats = pd.DataFrame({"area": range(30, 60), "lift": ["no", "yes"] * 15})
    >>> model = AutoRegressor().fit(flats, 10 * flats["area"] + 50 * (flats["lift"] == "yes"))
    >>> explain(model, flats.tail(1)).round()
         area  lift  baseline
    29  145.0  25.0     470.0
    """
    view = ModelView.of_sum(model, "An explanation")
    outcome, parts = view.outcome, contributions(view, view.read(X))
    scores, offsets = parts.scores, outcome.offsets(X)
    weights = outcome.explained(scores, label)
    start = np.broadcast_to(parts.baseline, scores.shape)
    rates = outcome.rate(start, scores, offsets)
    whole = {"baseline": outcome.on_scale(start, offsets)}
    whole = {x.name: rates * part for x, part in zip(view.pairs, parts.pairs, strict=True)} | whole
    if parts.interactions is not None:
        whole["interactions"] = rates * parts.interactions
    raw = list(getattr(view.first, "feature_names_in_", parts.columns))
    raw, columns = list(parts.columns) if hasattr(view.prepared, "column_order_") else raw, {}
    for name in raw:
        title = name
        while title in whole or (title != name and title in raw):
            title += " (column)"
        columns[title] = rates * parts.columns.get(name, 0.0)  # 0 if the model leaves it out
    return pd.DataFrame(
        {name: (part * weights).sum(axis=1) for name, part in (columns | whole).items()},
        index=X.index if isinstance(X, pd.DataFrame) else None,
    )


def reasons(
    model: Any, X: Any, count: int, *, adverse: bool = False
) -> dict[str, list[str | None]]:
    """`reason_1` and so on: each row's largest contributions, in words.

    The `adverse` ones push towards the positive class or a higher outcome.
    """
    count = check_integer(option("explain"), count, at_least=1)
    view = ModelView.of_sum(model, "An explanation")
    outcome, parts = view.outcome, contributions(view, typed := view.read(X))
    weights, towards = outcome.favoured(scores := parts.scores)
    weights = weights * outcome.rate(parts.baseline, scores, outcome.offsets(X))
    blocks = [
        x for x in [*parts.columns.values(), *parts.pairs, parts.interactions] if x is not None
    ]
    if view.profile is not None:
        noise = _NIL * max(each.spread for each in view.profile.scores)
        blocks = [np.where(np.abs(block) > noise, block, 0.0) for block in blocks]
    sizes = np.column_stack([(block * weights).sum(axis=1) for block in blocks])
    terms = [*view.terms.values(), *view.pairs]
    if adverse and outcome.n_scores > 1:
        raise InputError(
            f"{option('adverse')} needs a positive class or an outcome with an order, and this "
            f"model has {outcome.n_scores} unordered classes."
        )
    sizes = np.maximum(sizes, 0.0) if adverse else sizes

    def cause(row: int, place: int) -> str:
        if place == len(terms):
            return "the combination of values"
        cells = [(x.name, plain_value(x, typed[x.name][row])) for x in terms[place].encodings]
        return " with ".join(
            f"a missing {name}" if value is None else f"{name} = {value_text(value)}"
            for name, value in cells
        )

    leading = np.argsort(-np.abs(sizes), axis=1, kind="stable")[:, :count]
    return {
        f"reason_{rank}": [
            f"{cause(row, place)} {outcome.consequence(size, towards[row])}"
            if (size := sizes.item(row, place))
            else None
            for row, place in enumerate(places)
        ]
        for rank, places in enumerate(leading.T.tolist(), start=1)
    }
