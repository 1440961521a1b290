import pytest

from runner.terminal import confinement

from support.tools import unavailable


@pytest.fixture
def confined():
    if why := confinement.unavailable():
        unavailable(why)
