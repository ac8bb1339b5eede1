"""Terms in two columns: what each column brings to one, and which of them the rows support.

A pair's features are the products of two centred sets: a number's tamed line and its waves, or a
category's indicators.

The best of many candidates owes much to noise, so they are not ranked by the labels. One model has
all the pairs of the ten strongest columns, with four waves of each. Pairs are then taken one at a
time to reproduce their part of its scores, as a short model's columns are. That stops at six, or
when all the rest together would add under 3 to the log evidence.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from steadfit.core.arrays import Array
from steadfit.priors.basis import Curve, Pair, Side
from steadfit.priors.layout import Inputs
from steadfit.priors.marginal import Marginal, Terms
from steadfit.priors.sites import Sites
from steadfit.priors.tuning import ABSENT, log_evidence, marginals_at

# The median of a pair's variance, beside that of the lines. The search flatters what it finds.
NAMED_SHARE, FOUND_SHARE = 0.1, 0.005
MOST_SEARCHED = 10  # columns

_CANDIDATES_SHARE = 0.05  # of them all together
_SEARCHED_WAVES = 4
_LINE_WEIGHT = 1.5  # beside the waves: most interactions are near a plain product
_MOST_LEVELS = 12  # of a column; its rarer categories share one interaction
_MOST_FOUND, _LEAST_EVIDENCE = 6, 3.0


def pair_of(rows: Array, inputs: Inputs, first: int, second: int) -> Pair:
    """For two raw columns, given the prepared `rows`."""
    return Pair(_side(rows, inputs, first), _side(rows, inputs, second))


def _side(rows: Array, inputs: Inputs, source: int, n_waves: int | None = None) -> Side:
    own, curve = np.flatnonzero(inputs.sources == source), None
    if (shapes := inputs.curves.get(int(own[0]))) is not None:
        own, knots = own[:1], np.union1d(shapes.knots, shapes.limits)
        line = knots if shapes.tamed is None else np.interp(knots, shapes.knots, shapes.tamed)
        waves = Curve(0, shapes.knots, shapes.waves[:, :n_waves]).transform(knots)
        curve = Curve(int(own[0]), knots, np.column_stack([_LINE_WEIGHT * line, waves]))
    elif inputs.units[own[0]] == 1:  # a number, without its marks for gaps and codes
        own = own[:1]
    else:
        own = np.sort(own[np.argsort(-rows[:, own].sum(axis=0), kind="stable")[:_MOST_LEVELS]])
    features = rows[:, own] if curve is None else curve.transform(rows[:, own[0]])
    return Side(own, curve, features.mean(axis=0), float(features.var(axis=0).sum() ** 0.5) or 1.0)


def candidate_pairs(rows: Array, inputs: Inputs, sources: Array) -> dict[Pair, float]:
    """Those of these raw columns that `inputs` lacks, each with its share."""
    sides = {at: _side(rows, inputs, at, _SEARCHED_WAVES) for at in sorted(sources.tolist())}
    taken = [{*inputs.sources[list(pair.columns)]} for pair in inputs.pairs]
    pairs = [Pair(sides[a], sides[b]) for a, b in combinations(sides, 2) if {a, b} not in taken]
    return {pair: _CANDIDATES_SHARE / len(pairs) for pair in pairs}


def supported_pairs(
    groups: dict[Pair, Array], rows: Array, terms: Terms, sites: Sites, logs: Array
) -> list[Pair]:
    """The candidates to keep, given their features' `groups` in a model tuned with them all."""
    full, fewer, pairs = marginals_at(terms, sites, logs), logs.copy(), list(groups)
    fewer[np.concatenate([*groups.values()])] = ABSENT
    blocks = [pair.transform(rows) * np.exp(logs[own] / 2) for pair, own in groups.items()]
    ranked = _by_worth(blocks, full, without := marginals_at(terms, sites, fewer))
    whole, evidence = (sum(each.log_likelihood for each in model) for model in (full, without))
    found: list[Pair] = []
    while len(found) < _MOST_FOUND and evidence < whole - _LEAST_EVIDENCE:
        found.append(pair := pairs[next(ranked)])
        fewer[groups[pair]] = logs[groups[pair]]
        evidence = log_evidence(terms, sites, fewer)
    return found


def _by_worth(blocks: list[Array], full: list[Marginal], without: list[Marginal]) -> Iterator[int]:
    """Each is judged given those before it, so that columns alike do not each bring one pair."""
    wanted = [np.sum([block @ (each.dual @ block) for block in blocks], axis=0) for each in full]
    # A pair that is kept stands in for those that are not, so it may grow.
    sizes = np.array([block.var(axis=0).sum() for block in blocks]).clip(1e-300)
    precisions = np.minimum(sizes * _MOST_FOUND / sizes.sum(), 1.0)
    cuts = [np.empty((len(blocks[0]), 0)) for _ in without]  # each R has since lost cut·cutᵀ

    def further_cuts(at: int) -> list[Array]:
        block, further = blocks[at], []
        for marginal, cut in zip(without, cuts, strict=True):
            solved = marginal.solve(block) - cut @ (cut.T @ block)
            root = np.linalg.cholesky(block.T @ solved + precisions[at] * np.eye(block.shape[1]))
            further.append(np.linalg.solve(root, solved.T).T)
        return further

    def gain(at: int) -> float:
        return sum(np.sum((x @ cut) ** 2) for x, cut in zip(wanted, further_cuts(at), strict=True))

    left = list(range(len(blocks)))
    while left:
        left.remove(best := max(left, key=gain))
        yield best
        cuts = [np.hstack(each) for each in zip(cuts, further_cuts(best), strict=True)]
