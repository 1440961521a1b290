"""Running in a background process. There is no daemon: the process ends with the run."""

import contextlib
import json
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from msgspec.structs import replace

from runner.model.codec import Json, decode, encode
from runner.model.errors import Refused, RunnerError
from runner.model.listener import Listener
from runner.service.caller import SERVER_VARIABLE, Caller
from runner.service.errors import describe, system_errors
from runner.service.runs import power
from runner.store.folder import RunFolder

if TYPE_CHECKING:
    from runner.model.events import Origin
    from runner.model.state import State

Verb = Literal["apply", "resume", "reopen"]
_DIED = json.dumps(
    {"error": "the background process died before the run began", "exit": RunnerError.exit_code}
)


def detach(caller: Caller, verb: Verb, **arguments: Any) -> str:
    """The run's id, once it has been accepted; a refusal is raised here as it would be in the foreground.

    `apply` takes origin, budget and pr; `resume` takes run and the fields of Resume; `reopen` takes run
    and budget.
    """
    if verb != "apply":  # the background process would refuse it too, but only once it has started
        folder = caller.run(arguments["run"])
        power.admit_resume(caller, folder.state().started.kind, arguments.get("approved"))
        arguments["run"] = folder.id
    return str(spawn(caller, __name__, {"verb": verb, **arguments})["id"])


def spawn(caller: Caller, module: str, request: Json) -> Json:
    """Run the module in the background, with the request on its standard input. Returns its `answer`."""
    server = {SERVER_VARIABLE: caller.server} if caller.server else {}
    with system_errors():
        process = subprocess.Popen(
            # -P: a folder named `runner` in the workspace must not stand in for this package.
            [sys.executable, "-P", "-m", "formation_runner", module],
            cwd=caller.directory,
            env={**caller.environ, **server, "FORMATION_HOME": str(caller.home.path)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    assert process.stdin and process.stdout
    with contextlib.suppress(BrokenPipeError), process.stdin:  # if it has died, no answer comes
        process.stdin.write(json.dumps(request).encode() + b"\n")
    with process.stdout:
        given: Json = json.loads(process.stdout.readline() or _DIED)
    threading.Thread(target=process.wait, daemon=True).start()  # or a long-lived caller collects zombies
    if "error" in given:
        raise (Refused if given["exit"] == Refused.exit_code else RunnerError)(given["error"])
    return given


def detach_apply(caller: Caller, origin: "Origin", budget: int | None, pr: bool = False) -> str:
    return detach(caller, "apply", origin=encode(origin), budget=budget, pr=pr)


def answer(message: Json) -> None:
    """Only the first one reaches the process that asked, which may also have ended."""
    with contextlib.suppress(BrokenPipeError), open(1, "wb", closefd=False) as pipe:
        pipe.write(json.dumps(message).encode() + b"\n")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


@contextlib.contextmanager
def answering_errors(caller: Caller) -> Iterator[None]:
    try:
        yield
    except RunnerError as error:
        answer({"error": str(error), "exit": error.exit_code})
    except Exception as error:
        answer({"error": describe(error, caller.home.path), "exit": RunnerError.exit_code})


class _Announcer(Listener):
    def __init__(self, caller: Caller, approved: bool | None) -> None:
        self._caller, self._approved = caller, approved

    def launched(self, state: "State", folder: Path) -> None:
        # Whoever turned the switch off while this run was starting could not see it yet.
        try:
            power.admit_resume(self._caller, state.started.kind, self._approved)
        except power.SwitchedOff:
            RunFolder(folder).request({"action": "stop", "reason": power.TURNED_OFF})
        answer({"id": folder.name})


def _serve() -> None:
    from runner.engine.procedure import Resume
    from runner.model.budget import BudgetChange
    from runner.model.events import Origin
    from runner.service.runs.loader import load_origin
    from runner.service.runs.pull_request import open_pull_request
    from runner.service.runs.resume import reopen, resume
    from runner.service.runs.start import start

    request = json.loads(sys.stdin.buffer.readline())
    caller = Caller(owns_process=True)
    caller = replace(caller, listener=_Announcer(caller, request.get("approved")))
    with answering_errors(caller):
        match request.pop("verb"):
            case "apply":
                loaded = load_origin(caller, decode(Origin, request["origin"]))
                result = start(caller, loaded, BudgetChange(request["budget"]))
                if request.get("pr"):
                    open_pull_request(caller, result)
            case "resume":
                result = resume(caller, request.pop("run"), Resume(**request))
                answer({"id": result.id})  # a ruling on a HOLD launches nothing
            case "reopen":
                reopen(caller, request["run"], request.get("budget"))


if __name__ == "__main__":
    _serve()
