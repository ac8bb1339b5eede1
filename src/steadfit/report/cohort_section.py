"""The table that says who the rows were. It holds no count below five, and no row's value."""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from steadfit.core.arrays import Array
from steadfit.core.disclosure import round_values
from steadfit.core.wording import counted
from steadfit.figures.calibration import FEWEST_SHOWN
from steadfit.fitted.values import cell_text, holds_dates, in_reading_order
from steadfit.fitted.view import ModelView
from steadfit.preparation.tasks import Problem
from steadfit.report.blocks import Section, Table
from steadfit.report.drawing import shown_of

_MOST_GROUPS, _MOST_CATEGORIES, _MOST_COLUMNS, _MOST_OPEN_LINES = 4, 6, 100, 24
_MOST_GRADES = 4  # a number with so few values is counted, since its quartiles would hide one
_FEWEST_FOR_QUARTILES = 2 * FEWEST_SHOWN
_FEW = f"under {FEWEST_SHOWN}"


def cohort_section(model: Any, problem: Problem) -> Section:
    """Of the target, and of the columns that the model reads."""
    with warnings.catch_warnings(action="ignore"):  # the results have given them
        typed = model.preparation_.read(problem.features)
    *amounts, last = (cells for _, cells in pd.DataFrame(problem.target).items())
    parts, lines = {f"All ({len(last):,})": np.ones(len(last), dtype=bool)}, []
    if problem.kind.fold_classes(problem.target.to_numpy()) is None:
        amounts.append(last)
    else:
        labels = [x for x in problem.levels or sorted(set(last), key=str) if (last == x).any()]
        masks = {f"{last.name} = {label}": (last == label).to_numpy() for label in labels}
        if 1 < len(masks) <= _MOST_GROUPS and min(map(np.sum, masks.values())) >= FEWEST_SHOWN:
            parts |= {f"{name} ({_count(mask.sum())})": mask for name, mask in masks.items()}
        else:
            common = [(x, mask) for x, mask in masks.items() if mask.sum() >= FEWEST_SHOWN]
            lines += [[name, *_shares(mask, [*parts.values()]), ""] for name, mask in common]
    masks_ = [*parts.values()]
    lines += [[str(x.name), *_quartiles(x.to_numpy(float), masks_, False), ""] for x in amounts]
    lines += [
        [each.name, *_quartiles(each.read(problem.features), masks_, False), "0"]
        for each in ModelView.of(model).outcome.exposures
    ]
    encodings = model.preparation_.encodings_
    for encoding in encodings[:_MOST_COLUMNS]:
        values = encoding.amounts(typed[encoding.name])
        gaps = values == "" if values.dtype == object else np.isnan(values)
        missing = _shares(gaps, masks_[:1])[0] if gaps.any() else "0"
        for place, line in enumerate(_lines(encoding, values, [x & ~gaps for x in masks_])):
            lines.append([*line, "" if place else missing])
    caption = (
        "A number has its median and quartiles, moved to round values. A category has its count, "
        f"and its share of the cells that are not missing. Counts {_FEW} are withheld (–)."
        + " Rows are counted without their weights." * (problem.weights is not None)
        + shown_of(_MOST_COLUMNS, len(encodings), "first columns")
    )
    header, folded = ["", *parts, "Missing"], len(lines) > _MOST_OPEN_LINES
    table = Table("The rows, column by column", caption, header, lines, folded=folded, dense=True)
    known = "outcome" if problem.target.ndim == 1 else "time of follow-up"
    text = f"It has {counted(len(last), 'row')} with a known {known}"
    if problem.groups is not None:
        text += f", in {counted(problem.groups.nunique(), 'group')}"
    return Section("cohort", "Who is in the table?", f"{text}.", [table])


def _lines(encoding: Any, values: Array, parts: list[Array]) -> Iterator[list[str]]:
    counts = pd.Series(values[parts[0]]).value_counts()
    if values.dtype != object and (len(counts) > _MOST_GRADES or holds_dates(encoding)):
        yield [encoding.name, *_quartiles(values, parts, holds_dates(encoding))]
        return
    common = counts.index[counts >= FEWEST_SHOWN][:_MOST_CATEGORIES].tolist()
    common = in_reading_order(common) if values.dtype == object else sorted(common)
    for value in [max(common)] if len(counts) == 2 == len(common) else common:
        name = value if isinstance(value, str) else f"{value:g}"
        yield [f"{encoding.name} = {name}", *_shares(values == value, parts)]
    if len(common) < len(counts) or not common:
        yield [f"{encoding.name}: other", *_shares(~pd.Index(values).isin(common), parts)]


def _count(count: int) -> str:
    return _FEW if 0 < count < FEWEST_SHOWN else f"{count:,}"


def _shares(hits: Array, parts: list[Array]) -> list[str]:
    """If one part has too few, the others' counts would give that one away."""
    sizes = [(int((hits & part).sum()), int(part.sum())) for part in parts]
    few = [_FEW in (_count(count), _count(size - count)) for count, size in sizes]
    cells = [f"{count:,} ({count / max(size, 1):.0%})" for count, size in sizes]
    if few[0]:
        cells[0] = _FEW if sizes[0][0] < FEWEST_SHOWN else f"all but {_FEW}"
    return [cells[0], *(["–"] * len(cells[1:]) if any(few) else cells[1:])]


def _quartiles(values: Array, parts: list[Array], is_date: bool) -> list[str]:
    text, cells = partial(cell_text, is_date=is_date, digits=6), []
    for part in parts:
        if part.sum() < _FEWEST_FOR_QUARTILES:
            cells.append("–")
            continue
        found = np.quantile(values[part], [0.25, 0.5, 0.75], method="inverted_cdf")
        low, middle, high = map(text, round_values(found, values))
        cells.append(f"{middle} ({low} to {high})")
    return cells
