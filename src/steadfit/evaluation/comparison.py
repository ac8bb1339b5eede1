"""What a comparison found: its figures, and the verdicts that they support."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd

from steadfit.auto.methods import METHODS
from steadfit.core.arrays import Array
from steadfit.core.wording import counted, joined
from steadfit.evaluation.contenders import FEWER, RIVAL_TITLES
from steadfit.evaluation.price import Price
from steadfit.evaluation.results import Results, aligned, paragraphs
from steadfit.evaluation.splits import FOLDS
from steadfit.evaluation.verdicts import (
    Difference,
    ShapeChoice,
    baseline_verdict,
    control_verdict,
)
from steadfit.figures.catalogue import FIGURES, Figures, as_json, figure_titles
from steadfit.figures.jackknife import CONFIDENCE
from steadfit.outcomes.assessment import Assessment

_WORTH = {
    "better": "The {} beats the {}.",
    "worse": "The {} does worse than the {}.",
    "unclear": "These rows cannot tell the {} from the {}.",
}
_CONTROLS = {
    "privileged columns": ("shuffled", "unprivileged"),
    "judgements": ("shuffled_judgements", "unjudged"),
}


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Results):
    """What `compare` found. Print it, or take it as a frame or as a dict.

    The contenders are keyed "model", "ridge", "l1" and "guess"; "trees" and the other shapes'
    names, where those are compared; "shuffled" and "unprivileged" for privileged columns; "plain"
    for tolerances; and "shuffled_judgements" and "unjudged" for judgements. Times to an event have
    no "l1" or "trees", but the other link, by its name. Interactions add "unpaired", and a short
    model "all_columns", "columns_1" and so on.

    Attributes
    ----------
    figures, split_figures : dict
        `[contender][figure]` is the mean over the splits; `[contender][split][figure]` is one.
    differences : dict
        `[figure][rival]` is the model's minus the rival's, with `mean`, `low`, `high`, `outcome`.
    verdicts, notes : list of str
    hardening : Price or None
        With tolerances, `figures["plain"]` and `figures["model"]` each have the `loss`, the
        `worst_loss`, and the share of `stable` decisions or the `width` of a prediction's range.
    best_shape : str or None
        The simplest shape that is as good as the best, if the shapes were compared.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from steadfit import compare
    >>> table = pd.DataFrame({"dose": range(40), "effect": np.arange(40) + np.cos(range(40))})
    >>> result = compare(table, "effect", repeats=1, shapes=False)
    >>> result.to_frame()["rmse"].round().to_dict()
    {'model': 1.0, 'ridge': 1.0, 'l1': 1.0, 'guess': 12.0}
    """

    shape: str | None  # the model's, for the method auto
    design: str  # how the rows were split, in words
    split_figures: dict[str, list[Figures]]
    figures: dict[str, Figures]
    differences: dict[str, dict[str, Difference]]
    shape_choice: ShapeChoice | None
    rows: Array  # the problem's row for each of `assessment`, predicted once while held out
    hardening: Price | None
    settings: dict[str, Any]  # the Auto models' parameters, as they were given

    @property
    def notes(self) -> list[str]:
        return [*self.problem.notes, *super().notes]

    @property
    def main_figure(self) -> str:
        return self.assessment.leading[0]

    @property
    def best_shape(self) -> str | None:
        return None if self.shape_choice is None else self.shape_choice.simplest

    @property
    def titles(self) -> dict[str, str]:
        own = METHODS[self.method].title
        if self.shape is not None:
            own += f" ({self.shape})"
        tuned = {key: x.title or f"Tuned {x.name}" for key, x in self.assessment.baselines.items()}
        tuned["guess"] = self.assessment.guess_title
        fewer = {key: f"With {counted(size, 'column')}" for key, size in self._sizes.items()}
        return {key: (RIVAL_TITLES | tuned | fewer).get(key, own) for key in self.figures}

    @property
    def _sizes(self) -> dict[str, int]:
        return {key: int(key.removeprefix(FEWER)) for key in self.figures if key.startswith(FEWER)}

    def _column_verdicts(self) -> Iterator[str]:
        """What each further column buys, and what the interactions do."""
        main, figure = self.main_figure, FIGURES[self.main_figure]
        if gap := self.differences[main].get("all_columns"):
            steps = {key: f"with {counted(size, 'column')}" for key, size in self._sizes.items()}
            steps |= {"model": "with the model's", "all_columns": "with all"}
            path = [f"{figure.format(self.figures[key][main])} {x}" for key, x in steps.items()]
            yield (
                f"With the columns chosen afresh in each split, the {figure.in_a_sentence} is "
                f"{joined(path)}. {_WORTH[gap.outcome].format('short model', 'full one')}"
            )
        if gap := self.differences[main].get("unpaired"):
            yield _WORTH[gap.outcome].format("model with interactions", "one without")

    @property
    def verdicts(self) -> list[str]:
        """On the baselines, then on any privileged columns and judgements, then on the shapes."""
        differences = self.differences[self.main_figure]
        figure = FIGURES[self.main_figure].in_a_sentence
        names = {key: x.name for key, x in self.assessment.baselines.items() if key != "trees"}
        verdicts = [baseline_verdict(self.titles["model"], figure, differences, names)]
        groups = self.problem.groups
        if (
            groups is not None
            and groups.nunique() <= FOLDS
            and differences[next(iter(names))].outcome == "unclear"
        ):
            verdicts[0] += f" With {groups.nunique()} groups, only a large difference could show."
        verdicts += [
            control_verdict(what, differences[shuffled], differences[without])
            for what, (shuffled, without) in _CONTROLS.items()
            if shuffled in differences
        ]
        verdicts += self._column_verdicts()
        if self.hardening is not None:
            verdicts.append(self.hardening.verdict)
        if self.shape_choice is not None:
            verdicts.append(self.shape_choice.verdict(figure, self.shape))
        return verdicts

    @property
    def calibration_findings(self) -> list[str]:
        """None for a model that learned nothing, whose folds only lean against their own rows."""
        learned = self.differences[self.main_figure]["guess"].outcome == "better"
        return self.assessment.calibration_findings() if learned else []

    @property
    def findings(self) -> list[str]:
        """The verdicts, and then any fault that the held-out predictions show."""
        return [*self.verdicts, *self.calibration_findings, *self.assessment.threshold_findings()]

    @cached_property
    def reported(self) -> Assessment:
        return replace(self.assessment, means=self.figures["model"])

    def text(self) -> str:
        main, figure = self.main_figure, FIGURES[self.main_figure]
        gap_title = f"{figure.title}: model minus this ({CONFIDENCE:.0%} interval)"
        rows = [["", *figure_titles(self.figures["model"]), gap_title]]
        for key, figures in self.figures.items():
            cells = [FIGURES[name].format(value) for name, value in figures.items()]
            rows.append([self.titles[key], *cells, ""])
            if (gap := self.differences[main].get(key)) is not None:
                mean, low, high = (
                    figure.format(x, signed=True) for x in (gap.mean, gap.low, gap.high)
                )
                rows[-1][-1] = f"{mean} ({low} to {high})"
        heading = f"Held-out results from {self.design}:"
        price = [] if self.hardening is None else [aligned(self.hardening.table())]
        return "\n\n".join([heading, aligned(rows), *price, *paragraphs(self.findings)])

    def to_frame(self) -> pd.DataFrame:
        """A row a contender: its figures, and the model's main figure minus its own."""
        gaps = {key: asdict(gap) for key, gap in self.differences[self.main_figure].items()}
        figures = pd.DataFrame.from_dict(self.figures, orient="index", dtype=float)
        differences = pd.DataFrame.from_dict(gaps, orient="index")
        return figures.join(differences.rename(columns={"mean": "difference"}))

    def to_dict(self) -> dict[str, Any]:
        """What `steadfit compare` prints as JSON."""
        return {
            **super().to_dict(),
            "shape": self.shape,
            "design": self.design,
            "main_figure": self.main_figure,
            "titles": self.titles,
            "figures": self.figures,
            "differences": {
                figure: {rival: asdict(difference) for rival, difference in rivals.items()}
                for figure, rivals in self.differences.items()
            },
            "best_shape": self.best_shape,
            "hardening": self.hardening and self.hardening.to_dict(),
            "held_out": as_json(self.assessment.estimates),
            "verdicts": self.verdicts,
            "findings": self.findings,
            "split_figures": self.split_figures,
            "notes": self.notes,
        }
