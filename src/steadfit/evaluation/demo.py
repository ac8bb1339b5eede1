"""The demo's study: the doubly robust model on scikit-learn's breast cancer table."""

from sklearn.datasets import load_breast_cancer

from steadfit.preparation.tasks import Problem, make_problem

DEMO_METHOD = "dd-r-dro-triplets"
DEMO_SOURCE = "Wisconsin breast cancer table"


def demo_problem() -> Problem:
    table = load_breast_cancer(as_frame=True)
    frame = table.data.assign(diagnosis=table.target_names[table.target].tolist())
    return make_problem(frame, "diagnosis")
