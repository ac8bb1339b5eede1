"""The workbook's tables of the model's numbers, and the formulas that look things up in them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter

from steadfit.inspection.formula import CategoryPart, NumberPart
from steadfit.model_files.export.inputs import Inputs, loose_spellings, missing_codes, missing_marks

ROW = "{row}"  # stands for the row's number in a formula
_DAY_OF_1970 = 25_569


class Sheet:
    """Columns under one row of headings, each with one formula down to the row `last`."""

    def __init__(self, sheet: Any, last: int) -> None:
        self.sheet, self.last, self.width = sheet, last, 0

    def add(self, heading: str, formula: str | None = None) -> str:
        """How a formula in the same row refers to the new column."""
        self.width += 1
        _write(self.sheet, 1, self.width, heading)
        if formula is not None:
            for row in range(2, self.last + 1):
                self.sheet.cell(row, self.width, "=" + formula.replace(ROW, str(row)))
        return f"{get_column_letter(self.width)}{ROW}"


@dataclass(frozen=True)
class NumberLookup:
    part: NumberPart
    codes: list[str]
    settings: dict[str, str]
    missing: list[str]  # for each score
    pieces: list[str]  # the starts, the anchors, then each score's heights and slopes
    choices = ""

    def value(self, cell: str) -> str:
        """The number within its caps, or "" if there is none."""
        read = f"IF(ISNUMBER({cell}),{cell},VALUE(TRIM({cell})))"
        if self.part.encoding.is_date:
            read = f"({read}-{_DAY_OF_1970})"
        elif self.part.encoding.two_valued:
            word = f"UPPER(TRIM({cell}))"
            read = f'IF(ISLOGICAL({cell}),1*{cell},IF({word}="TRUE",1,IF({word}="FALSE",0,{read})))'
        held = read
        if self.part.caps is not None:
            held = f"MAX({self.settings['lowest']},MIN({self.settings['highest']},{read}))"
        gaps = [f'TRIM({cell})=""', *(f"{read}={code}" for code in self.codes)]
        return f'IFERROR(IF(OR({",".join(gaps)}),"",{held}),"")'

    def adds(self, value: str, score: int) -> str:
        starts, anchors, *others = self.pieces
        piece = f"MATCH({value},{starts},1)" if len(self.part.starts) > 1 else "1"
        tamed = value
        if self.part.encoding.width is not None:
            # Some versions of Excel lose digits in the arcsinh of a large negative number.
            centred = f"({value}-{self.settings['median']})"
            tamed = f"SIGN{centred}*ASINH(ABS{centred}/{self.settings['arcsinh width']})"
        height, slope, anchor = (
            f"INDEX({column},{piece})" for column in [*others[2 * score : 2 * score + 2], anchors]
        )
        gap = self.missing[score] if self.missing else "NA()"
        return f'IF({value}="",{gap},{height}+{slope}*({tamed}-{anchor}))'


@dataclass(frozen=True)
class CategoryLookup:
    choices: str  # the categories
    heights: list[str]  # for each score
    other: list[str]
    spellings: list[str]  # each text, 1 if its letter case is forgiven, and its category's place

    def value(self, cell: str) -> str:
        """The category's place, or "". MATCH would ignore letter case, and take * as a wildcard."""
        texts, forgiven, places = self.spellings
        text = f'TRIM(SUBSTITUTE({cell}&"","\xa0"," "))'
        same = f'EXACT({texts},{cell}&"")+EXACT({texts},{text})'
        alike = f"{forgiven}*EXACT(LOWER({texts}),LOWER({text}))"
        place = f"SUMPRODUCT(MAX({places}*({same}+{alike}>0)))"
        return f'IFERROR(IF({place}=0,"",{place}),"")'

    def adds(self, value: str, score: int) -> str:
        return f'IF({value}="",{self.other[score]},INDEX({self.heights[score]},{value}))'


class ModelSheet:
    """Small tables, one under another. Its attributes and results are references to them."""

    def __init__(self, sheet: Any, inputs: Inputs) -> None:
        self.inputs, self._sheet, self._row = inputs, sheet, 0
        formula, score = inputs.formula, inputs.formula.score
        several = score.task == "multiclass"
        self.score_titles = [f"score of {x}" for x in formula.labels] if several else ["score"]
        for column in range(1, 2 * len(self.score_titles) + 4):
            sheet.column_dimensions[get_column_letter(column)].width = 24
        self._head(["", *self.score_titles])
        self.intercepts = self._line("intercept", score.intercepts)
        if formula.labels:
            self.labels = self._table(["class"], [[label] for label in formula.labels])[0]
        if score.cuts is not None:
            self.cuts = self._table(["next class above a score of"], score.cuts[:, None])[0]
            self._head(["probability of", "lower threshold", "upper threshold", "factor"])
            spans = zip(formula.labels, formula.class_spans(), strict=True)
            self.class_spans = [self._line(label, span) for label, span in spans]

    def add(self, part: NumberPart | CategoryPart) -> NumberLookup | CategoryLookup:
        self._head([part.encoding.name, *self.score_titles])
        return self._number(part) if isinstance(part, NumberPart) else self._category(part)

    def _number(self, part: NumberPart) -> NumberLookup:
        missing = [] if part.missing is None else self._line("a missing cell adds", part.missing)
        values = dict(zip(["lowest", "highest"], part.caps or (), strict=False))
        if part.encoding.width is not None:
            values |= {"median": part.encoding.median, "arcsinh width": part.encoding.width}
        settings = {name: self._line(name, [value])[0] for name, value in values.items()}
        codes = [self._line("counts as missing", [x])[0] for x in missing_codes(part)]
        header = [f"{word}: {title}" for title in self.score_titles for word in ("height", "slope")]
        lines = np.stack([part.heights, part.slopes], axis=2).reshape(len(part.starts), -1)
        rows = np.column_stack([part.starts, part.anchors, lines])
        pieces = self._table(["piece from", "measured from", *header], rows)
        return NumberLookup(part, codes, settings, missing, pieces)

    def _category(self, part: CategoryPart) -> CategoryLookup:
        other, categories = (
            self._line("any other category adds", part.other),
            part.encoding.categories,
        )
        rows = [[name, *heights] for name, heights in zip(categories, part.heights, strict=True)]
        choices, *heights = self._table(["category", *self.score_titles], rows)
        places = {category: place for place, category in enumerate(categories, start=1)}
        loose = loose_spellings(part)
        spellings = [[name, int(name in loose), place] for name, place in places.items()]
        for name, texts in loose.items():
            others = dict.fromkeys(text.lower() for text in texts if text.lower() != name.lower())
            spellings += [[text, 1, places[name]] for text in others]
        spellings += [[mark, 0, places[""]] for mark in missing_marks(part)]
        table = self._table(["spelling", "in any letter case", "category number"], spellings)
        return CategoryLookup(choices, heights, other, table)

    def _head(self, titles: Sequence[str]) -> None:
        self._row += bool(self._row)
        self._line(titles[0], titles[1:])
        for column in range(len(titles)):
            self._sheet.cell(self._row, column + 1).font = Font(bold=True)

    def _line(self, first: Any, values: Any) -> list[str]:
        """An infinite value gets an empty cell, and an empty reference."""
        self._row += 1
        _write(self._sheet, self._row, 1, first)
        references = []
        for column, value in enumerate(values, start=2):
            if finite := value not in (np.inf, -np.inf):
                _write(self._sheet, self._row, column, value)
            references.append(f"Model!${get_column_letter(column)}${self._row}" if finite else "")
        return references

    def _table(self, header: Sequence[str], rows: Any) -> list[str]:
        """The range of each column."""
        self._line(header[0], header[1:])
        first = self._row + 1
        for row in rows:
            self._line(row[0], row[1:])
        letters = map(get_column_letter, range(1, len(header) + 1))
        return [f"Model!${letter}${first}:${letter}${self._row}" for letter in letters]


def _write(sheet: Any, row: int, column: int, value: Any) -> None:
    cell = sheet.cell(row, column)
    if isinstance(value, str):
        cell.value = ILLEGAL_CHARACTERS_RE.sub("", value)
        cell.data_type = "s"  # whatever sign it starts with
    else:
        cell.value = value
