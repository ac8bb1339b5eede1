"""Notes and progress, which go to stderr so that stdout holds only results."""

import re
import shlex
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

from steadfit.errors import SteadfitWarning

Advance: TypeAlias = Callable[[int, int], None]  # steps done, steps in all

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def say(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def say_notes(notes: Iterable[str]) -> None:
    for note in notes:
        say(note)


@contextmanager
def collecting_warnings() -> Iterator[list[str]]:
    """Each `SteadfitWarning` of the block, once, for JSON or a report. It is still shown."""
    notes: list[str] = []
    show = warnings.showwarning

    def collect(message: Warning | str, category: type[Warning], *where: Any, **more: Any) -> None:
        if issubclass(category, SteadfitWarning) and str(message) not in notes:
            notes.append(str(message))
        show(message, category, *where, **more)

    with warnings.catch_warnings():
        warnings.simplefilter("always", SteadfitWarning)
        warnings.showwarning = collect
        yield notes


def printable(text: str) -> str:
    """Text from a user's file must not be able to steer the terminal."""
    return _CONTROL.sub("?", text)


def as_flag(name: str, value: object) -> str:
    """How the command line spells what `wording.option` is given."""
    flag = f"--{'no-' if value is False else ''}{name.replace('_', '-')}"
    if value is None or isinstance(value, bool):
        return flag
    items = value if isinstance(value, list) else [value]
    text = ",".join(map(str, items))
    joint = "=" if isinstance(items[0], int) and items[0] < 0 else " "
    return flag + joint + (f"'{text}'" if text in (".", ",") else shlex.quote(text))


@contextmanager
def progress(label: str) -> Iterator[Advance]:
    """A bar on a terminal, which pulses until its length is known; plain lines in a log."""
    if not sys.stderr.isatty():
        say(f"{label}...")
        yield _log_steps
        return
    from rich import progress as bars
    from rich.console import Console

    with bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeElapsedColumn(),
        console=Console(stderr=True, soft_wrap=True),
        redirect_stdout=False,
        transient=True,
    ) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _log_steps(done: int, total: int) -> None:
    if done and 5 * done // total > 5 * (done - 1) // total:
        say(f"  {done} of {total} done")
