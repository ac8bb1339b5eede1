import gc

import pytest
from hypothesis import settings
from matplotlib.layout_engine import ConstrainedLayoutEngine
from threadpoolctl import threadpool_limits

from steadfit.auto import held_out
from steadfit.baselines import linear
from steadfit.cli import study
from steadfit.robust import radius

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    """The libraries and the tests last for the whole run, so they hold no garbage."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(autouse=True, scope="session")
def _one_thread():
    """The suite runs one process a core, so more threads would only compete."""
    with threadpool_limits(1):
        yield


@pytest.fixture(autouse=True)
def _few_refits(monkeypatch):
    """A report refits a hundred times, which the tests of `stability` alone need."""
    monkeypatch.setattr(study, "_MOST_RESAMPLES", 4)


@pytest.fixture(autouse=True)
def _layout_in_report_tests_only(request, monkeypatch):
    """Fitting a chart into its frame is half of its cost, and only tests/report judges that."""
    if request.path.parent.name != "report":
        monkeypatch.setattr(ConstrainedLayoutEngine, "execute", lambda *_: None)


@pytest.fixture
def coarse_path(monkeypatch):
    """Fewer radii and folds, for tests that fit hundreds of models and judge the tuning of none."""
    monkeypatch.setattr(held_out, "_FOLDS", 3)
    monkeypatch.setattr(radius, "N_RADII", 6)
    monkeypatch.setattr(linear, "_FOLDS", 3)
