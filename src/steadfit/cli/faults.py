"""How a command ends when something goes wrong: one line, and a status that says whose fault."""

import io
import os
import sys
import warnings
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager, suppress
from functools import cache
from typing import NoReturn

import typer

from steadfit.cli.console import as_flag, say
from steadfit.errors import InputError
from steadfit.wording import option_style

SYSTEM_FAULT, USER_MISTAKE = 1, 2
INTERRUPTED, PIPE_CLOSED = 130, 141  # as a shell reports SIGINT and SIGPIPE


@contextmanager
def ending_cleanly() -> Iterator[None]:
    if isinstance(sys.stdout, io.TextIOWrapper):
        encoding = None if sys.stdout.isatty() else "utf-8"  # a file does not follow the locale
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    style = option_style.set(as_flag)
    try:
        with _warnings_as_lines():
            yield
            sys.stdout.flush()
    except InputError as error:
        _end(USER_MISTAKE, f"Error: {error}")
    except KeyboardInterrupt:
        _end(INTERRUPTED, "Interrupted.")
    except BrokenPipeError:
        _drop_unsent_output()
        _end(PIPE_CLOSED)
    except ConnectionError as error:
        _end(SYSTEM_FAULT, f"Error: {error}")
    except OSError as error:
        _drop_unsent_output()
        place = error.filename or "the output"
        _end(SYSTEM_FAULT, f"Error: Cannot write {place}: {error.strerror or error}.")
    except MemoryError:
        _end(SYSTEM_FAULT, "Error: Out of memory. Use fewer rows, columns or --jobs.")
    except BrokenExecutor:
        _end(SYSTEM_FAULT, "Error: A worker was killed, perhaps for memory. Use fewer --jobs.")
    finally:
        option_style.reset(style)


@contextmanager
def _warnings_as_lines() -> Iterator[None]:
    say_once = cache(say)
    with warnings.catch_warnings():
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = lambda message, *_, **__: say_once(f"Warning: {message}")
        yield


def _drop_unsent_output() -> None:
    """Python flushes stdout again as it exits, and would complain a second time."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _end(status: int, message: str | None = None) -> NoReturn:
    if message is not None:
        with suppress(OSError):
            say(message)
    raise typer.Exit(status)
