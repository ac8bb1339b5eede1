"""steadfit demo"""

from typing import Annotated

from typer import Option

from steadfit.cli.console import say, say_notes
from steadfit.cli.flags import MethodFlags


def demo(
    report: Annotated[
        str, Option(metavar="FILE.html", help="Where to write the page.")
    ] = "steadfit-demo.html",
) -> None:
    """Try the doubly robust model on a bundled table.

    Compares it with tuned ridge and L1 logistic regression on held-out rows, and writes a report.
    """
    from steadfit.cli import outputs, results, study
    from steadfit.evaluation.demo import DEMO_METHOD, DEMO_SOURCE, demo_problem

    outputs.check_outputs({"the report": report}, {})
    problem, flags = demo_problem(), MethodFlags(method=DEMO_METHOD)
    n_rows, n_columns = problem.features.shape
    say(f"The {DEMO_SOURCE} has {n_rows} rows and {n_columns} measurements.")
    say_notes(problem.notes)
    comparison, model = study.compared(problem, flags), study.fitted(problem, flags)
    results.print_comparison(comparison)
    outputs.write_report(report, model, comparison, DEMO_SOURCE, ())
