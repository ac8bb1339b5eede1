"""Small raw tables with a known signal, for the tests of methods, comparisons and reports."""

from functools import cache

import numpy as np
import pandas as pd

from steadfit.evaluation.compare import compare_method
from steadfit.preparation.tasks import make_problem

LEVELS = ["low", "mid", "high"]
AWKWARD_COLUMNS = ["$ in $ \\frac{", "<script>x</script>", "年齢 возраст", "a & b", "<i>y</i>"]
AWKWARD_CLASSES = ["< $5", "$5^ to $_9", "</svg><i>高"]


def clinic_table(task, n_rows=90, seed=0):
    """`y` rises with `dose` and falls with `age`; `later` is the signal without its noise."""
    rng = np.random.default_rng(seed)
    dose, age, noise = rng.normal(size=(3, n_rows))
    signal = 2 * dose - age
    latent = signal + 0.6 * rng.normal(size=n_rows)
    grades = np.array(LEVELS)[np.digitize(latent, [-1, 1])]
    targets = {"binary": np.where(latent > 0, "yes", "no"), "regression": latent}
    return pd.DataFrame(
        {
            "dose": dose,
            "age": np.where(rng.random(n_rows) < 0.05, np.nan, 50 + 10 * age),
            "noise": noise,
            "ward": rng.choice(["east", "west"], n_rows),
            "later": signal,
            "site": rng.choice(list("abcd"), n_rows),
            "y": targets.get(task, grades),
        }
    )


def clinic_problem(task, *, privileged=False, grouped=False, **options):
    return make_problem(
        clinic_table(task, **options),
        "y",
        levels=LEVELS if task == "ordinal" else None,
        privileged=["later"] * privileged,
        group="site" if grouped else None,
        ignore=["later"] * (not privileged) + ["site"] * (not grouped),
    )


@cache
def clinic_comparison(task, method="wasserstein", **options):
    return compare_method(clinic_problem(task, **options), method, repeats=1)
