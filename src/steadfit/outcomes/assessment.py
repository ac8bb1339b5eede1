"""Predictions for rows whose answers are known, and all that they show.

Each kind of outcome has a subclass, in its own file.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from steadfit.baselines.rows import Baseline
from steadfit.core.arrays import Array
from steadfit.core.wording import quoted
from steadfit.figures.catalogue import FIGURES, Estimates, Figures, values_of
from steadfit.figures.exhibits import Exhibit, LeftOut, Plot, Topic, figure_table
from steadfit.figures.jackknife import Estimate, Jackknife
from steadfit.figures.sample_size import SampleSize

_SLIGHT_SLOPE = 0.05


@dataclass(frozen=True, eq=False)
class Guess:
    """The null model: the best prediction from no column, for one unit of any exposure."""

    value: Any
    classes: Array | None = None
    shares: Array | None = None

    def share(self, label: Any) -> float:
        assert self.classes is not None
        assert self.shares is not None
        return float(self.shares[self.classes.tolist().index(label)])

    def resembles(self, other: "Guess", truth: Array) -> bool:
        """Whether both could have been made from the same rows, which are these."""
        first, second = (x.value if x.shares is None else x.shares for x in (self, other))
        slack = 1e-6 * np.std(truth) if self.shares is None else 0.0
        return np.shape(first) == np.shape(second) and np.allclose(first, second, atol=slack)


@dataclass(frozen=True, eq=False)
class Constant:
    """How one answer for every row fares."""

    answers: dict[str, Any]  # by figure
    estimates: Estimates
    unit: str = ""  # words that follow an answer
    aside: str = ""  # what else a reader needs, to tell it from another constant

    @property
    def answer(self) -> Any:
        return next(iter(self.answers.values()))

    def text(self, figure: str) -> str:
        answer = self.answers[figure]
        return f"{answer:,.6g}" if isinstance(answer, float) else quoted(answer)

    @property
    def words(self) -> str:
        first = self.text(next(iter(self.answers)))
        others = ", ".join(
            f"{'about ' * (name == 'mae')}{self.text(name)} for {FIGURES[name].in_a_sentence}"
            for name in self.answers
            if self.text(name) != first
        )
        return f"always {first}{self.unit}{self.aside}" + f" ({others})" * bool(others)


@dataclass(frozen=True, eq=False)
class Assessment(ABC):
    """Each part is worked out when it is first asked for. Every row has a positive weight."""

    truth: Array
    predicted: Array
    _: KW_ONLY
    probabilities: Array | None = None
    weights: Array | None = None
    groups: Array | None = None
    units: Array | None = None  # shared by copies, and by the rows of one subject
    offsets: Array | None = None  # the log of each row's exposure
    means: Figures | None = None  # over more splits than these rows; they stand in `estimates`

    by_row: ClassVar[tuple[str, ...]] = (
        *("truth", "predicted", "probabilities", "weights", "groups", "units", "offsets"),
    )
    leading: ClassVar[tuple[str, ...]]  # the figures of every contender; the first decides
    headline: ClassVar[tuple[str, ...]] = ()  # those atop a report, if not the leading ones
    further: ClassVar[tuple[str, ...]]
    in_parts: ClassVar[tuple[str, ...]]  # those that a breakdown has room for
    in_calibration: ClassVar[tuple[str, ...]]
    baselines: ClassVar[dict[str, Baseline]]  # "trees" is only fitted beside the shapes
    guess_title: ClassVar[str] = "Guess from no columns"

    # Making one

    @classmethod
    def settings_of(cls, model: Any, inner: Any, levels: list[Any] | None) -> dict[str, Any]:
        """The fields that a fitted model fixes. `inner` is our own model within any wrapper."""
        return {}

    @classmethod
    def of(cls, model: Any, X: Any, truth: Array, **fields: Any) -> Self:
        return cls(truth, np.asarray(model.predict(X)), **fields)

    @classmethod
    def pooled(cls, parts: Sequence[Self]) -> Self:
        """Several models' predictions, each for other rows, as one set."""
        truth, predicted, weights = (
            np.concatenate([getattr(part, name) for part in parts])
            for name in ("truth", "predicted", "masses")
        )
        known = [part.offsets for part in parts if part.offsets is not None]
        offsets = np.concatenate(known) if known else None
        return replace(parts[0], truth=truth, predicted=predicted, weights=weights, offsets=offsets)

    def subset(self, rows: Array) -> Self:
        held = {name: getattr(self, name) for name in self.by_row}
        taken = {name: x[rows] for name, x in held.items() if x is not None}
        return replace(self, means=None, **taken)

    def as_asked(self, **options: Any) -> tuple[Self, list[str]]:
        """Under those of its outcome's `options` that `evaluate` was given; and notes on that."""
        return self, []

    # Its rivals

    @classmethod
    @abstractmethod
    def guess(cls, y: Array, levels: list[Any] | None, weights: Array | None = None) -> Guess: ...

    @classmethod
    def null_model(
        cls, y: Array, levels: list[Any] | None, weights: Array | None, offsets: Array | None
    ) -> Guess:
        """The `guess`; with an exposure, that of the rate."""
        if offsets is None:
            return cls.guess(y, levels, weights)
        exposures = np.exp(offsets)
        return cls.guess(y / exposures, levels, exposures * (1 if weights is None else weights))

    def under_rule(self, guess: Guess) -> Guess:
        """With the answer that it would give if it decided as the model does."""
        return guess

    def guessed(self, guess: Guess) -> Self:
        return replace(self, predicted=np.full(len(self.truth), guess.value))

    def constant(self, guess: Guess) -> Constant:
        estimates = self.guessed(guess).leading_estimates(self.jackknife)
        unit = " per unit of exposure" * (self.offsets is not None)
        return Constant(dict.fromkeys(self.leading, guess.value), estimates, unit)

    def best_constant(self) -> Constant:
        """No single answer that the model could give does better here, in any leading figure."""
        return self.constant(self.null_model(self.truth, None, self.masses, self.offsets))

    def _but_for(self, best: Constant, figure: str, other: Guess, answer: Any) -> Constant:
        """Where another constant is best for one figure."""
        estimate = self.constant(other).estimates[figure]
        answers, estimates = best.answers | {figure: answer}, best.estimates | {figure: estimate}
        return replace(best, answers=answers, estimates=estimates)

    def for_baselines(self, y: Array) -> tuple[Array, Array | None]:
        """A training target as `BaselineRows` holds it: `y` and `labels`."""
        return y, None

    def forecast(self, forecast: Array, labels: Array | None) -> Self:
        """With a baseline's predictions in place of the model's."""
        return replace(self, predicted=forecast)

    # Figures and curves

    @property
    def masses(self) -> Array:
        """Each row's weight, which is 1 unless weights were given."""
        return np.ones(len(self.truth)) if self.weights is None else self.weights

    def _contents(self) -> list[Array]:
        return [*self.truth.reshape(len(self.truth), -1).T, self.predicted]

    @cached_property
    def jackknife(self) -> Jackknife:
        """Rows that are all of one group are resampled as rows, and speak of that group."""
        # Rows are numbered by their content, so that sorting the table changes no interval.
        order = np.lexsort([self.masses, *self._contents()])
        numbered = [places := np.argsort(order)]
        if self.groups is not None and np.ptp(self.groups):
            numbered.append(np.unique(self.groups, return_inverse=True)[1])
        if self.units is not None:
            numbered.append(pd.factorize(self.units[order])[0][places])
        return Jackknife.over(self.masses, *numbered)

    @abstractmethod
    def leading_estimates(self, jackknife: Jackknife) -> Estimates: ...

    @abstractmethod
    def _further_estimates(self) -> Estimates:
        """Those that these rows do not define may be absent."""

    @property
    def figures(self) -> Figures:
        """The leading ones, without the cost of intervals; None where the rows define none."""
        return values_of(self.leading_estimates(Jackknife(self.masses)))

    @cached_property
    def estimates(self) -> Estimates:
        found = self.leading_estimates(self.jackknife) | self._further_estimates()
        found |= {x: FIGURES[x].moved(found[x], mean) for x, mean in (self.means or {}).items()}
        return {name: found.get(name, Estimate()) for name in (*self.leading, *self.further)}

    @cached_property
    def by_class(self) -> dict[Any, Estimates]:
        return {}

    @cached_property
    def curves(self) -> dict[str, pd.DataFrame]:
        """The points of the report's charts, by name."""
        return {}

    def tally(self, levels: list[Any] | None = None) -> dict[Any, float]:
        """What is predicted, over all the rows."""
        return {"mean": float(np.average(self.predicted, weights=self.masses))}

    # Words and exhibits

    @property
    def rule(self) -> str:
        """What the further figures are about, if that needs saying."""
        return ""

    def rows_needed(self, parameters: int) -> SampleSize | None:
        """By Riley's criteria, if they cover this outcome. The predictions must be held out."""
        return None

    def level_findings(self, unit: str = "") -> list[str]:
        bias = self.estimates["bias"]
        if bias.value is None or not bias.excludes(0):
            return []
        way, side = ("high", "above") if bias.value > 0 else ("low", "below")
        size = FIGURES["bias"].format(abs(bias.value)) + unit
        return [f"The model runs too {way}: on average it predicts {size} {side} the truth."]

    def calibration_findings(self) -> list[str]:
        """Nothing is said of a figure whose interval includes its ideal."""
        slope = self.estimates.get("calibration_slope", Estimate())
        if slope.value is None or not slope.excludes(1) or abs(slope.value - 1) <= _SLIGHT_SLOPE:
            return self.level_findings()
        fault = "too timid" if slope.value > 1 else "too extreme"
        fault = "the wrong way round" if slope.excludes(0) and slope.value < 0 else fault
        shown = FIGURES["calibration_slope"].with_interval(slope)
        finding = f"Its predictions are {fault}: the calibration slope is {shown}, not 1."
        return [*self.level_findings(), finding]

    def threshold_findings(self) -> list[str]:
        return []

    @property
    def aims(self) -> tuple[str, ...]:
        """The figures in which the model sets out to beat a constant."""
        return self.leading[:1]

    def constant_findings(self, constant: Constant) -> list[str]:
        for name in self.aims:
            figure, own, rival = FIGURES[name], self.estimates[name], constant.estimates[name]
            if own.value is None or rival.value is None:
                continue
            if own.value <= rival.value if figure.higher_is_better else own.value >= rival.value:
                answer = f"answering {constant.text(name)}{constant.unit}"
                answer = "stating the classes' shares" if name == "log_loss" else answer
                return [
                    f"In {figure.in_a_sentence}, the model ({figure.format(own.value)}) does no "
                    f"better on these rows than always {answer} ({figure.format(rival.value)})."
                ]
        return []

    @abstractmethod
    def mistakes(self) -> tuple[str, list[Exhibit]]: ...

    @abstractmethod
    def calibration_plot(self) -> Plot | None:
        """None for a model that gives no probabilities."""

    def topics(self, findings: Sequence[str]) -> Iterator[Topic | LeftOut]:
        """The report's sections after its mistakes. `findings` are those on calibration."""
        if (plot := self.calibration_plot()) is None:
            yield LeftOut("Calibration", "This model gives no probabilities.")
            return
        text = " ".join(findings) or (
            "These rows show no clear sign of it. The intervals say how large a fault could still "
            "be hidden."
        )
        table = figure_table("Calibration", self.estimates, self.in_calibration)
        yield Topic("calibration", "Does it run too high or too low?", text, [plot, table])
