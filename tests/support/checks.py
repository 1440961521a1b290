"""Runs one built-in check in a test's project."""

from runner.checks.protocol import CheckContext
from runner.checks.registry import CHECKS


def run_check(project, name, env=None, **fields):
    scratch = project.root / "scratch"
    scratch.mkdir(exist_ok=True)
    defaults = {"workspace": project.workspace, "base": "main", "home": project.home, "scratch": scratch}
    return CHECKS[name].run(CheckContext(environ=project.env | (env or {}), **defaults | fields))
