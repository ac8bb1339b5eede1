"""The tables and the chart of docs/speed.md, from saved timings."""

import pandas as pd
from matplotlib.figure import Figure

from benchmarks.pages import DOCS, markdown_table, verdict, write_regions


def write_page(rows: list[dict]) -> None:
    races = [row for row in rows if not row["work"].startswith("growth|")]
    growth = [row for row in rows if row not in races]
    machines = "; ".join(sorted({row["machine"] for row in rows}))
    regions = {"machine": f"Measured on: {machines}.", "races": _races(races)}
    write_regions(DOCS / "speed.md", regions | ({"growth": _growth(growth)} if growth else {}))


def _races(rows: list[dict]) -> str:
    parallel = {(row["work"], row["rival"]): row for row in rows if row["threads"] > 1}
    lines = []
    for row in (row for row in rows if row["threads"] == 1):
        both = [row, *filter(None, [parallel.get((row["work"], row["rival"]))])]
        target = row["target"]
        met = target and all(each["their_seconds"] / each["seconds"] >= target for each in both)
        gap = "" if row["gap"] is None else f"{row['gap']:+.0e}"
        memory = [
            f"{size:.0f}" for size in (row["megabytes"], row["their_megabytes"]) if size is not None
        ]
        lines.append(
            [
                row["work"],
                row["rival"],
                f"{row['seconds']:.3g}",
                _speed_up(row),
                _speed_up(both[1]) if len(both) > 1 else "",
                f"{target:.3g}× {verdict(met)}" if target else "",
                " / ".join(memory),
                gap or row["remark"],
            ]
        )
    header = ["Work", "Against", "Our seconds", "Speed-up, one thread", "All threads", "Target"]
    return markdown_table([*header, "Peak MB, ours / theirs", "Objective gap, or remark"], lines)


def _speed_up(row: dict) -> str:
    if row["their_seconds"] is None:
        return ""
    ratio = row["their_seconds"] / row["seconds"]
    return "> " * row["stopped"] + (f"{ratio:,.0f}×" if ratio >= 10 else f"{ratio:.2g}×")


def _growth(rows: list[dict]) -> str:
    frame = pd.DataFrame(rows)
    frame[["fit", "rows", "columns"]] = frame["work"].str.split("|", expand=True).iloc[:, 1:]
    frame = frame.astype({"rows": int, "columns": int}).sort_values(["rows", "columns"])
    figure = Figure(figsize=(7.5, 3), layout="constrained")
    panels, lines = figure.subplots(1, 2, sharey=True), []
    for fit, own in frame.groupby("fit"):
        by_rows, by_columns = own[own["columns"] == 30], own[own["rows"] == 4000]
        panels[0].loglog(by_rows["rows"], by_rows["seconds"], "o-", label=fit)
        panels[1].loglog(by_columns["columns"], by_columns["seconds"], "o-")
        time, memory = (by_rows[name] / by_rows[name].shift() for name in ("seconds", "megabytes"))
        worst = max(time.max(), memory.iloc[-1])
        steps = ", ".join(f"{step:.1f}×" for step in time.dropna())
        lines.append([fit, steps, f"{memory.iloc[-1]:.1f}×", f"12× {verdict(worst <= 12)}"])
    panels[0].set(xlabel="Rows, at 30 columns", ylabel="CPU seconds")
    panels[1].set(xlabel="Columns, at 4,000 rows")
    panels[0].legend(frameon=False)
    figure.savefig(DOCS / "images" / "growth.png", dpi=110, metadata={"Software": None})
    header = [
        "Fit",
        "Time, at each tenfold step from 40 rows",
        "Memory, at the last step",
        "At most",
    ]
    return f"![Time against rows and columns](images/growth.png)\n\n{markdown_table(header, lines)}"
