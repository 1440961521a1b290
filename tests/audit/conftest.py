import pytest

from runner.audit.changes import compare
from runner.audit.scanner import Scanner, Watch


@pytest.fixture
def scanner(project):
    def make(workspace=None, originals=None, rules=None, **keys):
        usual = {
            "roots": (".",),
            "ignore": (),
            "protect": (),
            "pinned": (),
            "max_files": 1000,
            "hash_limit": 1 << 26,
        }
        watch = Watch(**usual | keys)
        return Scanner(workspace or project.workspace, watch, project.env, project.home, originals, rules)

    return make


@pytest.fixture
def seen(project, scanner):
    """The paths that the audit sees a command change."""

    def run(command, **keys):
        watcher = scanner(**keys)
        before = watcher.scan()
        project.shell(command)
        return [change.path for change in compare(before, watcher.scan())]

    return run
