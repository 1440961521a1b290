"""Checks of the change's commits."""

from runner.checks.protocol import CLEAN, CheckContext, CheckResult
from runner.git.command import git


def name_head(context: CheckContext) -> CheckResult:
    return CheckResult(CLEAN, git(context.workspace, context.environ, "rev-parse", "HEAD", "HEAD^{tree}"))
