import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def _one_thread():
    """The suite runs one process a core, so more threads would only compete."""
    with threadpool_limits(1):
        yield
