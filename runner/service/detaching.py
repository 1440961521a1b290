"""Carrying a run out in a background process of its own. There is no daemon: it ends with the run."""

import contextlib
import json
import os
import subprocess
import sys
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from runner.model.codec import Json
from runner.model.errors import Refused, RunnerError
from runner.model.listener import Listener
from runner.service.caller import Caller
from runner.service.faults import describe

if TYPE_CHECKING:
    from runner.model.events import Origin
    from runner.model.state import State

Verb = Literal["apply", "resume", "reopen"]


def detach(caller: Caller, verb: Verb, **arguments: Any) -> str:
    """The run's id, once it has been accepted; a refusal is raised here as it would be in the foreground.

    `apply` takes source, inputs, agent, policy_ref and budget; `resume` takes run and the fields of
    Resume; `reopen` takes run and budget.
    """
    home = caller.home
    process = subprocess.Popen(
        # -P: a folder named `runner` in the workspace must not stand in for this package.
        [sys.executable, "-P", "-m", __name__],
        cwd=caller.directory,
        env={**caller.environ, "FORMATION_HOME": str(home.path)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    assert process.stdin and process.stdout
    with process.stdin, process.stdout:
        process.stdin.write(json.dumps({"verb": verb, "door": caller.door, **arguments}).encode() + b"\n")
        process.stdin.flush()
        answer = json.loads(
            process.stdout.readline() or '{"error": "the background process died", "exit": 4}'
        )
    threading.Thread(target=process.wait, daemon=True).start()  # or a long-lived caller collects zombies
    if "error" in answer:
        raise (Refused if answer["exit"] == Refused.exit_code else RunnerError)(answer["error"])
    return str(answer["id"])


def detach_apply(caller: Caller, origin: "Origin", budget: int | None) -> str:
    """Detach a document that has been loaded here already."""
    arguments = {"inputs": origin.inputs, "agent": origin.agent, "policy_ref": origin.policy_commit}
    return detach(caller, "apply", source=origin.source, budget=budget, **arguments)


def _answer(message: Json) -> None:
    with (
        contextlib.suppress(BrokenPipeError),
        open(1, "wb", closefd=False) as pipe,
    ):  # the asker may have gone
        pipe.write(json.dumps(message).encode() + b"\n")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


class _Announcer(Listener):
    def launched(self, state: "State", folder: Path) -> None:
        _answer({"id": state.started.id})


def _serve() -> None:
    from runner.engine.procedure import Resume
    from runner.model.budget import BudgetChange
    from runner.service.loading import load
    from runner.service.resuming import reopen, resume
    from runner.service.starting import start

    request = json.loads(sys.stdin.buffer.readline())
    caller = Caller(listener=_Announcer(), door=request.pop("door"), owns_process=True)
    try:
        match request.pop("verb"):
            case "apply":
                change = BudgetChange(request.pop("budget", None))
                start(caller, load(caller, **request), change)
            case "resume":
                resume(caller, request.pop("run"), Resume(**request))
            case "reopen":
                reopen(caller, request["run"], request.get("budget"))
    except RunnerError as error:
        _answer({"error": str(error), "exit": error.exit_code})
    except Exception as error:
        _answer({"error": describe(error, caller.home.path), "exit": RunnerError.exit_code})


if __name__ == "__main__":
    _serve()
