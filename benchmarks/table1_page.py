"""Table 1's part of the docs: the three tables, the paper's two claims, and the targets."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from benchmarks.intervals import by_split, changes_by_table, geometric_mean_change
from benchmarks.pages import change_table, interval_plot, markdown_table, number, verdict
from benchmarks.table1_paper import (
    AUTO,
    EUCLIDEAN,
    METHODS,
    PAPERS_METHODS,
    PUBLISHED,
    RIDGE,
    TABLES,
    learned_name,
)

_KINDS = ("absolute", "relative")


def render(results: pd.DataFrame) -> dict[str, str]:
    regions = {f"table1-{measure}": _beside_the_paper(results, measure) for measure in PUBLISHED}
    learned = [learned_name(kind, alpha) for kind in _KINDS for alpha in (1, 0.9)]
    regions["table1-cost"] = "\n\n".join(
        _claim(results, f"Lower loss than {rival}", [(name, rival) for name in learned], np.mean)
        for rival in (EUCLIDEAN, "LRL1")
    )
    levels = [(learned_name(kind, 0.9), learned_name(kind, 1)) for kind in _KINDS]
    regions["table1-variance"] = _claim(results, "Less variance at α = 90%", levels, np.std)
    if AUTO in set(results.method):
        regions["table1-targets"] = _targets(results)
        shown = [AUTO, learned[1], learned[3], "Random forest"]
        series = {name: changes_by_table(results, "loss", name, RIDGE, TABLES) for name in shown}
        label = "Test log-loss against tuned ridge (%); left is better"
        regions["table1-plot"] = interval_plot("table1", series, label)
    return regions


def _published(measure: str) -> pd.DataFrame:
    return pd.DataFrame(PUBLISHED[measure], PAPERS_METHODS, list(TABLES))


def _beside_the_paper(results: pd.DataFrame, measure: str) -> str:
    published, rows = _published(measure), []
    for method in METHODS:
        groups = results[results.method == method].groupby("table")[measure]
        summary = groups.agg(["mean", "std", "size"]).reindex(list(TABLES))
        cells = [
            f"{number(mean)} ± {number(spread)}"
            + (f" ({number(published.loc[method, table])})" if method in published.index else "")
            for table, (mean, spread, _) in summary.iterrows()
        ]
        rows.append([method, int(summary["size"].fillna(0).min()), *cells])
    return markdown_table(["Method", "Splits", *TABLES], rows)


def _claim(
    results: pd.DataFrame, claim: str, pairs: list[tuple[str, str]], statistic: Callable
) -> str:
    """A claim holds if over half of its intervals lie below 0 and none lies above."""
    rows = {
        f"{ours} against {theirs}, {_shared_splits(results, ours, theirs)} splits": (
            changes_by_table(results, "loss", ours, theirs, TABLES, statistic)
        )
        for ours, theirs in pairs
    }
    changes = [change for row in rows.values() for change in row.values()]
    lower, higher = sum(c.high < 0 for c in changes), sum(c.low > 0 for c in changes)
    holds = 2 * lower > len(changes) and not higher
    return (
        f"**{claim}: {'confirmed' if holds else 'not confirmed'}.** Of {len(changes)} intervals, "
        f"{lower} lie below 0 and {higher} above.\n\n{change_table(rows)}"
    )


def _shared_splits(results: pd.DataFrame, *methods: str) -> int:
    return min(len(by_split(results, table, "loss", *methods)) for table in TABLES)


def _targets(results: pd.DataFrame) -> str:
    means = results[results.method == AUTO].groupby("table")[["loss", "accuracy"]].mean()
    means, lines = means.reindex(list(TABLES)), [f"On {_shared_splits(results, AUTO)} splits:\n"]
    for measure, sign, title in [("loss", 1, "log-loss"), ("accuracy", -1, "accuracy")]:
        best = sign * (sign * _published(measure)).min()
        behind = [
            f"{table} {means[measure][table]:.4f} against {best[table]:.3f}"
            for table in TABLES
            if not sign * means[measure][table] <= sign * best[table]
        ]
        detail = f" Behind on {'; '.join(behind)}." if behind else ""
        lines.append(
            f"- {verdict(not behind)}: `AutoClassifier` matches the best published {title} on all "
            f"six tables.{detail}"
        )
    changes = changes_by_table(results, "loss", AUTO, RIDGE, TABLES)
    overall, worst = geometric_mean_change(changes), max(changes, key=lambda t: changes[t].mean)
    lines += [
        f"- {verdict(overall <= -0.15)}: its log-loss is at least 15% below tuned ridge's in "
        f"geometric mean. The change is {overall:+.1%}.",
        f"- {verdict(changes[worst].mean <= 0.03)}: it is never more than 3% worse than tuned "
        f"ridge. Its worst table is {worst}, at {changes[worst]:+.1%}.",
    ]
    return "\n".join(lines)
