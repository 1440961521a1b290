"""Loading a document by its name, and compiling it."""

import contextlib
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from jinja2 import TemplateSyntaxError
from msgspec import Struct
from msgspec.structs import replace

from runner.document.load import Document, load_document
from runner.document.sources import BUILTIN, Sources
from runner.engine.environment import Environment
from runner.engine.procedure import Procedure
from runner.engine.runtime import Runtime
from runner.engine.text_templates import environment
from runner.git.command import GitError
from runner.git.queries import project_top, resolve_commit
from runner.kinds import KINDS, identifying_keys
from runner.model.errors import InvalidDocument, Place, Problem, Refused, RunnerError
from runner.model.events import Approval, Origin
from runner.model.state import State
from runner.model.text import listing, suggestion
from runner.service.caller import Caller
from runner.store.folder import RunFolder
from runner.terminal.masker import Masker


class Loaded(Struct, frozen=True):
    procedure: Procedure
    origin: Origin

    @property
    def warnings(self) -> list[Problem]:
        return [*self.procedure.document.warnings, *self.procedure.warnings]


def load(
    caller: Caller,
    source: str,
    inputs: Mapping[str, str] | None = None,
    agent: str | None = None,
    policy_ref: str | None = None,
    need_inputs: bool = True,
) -> Loaded:
    commit = None if policy_ref is None else policy_commit(caller, policy_ref)
    origin = Origin(str(caller.directory), source, dict(inputs or {}), agent, commit)
    return load_origin(caller, origin, need_inputs)


def with_options(loaded: Loaded, only: Sequence[str], approval: Approval | None) -> Loaded:
    """The document, compiled again for `--only` and `--approve` if either is given."""
    kind = loaded.procedure.document.kind
    if approval and not KINDS[kind].has_gate:
        raise Refused(f"--approve is for a gate's HOLD, and a {kind} has no gate")
    if only and KINDS[kind].has_offices:
        raise Refused(f"--only is for a pipeline's steps and a gate's parts, and this is a {kind}")
    if not only and approval is None:
        return loaded
    origin = replace(loaded.origin, only=tuple(only), approval=approval)
    return Loaded(KINDS[kind].compile(loaded.procedure.document, origin), origin)


def load_origin(
    caller: Caller, origin: Origin, need_inputs: bool = True, builtins: Mapping[str, str] | None = None
) -> Loaded:
    document = read_document(caller, origin, need_inputs, builtins)
    _check_template(document)
    procedure = KINDS[document.kind].compile(document, origin)
    _check_built_in_checks(procedure)
    return Loaded(procedure, origin)


def read_document(
    caller: Caller, origin: Origin, need_inputs: bool = False, builtins: Mapping[str, str] | None = None
) -> Document:
    if not_text := [name for name, value in origin.inputs.items() if not isinstance(value, str)]:
        raise Refused(f"inputs are text, and these are not: {listing(not_text)}")
    sources = Sources(Path(origin.directory), caller.environ, origin.policy_commit, builtins or {})
    document = load_document(origin.source, sources, origin.inputs, identifying_keys(), need_inputs)
    if origin.base and origin.base != document.settings.base:
        if "base" in document.inputs:  # steps read it from there
            inputs = origin.inputs | {"base": origin.base}
            document = load_document(origin.source, sources, inputs, identifying_keys(), need_inputs)
        document = replace(document, data=document.data | {"base": origin.base})
    # A document may narrow the audit to its own folder, unless the change is the whole working tree.
    if document.has_agents and (origin.working_tree or "watch" not in document.tree.entries):
        document = document.watching_all_of(project_top(document.workspace, caller.environ))
    if origin.working_tree:
        document = replace(document, working_tree=True)
    return document


def load_recorded(caller: Caller, folder: RunFolder, state: State) -> Loaded:
    """The document of a run that is to go on, with the built-ins of the release that began it."""
    origin = state.started.origin
    if origin.worktree and not origin.policy_commit:
        # The user may have edited the checkout's document since, or switched to a branch without it.
        for commit in (None, origin.worktree.commit):
            with contextlib.suppress(Refused):
                loaded = _load_with_builtins(caller, replace(origin, policy_commit=commit), folder, state)
                if loaded.procedure.document.fingerprint == state.started.fingerprint:
                    return loaded
    return _load_with_builtins(caller, origin, folder, state)


def masker_of(caller: Caller, folder: RunFolder, state: State) -> Masker:
    """For words that are added to a run which does not go on. It knows the secrets that are set now."""
    try:
        procedure = load_recorded(caller, folder, state).procedure
    except RunnerError:
        return Masker()  # a person can rule on a run whose document is gone
    agents, steps = procedure.agents.values(), procedure.steps
    return Masker(Environment(procedure.document, caller.environ, agents, True, steps).secrets.values())


def _load_with_builtins(caller: Caller, origin: Origin, folder: RunFolder, state: State) -> Loaded:
    current = load_again(caller, origin)
    if current.procedure.document.fingerprint == state.started.fingerprint:
        return current
    stored = [each for each in state.started.sources if each.name.startswith(BUILTIN)]
    if damaged := [each.name for each in stored if not folder.evidence.intact(each.blob)]:
        raise Refused(f"the run's copy of {listing(damaged)} is missing or damaged; start a new run")
    return load_again(caller, origin, {each.name: folder.evidence.text(each.blob) for each in stored})


def load_again(caller: Caller, origin: Origin, builtins: Mapping[str, str] | None = None) -> Loaded:
    """A run's document as it is now."""
    if not Path(origin.directory).is_dir():
        raise Refused(f"the run belongs to the folder {origin.directory}, which is gone")
    return load_origin(caller, replace(origin, inputs=inputs_of(origin, caller.environ)), True, builtins)


def inputs_of(origin: Origin, environ: Mapping[str, str]) -> dict[str, str]:
    """Those of a recorded run, with their secrets put back."""
    return {name: _with_secrets(name, value, environ) for name, value in origin.inputs.items()}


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


def _check_built_in_checks(procedure: Procedure) -> None:
    if named := [step.check for step in procedure.steps if step.check]:
        from runner.checks.registry import CHECKS

        document = procedure.document
        for name in named:
            if name not in CHECKS:
                message = f"there is no built-in check '{name}'. {suggestion(name, CHECKS)}"
                place = next(document.tree.places_of("check", name), document.tree.place)
                raise InvalidDocument([Problem(place, message)])


def _check_template(document: Document) -> None:
    if template := document.memorial_template:
        try:
            environment(f"runner.{document.kind}").from_string(template.text)
        except TemplateSyntaxError as error:
            place = Place(template.name, error.lineno, 1, template.text.split("\n")[error.lineno - 1])
            raise InvalidDocument([Problem(place, f"not a valid Jinja template: {error.message}")]) from None


def policy_commit(caller: Caller, ref: str) -> str:
    try:
        commit = resolve_commit(ref, caller.directory, caller.environ)
    except GitError as error:
        raise Refused(f"--policy-ref: {error}") from None
    if commit is None:
        raise Refused(f"--policy-ref: '{ref}' names no commit here. Has it been fetched?")
    return commit
