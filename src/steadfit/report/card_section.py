"""A card of points, as a section of the report or as a page of its own."""

from collections import defaultdict
from typing import Any

from steadfit.core.errors import InputError
from steadfit.core.wording import counted, listed, option, target_title
from steadfit.evaluation.evaluation import Evaluation
from steadfit.figures.catalogue import figure_titles
from steadfit.figures.exhibits import ranged
from steadfit.figures.jackknife import CONFIDENCE
from steadfit.fitted.card import Card, Part
from steadfit.report.blocks import Block, Ranged, Section, Strips, Table
from steadfit.report.page import Page

_MOST_OPEN_PARTS, _MOST_NAMED = 8, 200


def card_section(card: Card, X: Any = None, *, may_fold: bool = True) -> Section:
    """With rows, it says how far the card is from the model on them."""
    parts, ((header, *rows), advice) = card.scoring_parts, card.printed_totals()
    folded = may_fold and len(parts) > _MOST_OPEN_PARTS
    singles = [(part.term.name, _cells(part)) for part in parts if len(part.bands) == 1]
    blocks: list[Block] = [Strips("Points", singles)] if singles else []
    blocks += [_two_way(part) for part in parts if len(part.bands) == 2]
    title = f"From the sum to the {card.totals.columns[0]}"
    if len(header) == 2:
        blocks.append(Strips(title, [("", [(total, text) for total, text in rows])]))
    else:
        blocks.append(Table(title, "", header, rows, folded=may_fold, dense=True))
    text = " ".join([advice, *card.notes(X), "The exact formula is in the model's exports."])
    if len(parts) > _MOST_OPEN_PARTS:
        text += f" For a card with fewer than these {len(parts)} tables, fit with "
        text += f"{option('max_columns', 5)}."
    return Section("card", "How is it worked out by hand?", text, blocks, folded=folded)


def card_figures(card: Card, evaluation: Evaluation) -> list[Block]:
    """The card scored as the model was, unless that was at a horizon which the card lacks."""
    try:
        by_hand = card.assess(evaluation.problem.features, own := evaluation.assessment)
    except InputError:
        return []
    rows: list[list[str | Ranged]] = [
        [title, *ranged(each.estimates, own.in_parts)]
        for title, each in [("The card", by_hand), ("The model", own)]
    ]
    caption = f"On this table's rows, with {CONFIDENCE:.0%} intervals."
    return [Table("How well the card predicts", caption, ["", *figure_titles(own.in_parts)], rows)]


def card_page(card: Card) -> Page:
    training = card.view.training
    assert training is not None
    lede = f"From a model that was trained on {counted(training.n_rows, 'row')}."
    name, section = target_title(training.target_name), card_section(card, may_fold=False)
    return Page("Points for", name, lede, parts=[section], kind="card")


def _cells(part: Part) -> list[tuple[str, str]]:
    """Categories with the same points share a cell."""
    if part.bands[0].profile.shares is None:
        return [(label, str(points)) for label, points in part.lines()]
    *named, other = part.lines()
    shared = defaultdict(list)
    for label, points in named:
        shared[points].append(label)
    cells = [
        (", ".join(names) if len(names) <= _MOST_NAMED else listed(names, _MOST_NAMED), str(points))
        for points, names in sorted(shared.items())
    ]
    return [*cells, (other[0], str(other[1]))]


def _two_way(part: Part) -> Table:
    (down, across), (first, second) = part.bands, part.term.columns
    rows = [[label, *map(str, row)] for label, row in zip(down.labels, part.points, strict=True)]
    header = [f"{first} ↓  {second} →", *across.labels]
    caption = "These are added to the points of each column alone."
    return Table(f"Points for {first} with {second}", caption, header, rows, dense=True)
