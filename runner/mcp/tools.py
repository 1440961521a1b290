"""What each tool does: a method for each, under the tool's name.

The service blocks, so it is called in threads, and one call that waits holds up no other.
"""

import json
import time
from asyncio import sleep, to_thread
from collections.abc import Awaitable, Callable

from msgspec import Struct
from msgspec.structs import replace

from runner.engine.procedure import Resume
from runner.kinds import KINDS
from runner.mcp.answers import answer, list_answer
from runner.mcp.declarations import BRIEF_CHARACTERS, LOG_BYTES, LOG_LINES, OWN_ARGUMENTS, WAIT_MS
from runner.model.budget import BudgetChange
from runner.model.codec import Json
from runner.model.errors import Refused
from runner.model.roster import office_id
from runner.model.status import Status
from runner.service.caller import Caller
from runner.service.runs import control, logs, power, results, run_index
from runner.service.runs.background import detach
from runner.service.runs.submission import Submission, began, submit
from runner.service.setup import catalogue
from runner.service.tasks.backlog import ListRequest, detach_list
from runner.service.tasks.do import TaskRequest, submit_task
from runner.service.tasks.list_progress import ListResult, TaskList
from runner.service.tasks.send_back import resume_in_background

_LISTED = 20
_PROGRESS_EVERY = 5.0


class Call(Struct, frozen=True):
    given: Json
    report_progress: Callable[[float, float | None, str | None], Awaitable[None]]


class Tools(Struct, frozen=True):
    caller: Caller
    default_agent: str | None

    async def arch_run(self, call: Call) -> Json:
        return await self._start_or_resume(call, self._submission("arch_run", "pipeline", call.given))

    async def arch_flow(self, call: Call) -> Json:
        return await self._start_or_resume(call, self._submission("arch_flow", "formation", call.given))

    async def arch_do(self, call: Call) -> Json:
        given = call.given
        request = TaskRequest(
            given.get("task", ""),
            agent=given.get("agent", self.default_agent),
            rounds=_integer(call, "rounds"),
            branch=given.get("branch"),
            quick=given.get("quick", False),
            review=given.get("review", False),
            onto=given.get("onto"),
            update=given.get("update", False),
        )
        if "list" in given:
            whole = ListRequest(given["list"], request, _integer(call, "jobs"), _integer(call, "tokenBudget"))
            await to_thread(detach_list, self.caller, whole)
            return await self._wait_for_list(call, WAIT_MS)
        if "jobs" in given:
            raise Refused("`jobs` goes with `list`")
        run = await to_thread(submit_task, self.caller, request, _integer(call, "tokenBudget"))
        return await self._wait(call, run, WAIT_MS)

    async def arch_status(self, call: Call) -> Json:
        if "list" in call.given:
            return await self._wait_for_list(call, 0)
        if "id" not in call.given:
            return {
                "runs": list(
                    map(run_index.summary, await to_thread(run_index.recent, self.caller.home, _LISTED))
                )
            }
        return answer(await to_thread(results.status, self.caller, call.given["id"]), BRIEF_CHARACTERS)

    async def arch_log(self, call: Call) -> Json:
        given = call.given
        folder, step = self.caller.run(given.get("id", "last")), given.get("step")
        state, lines = await to_thread(folder.state), int(given.get("lines", LOG_LINES))
        log = await to_thread(logs.excerpt, folder, state, step, lines, LOG_BYTES)
        return {"id": folder.id, "status": state.status.value, "log": log.text, "cut": log.cut}

    async def arch_stop(self, call: Call) -> Json:
        runs = [call.given["id"]] if _has_id(call) else await to_thread(control.running, self.caller)
        return await self._steer(control.stop, runs)

    async def court_hold(self, call: Call) -> Json:
        run = await to_thread(submit, self.caller, self._submission("court_hold", "court", call.given))
        return await self._wait(call, run, WAIT_MS)

    async def court_status(self, call: Call) -> Json:
        if "id" not in call.given:
            return {"power": power.is_on(self.caller.home), "runs": (await self._courts())[:_LISTED]}
        result = await to_thread(results.status, self.caller, await self._court(call))
        if call.given.get("detail") == "full":
            return result.data | answer(result) | {"ministries": result.data["ministries"]}
        return answer(result, BRIEF_CHARACTERS)

    async def court_ministries(self, call: Call) -> Json:
        return {"ministries": catalogue.ministries()}

    async def court_templates(self, call: Call) -> Json:
        if "name" in call.given:
            return catalogue.template(call.given["name"])
        templates = await to_thread(catalogue.templates)
        return {"templates": [{key: each[key] for key in each if key != "source"} for each in templates]}

    async def court_dismiss(self, call: Call) -> Json:
        if _has_id(call):
            return await self._steer(control.dismiss, [await self._court(call)])
        return await self._steer(control.dismiss, await to_thread(control.open_courts, self.caller))

    async def court_control(self, call: Call) -> Json:
        given, caller = call.given, self.caller
        match given["action"]:
            case "power":
                stopped = await to_thread(power.switch, caller, given["on"]) if "on" in given else []
                return {"on": power.is_on(caller.home), "stopped": stopped}
            case "dismiss":
                return await self.court_dismiss(call)
            case "stop" if _has_id(call):
                return await self._steer(control.stop, [await self._court(call)])
            case "stop":
                running = [run["id"] for run in await self._courts() if run["status"] == Status.RUNNING]
                return await self._steer(control.stop, running)
            case "budget":
                quotas, redlines = (
                    {office_id(name): int(tokens) for name, tokens in given.get(key, {}).items()}
                    for key in ("quotas", "redlines")
                )
                change = BudgetChange(_integer(call, "tokenBudget"), quotas, redlines)
                result = await to_thread(control.set_budget, caller, await self._court(call), change)
                return {"id": result.id, "status": result.status.value, "treasury": result.data["treasury"]}
        run = await to_thread(
            detach, caller, given["action"], run=await self._court(call), budget=_integer(call, "tokenBudget")
        )
        return await self._wait(call, run, 0)

    def _submission(self, tool: str, kind: str, given: Json) -> Submission:
        keys = {key: value for key, value in given.items() if key not in OWN_ARGUMENTS[tool]}
        # Under `inputs`, a mapping declares an input, as in a document, and anything else is a value.
        inputs = given.get("inputs", {})
        values = {name: value for name, value in inputs.items() if not isinstance(value, dict | None)}
        if declared := {name: value for name, value in inputs.items() if name not in values}:
            keys["inputs"] = declared
        file = given.get("file")
        if "template" in given and "template" in OWN_ARGUMENTS[tool]:
            if file is not None:
                raise Refused("give `file` or `template`, not both")
            file = f"builtin:{catalogue.template(given['template'])['name']}"
        agent = None
        if file and KINDS[kind].has_agents and isinstance(keys.get("agent"), str):
            agent = keys.pop("agent")
        texts = {
            name: value if isinstance(value, str) else json.dumps(value) for name, value in values.items()
        }
        return Submission(kind, file, keys, texts, agent, self.default_agent)

    async def _start_or_resume(self, call: Call, submission: Submission) -> Json:
        if "resumeFlowId" in call.given:
            run = await to_thread(self._resume, call.given, submission)
        elif call.given.keys() & {"from", "note"}:
            raise Refused("`from` and `note` go with resumeFlowId")
        else:
            run = await to_thread(submit, self.caller, submission)
        return await self._wait(call, run, WAIT_MS)

    def _resume(self, given: Json, submission: Submission) -> str:
        folder = self.caller.run(given["resumeFlowId"])
        if KINDS[folder.state().started.kind].has_offices:
            raise Refused(f"run {folder.id} is a court; court_control resumes those")
        keys = dict(submission.keys)
        budget = keys.pop("tokenBudget") if keys.keys() == {"tokenBudget"} else None
        if budget is not None and not (type(budget) is int and budget >= 0):
            raise Refused("tokenBudget is a whole number, 0 or more")
        if not began(self.caller, replace(submission, keys=keys), folder.id):
            raise Refused(
                f"run {folder.id} goes on with the document, inputs and agent that it began with. "
                "Leave them out, or start a new run."
            )
        return resume_in_background(
            self.caller, folder.id, Resume(given.get("from"), given.get("note"), budget)
        )

    async def _wait_for_list(self, call: Call, default_ms: int) -> Json:
        tasks = await to_thread(TaskList, self.caller, call.given["list"])
        deadline = time.monotonic() + call.given.get("waitMs", default_ms) / 1000
        while (is_going := await to_thread(tasks.is_going)) and time.monotonic() < deadline:
            await sleep(0.1)
        return list_answer(ListResult(await to_thread(tasks.rows)), is_going)

    async def _wait(self, call: Call, run: str, default_ms: int) -> Json:
        """The run's result once it has ended or paused, or when `waitMs` is over."""
        folder, since, reported = self.caller.run(run), time.monotonic(), -_PROGRESS_EVERY
        wait_ms = call.given.get("waitMs", 0 if call.given.get("background") is True else default_ms)
        while (waited := time.monotonic() - since) * 1000 < wait_ms:
            progress = await to_thread(run_index.progress, folder)
            if progress is None or progress["status"] != Status.RUNNING:
                break
            if waited - reported >= _PROGRESS_EVERY:  # clients that get none give up on the call sooner
                await call.report_progress(
                    waited, None, f"{run}: {', '.join(progress['running']) or 'starting'}"
                )
                reported = waited
            await sleep(0.1)
        return answer(await to_thread(results.status, self.caller, run))

    async def _steer(self, act: Callable[[Caller, str], results.Result], runs: list[str]) -> Json:
        ended = [await to_thread(act, self.caller, run) for run in runs]
        return {"runs": [{"id": result.id, "status": result.status.value} for result in ended]}

    async def _courts(self) -> list[Json]:
        runs = await to_thread(run_index.recent, self.caller.home)
        return [run_index.summary(run) for run in runs if KINDS[run["kind"]].has_offices]

    async def _court(self, call: Call) -> str:
        if "id" not in call.given:
            raise Refused("name the court with `id`; court_status lists them")
        folder = self.caller.run(call.given["id"])
        kind = (await to_thread(folder.state)).started.kind
        if not KINDS[kind].has_offices:
            raise Refused(f"run {folder.id} is a {kind}, not a court; the arch_ tools are for those")
        return folder.id


def _has_id(call: Call) -> bool:
    if ("id" in call.given) == call.given.get("all", False):
        raise Refused("give either `id` or `all: true`")
    return "id" in call.given


def _integer(call: Call, name: str) -> int | None:
    # To JSON Schema, 5.0 is an integer too.
    return int(call.given[name]) if name in call.given else None
