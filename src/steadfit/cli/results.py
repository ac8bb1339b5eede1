"""Held-out figures as text, or as JSON, on stdout."""

import json
from collections.abc import Sequence
from textwrap import fill
from typing import Any

from steadfit.cli.console import printable
from steadfit.evaluation.comparison import Comparison
from steadfit.evaluation.evaluation import Evaluation
from steadfit.evaluation.verdicts import CONFIDENCE
from steadfit.validation.scoring import FIGURES
from steadfit.wording import counted

_WIDTH = 100


def print_json(results: Comparison | Evaluation, reading_notes: Sequence[str]) -> None:
    document = results.to_dict()
    document["notes"] = [*reading_notes, *document["notes"]]
    print(json.dumps(document, indent=2, allow_nan=False))


def print_evaluation(evaluation: Evaluation) -> None:
    problem = evaluation.problem
    heading = f"Predicting {problem.target.name!r} in {counted(len(problem.target), 'row')}:"
    print(printable(heading), _aligned(_figure_rows(evaluation)), sep="\n\n")


def print_comparison(comparison: Comparison) -> None:
    figure, rows = FIGURES[comparison.main_figure], _figure_rows(comparison)
    rows[0].append(f"{figure.title}: model minus this ({CONFIDENCE:.0%} interval)")
    for row, key in zip(rows[1:], comparison.figures, strict=True):
        row.append("")
        if (gap := comparison.differences[comparison.main_figure].get(key)) is not None:
            mean, low, high = (figure.format(x, signed=True) for x in (gap.mean, gap.low, gap.high))
            row[-1] = f"{mean} ({low} to {high})"
    heading = printable(f"Held-out results from {comparison.design}:")
    verdicts = "\n".join(fill(text, _WIDTH, break_on_hyphens=False) for text in comparison.verdicts)
    print(heading, _aligned(rows), verdicts, sep="\n\n")


def _figure_rows(results: Any) -> list[list[str]]:
    rows = [["", *(FIGURES[name].title for name in results.figures["model"])]]
    for key, figures in results.figures.items():
        cells = [FIGURES[name].format(value) for name, value in figures.items()]
        rows.append([results.titles[key], *cells])
    return rows


def _aligned(rows: list[list[str]]) -> str:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = ("  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]) for row in rows)
    return "\n".join(line.rstrip() for line in lines)
