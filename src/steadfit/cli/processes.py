"""Running joblib's jobs in several processes on this machine."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

from joblib import Parallel, delayed


@contextmanager
def on_processes(n_jobs: int) -> Iterator[None]:
    """Start joblib's reusable workers so that they ignore Ctrl-C; this process will stop them.

    A terminal signals every process, and a worker that is still starting would print a traceback.
    """
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)  # the workers inherit this
    try:
        started = Parallel(n_jobs, return_as="generator")([delayed(int)()])
    finally:
        signal.signal(signal.SIGINT, handler)
    list(started)
    yield
