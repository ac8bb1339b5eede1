"""Binary losses, as functions of the margin m = y·score."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from steadfit.numerics.arrays import Array
from steadfit.robust.losses.base import Budget, Expansion, RowLoss, ramp, softplus_and_sigmoid
from steadfit.robust.losses.logistic_shift import ShiftedLogistic


@dataclass(frozen=True, eq=False)
class _Derivatives:
    """Per row, in the margin m and the extra variable a."""

    smoothed: Array
    support: Array
    m: Array
    mm: Array
    multipliers: Array | None = None
    a_ma_aa: tuple[Array, Array, Array] | None = None


class MarginLoss(RowLoss):
    def __init__(self, signs: Array, weights: Array) -> None:
        super().__init__(weights)
        self.signs = signs

    @abstractmethod
    def of_margins(self, margins: Array) -> Array:
        """The plain loss ℓ(m)."""

    @abstractmethod
    def worst_drop(self, margins: Array, u: float) -> Array:
        """The δ that maximises ℓ(m − δ) − δ²/4u."""

    @abstractmethod
    def _derivatives(self, m: Array, extra: Array, previous: Array, width: float) -> _Derivatives:
        pass

    def margins(self, scores: Array) -> Array:
        return np.asarray(self.signs * scores[:, 0])

    def values(self, scores: Array, extra: Array) -> Array:
        return self.of_margins(self.margins(scores))

    def after_worst_drop(self, margins: Array, u: float) -> Array:
        if u == 0:
            return self.of_margins(margins)
        drop = self.worst_drop(margins, u)
        return np.asarray(self.of_margins(margins - drop) - drop**2 / (4 * u))

    def steepest(self, scores: Array, extra: Array, gains: Array) -> tuple[Array, Array]:
        margins, far = self.margins(scores), np.array([-50.0])
        asymptote = self.of_margins(far) + far - margins
        return -self.signs[:, None], self.of_margins(margins) - asymptote

    def expand(self, scores: Array, extra: Array, multipliers: Array, width: float) -> Expansion:
        rows = self._derivatives(self.margins(scores), extra, multipliers, width)
        extra_slope = cross = extra_curvature = None
        if rows.a_ma_aa is not None:
            a, ma, aa = rows.a_ma_aa
            extra_slope, cross = a[:, None], (self.signs * ma)[:, None]
            extra_curvature = np.array([[self.weights @ aa]])
        return Expansion(
            float(self.weights @ rows.smoothed),
            rows.support,
            (self.signs * rows.m)[:, None],
            rows.mm[:, None],
            rows.multipliers,
            extra_slope,
            cross,
            extra_curvature,
        )


class Logistic(MarginLoss):
    kink_width = 0.0
    start_is_exact = True

    def of_margins(self, margins: Array) -> Array:
        return np.asarray(np.maximum(-margins, 0.0) + np.log1p(np.exp(-np.abs(margins))))

    def worst_drop(self, margins: Array, u: float) -> Array:
        return 2 * u * ShiftedLogistic.solve(margins, u, np.zeros(len(margins)), 0.0).pull

    def start(self) -> tuple[Array, Array]:
        positive, negative = self.weights @ (self.signs > 0), self.weights @ (self.signs < 0)
        return np.log([positive / negative]), np.zeros(self.n_extra)

    def plain(self) -> "Logistic":
        return Logistic(self.signs, self.weights)

    def _derivatives(self, m: Array, extra: Array, previous: Array, width: float) -> _Derivatives:
        loss, pull, bend = softplus_and_sigmoid(-m)
        return _Derivatives(loss, loss, -pull, bend)


class Hinge(MarginLoss):
    def of_margins(self, margins: Array) -> Array:
        return np.asarray(np.maximum(1 - margins, 0.0))

    def worst_drop(self, margins: Array, u: float) -> Array:
        return np.asarray(2 * u * (margins < 1 + u))

    def plain(self) -> "Hinge":
        return Hinge(self.signs, self.weights)

    def _derivatives(self, m: Array, extra: Array, previous: Array, width: float) -> _Derivatives:
        kink = ramp(1 - m, previous, width)
        return _Derivatives(kink.smoothed, kink.support, -kink.slope, kink.curvature, kink.slope)


class _LabelsMayFlip(MarginLoss):
    """max(ℓ(m), ℓ(−m) − λκ), where λ is the price of a unit of transport."""

    def __init__(self, signs: Array, weights: Array, label_cost: float) -> None:
        super().__init__(signs, weights)
        self.label_cost = label_cost
        self.budget, self.n_extra = Budget.PRICED, 1
        self.kink_width, self.start_is_exact = 1.0, False

    def values(self, scores: Array, extra: Array) -> Array:
        margins = self.margins(scores)
        flipped = self.of_margins(-margins) - extra[0] * self.label_cost
        return np.asarray(np.maximum(self.of_margins(margins), flipped))


class LogisticWithFlips(_LabelsMayFlip, Logistic):
    """Since ℓ(−m) = ℓ(m) + m, this is ℓ(m) + (m − λκ)₊."""

    def _derivatives(self, m: Array, extra: Array, previous: Array, width: float) -> _Derivatives:
        loss, pull, bend = softplus_and_sigmoid(-m)
        cost = self.label_cost
        flip = ramp(m - cost * extra[0], previous, width)
        return _Derivatives(
            loss + flip.smoothed,
            loss + flip.support,
            flip.slope - pull,
            bend + flip.curvature,
            flip.slope,
            (-cost * flip.slope, -cost * flip.curvature, cost**2 * flip.curvature),
        )


class HingeWithFlips(_LabelsMayFlip, Hinge):
    """max(0, 1 − m, 1 + m − λκ). The last two pieces' multipliers lie in a triangle."""

    def first_multipliers(self) -> Array:
        return np.zeros((2, len(self.weights)))

    def _derivatives(self, m: Array, extra: Array, previous: Array, width: float) -> _Derivatives:
        cost = self.label_cost
        pieces = np.stack([1 - m, 1 + m - cost * extra[0]])
        wanted = previous + pieces / width
        inside = np.maximum(wanted, 0.0)
        full = inside.sum(axis=0) > 1
        split = np.clip((wanted[0] - wanted[1] + 1) / 2, 0.0, 1.0)
        shares = np.where(full, [split, 1 - split], inside)
        kept, flipped = (~full & (wanted > 0)) / width
        traded = (full & (split > 0) & (split < 1)) / (2 * width)
        support = np.sum(shares * pieces, axis=0)
        return _Derivatives(
            support - width / 2 * np.sum((shares - previous) ** 2, axis=0),
            support,
            shares[1] - shares[0],
            kept + flipped + 4 * traded,
            shares,
            (-cost * shares[1], -cost * (flipped + 2 * traded), cost**2 * (flipped + traded)),
        )


class _SquaredCost(MarginLoss):
    """max over δ of ℓ(m − δ) − δ²/4u: order 2, with u = s²/4λ."""

    budget = Budget.SQUARED
    n_extra = 1

    def values(self, scores: Array, extra: Array) -> Array:
        return self.after_worst_drop(self.margins(scores), float(extra[0]))


class LogisticOrderTwo(_SquaredCost, Logistic):
    kink_width = 0.02  # there is a kink only when u > 2, so barely smooth it

    def first_multipliers(self) -> Array:
        return softplus_and_sigmoid(-self.signs * self.start()[0])[1]

    def _derivatives(self, m: Array, extra: Array, previous: Array, width: float) -> _Derivatives:
        rows = ShiftedLogistic.solve(m, float(extra[0]), previous, width)
        smoothed = rows.support - width / 2 * (rows.pull - previous) ** 2
        in_u = (rows.u_slope, rows.cross, rows.u_curvature)
        return _Derivatives(smoothed, rows.support, -rows.pull, rows.curvature, rows.pull, in_u)


class HingeOrderTwo(_SquaredCost, Hinge):
    """(1 − m + u)₊."""

    def _derivatives(self, m: Array, extra: Array, previous: Array, width: float) -> _Derivatives:
        kink = ramp(1 - m + extra[0], previous, width)
        in_u = (kink.slope, -kink.curvature, kink.curvature)
        return _Derivatives(
            kink.smoothed, kink.support, -kink.slope, kink.curvature, kink.slope, in_u
        )


def margin_loss(
    name: str, signs: Array, weights: Array, order: int = 1, label_cost: float = np.inf
) -> MarginLoss:
    logistic = name == "logistic"
    if order == 2:
        return (LogisticOrderTwo if logistic else HingeOrderTwo)(signs, weights)
    if np.isfinite(label_cost):
        return (LogisticWithFlips if logistic else HingeWithFlips)(signs, weights, label_cost)
    return (Logistic if logistic else Hinge)(signs, weights)
