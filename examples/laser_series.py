"""Predict the size of a laser's next change in intensity, taught by the values that followed.

    python examples/laser_series.py series_santa_fe_laser.csv

The file is set A of the Santa Fe time series competition (U. Huebner).
"""

import argparse

from controls import compare_with_controls

from steadfit import GapSplit, read_table, series_windows

MOVES = [-30, -8, 8, 30]  # five classes, from a sharp fall to a sharp rise, on a scale of 0 to 255

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("file", help="a table with the series as its last column")
series = read_table(parser.parse_args().file).iloc[:1000, -1]  # the competition's training part

windows = series_windows(series, n_past=10, n_future=5, thresholds=MOVES)
compare_with_controls(
    windows.X,
    windows.y,
    windows.X_privileged,
    outer=GapSplit(5, gap=windows.gap),
    inner=GapSplit(3, gap=windows.gap),
)
