"""Which terms the prior has, how large each is expected to be, and which of them move together.

The log of each variance is a sum of independent factors, nearly normal but with heavier tails: one
that all terms share, one for its kind of term, one for its raw column, and a small one of its own.

Each kind of term, with the median of its total variance and the scale of its own factor:

- Lines, tamed where tails are long. v: 1 logit², or 0.15 of a measured target's variance; 0.6.
- The untamed lines of those columns. 0.05 v, less for a column with far-out values; 2.
- Principal components; their contrasts. 0.37 v; 0.3 v; 2.
- Directions from privileged columns or judgements. 0.3 v each; 2.
- Curves: cos(πku)/k for k ≤ 8 (4 in a wide table), on up to 13 knots at quantiles; u is the mean
  of a knot's rank and position. 0.3 v; 1.1.
- Kernel: Matérn 3/2, on a diagonal metric whose entries start at 0.2 over the columns' total
  variance. 0.7 v; 1.8; 1 for the entries.
- A pair of columns. 0.1 v if it was named, 0.005 v if found; 1.5, and 1 for each pair. Products of
  lines, of waves and of both have a further factor each (1.5).
- Noise, for a measured target. 0.4 of its variance; 2.5.

All the terms share a further factor (1.7), a raw column's terms share one (0.8), and each has its
own (0.4).
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from steadfit.core.arrays import Array, row_space
from steadfit.priors.basis import Basis, Curve, Pair
from steadfit.priors.curves import CurveShapes
from steadfit.priors.tuning import Hyperprior

# For each kind of term: the median of its total variance, beside that of the lines, and the
# scale of its own factor.
_KINDS = {
    "lines": (1.0, 0.6),
    "untamed lines": (0.05, 2.0),
    "shared factors": (0.37, 2.0),
    "column contrasts": (0.3, 2.0),
    "side information": (0.3, 2.0),
    "curves": (0.3, 1.1),
    "kernel": (0.7, 1.8),
    "groups": (0.25, 1.5),
}
_OVERALL_DOUBT, _COLUMN_DOUBT, _OWN_DOUBT = 1.7, 0.8, 0.4
_PAIRS_DOUBT, _PAIR_DOUBT = 1.5, 1.0
_NOISE, _NOISE_DOUBT = 0.4, 2.5
_KERNEL_SCALE, _KERNEL_SCALE_DOUBT = 0.2, 1.0  # over the columns' total variance
_USUAL_REACH = 3.0  # of a column's values, in standard deviations
_CONTRAST_FLOOR = 0.2
_MOST_COMPONENTS = 100


@dataclass(frozen=True, eq=False)
class Inputs:
    """What is known of the prepared columns before the target is looked at."""

    sources: Array  # the raw column of each
    units: Array  # the move that counts as much as one standard deviation of a number
    curves: dict[int, CurveShapes]
    signs: Array  # 1 or −1 where the effect must be monotone, else 0
    apart: tuple[int, ...] = ()  # raw columns with a tolerance
    # And the median of each one's variance, beside that of the lines.
    pairs: dict[Pair, float] = field(default_factory=dict)

    @property
    def may_interact(self) -> Array:
        """In a kernel or a pair, a column could keep neither a direction nor an exact range."""
        return np.asarray((self.signs == 0) & ~np.isin(self.sources, self.apart))


class Layout:
    """The basis of lines and curves, with the group and the base variance of each feature.

    A group shares one learned variance. `axes` are combinations of the lines that get further
    variance, each in its group.
    """

    def __init__(
        self,
        rows: Array,
        inputs: Inputs,
        favoured: Sequence[Array],
        *,
        size: float,
        measured: bool,
        kernel: bool = False,
    ) -> None:
        self._inputs, self._size = inputs, size
        self._medians: list[float] = []
        self._loadings: list[tuple[int, int, float]] = []
        self._factors: dict[object, int] = {}

        self.basis = Basis(rows.shape[1], tuple(_curve(*each) for each in inputs.curves.items()))
        features = self.basis.transform(rows)
        self.centre = features.mean(axis=0)
        features -= self.centre
        self.lines = self._line_features()
        lines = features[:, self.lines] / inputs.units
        self._line_total = float(np.mean(lines**2, axis=0).sum()) or 1.0
        self._add_features(features)
        self._add_axes(lines, favoured)
        self.kernel_columns = np.flatnonzero(inputs.may_interact & kernel)
        self.kernel_group, self.input_groups = self._term("kernel"), self._kernel_scales()
        self.site_group = self._term("groups")
        self.noise_group = self._group(_NOISE, {"noise": _NOISE_DOUBT}) if measured else None
        self.pair_groups = [self._pair_term(*each) for each in inputs.pairs.items()]

    def hyperprior(self) -> Hyperprior:
        groups, factors, sizes = zip(*self._loadings, strict=True)
        shape = (len(self._medians), len(self._factors))
        return Hyperprior(
            np.log(self._medians), sparse.csr_array((sizes, (groups, factors)), shape)
        )

    def _group(self, median: float, doubts: dict[object, float]) -> int:
        """A new variance. `doubts` gives the scale of each factor of its log."""
        for name, size in doubts.items():
            factor = self._factors.setdefault(name, len(self._factors))
            self._loadings.append((len(self._medians), factor, size))
        self._medians.append(median)
        return len(self._medians) - 1

    def _term(self, kind: str, source: int | None = None, number: int = 0) -> int:
        share, doubt = _KINDS[kind]
        doubts: dict[object, float] = {"overall": _OVERALL_DOUBT, (kind, "all", number): doubt}
        if source is not None:
            doubts |= {source: _COLUMN_DOUBT, (kind, source): _OWN_DOUBT}
        return self._group(share * self._size, doubts)

    def _pair_term(self, pair: Pair, share: float) -> Array:
        """The group of each feature. Products of lines, of waves, and of both have one each."""
        doubts = {"overall": _OVERALL_DOUBT, ("pairs", share): _PAIRS_DOUBT, pair: _PAIR_DOUBT}
        doubts |= {int(self._inputs.sources[at]): _COLUMN_DOUBT for at in pair.columns}
        groups = [
            self._group(share * self._size, doubts | {("pair waves", count): _PAIRS_DOUBT})
            for count in range(3)
        ]
        return np.asarray(np.array(groups)[pair.n_waves])

    def _line_features(self) -> Array:
        """Each prepared column's tamed feature, or else the column itself."""
        lines, start = np.arange(self.basis.n_columns), self.basis.n_columns
        for curve in self.basis.curves:
            if self._inputs.curves[curve.column].tamed is not None:
                lines[curve.column] = start
            start += curve.n_features
        return lines

    def _add_features(self, features: Array) -> None:
        inputs, sources = self._inputs, self.basis.sources
        self.groups, self.variances = np.empty(len(sources), np.intp), np.empty(len(sources))
        self.is_wave = np.arange(len(sources)) >= self.basis.n_columns
        self.is_wave[self.lines] = False
        of_source = [self._term("lines", source) for source in range(inputs.sources.max() + 1)]
        self.groups[self.lines] = np.array(of_source)[inputs.sources]
        self.variances[self.lines] = 1 / (inputs.units**2 * self._line_total)
        for column in inputs.curves:
            source, waves = int(inputs.sources[column]), self.is_wave & (sources == column)
            self.groups[waves] = self._term("curves", source)
            self.variances[waves] = 1 / len(inputs.curves)
            if self.lines[column] != column:
                self.groups[column] = self._term("untamed lines", source)
                # After one far-out value expect more, and trust a straight line less.
                reach = max(np.abs(features[:, column]).max() / _USUAL_REACH, 1.0)
                self.variances[column] = 1 / (self._line_total * reach**2)

    def _add_axes(self, lines: Array, favoured: Sequence[Array]) -> None:
        inputs, free = self._inputs, self._inputs.signs == 0
        blocks = [("side information", axes * free) for axes in favoured]
        numbers = np.flatnonzero(free & (np.bincount(inputs.sources)[inputs.sources] <= 2))
        if len(numbers) > 1:
            singular, found = (part[:_MOST_COMPONENTS] for part in row_space(lines[:, numbers]))
            directions, variances = (
                np.zeros((len(found), len(free))),
                singular[:, None] ** 2 / len(lines),
            )
            directions[:, numbers] = found
            blocks.append(("shared factors", directions * np.sqrt(variances)))
            blocks.append(("column contrasts", directions / np.sqrt(variances + _CONTRAST_FLOOR)))
        self.axes, self.axis_groups = np.empty((0, len(free))), np.empty(0, np.intp)
        self.favoured_groups: list[int | None] = [None] * len(favoured)
        for number, (kind, axes) in enumerate(blocks):
            if total := np.mean((lines @ axes.T) ** 2, axis=0).sum():
                group = self._term(kind, number=number)
                if number < len(favoured):
                    self.favoured_groups[number] = group
                self.axes = np.vstack([self.axes, axes / (inputs.units * np.sqrt(total))])
                self.axis_groups = np.append(self.axis_groups, np.full(len(axes), group))

    def _kernel_scales(self) -> Array:
        distinct, places = np.unique(self._inputs.sources[self.kernel_columns], return_inverse=True)
        groups = [
            self._group(
                _KERNEL_SCALE / self._line_total,
                {
                    "scales": _KERNEL_SCALE_DOUBT,
                    source: _COLUMN_DOUBT,
                    ("scale", source): _OWN_DOUBT,
                },
            )
            for source in distinct.tolist()
        ]
        return np.array(groups, dtype=np.intp)[places]


def _curve(column: int, shapes: CurveShapes) -> Curve:
    tamed = [] if shapes.tamed is None else [shapes.tamed]
    return Curve(column, shapes.knots, np.column_stack([*tamed, shapes.waves]))
