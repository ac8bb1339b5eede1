"""The sections on how a model did on rows that it had not seen."""

from collections import Counter
from functools import partial

import numpy as np
from sklearn.metrics import confusion_matrix

from steadfit.evaluation.comparison import Comparison
from steadfit.evaluation.evaluation import Evaluation
from steadfit.evaluation.verdicts import CONFIDENCE
from steadfit.preparation.tasks import Problem
from steadfit.report import charts
from steadfit.report.blocks import Block, Confusion, Section, Table, chart
from steadfit.validation.scoring import FIGURES, TASK_FIGURES, Figures, Predictions, positions
from steadfit.wording import class_name, counted

Results = Comparison | Evaluation
_LARGEST_GRID, _LARGEST_HALF_GRID, _MOST_LISTED = 14, 7, 10


def results_section(results: Results) -> Section:
    names = TASK_FIGURES[results.problem.task]
    table = Table(
        "Held-out results" if isinstance(results, Comparison) else "Results on this table",
        " ".join(_explained(name) for name in names),
        ["", *(FIGURES[name].title for name in names)],
        [[title, *_formatted(results.figures[key])] for key, title in results.titles.items()],
        stressed_row=0,
    )
    blocks: list[Block] = [table]
    if isinstance(results, Evaluation):
        rows = counted(len(results.problem.target), "row")
        text = (
            f"The saved model was applied, unchanged, to {rows}. The figures are a fair test only "
            "if it was not trained on them."
        )
    else:
        text = (
            f"Each figure is an average over sets of held-out rows ({results.design}). "
            "Ridge and L1 are the standard linear models; they got the same prepared columns and "
            "were tuned inside each training set."
        )
        blocks.append(
            chart(
                "Is the difference real?",
                f"Each line is a {CONFIDENCE:.0%} interval, widened because the training sets "
                "overlap. Where it crosses zero, these rows cannot tell the two apart.",
                partial(charts.draw_differences, comparison=results),
                wide=True,
                rows=len(results.figures),
            )
        )
    return Section("results", "How well does it predict?", text, blocks)


def mistakes_section(results: Results) -> Section:
    problem, predictions = results.problem, results.predictions
    if problem.task == "regression":
        text, blocks = _misses(predictions)
    else:
        wrong = int(np.sum(predictions.truth.astype(object) != predictions.predicted))
        text = f"The model got {wrong:,} of {counted(len(predictions.truth), 'row')} wrong."
        if problem.levels is not None and len(problem.levels) > 2 and wrong:
            text += f" Of those, {_near_misses(predictions, problem.levels):,} missed by one level."
        confusion = [_confusion(predictions, problem)] if wrong else []
        beside = any(not block.wide for block in confusion)
        blocks = [*confusion, _calibration(predictions, wide=not beside)]
    if isinstance(results, Comparison):
        text += " Each row was predicted once, by a model trained without it."
        if problem.groups is not None:
            blocks.append(_by_group(results))
    return Section("mistakes", "Where does it go wrong?", text, blocks)


def _explained(name: str) -> str:
    figure = FIGURES[name]
    better = "higher" if figure.higher_is_better else "lower"
    return f"{figure.title} is {figure.meaning} ({better} is better)."


def _formatted(figures: Figures) -> list[str]:
    return [FIGURES[name].format(value) for name, value in figures.items()]


def _near_misses(predictions: Predictions, levels: list[object]) -> int:
    actual, said = positions(predictions.truth, levels), positions(predictions.predicted, levels)
    return int(np.sum((actual >= 0) & (np.abs(actual - said) == 1)))


def _misses(predictions: Predictions) -> tuple[str, list[Block]]:
    half, most = np.quantile(np.abs(predictions.predicted - predictions.truth), [0.5, 0.9])
    number = FIGURES["mae"].format
    text = f"Half of the predictions are within {number(half)} of the truth, and nine in ten "
    sampled = len(predictions.truth) > charts.MOST_POINTS
    return f"{text}within {number(most)}.", [
        chart(
            "Predicted and actual values",
            "A perfect prediction lies on the dashed line."
            + (f" A random {charts.MOST_POINTS:,} rows are drawn." if sampled else ""),
            partial(charts.draw_predicted, predictions=predictions),
        ),
        chart(
            "The size of the misses",
            "Rows to the right of zero were predicted too high.",
            partial(charts.draw_misses, predictions=predictions),
        ),
    ]


def _confusion(predictions: Predictions, problem: Problem) -> Block:
    truth, predicted = predictions.truth.tolist(), predictions.predicted.tolist()
    found = sorted({*truth, *predicted}, key=lambda label: (isinstance(label, str), label))
    ordered = [level for level in problem.levels or [] if level in found]
    labels = [*ordered, *(label for label in found if label not in ordered)]
    if len(labels) > _LARGEST_GRID:
        mistakes = Counter(
            pair for pair in zip(truth, predicted, strict=True) if pair[0] != pair[1]
        )
        return Table(
            "The commonest mistakes",
            f"With {counted(len(labels), 'class')}, a list is easier to read than a grid.",
            ["Actual → predicted", "Rows"],
            [[f"{a} → {b}", f"{n:,}"] for (a, b), n in mistakes.most_common(_MOST_LISTED)],
        )
    counts = confusion_matrix(
        positions(predictions.truth, labels), positions(predictions.predicted, labels)
    )
    return Confusion(
        "What was predicted for each class",
        "Counts of rows. Blue cells are right and orange ones wrong; the deeper the colour, the "
        "larger the share of that actual class.",
        [str(label) for label in labels],
        counts.tolist(),
        wide=len(labels) > _LARGEST_HALF_GRID,
    )


def _calibration(predictions: Predictions, *, wide: bool) -> Block:
    assert predictions.classes is not None
    classes = predictions.classes.tolist()
    chances = (
        f"the chance of {class_name(classes[1])}" if len(classes) == 2 else "each class's chance"
    )
    return chart(
        "Can its probabilities be trusted?",
        f"Predictions are gathered by {chances}. Honest probabilities lie on the dashed line. "
        "Small dots hold few predictions and stray more by chance.",
        partial(charts.draw_calibration, predictions=predictions),
        wide=wide,
    )


def _by_group(comparison: Comparison) -> Table:
    problem = comparison.problem
    assert problem.groups is not None
    groups, main = problem.groups.to_numpy()[comparison.rows], comparison.main_figure
    scored = []
    for group in np.unique(groups).tolist():
        part = comparison.predictions.subset(groups == group)
        scored.append((group, len(part.truth), part.figures(problem.task, problem.levels)))
    scored.sort(key=lambda entry: -(entry[2][main] or 0.0))
    cut = len(scored) > _MOST_LISTED
    return Table(
        "Results by group",
        f"The {_MOST_LISTED} hardest of {len(scored):,} groups." if cut else "The hardest first.",
        [str(problem.groups.name), "Rows", *(FIGURES[name].title for name in scored[0][2])],
        [[str(group), f"{n:,}", *_formatted(found)] for group, n, found in scored[:_MOST_LISTED]],
    )
