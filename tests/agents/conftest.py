import pytest

from support.makers import Model
from support.model_server import serving


@pytest.fixture
def model(project):
    with serving(project.root) as address:
        yield Model(project, address)
