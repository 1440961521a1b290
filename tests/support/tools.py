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
    folders = [str(TOOLS / each / "bin") for each in ("conda", "toolchains")]
    folders.append(str(TOOLS / "linters/node_modules/.bin"))
    # uv's folder comes last, since it also holds a Python.
    path = os.pathsep.join([*folders, os.environ["PATH"], str(TOOLS / "uv" / "bin")])
    found = shutil.which(program, path=path)
    return found or unavailable(f"{program} is not installed; .ci/install installs it")
