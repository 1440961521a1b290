"""The document that `runner do` runs: builtin:task, with what the project's policy supplies."""

import os
from collections.abc import Iterable

from runner.agents.spec import CHECKS
from runner.checks.task_steps import AFTER_INSTALL, COMMIT_WORK, FRESH_TREE
from runner.document.load import Document
from runner.document.sources import BUILTIN
from runner.document.tree import Item
from runner.model.codec import Json
from runner.model.globs import literal_glob

TASK_DOCUMENT = f"{BUILTIN}task"

# These say what a formation is for, or who plays it. All other keys of the policy apply to a task too.
_NOT_SHARED = {
    *("kind", "title", "description", "task", "base", "stages", "adversarial", "verifiers", "agent"),
    *("background", "worktree", "mustChange", "memorialTemplate"),
    *("mainSession", "sessionPolicy", "allowDeclaredSessions"),
}
_ONLY_FOR_AGENTS = ("citations", "brief")
_DECLARED = ("session", "receipt")
_NO_AGENT = {"name": "no agent plays this role with --quick", "check": "head"}
_NO_MARKERS = {
    "name": "every conflict is resolved",
    "check": "conflict-markers",
    "env": {"PROBE_EXCLUDE": ""},
}
# An adversary without an agent needs a probe. The real probes wait for the finished change.
_QUICK_ADVERSARY = {
    "agent": CHECKS,
    "minAttacks": 1,
    "steps": [
        {
            "name": "the work starts from the base",
            "check": "up-to-date",
            "attack": {"target": "the starting point", "failure_mode": "the work is built on another commit"},
        }
    ],
}


def compose(policy: Document, template: Document, quick: bool, review: bool, has_conflicts: bool) -> Json:
    """`template` is builtin:task. With `quick`, agents play `modify` and, with `review`, the reviewer."""
    keys: Json = {"extends": TASK_DOCUMENT}
    keys |= {key: item.plain() for key, item in policy.tree.entries.items() if key not in _NOT_SHARED}
    keys["inputs"] = _without(keys.get("inputs", {}), template.data["inputs"])
    # As under `runner apply`, no role may edit the policy that judges it.
    keys["protect"] = [*keys.get("protect", ()), *map(literal_glob, policy_files(policy))]
    keys["stages"] = _stages(policy, template, quick, has_conflicts)
    keys["verifiers"] = _verifiers(policy, template, quick, review)
    if quick:
        keys["adversarial"] = _QUICK_ADVERSARY
    return keys


def policy_files(policy: Document) -> tuple[str, ...]:
    return tuple(os.path.relpath(path, policy.workspace) for path in policy.files)


def _stages(policy: Document, template: Document, quick: bool, has_conflicts: bool) -> list[Json]:
    isolate = _own_keys(policy, "isolate", ("steps", "writes"))
    work = _work_steps(policy, template, isolate.get("steps", []))
    if has_conflicts:
        isolate = {}  # no installer can read a manifest with a conflict in it, so only `work` installs
        work.append(_NO_MARKERS)
    stages = [
        {"role": "isolate", **isolate},
        {"role": "modify", **_own_keys(policy, "modify", ("writes", "brief"))},
        {"role": "work", "steps": work},
    ]
    for role in ("split", "path", "plan") if quick else ():
        stages.append({"role": role, "agent": CHECKS, "steps": [_NO_AGENT]})
    return stages


def _work_steps(policy: Document, template: Document, install: list[Json]) -> list[Json]:
    """The changed files go the way of a pull request: committed, installed, built and probed."""
    builtin = {step["check"]: step for step in _stage(template, "work").entries["steps"].plain()}
    commit, fresh_tree = builtin.pop(COMMIT_WORK), builtin.pop(FRESH_TREE)
    after_install, probes = builtin.pop(AFTER_INSTALL), list(builtin.values())
    adversary = policy.tree.nearest(["adversarial"]).entries
    # Without a `base`, a policy's probes are about the code before any work, not about a finished change.
    if policy.settings.base and "steps" in adversary:
        if any(source.name == f"{BUILTIN}pull-request" for source in policy.sources):
            probes = [step for step in probes if step.get("allowFail")]  # the policy has or replaced the rest
        own = [
            step if isinstance(step, str) else _without(step, ["attack"])
            for step in adversary["steps"].plain()
        ]
        probes = [*own, *probes]
    work = _own_keys(policy, "work", ("steps",)).get("steps", ())
    commit_again = [commit] if install or work else []
    return [commit, fresh_tree, *install, after_install, *work, *commit_again, *probes]


def _verifiers(policy: Document, template: Document, quick: bool, review: bool) -> list[Json]:
    verifiers = []
    for verifier in policy.tree.entries["verifiers"].plain():
        verifier = _without(verifier, _DECLARED)
        if quick or not (verifier.get("citations") or "agent" in verifier):
            verifier = _without(verifier, _ONLY_FOR_AGENTS) | {"agent": CHECKS}
        if verifier.get("steps") or verifier.get("citations"):
            verifiers.append(verifier)
    reviewer, whitespace = template.tree.entries["verifiers"].plain()
    if review or not quick:
        verifiers.append(_with_free_name(reviewer, verifiers))
    if len(verifiers) == 1:  # a formation needs two
        verifiers.append(_with_free_name(whitespace, verifiers))
    return verifiers


def _with_free_name(verifier: Json, others: list[Json]) -> Json:
    name = verifier["name"]
    while any(other["name"] == name for other in others):
        name = f"task-{name}"
    return verifier | {"name": name}


def _stage(document: Document, role: str) -> Item:
    stages = document.tree.nearest(["stages"]).items
    return next(
        (each for each in stages if each.nearest(["role"]).value == role), Item({}, document.tree.place)
    )


def _own_keys(policy: Document, role: str, names: Iterable[str]) -> Json:
    """Those that the project wrote itself for this stage, and that are not empty."""
    entries = _stage(policy, role).entries
    return {
        name: entries[name].plain()
        for name in names
        if name in entries and entries[name].value and not entries[name].place.file.startswith(BUILTIN)
    }


def _without(keys: Json, names: Iterable[str]) -> Json:
    return {key: value for key, value in keys.items() if key not in names}
