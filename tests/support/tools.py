"""Outside programs that some tests need."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
TOOLS = ROOT / ".tools"  # where .ci/install puts them


def unavailable(reason):
    """Skip the test, except in CI, where nothing may be skipped."""
    if os.environ.get("FORMATION_TESTS_COMPLETE"):
        pytest.fail(f"this test may not be skipped here: {reason}")
    pytest.skip(reason)


def require(program):
    found = shutil.which(program, path=f"{TOOLS / 'conda' / 'bin'}{os.pathsep}{os.environ['PATH']}")
    return found or unavailable(f"{program} is not installed; .ci/install installs it")
