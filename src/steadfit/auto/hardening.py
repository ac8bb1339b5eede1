"""Training against tolerances: the plain fit's prior, with the worst loss that `certify` finds.

Each row may move within a box. The score is a sum over columns, so its highest value in the box is
a sum of maxima over each column's corners: the range's ends and the knots between them, or the
categories. That is convex in the coefficients β, and the lowest score is concave. A row's worst
loss Lᵢ is the larger of its losses at those two scores, which is convex. With row masses mᵢ, plain
losses ℓᵢ and a share p, the fit minimises

Σ mᵢ·max(ℓᵢ, Lᵢ − τ) + p·τ + λ·s²/2

over β and τ, where s is the norm of β under the plain fit's prior, and λ is that fit's too. The
least over τ moves the rows whose loss rises most. For unordered classes, Lᵢ is the loss with each
rival's lead at its own highest, which is a bound.

Every maximum is rounded by a logarithmic barrier. Newton's method, with primal-dual curvature,
follows the solution as the rounding narrows to 10⁻⁷ of the objective. Monotone columns stay bounds
on signs. Tests check the optimum against CVXPY.

The weights that the rounded maxima give to the corners define the least favourable rows. With one
score, the solution is also the Wasserstein model of those rows, at the radius whose penalty has the
same slope. They lie within the adversary's reach, so that model's dual bound is a lower bound for
the hardened problem, and gives `gap_`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from steadfit.auto.fit_data import FitData, GivenRows
from steadfit.auto.ridge import RidgeFit, RidgePath
from steadfit.auto.search import Plan
from steadfit.core.arrays import Array
from steadfit.core.checks import check_number
from steadfit.core.errors import InputError, warn
from steadfit.core.wording import listed, option
from steadfit.fitted.prepared import numbered_names
from steadfit.fitted.profile import ColumnProfile, Profile
from steadfit.fitted.ranges import column_range
from steadfit.fitted.terms import Term, Typed, terms_of
from steadfit.fitted.tolerances import Hardening, Tolerance, share_budget
from steadfit.fitted.view import ModelView
from steadfit.models.outcome import move_scores, outcome_of
from steadfit.outcomes import Outcome, Target
from steadfit.preparation.table import TablePreparation
from steadfit.priors.posterior import Covariance, Posterior
from steadfit.robust.bounds import sensitivity
from steadfit.robust.boxes import Boxes, BoxProblem, BoxSolution, Edge
from steadfit.robust.design import Design
from steadfit.tables.names import require_column

_FLAT = 1e-5  # a part of the score, in logits or in the target's standard deviations
_UNLIKELY = 1e-9  # the share of a row that one of its cases must pass to be worth a row of its own


@dataclass(frozen=True)
class Fears:
    """What `tolerances` and `tolerance_share` ask for, checked against the table."""

    stated: Hardening
    movable: float  # the share of the rows' mass

    @classmethod
    def read(cls, tolerances: Any, share: Any, given: GivenRows, table: TablePreparation) -> Self:
        share = check_number(option("tolerance_share"), share, at_least=0, at_most=1)
        if tolerances is None:
            if share != 1:
                raise InputError(
                    f"{option('tolerance_share')} says how many rows may be off, so it needs "
                    f"{option('tolerances')}."
                )
            return cls(Hardening({}, share), share)
        if not isinstance(tolerances, Mapping) or not tolerances:
            raise InputError(f"tolerances must be a dict that names a column; got {tolerances!r}.")
        names = list(getattr(table, "feature_names_in_", numbered_names(table)))
        is_frame, found = isinstance(X := given.X, pd.DataFrame), {}
        labels = X.columns if is_frame else range(len(names))
        places = {key: place for keys in (names, labels) for place, key in enumerate(keys)}
        for key, value in tolerances.items():
            if key not in places:
                require_column(key, names, "one of the tolerances")
            if (name := names[places[key]]) in found:
                raise InputError(f"tolerances names the column {name!r} twice.")
            kind = X.dtypes.iloc[places[key]].kind if is_frame else "f"
            found[name] = Tolerance.read(value, name, table, kind)
        return cls(Hardening(found, share), movable_share(share, given))

    @property
    def columns(self) -> tuple[str, ...]:
        """Those that can move."""
        return tuple(x for x, each in self.stated.tolerances.items() if each.size and self.movable)

    def refuse_clashes(self, pairs: tuple[tuple[str, str], ...], outcome: Outcome) -> None:
        if known := [each.name for each in outcome.exposures if each.name in self.columns]:
            raise InputError(
                f"{listed(known)} is the exposure, which takes no tolerance: the mean is "
                "proportional to it, whatever the fit."
            )
        if both := [name for name in self.columns if any(name in pair for pair in pairs)]:
            raise InputError(
                f"A column in an interaction takes no tolerance, but {listed(both)} has one: the "
                "fit finds the worst case one column at a time. Leave out one or the other."
            )

    def hardener(self, plan: Plan, data: FitData, X: Any) -> "Hardener | None":
        table = plan.preparation
        if not (
            kept := {x: self.stated.tolerances[x] for x in self.columns if x in table.columns_}
        ):
            return None
        blank = np.zeros((1, plan.metric.n_columns))
        terms = {each.name: each for each in terms_of(table.encodings_, plan.basis, blank)}
        seen = Profile.of(table, X, data.target.weights).columns
        return Hardener.of(
            Hardening(kept, self.stated.share), self.movable, terms, data.typed, seen
        )

    def notes(self, model: Any) -> list[str]:
        """On what the fitted model made of them."""
        table, stated = model.preparation_, self.stated
        unread = [name for name in stated.tolerances if name not in table.columns_]
        notes = [f"The model does not read {name!r}, so no error in it matters." for name in unread]
        if model.hardening_ is None:
            why = "The tolerances change nothing"
            if not self.movable:
                why = f"A share of {stated.share:g} is less than one row"
            return notes + [f"{why}, so this is the plain model."] * bool(stated.tolerances)
        kept, view = model.hardening_.tolerances, ModelView.of(model)
        notes.append(model.hardening_.text(table))
        if flat := [name for name in kept if not view.terms[name].coefficients.any()]:
            notes.append(
                f"Such errors outweigh all that {listed(flat)} can tell, so it goes unused."
            )
        if view.kernel_term is not None:
            notes.append(
                f"The kernel term leaves out {listed([*kept])}, to keep the worst case exact."
            )
        if view.outcome.n_scores > 1:
            notes.append("With unordered classes, what was minimised is a bound on the worst loss.")
        return notes


def movable_share(share: float, given: GivenRows) -> float:
    """As `certify` has it for the same rows."""
    masses = np.ones(len(given.y)) if given.weights is None else given.weights
    return 1.0 if share == 1 else share_budget(masses, share) / float(masses.sum())


@dataclass(frozen=True, eq=False)
class Hardener:
    hardening: Hardening
    edges: list[Edge]
    share: float  # of the rows' mass

    @classmethod
    def of(
        cls,
        hardening: Hardening,
        share: float,
        terms: dict[str, Term],
        typed: Typed,
        seen: Mapping[str, ColumnProfile | None],
    ) -> Self:
        """With the features at the corners of the very ranges that `certify` searches."""
        edges = []
        for name, tolerance in hardening.tolerances.items():
            cells, _ = column_range(term := terms[name], typed[name], tolerance, seen[name])
            ends = pd.DataFrame({"low": cells.low, "high": cells.high})
            ranges = ends.groupby(["low", "high"], dropna=False).ngroup().to_numpy()
            firsts = np.unique(ranges, return_index=True)[1]
            corners = cells.corners(cells.low[firsts], cells.high[firsts])
            corners = cells.writable(corners, firsts[:, None]).T
            features = term.features(cells.values(corners.ravel())).reshape(*corners.shape, -1)
            edges.append(Edge(term.places, term.features(typed[name]), features, ranges))
        return cls(hardening, edges, share)

    def take(self, rows: Array) -> Self:
        return replace(self, edges=[edge.take(rows) for edge in self.edges])

    def solve(self, ridge: RidgePath, plain: RidgeFit) -> "HardenedFit":
        """The least worst loss, under the prior of the `plain` fit."""
        boxes, X = Boxes(self.edges, ridge.loss, self.share), ridge.features
        # Further rows of no weight show how the solver's coefficients act on what moves.
        probes = X[:1] + (boxes.places[:, None] == np.arange(X.shape[1]))
        weights = np.append(ridge.loss.weights, np.zeros(len(probes)))
        design = Design.of(np.vstack([X, probes]), weights, ridge.metric, 2.0, ridge.signs)
        rows, lift = design.rows[: len(X)], design.rows[len(X) :] - design.rows[0]
        start = design.metric.whiten_coefficients(plain.coefficients) * design.unit
        start = start if design.basis is None else start @ design.basis.T
        start = np.vstack([start.T, plain.intercepts + plain.coefficients @ design.origin])
        start = start if design.cone is None else design.cone.clipped(start)
        penalised = np.arange(start.size + len(plain.extra)) < start[:-1].size
        precision = np.diag(penalised * ridge.penalty(plain.spread) / design.unit**2)
        problem = BoxProblem(boxes, rows, lift, precision, 0.0 * penalised, design.cone)
        found = problem.solve(start, plain.extra)
        coefficients, intercepts = design.restore(found.coefficients)
        for edge in self.edges:  # rounded kinks leave a trace of a term that should be gone
            sizes = np.abs(coefficients[:, edge.places]) * np.ptp(edge.corners, axis=(0, 1))
            coefficients[:, edge.places[(sizes.max(axis=0) < _FLAT) & sizes.any(axis=0)]] = 0.0
        fit = replace(plain, coefficients=coefficients, intercepts=intercepts, extra=found.extra)
        size = np.linalg.norm(design.metric.whiten_coefficients(coefficients))
        return HardenedFit(self, fit, found, boxes.places, float(ridge.penalty(fit.spread) * size))

    def record(self, model: Any, X: Array, target: Target) -> Hardening:
        return replace(self.hardening, loss=self.worst_loss(model, X, target))

    def worst_loss(self, model: Any, X: Array, target: Target, radius: float = 0.0) -> float:
        """Of a fitted Wasserstein model, if its rows may then move within a ball too."""
        outcome, coefficients = outcome_of(model), np.atleast_2d(model.coef_)
        boxes = Boxes(self.edges, loss := outcome.likelihood(target), self.share)
        scores, extra = outcome.posed(loss, X @ coefficients.T + model.intercept_)
        coefficients = coefficients / loss.score_unit
        masses, scores = boxes.worst_case(scores, coefficients.T[boxes.places], extra)
        twice = target.take(np.tile(np.arange(len(target)), 2))
        loss = outcome.loss(replace(twice, weights=masses))
        whitened = np.pad(model.metric_.whiten_coefficients(coefficients).T, [(0, 1), (0, 0)])
        added = radius * sensitivity(loss, whitened, 2)
        return float(loss.in_user_units(loss.mean(scores, extra) + added))


@dataclass(frozen=True, eq=False)
class HardenedFit:
    hardener: Hardener
    fit: RidgeFit
    solution: BoxSolution
    places: Array
    pull: float  # the penalty's slope in the coefficients' norm

    def widened(self, posterior: Posterior, plain: RidgeFit, target: Target) -> Posterior:
        """If a number's spread is not fitted anew, its intervals must reach the plain fit too."""
        if target.has_noise or len(plain.extra) or target.outcome.class_labels:
            return posterior
        slopes = plain.coefficients - self.fit.coefficients
        axis = np.append(slopes, plain.intercepts - self.fit.intercepts)
        (own,) = posterior.covariances
        return replace(posterior, covariances=(own + Covariance(0 * axis, axis[None], np.ones(1)),))

    def as_model(self, model: Any, X: Array, target: Target) -> Any:
        """With one score, it is also the Wasserstein model of the least favourable rows.

        Those are within the tolerances, so that model's lower bound proves this one's gap.
        """
        fit, found, rows, their_target = self.fit, self.solution, X, target
        if is_exact := target.n_scores == 1:
            cases, some = np.nonzero(found.masses > _UNLIKELY * target.masses)
            rows, their_target = X[some], target.take(some)
            rows[:, self.places] += found.moves[cases, some]
            weights = found.masses[cases, some] * target.n_effective
            their_target = replace(their_target, weights=weights)
        loss = target.outcome.likelihood(their_target)
        radius = self.pull / loss.slope_unit(fit.scores(rows)) if is_exact else 0.0
        radius = radius or fit.radius
        model = model.set_params(radius=radius).fit_target(rows, their_target)
        least = model.objective_ - model.gap_ if is_exact else np.nan
        own = outcome_of(model).posed(loss, np.reshape(model.intercept_, (1, -1)))[0][0]
        changes = loss.score_unit * fit.coefficients - model.coef_
        move_scores(model, changes, loss.score_unit * (fit.intercepts - own))
        model.objective_ = self.hardener.worst_loss(model, X, target, radius)
        model.gap_ = float(np.maximum(model.objective_ - least, 0.0))
        model.n_iter_, model.converged_ = found.n_iter, found.converged
        if not found.converged:
            warn("Training against the tolerances stopped short of the least worst loss.")
        return model
