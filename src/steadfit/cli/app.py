"""The commands, gathered into one program."""

from typing import Annotated

import typer

from steadfit import __version__
from steadfit.cli.adapt import adapt
from steadfit.cli.check import check
from steadfit.cli.compare import compare
from steadfit.cli.demo import demo
from steadfit.cli.effects import effects
from steadfit.cli.evaluate import evaluate
from steadfit.cli.export import export
from steadfit.cli.faults import ending_cleanly
from steadfit.cli.fit import fit
from steadfit.cli.flags import SingleValueCommand, TrainingCommand, with_flag_groups
from steadfit.cli.predict import predict
from steadfit.cli.stress import stress

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"steadfit {__version__}")
        raise typer.Exit


@app.callback()
def _steadfit(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Readable, distributionally robust models for small, noisy tables."""


for command in (demo, fit, predict, evaluate, compare, effects, stress, check, adapt, export):
    kind = TrainingCommand if command in (fit, compare) else SingleValueCommand
    app.command(cls=kind)(ending_cleanly()(with_flag_groups(command)))

program = typer.main.get_command(app)  # which calling `app` would build anew each time
