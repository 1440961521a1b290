"""Copied beside a tree as a plugin of pytest, to leave out the tests that the JSON file next to it names.

It runs in the project's own Python and pytest, which may be old.
"""

import json
import os
from pathlib import Path
from typing import Any

_NO_TESTS_COLLECTED = 5
_INSIDE_A_TEST = "FORMATION_INSIDE_A_TEST"


def pytest_configure(config: Any) -> None:
    # The project's tests may start pytest themselves, and that run must be whole.
    if _INSIDE_A_TEST not in os.environ:
        config.pluginmanager.register(
            _Selection(json.loads(Path(__file__).with_suffix(".json").read_bytes()))
        )


class _Selection:
    def __init__(self, left_out: Any) -> None:
        self._ids, self._modules = set(left_out["ids"]), set(left_out["modules"])
        self._is_partial = left_out["partial"]

    def pytest_sessionstart(self, session: Any) -> None:
        coverage = session.config.pluginmanager.getplugin("_cov")
        if coverage and self._is_partial:
            coverage.options.cov_fail_under = 0

    def pytest_collectstart(self, collector: Any) -> None:
        if collector.nodeid.endswith(".py") and _dotted(collector.nodeid) in self._modules:
            collector.collect = list  # it finds nothing, and the module is not imported

    def pytest_collection_modifyitems(self, items: Any) -> None:
        items[:] = [item for item in items if _id_in_report(item.nodeid) not in self._ids]
        os.environ[_INSIDE_A_TEST] = "1"

    def pytest_sessionfinish(self, session: Any) -> None:
        if session.exitstatus == _NO_TESTS_COLLECTED:
            session.exitstatus = 0


def _dotted(path: str) -> str:
    return (path[:-3] if path.endswith(".py") else path).replace("/", ".")


def _id_in_report(node_id: str) -> str:
    """`tests/test_a.py::Cart::test_sum[1]` gives `tests.test_a.Cart::test_sum[1]`."""
    address, bracket, parameters = node_id.partition("[")
    path, *names = address.split("::")
    *suite, name = _dotted(path), *names
    return ".".join(suite) + "::" + name + bracket + parameters
