"""Predict a pupil's final grade band before the year starts, taught by the two interim grades.

    python examples/student_grades.py student-mat.csv

The file is either one of UCI's Student Performance set (P. Cortez and A. Silva, 2008).
"""

import argparse

import numpy as np
import pandas as pd
from controls import compare_with_controls
from sklearn.model_selection import StratifiedKFold

from steadfit import read_table

INTERIM_GRADES = ["G1", "G2"]
BAND_STARTS = [10, 12, 14, 16]  # on the scale from 0 to 20; below 10 is a fail

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("file", help="a student table, with the final grade as its last column")
table = read_table(parser.parse_args().file)

background = table.iloc[:, :-1].drop(columns=INTERIM_GRADES)
compare_with_controls(
    pd.get_dummies(background, drop_first=True).to_numpy(dtype=float),
    np.digitize(table.iloc[:, -1], BAND_STARTS),
    table[INTERIM_GRADES].to_numpy(dtype=float),
    outer=StratifiedKFold(5, shuffle=True, random_state=0),
    inner=StratifiedKFold(3, shuffle=True, random_state=0),
)
