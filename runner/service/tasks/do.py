"""`runner do`: from a task to a run in a worktree."""

from pathlib import Path

from msgspec import Struct

from runner.agents.backends import backend
from runner.agents.spec import CHECKS, AgentSpec
from runner.change.base import default_branch
from runner.document.load import Document
from runner.git.queries import checked_out_branch
from runner.model.codec import Json
from runner.model.errors import Refused
from runner.model.events import ListItem, Origin, TaskOrigin
from runner.model.task_text import first_line
from runner.model.text import one_line
from runner.service.caller import Caller
from runner.service.runs.background import detach_apply
from runner.service.runs.kept_documents import discard_document, discarded_if_refused, keep_document
from runner.service.runs.loader import Loaded, load_origin, read_document
from runner.service.runs.worktrees import in_worktree
from runner.service.tasks import policy as policies
from runner.service.tasks.check import CheckRequest, find_target
from runner.service.tasks.follow_up import BranchStart, start_from_branch
from runner.service.tasks.task_document import TASK_DOCUMENT, compose, policy_files
from runner.store.files import as_json
from runner.trees.checkout import POLICY, find_checkout

MOST_ROUNDS = 10
_AGENTS_TO_TRY = ("claude", "codex")


class TaskRequest(Struct, frozen=True):
    task: str = ""
    agent: str | None = None
    rounds: int | None = None
    branch: str | None = None
    quick: bool = False
    inputs: dict[str, str] = {}  # those that the policy declares
    review: bool = False
    onto: str | None = None
    update: bool = False
    item: ListItem | None = None
    commit: str | None = None  # in the place of HEAD, so that all tasks of a list start alike


class PreparedTask(Struct, frozen=True):
    loaded: Loaded
    notes: list[str]  # what was chosen for the user


def prepare_task(caller: Caller, request: TaskRequest) -> PreparedTask:
    _check_request(request)
    notes: list[str] = []
    top, head = find_checkout(caller.directory, caller.environ)
    head = request.commit or head
    directory, policy = _find_policy(caller, top, head, notes)
    base = request.inputs.get("base") or policy.settings.base or default_branch(top, caller.environ).ref
    task, start = request.task, BranchStart(None, head, head, None)
    if request.onto is not None:
        # As in `runner check`, the base's policy counts, so that a branch cannot choose its own judge.
        named = None if policy.settings.base and "base" not in request.inputs else base
        target = find_target(caller, CheckRequest(inputs=request.inputs, base=named))
        discard_document(caller, target.origin.source)
        if target.origin.policy_commit:
            directory, policy = target.origin.directory, policies.read_policy(caller, target.origin)
        base, start = target.base, start_from_branch(caller, target, head, request.onto, request.update)
        task = f"Merge {base} into {request.onto}" if request.update else task

    template = read_document(caller, Origin(directory, TASK_DOCUMENT))
    has_conflicts = bool(start.follow_up and start.follow_up.conflicts)
    keys = compose(policy, template, request.quick or request.update, request.review, has_conflicts)
    keys["title"] = one_line(first_line(task), 80).replace("${{", "$ {{")
    keys["agent"] = _choose_agent(caller, request, policy, notes)
    if request.rounds is not None:
        keys["rounds"] = request.rounds
    if not keys["verifiers"]:
        raise Refused(f"--quick needs verifiers with `steps`, and those of {POLICY} have none")
    checked_out = checked_out_branch(top, caller.environ)
    origin = Origin(
        directory,
        keep_document(caller, "task.json", as_json(keys)),
        {**request.inputs, "task": task, "base": start.fork},
        request.agent,
        approval=start.approval,
        task=TaskOrigin(base, checked_out, policy_files(policy), start.follow_up, request.item),
    )
    with discarded_if_refused(caller, origin.source):
        loaded = in_worktree(caller, load_origin(caller, origin), request.branch, start.commit)
    return PreparedTask(loaded, notes)


def _check_request(request: TaskRequest) -> None:
    if request.update and request.onto is None:
        raise Refused("--update needs the branch to merge the base into: runner do --onto BRANCH --update")
    if request.update and request.task:
        raise Refused("--update takes no task. Update the branch first, and then give the task with --onto")
    if not (request.update or request.task.strip()):
        raise Refused("the task is empty. Say what to change: runner do 'Reject empty names in the form'")
    if request.onto is not None and request.branch is not None:
        raise Refused("--onto continues a branch, and --branch names a new one. Give only one of them")
    if request.rounds is not None and request.rounds not in range(1, MOST_ROUNDS + 1):
        raise Refused(f"the number of rounds is a whole number from 1 to {MOST_ROUNDS}")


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
