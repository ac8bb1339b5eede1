"""Fitting and comparing, with progress, wherever the flags say that the work should run."""

import signal
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from joblib import Parallel, delayed

from steadfit.auto.methods import METHODS
from steadfit.auto.search import SHAPES
from steadfit.auto.table_model import TableModel, fit_method
from steadfit.cli.console import progress, say
from steadfit.cli.flags import MethodFlags
from steadfit.core.checks import check_choice, check_integer
from steadfit.core.errors import InputError
from steadfit.core.wording import counted
from steadfit.evaluation.compare import compare_method
from steadfit.evaluation.comparison import Comparison
from steadfit.evaluation.stability import Stability, refits
from steadfit.preparation.tasks import Problem

REPEATS = 3
_MOST_RESAMPLES, _FEWEST_RESAMPLES, _RESAMPLED_ROWS = 100, 20, 200_000


def check_flags(flags: MethodFlags) -> None:
    check_choice("--method", flags.method, list(METHODS))
    if flags.shape is not None:
        check_choice("--shape", flags.shape, SHAPES)
    if not 0 <= flags.random_state < 2**32:
        raise InputError(f"--random-state must be from 0 to {2**32 - 1}; got {flags.random_state}.")
    if flags.repeats is not None:
        check_integer("--repeats", flags.repeats, at_least=1)
    if flags.resamples:
        check_integer("--resamples", flags.resamples, at_least=2)
    if flags.jobs == 0:
        raise InputError("--jobs must be a number of processes, or -1 for one a core; got 0.")
    if flags.jobs is not None and flags.scheduler is not None:
        raise InputError("--jobs is for this machine and --scheduler for a cluster; give one.")


def workers(flags: MethodFlags) -> AbstractContextManager[None]:
    if flags.scheduler is None:
        return nullcontext() if flags.jobs is None else _on_processes(flags.jobs)
    try:
        from steadfit.cli.cluster import on_cluster
    except ImportError as error:
        raise InputError("--scheduler needs Dask: pip install 'steadfit[dask]'.") from error
    return on_cluster(flags.scheduler)


def fitted(problem: Problem, flags: MethodFlags, **settings: Any) -> TableModel:
    used = problem.target if problem.weights is None else problem.target[problem.weights > 0]
    rows = counted(len(used), "row")
    with progress(f"Fitting {METHODS[flags.method].title} to {rows}"):
        return fit_method(
            problem,
            flags.method,
            random_state=flags.random_state,
            n_jobs=_n_jobs(flags),
            **settings,
        )


def compared(problem: Problem, flags: MethodFlags, **settings: Any) -> Comparison:
    with progress("Comparing with baselines on held-out rows") as advance:
        return compare_method(
            problem,
            flags.method,
            repeats=flags.repeats or REPEATS,
            random_state=flags.random_state,
            n_jobs=_n_jobs(flags),
            progress=advance,
            shapes=flags.shapes,
            **settings,
        )


def resampled(model: TableModel, problem: Problem, flags: MethodFlags) -> Stability | None:
    """By default this costs less than the comparison does: a large table gets fewer refits."""
    usual = min(_MOST_RESAMPLES, max(_FEWEST_RESAMPLES, _RESAMPLED_ROWS // len(problem.target)))
    usual = min(usual, -(-usual * (flags.repeats or REPEATS) // REPEATS)) * (flags.method == "auto")
    if not (count := usual if flags.resamples is None else flags.resamples):
        return None
    with progress(f"Refitting on {count} resamples") as advance:
        how: Any = {"random_state": flags.random_state, "n_jobs": _n_jobs(flags)}
        try:
            return refits(model, problem, count, progress=advance, **how)
        except InputError as error:  # the rest of the report still stands
            say(str(error))
            return None


def _n_jobs(flags: MethodFlags) -> int | None:
    return flags.jobs if flags.scheduler is None else -1


@contextmanager
def _on_processes(n_jobs: int) -> Iterator[None]:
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
