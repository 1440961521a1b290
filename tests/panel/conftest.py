import pytest

from support.servers import serving


@pytest.fixture
def panel(project):
    with serving(project) as panel:
        yield panel
    assert not (project.home / "errors").exists()
