"""What a person can do to a run from the panel."""

from msgspec import Struct
from msgspec.structs import asdict

from runner.engine.procedure import Resume
from runner.model.budget import BudgetChange
from runner.model.codec import Json
from runner.model.errors import Refused
from runner.model.roster import office_id
from runner.model.text import suggestion
from runner.panel.context import PanelContext
from runner.service.runs import power
from runner.service.runs.approval import rule_on_hold
from runner.service.runs.background import detach
from runner.service.runs.control import dismiss as dismiss_run
from runner.service.runs.control import open_courts, set_budget, stop
from runner.service.tasks.send_back import resume_in_background

_ACTIONS = ("stop", "resume", "approve", "reject", "reopen", "dismiss", "budget", "power")


class Arguments(Struct, frozen=True):
    """A request's arguments, each checked as it is read. From a query or a form, all arrive as text."""

    given: Json

    def text(self, name: str) -> str | None:
        if not isinstance(value := self.given.get(name), str | None):
            raise Refused(f"`{name}` must be text")
        return value or None

    def flag(self, name: str) -> bool | None:
        meanings = {"1": True, "true": True, "0": False, "false": False, "none": None}
        if (word := str(self.given.get(name)).lower()) not in meanings:
            raise Refused(f"`{name}` must be 1 or 0")
        return meanings[word]

    def tokens(self, name: str) -> int | None:
        value = self.given.get(name)
        return None if value in (None, "") else _tokens(name, value)

    def tokens_by_ministry(self, name: str) -> dict[str, int]:
        if not isinstance(limits := self.given.get(name, {}), dict):
            raise Refused(f"`{name}` must map ministries to tokens")
        return {office_id(ministry): _tokens(name, value) for ministry, value in limits.items()}


def _tokens(name: str, value: object) -> int:
    if not (digits := str(value)).isdecimal() or len(digits) > 15:
        raise Refused(f"`{name}` takes a whole number of tokens, 0 or more")
    return int(digits)


def control(panel: PanelContext, given: Arguments) -> Json:
    caller, action = panel.caller, given.text("action") or ""
    if action not in _ACTIONS:
        raise Refused(f"there is no action '{action}'. {suggestion(action, _ACTIONS)}")
    if action == "power":
        if (on := given.flag("on")) is None:
            raise Refused("say `on=1` or `on=0`")
        return {"on": on, "stopped": power.switch(caller, on)}
    if action == "dismiss":
        return dismiss(panel, given)
    run, note, budget = panel.folder(given.text("id")).id, given.text("note"), given.tokens("tokenBudget")
    quotas, redlines = given.tokens_by_ministry("quotas"), given.tokens_by_ministry("redlines")
    match action:
        case "stop":
            stop(caller, run)
        case "budget":
            set_budget(caller, run, BudgetChange(budget, quotas, redlines))
        case "resume":
            if quotas:
                power.admit(caller, panel.load(run).result.kind)  # a refusal must change nothing
                set_budget(caller, run, BudgetChange(quotas=quotas))
            run = resume_in_background(caller, run, Resume(given.text("from"), note, budget))
        case "approve" | "reject":
            ruling = Resume(
                note=note, budget=budget, approved=action == "approve", digest=given.text("digest")
            )
            _rule(panel, run, ruling)
        case "reopen":
            run = detach(caller, "reopen", run=run, budget=budget)
    return {"id": run, "status": panel.load(run).result.status.value}


def _rule(panel: PanelContext, run: str, ruling: Resume) -> None:
    loaded = panel.load(run)
    if loaded.kind.has_gate:
        rule_on_hold(panel.caller, loaded.folder, ruling)  # nothing runs after it, so it needs no process
    else:
        detach(panel.caller, "resume", run=run, **asdict(ruling))


def dismiss(panel: PanelContext, given: Arguments) -> Json:
    name = given.text("id")
    if bool(name) == bool(given.flag("all")):
        raise Refused("name one court with `id`, or say `all=1`")
    courts = [panel.folder(name).id] if name else open_courts(panel.caller)
    ended = [dismiss_run(panel.caller, court) for court in courts]
    return {"runs": [{"id": result.id, "status": result.status.value} for result in ended]}
