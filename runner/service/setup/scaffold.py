"""`runner init`: a first document, and a workflow that runs it."""

import os
import shlex
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from runner.change.base import DefaultBranch, default_branch
from runner.document.sources import builtin_names
from runner.git.command import ask_git
from runner.git.queries import top_of
from runner.model.errors import Refused
from runner.model.text import listing, suggestion
from runner.service.caller import Caller
from runner.service.setup import catalogue
from runner.service.setup.detected_policy import Policy, audit_ignores, detect_policy, untracked_outputs
from runner.service.setup.formatters import yaml_header
from runner.service.setup.needed_services import started_by_ci
from runner.service.setup.project_files import ProjectFiles
from runner.service.setup.scaffold_templates import render
from runner.service.setup.trial import try_policy
from runner.service.setup.workflows import workflow, workflow_path

GATE = "pull-request"
_KINDS = {GATE: "formation", "formation": "formation", "pipeline": "pipeline", "court": "court"}
_HOW_TO_RUN = {
    "pipeline": "",
    "formation": " --agent claude --input task='…'",
    "court": " --agent claude --input edict='…'",
}


class Scaffold(Struct):
    written: list[str] = []
    kept: list[str] = []
    notes: list[str] = []
    commands: list[str] = []  # what to run next


def scaffold(
    caller: Caller,
    template: str = GATE,
    ci: str | None = None,
    *,
    split: bool = False,
    try_commands: bool = True,
    announce: Callable[[str], None] = lambda command: None,
) -> Scaffold:
    """`announce` is told of each command before it is tried."""
    _check_options(template, ci, split)
    here, kind, made = caller.directory, _KINDS.get(template, "court"), Scaffold()
    document = f"{kind if template in _KINDS else template}.yaml"
    wanted = workflow_path(here, ci) if ci else here / document
    if os.path.lexists(wanted):
        raise Refused(f"{os.path.relpath(wanted, here)} exists already, and init overwrites nothing")

    policy, base = detect_policy(here, caller.environ), default_branch(caller.directory, caller.environ)
    repository = ProjectFiles.read(top_of(here), caller.environ)
    if kind != "court" and not os.path.lexists(here / document):
        services = started_by_ci(repository)
        if try_commands:
            # Without their service the tests may wait for minutes, or use the developer's own database.
            policy = try_policy(caller, policy, announce, with_tests=not services)
        made.notes += _policy_notes(policy, document, kind)
        if kind == "formation":
            made.notes += _service_notes(policy, services, document)
        if template == GATE and base.guessed:
            made.notes.append(f"The base branch, {base.ref}, is a guess. If it is wrong, edit {document}.")

    outputs = untracked_outputs(policy, here, caller.environ) if kind == "formation" else []
    gitignore = {}
    if outputs and os.path.lexists(here / ".gitignore"):
        made.notes.append(f"Add to .gitignore what the commands leave behind: {' '.join(outputs)}")
    elif outputs:
        gitignore = {here / ".gitignore": "".join(f"{pattern}\n" for pattern in outputs)}
        outputs = []
    files = {here / document: _document(template, document, policy, base, outputs)}
    if ci:
        jobs = workflow(caller, ci, document, policy, split)
        files |= jobs.files
        made.notes += jobs.notes
    header = yaml_header(repository)
    _create({path: header + text for path, text in files.items()} | gitignore, here, made)
    if template == GATE:
        made.commands = _gate_commands(caller, base, made)
    else:
        made.commands = [_command(template, document)]
    return made


def detected_policy(caller: Caller) -> str | None:
    """The formation.yaml that `init --no-try` would write in the caller's folder. None without tests."""
    policy = detect_policy(caller.directory, caller.environ)
    if not policy.toolchains:
        return None
    outputs = untracked_outputs(policy, caller.directory, caller.environ)
    return _document(
        GATE, "formation.yaml", policy, default_branch(caller.directory, caller.environ), outputs
    )


def _check_options(template: str, ci: str | None, split: bool) -> None:
    templates = (*_KINDS, *builtin_names("runner.edict_templates"))
    if template not in templates:
        raise Refused(f"there is no template '{template}'. {suggestion(template, templates)}")
    if ci and template != GATE:
        raise Refused(
            f"--ci writes the workflow of a {GATE} gate, so it does not go with --template {template}"
        )
    if split and not ci:
        raise Refused("--split divides a workflow into jobs, so it needs --ci github or --ci gitlab")


def _document(template: str, document: str, policy: Policy, base: DefaultBranch, outputs: list[str]) -> str:
    if template not in _KINDS:
        return render("edict", edict=template)
    return render(template, document=document, policy=policy, base=base.ref, ignore=audit_ignores(outputs))


def _policy_notes(policy: Policy, document: str, kind: str) -> list[str]:
    if not policy.toolchains:
        return [f"No tests were found, so it fails until you put your test command into {document}."]
    notes = [note for toolchain in policy.toolchains for note in toolchain.notes]
    for _, check in policy.chosen():
        if kind == "formation" and check.runs_tests and not check.report:
            notes.append(
                f"`{check.command.cmd}` gives no test report, so the gate cannot see a deleted or weakened "
                f"test. If it can give one, add `tests` to its verifier in {document}."
            )
    return notes


def _service_notes(policy: Policy, in_ci: list[str], document: str) -> list[str]:
    refused = [name for toolchain in policy.toolchains for name in toolchain.services]
    names = list(dict.fromkeys(refused or in_ci))
    if not names:
        return []
    sign = "they could not connect" if refused else "the project's CI starts that, so they were not tried"
    return [
        f"The tests seem to need {listing(names)}: {sign}. Add `services` to their verifier in {document}, "
        "so that each run gets its own."
    ]


def _create(files: dict[Path, str], here: Path, made: Scaffold) -> None:
    for path in files:
        if not (folder := next(filter(os.path.lexists, path.parents))).is_dir():
            raise Refused(f"cannot write {path}: {folder} is not a folder")
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with path.open("x", encoding="utf-8", newline="\n") as file:
                file.write(text)
            made.written.append(os.path.relpath(path, here))
        except FileExistsError:
            made.kept.append(os.path.relpath(path, here))


def _gate_commands(caller: Caller, base: DefaultBranch, made: Scaffold) -> list[str]:
    if not ask_git(caller.directory, caller.environ, "rev-parse", "--verify", "HEAD"):
        made.notes.append(
            "The gate judges commits, and there is none here yet: git init, and commit the project."
        )
    apply = "runner apply formation.yaml"
    # A commit on the base itself is no change from it.
    if ask_git(caller.directory, caller.environ, "branch", "--show-current") == base.ref:
        apply += " --input base=HEAD~1"
    return [f"git add {shlex.join(made.written)} && git commit -m 'Add a gate'", apply]


def _command(template: str, document: str) -> str:
    if template in _KINDS:
        return f"runner apply {document}{_HOW_TO_RUN[template]}"
    return str(catalogue.template(template)["command"]).replace(f"builtin:{template}", document)
