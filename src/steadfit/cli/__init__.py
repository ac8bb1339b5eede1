"""The command line. Each command imports the numeric libraries only once it runs."""

from collections.abc import Sequence


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command, and exit with its status."""
    from steadfit.cli.app import app

    app(arguments, prog_name="steadfit")
