"""The sections on the fitted model: its effects, card, metric, radius and certificate."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from steadfit.core.arrays import Array
from steadfit.core.errors import InputError
from steadfit.core.wording import counted, listed
from steadfit.evaluation.comparison import Comparison
from steadfit.figures.catalogue import FIGURES
from steadfit.fitted.card import points
from steadfit.fitted.view import ModelView
from steadfit.report.blocks import Block, LeftOut, Section, Table, chart
from steadfit.report.card_section import card_figures, card_section
from steadfit.report.displays import (
    CertificateDisplay,
    MetricDisplay,
    RadiusPathDisplay,
    input_names,
    relative_lengths,
    telling_radii,
)
from steadfit.report.drawing import largest, radius_text, shown_of
from steadfit.report.effect_sections import effect_sections
from steadfit.report.formula_section import formula_section
from steadfit.report.result_sections import Results
from steadfit.report.stress_pages import stress_section
from steadfit.shift.radius import Certificate, certify_radius

_MOST_BARS, _MOST_CARD_ROWS = 15, 5_000
_FLAT = 0.05  # lengths this close to 1 are no stress worth a chart
_INPUT_SCALE = (
    "For scale: moving every row by one standard deviation of a typical input is a radius of "
    "about 1."
)
_FEATURE_SCALE = (
    "This radius is measured among the model's curves and other features, which it lets move in "
    "ways that no row can, so the figures are bounds."
)
_RARE_ANSWERS = " Yes/no inputs start further left, the more so if one answer is rare."


def model_sections(model: Any, results: Results) -> Iterator[Section | LeftOut]:
    """For any model behind a column preparation."""
    view, X = ModelView.of(model), results.problem.features
    linear, spreads = view.prepared is not None and view.basis is None, np.empty(0)
    if linear:  # those of the training rows, where the model keeps them
        spreads = model.spreads_ if hasattr(model, "spreads_") else view.feature_spreads(X)
    if not hasattr(view.final, "coef_"):
        yield _metric(model, view, spreads)
        yield LeftOut(
            "Coefficients, radius and worst case",
            "They belong to linear models, and this one predicts by distance.",
        )
        return
    view = ModelView.of_sum(model, "A report")
    if view.profile is None:
        yield LeftOut("Effects", "The model was saved by steadfit 1.0; refit to use this.")
    else:
        yield from effect_sections(view, X)
    try:
        section = card_section(card := points(model), X[:: -(-len(X) // _MOST_CARD_ROWS)])
        # A comparison's rows trained the card, so they would flatter it.
        figures = [] if isinstance(results, Comparison) else card_figures(card, results)
        yield replace(section, blocks=[*section.blocks, *figures])
    except InputError as error:
        yield LeftOut("Points", f"{error} The exact formula is in the model's exports.")
    # A label that the model never saw has no worst case.
    unseen = view.outcome.unseen(results.problem.target.to_numpy())
    problem = results.problem.rows(np.flatnonzero(~unseen))
    X, y = problem.features, problem.target.to_numpy()
    y = np.array(y.tolist()) if y.ndim == 1 else y
    stress = stress_section(model, X, y, problem.weights)
    yield replace(stress, folded=True) if isinstance(stress, Section) else stress
    if linear:
        yield formula_section(model, spreads, bars=view.profile is None)
        yield _metric(model, view, spreads)
    yield _radius(model)
    try:
        trained_on = isinstance(results, Comparison) or results.on_training_rows
        yield _certificate(model, X, y, problem.weights, trained_on=trained_on)
    except InputError as error:
        yield LeftOut("Worst case", str(error))


def _dearest_combination(metric: Any, spreads: Array) -> tuple[Array, float] | None:
    """The metric's most stressed direction in standard deviations, and its relative length."""
    if metric.is_diagonal or not (varying := spreads > 0).any():
        return None
    move = metric.directions[metric.eigenvalues.argmax()] * metric.scale * varying
    steps = move / np.where(varying, spreads, 1.0)
    typical = (metric.diagonal() * spreads**2)[varying].mean()
    squared = metric.squared_lengths(move[None])[0] / (typical * (steps @ steps) or 1.0)
    return steps, float(np.sqrt(squared))


def _metric(model: Any, view: ModelView, spreads: Array) -> Section | LeftOut:
    metric = view.part("metric_", "metric")
    costs, names = relative_lengths(metric.diagonal() * spreads**2), input_names(view)
    blocks: list[Block] = []
    text = "A metric is the model's sense of how far apart two rows are. "
    if np.abs(costs[costs > 0] - 1).max(initial=0.0) > _FLAT:
        display = MetricDisplay(costs=costs, feature_names=names)
        text += (
            "A change in a stressed input counts as a long way, so the model may rely on it; "
            "a change in another is more readily put down to noise."
        )
        blocks.append(
            chart(
                "The stress on each input",
                "Inputs to the right of the line count for more than is typical."
                + _RARE_ANSWERS * bool(model.candidates_ and model.preparation_.indicators_.any())
                + shown_of(_MOST_BARS, len(names), "most stressed"),
                partial(display.plot, max_columns=_MOST_BARS),
                wide=True,
                rows=min(len(names), _MOST_BARS),
            )
        )
    else:
        text += "This one gives every single input about the same stress."
    steps, cost = _dearest_combination(metric, spreads) or (costs, 0.0)
    if combined := cost > costs.max() + _FLAT:
        leading = listed(names[column] for column in largest(np.abs(steps), 3))
        text += (
            f" Its most stressed combination of inputs, led by {leading}, counts {cost:.2f} times "
            "as much as a typical input."
        )
    if len(model.candidates_) > 1:
        candidates = sorted(model.candidates_, key=lambda candidate: -candidate.weight)
        blocks.append(
            Table(
                "The metrics that were tried",
                "Each is weighted by how well it predicted training rows that it had not seen.",
                ["Metric", view.outcome.error_name.capitalize(), "Weight"],
                [
                    [c.name, FIGURES["rmse"].format(c.held_out_loss), f"{c.weight:.0%}"]
                    for c in candidates
                ],
            )
        )
    if not blocks and not combined:
        return LeftOut("What the metric stresses", "It gives every input about the same stress.")
    return Section("metric", "What does its metric stress?", text, blocks, folded=True)


def _radius(model: Any) -> Section | LeftOut:
    if model.path_ is None or np.count_nonzero(model.path_.radii) < 2:
        return LeftOut("Radius path", "Its radius was not chosen by trying several.")
    text = (
        "The model is trained for the worst table within some distance of the real one. That "
        "distance is the radius: with too little the model learns noise, and with too much it "
        f"learns nothing. Tests within the training rows chose {radius_text(model.model_.radius_)}."
    )
    if model.candidates_:
        text += (
            " The choice weighs all the radii that did well, so it need not be the lowest point."
        )
    scores = ModelView.of(model).outcome.words.towards
    direction = f" Those above 0 speak for {scores[0]}." if len(scores) == 1 else ""
    draw = partial(RadiusPathDisplay.from_estimator, model)
    blocks: list[Block] = [
        chart(
            "Loss at each radius",
            "Lower is better. These tests chose the radius, so they flatter it a little.",
            lambda ax: draw(ax=ax),
        ),
        chart(
            "Coefficients at each radius",
            "The leading coefficients shrink as the model grows more cautious." + direction,
            lambda ax: draw(ax=ax, kind="coefficients"),
        ),
    ]
    return Section("radius", "How cautious is it?", text, blocks, folded=True)


def _certificate(model: Any, X: Any, y: Array, weights: Any, *, trained_on: bool) -> Section:
    def certified(radius: Any) -> Certificate:
        return certify_radius(model, X, y, {"radius": radius}, None, weights)

    unshifted = certified(0.0)
    phrases, radii = unshifted.outcome.phrases, telling_radii(unshifted)
    errors = np.asarray(certified(radii).error)
    error = float(unshifted.error)
    number = FIGURES[phrases.figure].format
    rows = counted(len(y), "training row" if trained_on else "row")
    state = phrases.state.format(number(error))
    text = (
        "Suppose that someone could alter the inputs to hurt the model as much as possible, "
        f"moving rows no further on average than a given radius. Of the {rows} as they are, "
        f"{state}. This is a stress test of these rows, not a confidence bound on future error."
    )
    display = CertificateDisplay(
        radii=radii, errors=errors, phrases=phrases, radius=model.model_.radius_
    )
    reached = [(level, unshifted.radius_at_error(level)) for level in phrases.levels(error)]
    scale = _INPUT_SCALE if model.basis_ is None else _FEATURE_SCALE
    blocks: list[Block] = [
        chart(
            "The worst case at each radius",
            "No shift of these rows within the radius can do worse than the line.",
            display.plot,
        ),
        Table(
            "The shift that it takes",
            f"{scale} A shift that is not aimed at the model usually does far less harm.",
            [phrases.heading, "Smallest radius"],
            [
                [number(level), radius_text(r) if np.isfinite(r) else "never"]
                for level, r in reached
            ],
            wide=False,
        ),
    ]
    return Section("certificate", "How much shift can it take?", text, blocks, folded=True)
