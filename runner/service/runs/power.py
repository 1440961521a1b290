"""The master switch: whether the panel and the MCP server may set a court's agents to work."""

from runner.kinds import KINDS
from runner.model.errors import Refused
from runner.model.status import Status
from runner.service.caller import Caller
from runner.service.errors import system_errors
from runner.service.runs.approver import require_person
from runner.service.runs.run_index import recent
from runner.store.files import read_json, write_json
from runner.store.home import Home

TURNED_OFF = "the master switch was turned off"


class SwitchedOff(Refused):
    pass


def is_on(home: Home) -> bool:
    try:
        return read_json(home.path / "power.json")["on"] is True
    except (OSError, ValueError, KeyError, TypeError):
        return False


def admit(caller: Caller, kind: str) -> None:
    """Refuse to start, resume, reopen or question a run of this kind, if the caller's server may not."""
    if caller.server and KINDS[kind].has_offices and not is_on(caller.home):
        raise SwitchedOff(
            "the master switch is off, so the panel and the MCP server may not start, resume, reopen or "
            "question a court. Turn it on with: runner power on"
        )


def admit_resume(caller: Caller, kind: str, approved: bool | None) -> None:
    """As `admit`. A rejection needs no switch, since it starts no agent."""
    if approved is not None:
        require_person(caller)
    if approved is not False:
        admit(caller, kind)


def switch(caller: Caller, on: bool) -> list[str]:
    """Set the switch. Turning it off stops the courts that a server started, and returns their ids."""
    home = caller.home
    with system_errors():
        write_json(home.make(home.path) / "power.json", {"on": on})
    if on:
        return []
    from runner.service.runs.control import stop

    going = (run for run in recent(home) if run["status"] == Status.RUNNING)
    courts = [run["id"] for run in going if KINDS[run["kind"]].has_offices and run["door"]]
    for court in courts:
        stop(caller, court, TURNED_OFF)
    return courts
