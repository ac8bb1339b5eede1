"""The command line. Each command imports the numeric libraries only once it runs."""

import atexit
import gc
from collections.abc import Sequence

INTERRUPTED = 130  # as a shell reports SIGINT
_OBJECTS_BETWEEN_COLLECTIONS = 20_000


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command, and exit with its status."""
    # Loading the libraries makes many lasting objects, which need no search for cycles.
    atexit.register(gc.freeze)
    thresholds = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        from steadfit.cli.app import program

        # On Windows, marks such as ~ and ? would be expanded as if they were paths.
        program(arguments, prog_name="steadfit", windows_expand_args=False)
    except KeyboardInterrupt:  # before any command has begun
        raise SystemExit(INTERRUPTED) from None
    finally:
        gc.set_threshold(*thresholds)
