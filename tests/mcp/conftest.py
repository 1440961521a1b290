import pytest

from support.servers import Assistant


@pytest.fixture
def call(project):
    return Assistant(project)
