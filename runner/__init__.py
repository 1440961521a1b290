"""Run pipelines, formations and courts from YAML, behind a gate that code enforces."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from runner.model.errors import InvalidDocument, Refused, RunnerError
    from runner.model.status import Status
    from runner.service.api import (
        Loaded,
        apply,
        approve,
        check,
        do,
        do_list,
        load,
        merge,
        resume,
        status,
        stop,
    )
    from runner.service.runs.results import Result
    from runner.service.tasks.list_progress import ListResult

__all__ = [
    "InvalidDocument",
    "ListResult",
    "Loaded",
    "Refused",
    "Result",
    "RunnerError",
    "Status",
    "apply",
    "approve",
    "check",
    "do",
    "do_list",
    "load",
    "merge",
    "resume",
    "status",
    "stop",
]


def __getattr__(name: str) -> Any:
    # On first use, so that `runner --help` does not load the engine.
    if name in __all__:
        for module in ("model.errors", "model.status", "service.api"):
            if found := getattr(importlib.import_module(f"runner.{module}"), name, None):
                return found
    raise AttributeError(f"module 'runner' has no attribute '{name}'")
