"""How an export reads its cells, in terms that both SQL and a spreadsheet have."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from steadfit.inspection.formula import CategoryPart, Formula, NumberPart
from steadfit.inspection.predictions import probability_name
from steadfit.tables.words import folded, tidied

MOST_EXPONENT = 300  # two such powers of e can still be multiplied


@dataclass(frozen=True, eq=False)
class Inputs:
    formula: Formula
    id_column: str | None
    missing: tuple[str, ...]  # further cells that mean no value

    @property
    def output_names(self) -> list[str]:
        labels = self.formula.labels if self.formula.has_probabilities else []
        return ["prediction", *map(probability_name, labels)]

    def missing_codes(self, part: NumberPart) -> list[float]:
        """A mark that is no number needs no mention: all words count as missing."""
        marks = pd.to_numeric(pd.Series(self.missing, dtype=object), errors="coerce")
        stated = [] if part.encoding.is_date else marks[np.isfinite(marks)].tolist()
        return sorted({*part.encoding.missing_codes, *stated})

    def missing_marks(self, part: CategoryPart) -> list[str]:
        """Where a missing cell is no category, they count as new ones do."""
        known = {*part.encoding.categories, *part.encoding.rare}
        return sorted({str(mark) for mark in self.missing} - known) if "" in known else []


def loose_spellings(part: CategoryPart) -> dict[str, list[str]]:
    """For each category that no other resembles, the texts that stand for it in any letter case."""
    known = {"", *part.encoding.categories, *part.encoding.rare}
    alike, found = Counter(map(folded, known)), {}
    for category in part.encoding.categories:
        if category and alike[key := folded(category)] == 1:
            written = tidied(category)
            stems = [written.removesuffix(".") or written, key]
            found[category] = [written, *stems, *(f"{stem}." for stem in stems)]
            if re.fullmatch(r"-?\d+", category) and f"{category}.0" not in known:
                found[category].append(f"{category}.0")  # from a column of floats
    return found
