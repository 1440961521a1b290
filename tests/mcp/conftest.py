import pytest

from support.doors import Assistant


@pytest.fixture
def call(project):
    return Assistant(project)
