import os

import pytest

from support.makers import Model
from support.model_server import serving


@pytest.fixture
def model(project):
    with serving(project.root) as address:
        yield Model(project, address)


@pytest.fixture
def quick_retries(monkeypatch):
    """For an `api` agent in this process: two retries, without waiting."""
    monkeypatch.setattr("runner.agents.api.api_session.RETRY_DELAYS", (0, 0))


def pytest_collection_modifyitems(config, items):
    """Deselected rather than skipped, since CI allows no skips."""
    if not os.environ.get("FORMATION_TEST_MODEL_URL"):
        opt_in = [item for item in items if item.path.name == "test_real_model.py"]
        items[:] = [item for item in items if item.path.name != "test_real_model.py"]
        config.hook.pytest_deselected(items=opt_in)
