"""The built-in checks. A document names one as a step: `{check: NAME}`."""

from collections.abc import Mapping

from runner.checks import history
from runner.checks.protocol import Check

_ALL = (Check("head", "Names the commit and the tree that are verified.", history.name_head),)

CHECKS: Mapping[str, Check] = {check.name: check for check in _ALL}
