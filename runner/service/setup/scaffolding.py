"""`runner init`: a first document, its schema, and a workflow that runs it."""

import json
import os
import re
import shlex
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any

import jinja2

from runner.document.schemas import schema
from runner.document.sources import builtin_names
from runner.git.command import ask_git
from runner.git.queries import top_of
from runner.model.errors import Refused
from runner.model.text import suggestion
from runner.service.caller import Caller
from runner.service.setup.toolchains import Toolchain, toolchains_of
from runner.store.files import as_json

GATE = "pull-request"
_KINDS = {GATE: "formation", "formation": "formation", "pipeline": "pipeline", "court": "court"}
_HOW_TO_RUN = {"pipeline": "", "formation": " --agent claude --input task='…'"}


@dataclass
class Scaffold:
    written: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    commands: list[str] = field(default_factory=list)  # what to run next


def scaffold(caller: Caller, template: str, ci: str | None) -> Scaffold:
    edicts = builtin_names("runner.edict_templates")
    if template not in (*_KINDS, *edicts):
        raise Refused(f"there is no template '{template}'. {suggestion(template, (*_KINDS, *edicts))}")
    if ci and template != GATE:
        raise Refused(
            f"--ci writes the workflow of a {GATE} gate, so it does not go with --template {template}"
        )
    here, kind, made = caller.directory, _KINDS.get(template, "court"), Scaffold()
    document = f"{kind if template in _KINDS else template}.yaml"
    chains, base = toolchains_of(here), _base(caller)
    facts = {"document": document, "kind": kind, "chains": chains, "base": base, "edict": template}
    facts["protect"] = [glob for chain in chains for glob in chain.configuration]
    files = {
        here / document: _render(template if template in _KINDS else "edict", **facts),
        here / f"{kind}.schema.json": as_json(schema(kind)),
    }
    wanted = here / document
    if ci:
        wanted, workflow = _workflow(here, ci, document, chains, made)
        files[wanted] = workflow
    if os.path.lexists(wanted):
        raise Refused(f"{os.path.relpath(wanted, here)} exists already, and init overwrites nothing")
    if kind == "formation":
        files |= _gitignore(caller, chains, made)
    if not chains and kind != "court" and not (here / document).exists():
        made.notes.append(
            f"No tests were found, so it fails until you put your test command into {document}."
        )
    _create(files, here, made)
    made.commands = _gate_commands(caller, base, made) if template == GATE else [_command(template, document)]
    return made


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


def _workflow(
    here: Path, ci: str, document: str, chains: list[Toolchain], made: Scaffold
) -> tuple[Path, str]:
    top, source = top_of(here), _installed_from()
    path = top / (".github/workflows/formation.yml" if ci == "github" else ".gitlab-ci.yml")
    if ci == "gitlab" and os.path.lexists(path):
        path = top / ".gitlab" / "formation.yml"
        made.notes.append("Add this to .gitlab-ci.yml: include: [{local: .gitlab/formation.yml}]")
    if source is None:
        made.notes.append(
            "Set the CI variable FORMATION_RUNNER to where pip can fetch formation-runner: "
            "git+https://HOST/PATH@COMMIT, or a wheel's address. The job fails until you do."
        )
    text = _render(
        ci,
        document=document,
        source=source,
        folder=here.relative_to(top).as_posix(),
        languages=[chain.name for chain in chains],
        programs=[chain.test.split()[0] for chain in chains],
    )
    return path, text


def _installed_from() -> str | None:
    """The address that this copy came from (PEP 610), if a CI machine could fetch it too."""
    with suppress(metadata.PackageNotFoundError):
        origin = json.loads(metadata.distribution("formation-runner").read_text("direct_url.json") or "{}")
        if re.fullmatch(r"https://[^@]+", url := origin.get("url", "")):  # with @, it needs a login
            vcs = origin.get("vcs_info")
            return f"{vcs['vcs']}+{url}@{vcs['commit_id']}" if vcs else url
    return None


def _gitignore(caller: Caller, chains: list[Toolchain], made: Scaffold) -> dict[Path, str]:
    """What the tests leave behind must be ignored, or the audit takes it for a verifier's edit."""
    path = caller.directory / ".gitignore"
    seen = [name for chain in chains for name in chain.outputs if not _ask(caller, "check-ignore", name)]
    if seen and os.path.lexists(path):
        made.notes.append(f"Add to .gitignore what the tests leave behind: {' '.join(seen)}")
    return {path: "".join(f"/{name}\n" for name in seen)} if seen and not os.path.lexists(path) else {}


def _base(caller: Caller) -> str:
    usual = ("origin/main", "origin/master", "main", "master")
    return (
        _ask(caller, "symbolic-ref", "--short", "refs/remotes/origin/HEAD")
        or next((name for name in usual if _ask(caller, "rev-parse", "--verify", name)), None)
        or _ask(caller, "branch", "--show-current")
        or "main"
    )


def _gate_commands(caller: Caller, base: str, made: Scaffold) -> list[str]:
    if not _ask(caller, "rev-parse", "--verify", "HEAD"):
        made.notes.append(
            "The gate judges commits, and there is none here yet: git init, and commit the project."
        )
    # A commit on the base itself is no change from it.
    on_base = _ask(caller, "branch", "--show-current") == base
    return [
        f"git add {shlex.join(made.written)} && git commit -m 'Add a gate'",
        "runner apply formation.yaml" + " --input base=HEAD~1" * on_base,
    ]


def _command(template: str, document: str) -> str:
    if template in _KINDS:
        return f"runner apply {document}" + _HOW_TO_RUN.get(template, " --agent claude --input edict='…'")
    from runner.service.setup import catalogue

    return str(catalogue.template(template)["command"]).replace(f"builtin:{template}", document)


def _ask(caller: Caller, *arguments: str) -> str:
    return ask_git(caller.directory, caller.environ, *arguments)


def _render(template: str, **facts: Any) -> str:
    # Other brackets than usual, since workflows and documents are full of ${{ }}.
    jinja = jinja2.Environment(
        loader=jinja2.PackageLoader("runner.service.setup"),
        undefined=jinja2.StrictUndefined,
        variable_start_string="<<",
        variable_end_string=">>",
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    jinja.filters.update(yaml=_flow, shell=shlex.quote)
    return jinja.get_template(f"{template}.yaml.j2").render(facts)


def _flow(value: Any) -> str:
    """`value` as one line of YAML, quoted only where it must be."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    if re.fullmatch(r"[A-Za-z.][\w ./*=-]*", value) and value.lower() not in ("null", "true", "false"):
        return str(value)
    return f"'{value}'" if "'" not in value else json.dumps(value, ensure_ascii=False)
