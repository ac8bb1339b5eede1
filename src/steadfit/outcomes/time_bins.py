"""Round times that suit some follow-up: the bins of a survival model, and its usual horizon."""

from collections.abc import Iterator

import numpy as np

from steadfit.core.arrays import Array
from steadfit.core.disclosure import round_values
from steadfit.core.errors import InputError
from steadfit.figures.censored import FollowUp
from steadfit.outcomes.binned import lone_values, round_edges, roundest

# The last events are far apart, and many rows are censored among them, so they get finer bins.
_LEVELS = np.append(np.arange(1, 40) / 40, [0.985, 0.992, 0.997])
_FEWEST_EVENTS = 3  # whose mean time, or shared time, is no row's own
# A bin hides the order of its events, which matters where few rows are at risk. Among the last
# three, a bin for each event would make more of that order than Cox's model does, so it takes two.
_FEW_AT_RISK, _FEWEST_AT_RISK, _STILL_AT_RISK = 100, 4, 0.9
_ROUND = (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8)
_COMMON = 0.05  # of the rows: a time that so many share, such as 52 weeks, is round in its way


def bin_middles(edges: Array, rows: FollowUp) -> Array:
    """The mean time of each bin's events; a round time just before, if that tells of one row."""
    happened, starts, lone = rows.times[rows.events], np.append(0.0, edges), lone_values(rows.times)
    bins = np.searchsorted(edges, happened)
    counts, sums = (np.bincount(bins, each, len(starts))[:-1] for each in (None, happened))
    means = np.minimum(sums / counts, edges)  # despite rounding
    for place, mean in enumerate(means.tolist()):
        if counts[place] < _FEWEST_EVENTS or mean in lone:
            means[place] = roundest(mean - (mean - starts[place]) / 4, mean, lone)
    return np.asarray(means)


def bin_edges(rows: FollowUp) -> Array:
    """Round times near the quantiles of the events. Each bin holds one, and a row outlasts all."""
    happened = np.sort(rows.times[rows.events])
    fewest = min(_FEWEST_EVENTS, max(len(happened) // 2, 1))
    edges = round_edges(happened, _LEVELS, fewest, lone := lone_values(rows.times))
    # A further edge closes the last bin, if a row is still followed after its events.
    if (rows.times[~rows.events] >= happened[-1]).any():
        edges = np.append(edges, round_values(happened[-1], rows.times, "up"))
    if not len(edges):
        raise InputError("No row outlasts an event by much, so the times cannot be told apart.")
    edges = np.union1d(edges, [roundest(*gap, lone) for gap in _late_gaps(rows, edges)])
    # Where times are coarse, such as yearly visits, the risk rises at those very times.
    reached = np.searchsorted(happened, edges, "right")
    last = happened[reached - 1]
    return np.where(reached - np.searchsorted(happened, last) >= _FEWEST_EVENTS, last, edges)


def _late_gaps(rows: FollowUp, edges: Array) -> Iterator[tuple[float, float]]:
    """Successive event times to part, since many of the few at risk have left within their bin."""
    times = np.unique(rows.times[rows.events])
    at_risk = len(rows.times) - np.searchsorted(np.sort(rows.times), times)
    times, at_risk = times[at_risk <= _FEW_AT_RISK], at_risk[at_risk <= _FEW_AT_RISK]
    bins, first = np.searchsorted(edges, times), 0
    for place in range(1, len(times)):
        may_end = at_risk[first] >= _FEWEST_AT_RISK or place > first + 1
        if bins[place] != bins[first]:
            first = place
        elif may_end and at_risk[place] < _STILL_AT_RISK * at_risk[first]:
            first = place
            yield float(times[place - 1]), float(times[place])


def usual_horizon(rows: FollowUp) -> float:
    """A round time that about half of the rows reach, unless most events come later."""
    times = rows.times[rows.times > 0]
    if not len(times):
        raise InputError("Every time is 0.")
    middles = (np.quantile(x, 0.5, method="lower") for x in (times, rows.times[rows.events]))
    if np.sum(times == (middle := max(middles))) >= max(_COMMON * len(times), _FEWEST_EVENTS):
        return float(middle)
    power = int(np.floor(np.log10(middle)))
    return max(x for step in (0.8, *_ROUND) if (x := float(f"{step}e{power}")) <= middle)
