"""A new kind of outcome cannot fall into another kind's branch, because so few places have any."""

import ast
from pathlib import Path

import steadfit
from steadfit.outcomes import OUTCOMES, Outcome
from steadfit.outcomes.assessment import Assessment

SOURCE = Path(steadfit.__file__).parent
MAY_ASK = {
    "auto/methods.py",  # which method suits which task
    "model_files/upgrades.py",
    "models/linear.py",  # the papers' estimators, which are a classifier or a regressor
    "models/outcome.py",  # the outcome of a bare or foreign estimator
    "preparation/tasks.py",  # the task of a table
}
COLUMN_KINDS = {"numbers", "dates"}  # a column may be "binary" too


def names_below(kind):
    return {kind.__name__}.union(*map(names_below, kind.__subclasses__()))


def asks(node, kinds):
    names = {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
        tests_a_class = node.func.id in ("isinstance", "issubclass") and names & kinds
        return tests_a_class or node.func.id in ("is_classifier", "is_regressor")
    words = {each.value for each in ast.walk(node) if isinstance(each, ast.Constant)}
    return isinstance(node, ast.Compare) and words & {*OUTCOMES} and not words & COLUMN_KINDS


def test_few_files_ask_which_kind_of_outcome_they_have():
    assert steadfit.AutoRegressor  # which loads every kind
    kinds = (names_below(Outcome) | names_below(Assessment)) - {"Outcome", "Assessment"}
    found = set()
    for path in SOURCE.rglob("*.py"):
        name, nodes = path.relative_to(SOURCE).as_posix(), ast.walk(ast.parse(path.read_bytes()))
        questions = (x for x in nodes if isinstance(x, ast.Call | ast.Compare))
        if not name.startswith(("outcomes/", "tables/")) and any(asks(x, kinds) for x in questions):
            found.add(name)
    assert found == MAY_ASK
