import contextlib
import gc
import os
import signal

import psutil
import pytest
from hypothesis import HealthCheck, settings

from support.project import Project

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("thorough", settings.get_profile("seeded"), max_examples=5000)
settings.load_profile("seeded")
# As the command does: at its usual pace, the collector keeps looking over all that was imported.
gc.set_threshold(200_000)
# `nohup` and a shell's `&` ignore these signals, and every process of a test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)
signal.signal(signal.SIGQUIT, signal.SIG_DFL)
# The runner would copy the active environment, with all of this project's tools, for each copy of a tree.
os.environ.pop("VIRTUAL_ENV", None)


def pytest_xdist_auto_num_workers():
    """Tests spend part of their time waiting for processes, and one more worker fills the gaps."""
    return os.cpu_count() + 1


@pytest.fixture(autouse=True, scope="session")
def no_real_home(tmp_path_factory):
    """Loading a document leaves a note in the home, which must not be the developer's own."""
    os.environ["FORMATION_HOME"] = str(tmp_path_factory.mktemp("home"))


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path)
    yield project
    for process in project.processes():
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
