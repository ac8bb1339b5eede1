"""Which terms the prior has, how large each is expected to be, and which of them move together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from steadfit.numerics.arrays import Array, row_space
from steadfit.shapes.basis import Basis, Curve
from steadfit.shapes.curves import CurveShapes
from steadfit.shapes.tuning import Hyperprior

P = {
    "v": 2.0,
    "vr": 0.3,
    "line_sd": 1.2,
    "shared": 0.37,
    "shared_sd": 1.5,
    "contrast": 0.1,
    "contrast_sd": 1.5,
    "curve": 0.3,
    "curve_sd": 1.5,
    "kernel": 0.37,
    "kernel_sd": 1.8,
    "scale": 0.25,
    "scale_sd": 1.0,
    "rel": 0.8,
    "own": 0.4,
    "raw": 0.05,
    "raw_sd": 2.0,
    "all_sd": 1.0,
    "noise": 0.4,
    "noise_sd": 2.5,
    "own_curve": 0.4,
    "own_scale": 0.4,
    "rel_curve": 1.0,
    "rel_scale": 1.0,
    "shrink": 1.0,
    "prune": -1e9,
    "cfloor": 0.2,
    "wild": 3.0,
    "swap": 0.0,
}
_MOST_COMPONENTS = 100


@dataclass(frozen=True, eq=False)
class Inputs:
    """What is known of the prepared columns before the target is looked at."""

    sources: Array  # the raw column of each
    units: Array  # the move that counts as much as one standard deviation of a number
    curves: dict[int, CurveShapes]
    signs: Array  # 1 or −1 where the effect must be monotone, else 0


class HyperpriorBuilder:
    def __init__(self) -> None:
        self._medians: list[float] = []
        self._entries: list[tuple[int, int, float]] = []
        self._factors: dict[object, int] = {}

    def group(self, median: float, doubts: dict[object, float]) -> int:
        """A new variance. `doubts` gives the standard deviation of each factor of its log."""
        for name, size in doubts.items():
            if size:
                factor = self._factors.setdefault(name, len(self._factors))
                self._entries.append((len(self._medians), factor, size))
        self._medians.append(float(np.log(median)))
        return len(self._medians) - 1

    def built(self) -> Hyperprior:
        groups, factors, sizes = zip(*self._entries, strict=True)
        shape = (len(self._medians), len(self._factors))
        loadings = sparse.csr_array((sizes, (groups, factors)), shape=shape)
        return Hyperprior(np.array(self._medians), loadings)


class Layout:
    """The basis of lines and curves, with the group and the base variance of each feature.

    `axes` are combinations of features that get further variance, each in its group.
    """

    def __init__(
        self, rows: Array, inputs: Inputs, size: float, favoured: Sequence[Array], *, kernel: bool
    ) -> None:
        self._builder, self._size, self._inputs = HyperpriorBuilder(), size, inputs
        self.basis = Basis(
            rows.shape[1],
            tuple(map(_curve, *zip(*inputs.curves.items(), strict=True))) if inputs.curves else (),
        )
        features = self.basis.transform(rows)
        self.centre = features.mean(axis=0)
        features -= self.centre
        self.lines = self._line_features()
        lines = features[:, self.lines] / inputs.units
        self._line_total = float(np.mean(lines**2, axis=0).sum())
        self._add_features(features)
        self._add_axes(lines, favoured)
        self.kernel_columns = np.flatnonzero(inputs.signs == 0) if kernel else np.empty(0, np.intp)
        if len(self.kernel_columns):
            self._add_kernel()

    def group(self, median: float, doubts: dict[object, float]) -> int:
        return self._builder.group(median, doubts)

    def hyperprior(self) -> Hyperprior:
        return self._builder.built()

    def _line_features(self) -> Array:
        """Each prepared column's tamed feature, or else the column itself."""
        lines, start = np.arange(self.basis.n_columns), self.basis.n_columns
        for curve in self.basis.curves:
            if self._inputs.curves[curve.column].tamed is not None:
                lines[curve.column] = start
            start += curve.n_features
        return lines

    def _of_column(
        self,
        term: str,
        source: int,
        median: float,
        doubt: float,
        own: float,
        rel: float = 1.0,
        more=None,
    ) -> int:
        if more is None:
            more = {}
        doubts = {
            "all": P["all_sd"],
            term: doubt,
            source: P["rel"] * rel,
            (term, source): own,
        } | more
        return self.group(median, doubts)

    def _add_features(self, features: Array) -> None:
        inputs, sources, size = self._inputs, self.basis.sources, self._size
        self.groups, self.variances = np.empty(len(sources), np.intp), np.empty(len(sources))
        self.is_wave = np.arange(len(sources)) >= self.basis.n_columns
        self.is_wave[self.lines] = False
        for source in np.unique(inputs.sources).tolist():
            own = self.lines[inputs.sources == source]
            tamed = own[0] >= self.basis.n_columns
            self.groups[own] = self._of_column(
                "line", source, size, P["line_sd"], P["own"], more={"untamed": -P["swap"] * tamed}
            )
        self.variances[self.lines] = 1 / (inputs.units**2 * self._line_total)
        for column in inputs.curves:
            source, waves = int(inputs.sources[column]), self.is_wave & (sources == column)
            self.groups[waves] = self._of_column(
                "curve", source, P["curve"] * size, P["curve_sd"], P["own_curve"], P["rel_curve"]
            )
            self.variances[waves] = 1 / len(inputs.curves)
            if self.lines[column] != column:
                self.groups[column] = self._of_column(
                    "untamed", source, P["raw"] * size, P["raw_sd"], P["own"]
                )
                # After one far-out value expect more, and trust a straight line less.
                wildness = max(np.abs(features[:, column]).max() / P["wild"], 1.0)
                self.variances[column] = 1 / (self._line_total * wildness**2)

    def _add_axes(self, lines: Array, favoured: Sequence[Array]) -> None:
        inputs, blocks = self._inputs, []
        free = inputs.signs == 0
        numbers = free & (np.bincount(inputs.sources)[inputs.sources] <= 2)
        if numbers.sum() > 1:
            singular, directions = (part[:_MOST_COMPONENTS] for part in row_space(lines * numbers))
            variances = singular[:, None] ** 2 / len(lines)
            blocks.append((directions * np.sqrt(variances), P["shared"], P["shared_sd"]))
            blocks.append(
                (directions / np.sqrt(variances + P["cfloor"]), P["contrast"], P["contrast_sd"])
            )
        blocks += [(axes * free, 0.3, 2.0) for axes in favoured]
        self.axes, self.axis_groups = np.empty((0, len(self.lines))), np.empty(0, np.intp)
        for number, (axes, share, doubt) in enumerate(blocks):
            if total := np.mean((lines @ axes.T) ** 2, axis=0).sum():
                group = self.group(
                    share * self._size, {"all": P["all_sd"], ("axes", number): doubt}
                )
                self.axes = np.vstack([self.axes, axes / (inputs.units * np.sqrt(total))])
                self.axis_groups = np.append(self.axis_groups, np.full(len(axes), group))

    def _add_kernel(self) -> None:
        sources = self._inputs.sources[self.kernel_columns]
        self.kernel_group = self.group(
            P["kernel"] * self._size, {"all": P["all_sd"], "kernel": P["kernel_sd"]}
        )
        median = P["scale"] / self._line_total
        distinct, places = np.unique(sources, return_inverse=True)
        groups = [
            self._of_column(
                "scale", each, median, P["scale_sd"], P["own_scale"], P["rel_scale"], {"all": 0}
            )
            for each in distinct.tolist()
        ]
        self.input_groups = np.array(groups)[places]


def _curve(column: int, shapes: CurveShapes) -> Curve:
    tamed = [] if shapes.tamed is None else [shapes.tamed]
    return Curve(column, shapes.knots, np.column_stack([*tamed, shapes.waves]))
