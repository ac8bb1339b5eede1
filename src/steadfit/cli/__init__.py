"""The command line. Each command imports the numeric libraries only once it runs."""

from collections.abc import Sequence

INTERRUPTED = 130  # as a shell reports SIGINT


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command, and exit with its status."""
    try:
        from steadfit.cli.app import app

        app(arguments, prog_name="steadfit")
    except KeyboardInterrupt:  # before any command has begun
        raise SystemExit(INTERRUPTED) from None
