"""`runner check`: gating the working tree as it stands."""

import os
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from runner.change.base import commits_since, default_branch, resolve_base
from runner.change.git_change import GitChange
from runner.change.working_tree import temporary_working_tree
from runner.git.queries import resolve_commit
from runner.git.repository import Repository
from runner.model.errors import Refused
from runner.model.events import Approval, Origin
from runner.service.caller import Caller
from runner.service.runs.kept_documents import discard_document, discarded_if_refused
from runner.service.runs.loader import Loaded, load_origin, policy_commit
from runner.service.tasks import policy as policies
from runner.service.tasks.moved_policies import earlier_folder
from runner.trees.checkout import POLICY, find_checkout, is_in_commit, refusing_git_errors


class CheckRequest(Struct, frozen=True):
    file: str | None = None
    inputs: Mapping[str, str] = {}
    agent: str | None = None
    policy_ref: str | None = None
    approval: Approval | None = None
    base: str | None = None  # a commit that replaces the policy's


class Target(Struct, frozen=True):
    """What a change is judged against."""

    top: Path
    origin: Origin
    base: str  # as the policy names it
    base_commit: str


def find_target(caller: Caller, request: CheckRequest) -> Target:
    """Only a policy can name the base, so HEAD's is read first. The base's own then replaces it."""
    top, head = find_checkout(caller.directory, caller.environ)
    chosen = request.policy_ref and policy_commit(caller, request.policy_ref)
    origin = None
    if request.base:
        origin = _policy_at(caller, request, top, request.base)
    origin = origin or _policy_at(caller, request, top, chosen or head)
    if origin is None and chosen:
        raise Refused(f"--policy-ref: {request.policy_ref} has no {request.file or POLICY}")
    origin = origin or _uncommitted_policy(caller, request, top)
    origin = replace(origin, inputs=dict(request.inputs))
    with discarded_if_refused(caller, origin.source), refusing_git_errors():
        base = request.base or policies.read_policy(caller, origin).settings.base
        if not (request.base or chosen):
            base = _trusted_base(caller, request, top, base)
        if base is None:
            raise Refused(
                f"{origin.source} has no `base` to judge against. Use `extends: builtin:pull-request`"
            )
        base_commit = resolve_commit(base, top, caller.environ)
        if base_commit is None:
            raise Refused(f"the base '{base}' is not a commit here. Name another with: --input base=REF")
    if not chosen:
        if from_base := _policy_of_base(caller, request, top, base_commit):
            discard_document(caller, origin.source)
            origin = replace(from_base, inputs=origin.inputs)
        elif Path(origin.directory, origin.source).exists():
            origin = replace(origin, policy_commit=None)  # the change adds the policy
    return Target(top, replace(origin, agent=request.agent, approval=request.approval), base, base_commit)


def _trusted_base(caller: Caller, request: CheckRequest, top: Path, named: str | None) -> str | None:
    """`named` comes from the change's own policy. By naming itself, a change would escape the gate."""

    def base_named_at(ref: str) -> str | None:
        commit = resolve_commit(ref, top, caller.environ)
        if origin := commit and _policy_at(caller, request, top, commit):
            return policies.read_policy(caller, replace(origin, inputs=dict(request.inputs))).settings.base
        return None

    default = default_branch(caller.directory, caller.environ)
    usual = None if default.guessed else base_named_at(default.ref)
    if usual in (None, named):
        return named
    # A release branch has a policy that names itself, and the remote has that branch.
    is_published = any(base_named_at(f"refs/remotes/{prefix}{named}") == named for prefix in ("", "origin/"))
    return named if named and is_published else usual


def prepare_check(caller: Caller, request: CheckRequest) -> tuple[Target, Loaded | None]:
    target = find_target(caller, request)
    return target, load_check(caller, target)


def load_check(caller: Caller, target: Target) -> Loaded | None:
    """Nothing is loaded if there is no change."""
    with discarded_if_refused(caller, target.origin.source):
        if not _has_change(caller, target):
            discard_document(caller, target.origin.source)
            return None
        return load_gate(caller, replace(target.origin, working_tree=True, base=target.base))


def _policy_of_base(caller: Caller, request: CheckRequest, top: Path, base: str) -> Origin | None:
    here = None if request.file else policies.policy_on_disk(caller, top)
    if here and (earlier := earlier_folder(Path(here.directory), top, base, caller.environ)):
        return replace(here, source=os.path.relpath(earlier / POLICY, here.directory), policy_commit=base)
    return _policy_at(caller, request, top, base)


def _policy_at(caller: Caller, request: CheckRequest, top: Path, commit: str) -> Origin | None:
    if request.file is None:
        return policies.policy_in_commit(caller, top, commit)
    if is_in_commit(Path(os.path.abspath(caller.directory / request.file)), top, commit, caller.environ):
        return Origin(str(caller.directory), request.file, policy_commit=commit)
    return None


def _uncommitted_policy(caller: Caller, request: CheckRequest, top: Path) -> Origin:
    if request.file:
        return Origin(str(caller.directory), request.file)
    return policies.policy_on_disk(caller, top) or policies.detected_policy(caller, top)


def _has_change(caller: Caller, target: Target) -> bool:
    repository = Repository.around(target.top, caller.environ)
    with refusing_git_errors(), temporary_working_tree(caller.home.path) as files:
        base = resolve_base(repository, target.base_commit)
        return bool(commits_since(repository, base)) or not GitChange(repository, base.fork, files).is_empty


def load_gate(caller: Caller, origin: Origin) -> Loaded:
    loaded = load_origin(caller, origin)
    writers = [node.id for node in loaded.procedure.plan.nodes if node.writes != ()]
    if agents := [node for node in writers if node in loaded.procedure.agents]:
        raise Refused(
            f"in {origin.source} an agent plays {agents[0]} and would edit the files, so the document is not "
            "a gate. Use one with `extends: builtin:pull-request`"
        )
    return loaded
