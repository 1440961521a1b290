"""From a document's name to a compiled procedure."""

import importlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from runner.document.load import Document, load_document
from runner.document.sources import Sources
from runner.engine.procedure import Procedure
from runner.engine.runtime import Runtime
from runner.model.errors import InvalidDocument, Place, Problem, Refused
from runner.model.events import Origin
from runner.model.text import listing
from runner.service.caller import Caller


@dataclass(frozen=True)
class Loaded:
    procedure: Procedure
    origin: Origin


def load(
    caller: Caller,
    source: str,
    inputs: Mapping[str, str] | None = None,
    agent: str | None = None,
    policy_ref: str | None = None,
    need_inputs: bool = True,
) -> Loaded:
    if odd := [name for name, value in (inputs or {}).items() if not isinstance(value, str)]:
        raise Refused(f"inputs are text, and these are not: {listing(odd)}")
    commit = None if policy_ref is None else _commit(caller, policy_ref)
    origin = Origin(str(caller.directory), source, dict(inputs or {}), agent, commit)
    return _compile(caller, origin, need_inputs)


def load_again(caller: Caller, origin: Origin) -> Loaded:
    """A run's document as it is now. A project that has been moved is looked for where the caller is."""
    directory = origin.directory if Path(origin.directory).is_dir() else str(caller.directory)
    inputs = {name: _with_secrets(name, value, caller.environ) for name, value in origin.inputs.items()}
    return _compile(caller, replace(origin, directory=directory, inputs=inputs), need_inputs=True)


def without_secrets_in_inputs(origin: Origin, runtime: Runtime) -> Origin:
    """`origin` with each secret in an input replaced by its variable's name, between NULs."""
    outer = runtime.environment.outer
    names = [name for name, value in outer.items() if value in runtime.environment.secrets.values()]

    def without_secrets(value: str) -> str:
        for name in sorted(names, key=lambda each: -len(outer[each])):
            value = value.replace(outer[name], f"\0{name}\0")
        return value if runtime.masker(value) == value else f"\0\0{value}"

    return replace(origin, inputs={name: without_secrets(value) for name, value in origin.inputs.items()})


def _with_secrets(name: str, value: str, environ: Mapping[str, str]) -> str:
    def secret(found: re.Match[str]) -> str:
        if found[1] not in environ:
            need = f"set {found[1]}" if found[1] else "start a new run"
            raise Refused(f"the input '{name}' held a secret, which was not recorded; {need}")
        return environ[found[1]]

    return re.sub("\0([^\0]*)\0", secret, value)


def _compile(caller: Caller, origin: Origin, need_inputs: bool) -> Loaded:
    sources = Sources(Path(origin.directory), caller.environ, origin.policy_commit)
    document = load_document(origin.source, sources, origin.inputs, need_inputs)
    _check_template(document)
    kind = getattr(importlib.import_module(f"runner.{document.kind}.procedure"), document.kind.title())
    return Loaded(kind(document, origin.agent), origin)


def _check_template(document: Document) -> None:
    if template := document.memorial_template:
        from jinja2 import TemplateSyntaxError

        from runner.engine.rendering import environment

        try:
            environment(f"runner.{document.kind}").from_string(template.text)
        except TemplateSyntaxError as error:
            place = Place(template.name, error.lineno, 1, template.text.split("\n")[error.lineno - 1])
            raise InvalidDocument([Problem(place, f"not a valid Jinja template: {error.message}")]) from None


def _commit(caller: Caller, ref: str) -> str:
    from runner.git.command import GitError, git

    try:
        return git(
            caller.directory, caller.environ, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}"
        ).strip()
    except GitError as error:
        raise Refused(f"--policy-ref: '{ref}' names no commit here. Has it been fetched? ({error})") from None
