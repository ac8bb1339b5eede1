"""`certify`: the worst case within a Wasserstein ball, or within tolerances on the columns."""

from typing import Any, overload

from numpy.typing import ArrayLike

from steadfit.core.checks import warn_of_unaligned
from steadfit.core.errors import InputError
from steadfit.core.wording import joined
from steadfit.fitted.tolerances import hardening_of
from steadfit.fitted.view import ModelView
from steadfit.shift.radius import TOL, Certificate, certify_radius
from steadfit.shift.tolerance_certificate import ToleranceCertificate, certify_tolerances
from steadfit.tables.cells import target_in


class _Unstated(float):
    """A default that can be told from the same number given by the caller."""


_ALL = _Unstated(1.0)


@overload
def certify(
    model: Any, X: Any, y: Any = None, *, tolerances: dict[Any, Any], **options: Any
) -> ToleranceCertificate: ...
@overload
def certify(model: Any, X: Any, y: Any, radius: Any = None, **options: Any) -> Certificate: ...
def certify(  # type: ignore[misc]
    model: Any,
    X: Any,
    y: ArrayLike | None = None,
    radius: float | ArrayLike | None = None,
    *,
    metric: Any = "model",
    order: int | None = None,
    norm: float | None = None,
    label_cost: float | None = None,
    loss: Any = None,
    sample_weight: ArrayLike | None = None,
    tol: float = TOL,
    tolerances: dict[Any, Any] | None = None,
    share: float = _ALL,
) -> Certificate | ToleranceCertificate:
    """The worst that a fitted model can do if these rows are somewhat off.

    With `tolerances` it gives a `ToleranceCertificate`, for errors in the columns' own units.
    Otherwise it gives a `Certificate`, for every distribution within a Wasserstein `radius`.
    A hardened model's own tolerances apply, unless others or a part of a ball are given.

    Parameters
    ----------
    model : estimator
        An Auto or Wasserstein model, alone or at the end of a Pipeline or a search. A radius also
        takes scikit-learn's linear models; the ball lies in the space that the last step sees.
        A kernel model gets bounds, in its own metric. An Auto model's threshold is honoured.
    X, y : array-like
        Held-out rows say most about new data. With tolerances, `y` may be left out.
    tolerances : dict, optional
        How far each named column may be off: a size such as 20 (days for a date), a percentage
        such as "10%", or "any". With a sign, as in "+10%" or "-5", a value moves that way only.
        Other columns stay put, and a missing cell stays missing.
    share : float, optional
        The share of the rows that may be off: all, or with a model's own tolerances its own.
    radius : float or list of floats, optional
    metric, order, norm, label_cost, loss : optional
        As in the Wasserstein models. These and `radius` default to the model's own. For
        scikit-learn's models they default to "variance", 1 (2 for squared loss), 2 and inf, and
        to logistic loss for models with that likelihood and hinge loss for other classifiers.
        Of these, only `loss` goes with tolerances.
    sample_weight : array-like, optional
        The mass of each row. The model's `class_weight` is not applied.
    tol : float
        The share of the worst-case loss by which `loss_distribution` may fall short. A loss such
        as the logistic never quite reaches its supremum at order 1.

    Examples
    --------
    >>> import pandas as pd
    >>> from steadfit import AutoClassifier, certify
    >>> X, y = pd.DataFrame({"dose": range(40)}), ["ill"] * 20 + ["well"] * 20
    >>> model = AutoClassifier().fit(X, y)
    >>> certify(model, X, y, tolerances={"dose": 2}).error
    0.1

    >>> from sklearn.datasets import load_iris
    >>> from sklearn.linear_model import LogisticRegression
    >>> X, y = load_iris(return_X_y=True)
    >>> model = LogisticRegression(max_iter=500).fit(X, y)
    >>> certify(model, X, y, [0, 0.02, 0.1]).error.round(2)
    array([0.03, 0.15, 0.37])
    """
    warn_of_unaligned(X, y=y, sample_weight=sample_weight)
    (view := ModelView.of(model)).refuse_wild(X, y, sample_weight)
    view.checked_offsets(X)
    y = target_in(X, y)
    given = {"radius": radius, "order": order, "norm": norm, "label_cost": label_cost}
    ball: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    if not isinstance(metric, str) or metric != "model":
        ball["metric"] = metric
    has_own = not ball and tol == TOL and hardening_of(view) is not None
    if tolerances is not None or has_own:
        if mixed := [*ball] + ["tol"] * (tol != TOL):
            raise InputError(
                f"tolerances cannot be combined with {joined(mixed)}, which only a Wasserstein "
                "ball has. Ask for each certificate in a call of its own."
            )
        stated = None if share is _ALL else share
        return certify_tolerances(model, X, y, tolerances, stated, sample_weight, loss)
    if share != 1.0:
        raise InputError("share says how many rows may be off, so it needs tolerances.")
    if isinstance(radius, dict):
        raise InputError("A radius is a number. To name columns, pass the dict as tolerances=.")
    if y is None:
        raise InputError("A certificate for a radius needs y; one for tolerances does not.")
    return certify_radius(model, X, y, ball, loss, sample_weight, tol)
