import pytest

from support.court import Understudy


@pytest.fixture
def understudy(project, monkeypatch):
    understudy = Understudy(project)
    monkeypatch.setattr("runner.engine.conversation.backend", lambda spec: understudy)
    return understudy


@pytest.fixture
def court(project, understudy):
    """Holds a court with these cues and keys, played by the understudy."""

    def hold(cues=None, /, **keys):
        project.cue(cues or {})
        return project.apply(project.court(**keys))

    return hold
