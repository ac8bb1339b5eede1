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
    """Try steadfit on a bundled table.

    Compares the doubly robust model with tuned baselines and writes a report. Then fits a curved
    model, stresses it, hardens it, stresses it again and checks a batch.
    """
    from steadfit.cli import outputs, study
    from steadfit.evaluation.demo import DEMO_METHOD, DEMO_SOURCE, demo_problem, demo_tour

    outputs.check_outputs({"the report": report}, {})
    problem, flags = demo_problem(), MethodFlags(method=DEMO_METHOD)
    n_rows, n_columns = problem.features.shape
    say(f"The {DEMO_SOURCE} has {n_rows} rows and {n_columns} measurements.")
    say_notes(problem.notes)
    comparison, model = study.compared(problem, flags), study.fitted(problem, flags)
    outputs.print_results(comparison)
    for heading, sentences in demo_tour(problem):
        print()
        outputs.print_text([f"{heading}:", *sentences])
    outputs.write_report(report, model, comparison, DEMO_SOURCE, ())
