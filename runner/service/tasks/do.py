"""`runner do`: from a task to a run in a worktree."""

from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from runner.agents.backends import backend
from runner.agents.spec import CHECKS, AgentSpec
from runner.document.load import Document
from runner.model.codec import Json
from runner.model.errors import Refused
from runner.model.events import Origin
from runner.model.text import one_line
from runner.service.caller import Caller
from runner.service.runs.background import detach_apply
from runner.service.runs.kept_documents import discard_document, discarded_if_refused, keep_document
from runner.service.runs.loader import Loaded, load_origin, read_document
from runner.service.runs.worktrees import in_worktree
from runner.service.tasks import policy as policies
from runner.service.tasks.task_document import TASK_DOCUMENT, compose
from runner.store.files import as_json
from runner.trees.checkout import POLICY, find_checkout

MOST_ROUNDS = 10
_AGENTS_TO_TRY = ("claude", "codex")


class TaskRequest(Struct, frozen=True):
    task: str
    agent: str | None = None
    rounds: int | None = None
    branch: str | None = None
    quick: bool = False
    inputs: Mapping[str, str] = {}  # those that the policy declares


class PreparedTask(Struct, frozen=True):
    loaded: Loaded
    notes: list[str]  # what was chosen for the user


def prepare_task(caller: Caller, request: TaskRequest) -> PreparedTask:
    if not request.task.strip():
        raise Refused("the task is empty. Say what to change: runner do 'Reject empty names in the form'")
    if request.rounds is not None and request.rounds not in range(1, MOST_ROUNDS + 1):
        raise Refused(f"the number of rounds is a whole number from 1 to {MOST_ROUNDS}")
    notes: list[str] = []
    top, head = find_checkout(caller.directory, caller.environ)
    directory, policy = _find_policy(caller, top, head, notes)
    template = read_document(caller, Origin(directory, TASK_DOCUMENT))

    keys = compose(policy, template, request.quick)
    keys["title"] = one_line(request.task, 80).replace("${{", "$ {{")
    keys["agent"] = _choose_agent(caller, request, policy, notes)
    if request.rounds is not None:
        keys["rounds"] = request.rounds
    if not keys["verifiers"]:
        raise Refused(f"--quick needs verifiers with `steps`, and those of {POLICY} have none")
    source = keep_document(caller, "task.json", as_json(keys))
    origin = Origin(directory, source, {**request.inputs, "task": request.task, "base": head}, request.agent)
    with discarded_if_refused(caller, origin.source):
        return PreparedTask(in_worktree(caller, load_origin(caller, origin), request.branch), notes)


def submit_task(caller: Caller, request: TaskRequest, budget: int | None = None) -> str:
    """Start the task in the background, and return the run's id."""
    origin = prepare_task(caller, request).loaded.origin
    with discarded_if_refused(caller, origin.source):
        return detach_apply(caller, origin, budget)


def _find_policy(caller: Caller, top: Path, head: str, notes: list[str]) -> tuple[str, Document]:
    """With the folder that it applies to."""
    if origin := policies.policy_in_commit(caller, top, head):
        return origin.directory, policies.read_policy(caller, origin)
    origin = policies.detected_policy(caller, top)
    try:
        policy = policies.read_policy(caller, origin)
    finally:
        discard_document(caller, origin.source)
    commands = [step["cmd"] for each in policy.data["verifiers"] for step in each["steps"] if "cmd" in step]
    notes.append(f"No {POLICY} is committed, so these judge the work: {one_line('; '.join(commands), 300)}")
    return origin.directory, policy


def _choose_agent(caller: Caller, request: TaskRequest, policy: Document, notes: list[str]) -> str | Json:
    if request.agent == CHECKS:
        raise Refused(f"--agent: `{CHECKS}` only runs steps, so it cannot do a task")
    if request.agent:
        return CHECKS  # the run's origin replaces it
    if policy.data["agent"] != CHECKS:
        named: str | Json = policy.tree.entries["agent"].plain()
        notes.append(f"Agent: {named if isinstance(named, str) else named['use']}, from {POLICY}")
        return named
    for name in _AGENTS_TO_TRY:
        spec = AgentSpec(name, name)
        if not backend(spec).missing(spec, caller.environ, policy.workspace):
            notes.append(f"Agent: {name}, the first one installed. --agent chooses another.")
            return name
    choices = ", ".join([*policy.data["agents"], "api:PROVIDER:MODEL"])
    raise Refused(
        f"no agent is installed. Fix: install Claude Code or Codex, or name another with --agent ({choices})"
    )
