"""A document from its name: read, extend, validate, complete."""

import hashlib
import json
import os
from collections.abc import Mapping
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from runner.document.dialect import hoist_plan
from runner.document.extends import overlay
from runner.document.inputs import resolve_inputs, variable
from runner.document.lint import lint
from runner.document.other_tools import other_tool
from runner.document.parse import parse
from runner.document.schemas import schema
from runner.document.settings import AgentSettings, CommonSettings, read_settings
from runner.document.shape import shape
from runner.document.sources import BUILTIN, Source, Sources, Unreadable
from runner.document.texts import text_problems
from runner.document.tree import Item
from runner.document.values import complete, without_limits
from runner.model.codec import Json
from runner.model.errors import InvalidDocument, Problem
from runner.model.text import for_system, suggestion
from runner.store.checked import CheckedBefore
from runner.store.home import Home

MAX_EXTENDS = 20


class Document(Struct, frozen=True, dict=True):
    kind: str
    title: str
    data: Json  # valid, with defaults and inputs filled in and durations in seconds
    inputs: dict[str, str]
    workspace: Path
    sources: tuple[Source, ...]  # the document, then what it extends
    memorial_template: Source | None
    fingerprint: str  # of all that must not change before a resume
    limits: dict[str, str]  # the rest
    tree: Item
    file_variables: dict[str, str] = {}  # from `envFile`
    warnings: tuple[Problem, ...] = ()
    working_tree: bool = False  # the change that it gates includes uncommitted work

    def __repr__(self) -> str:
        """Without the variables, which may be secret."""
        return f"Document(kind={self.kind!r}, title={self.title!r})"

    @cached_property
    def settings(self) -> CommonSettings:
        return read_settings(CommonSettings, self.data)

    @property
    def has_agents(self) -> bool:
        return "agents" in self.data

    @cached_property
    def agent_settings(self) -> AgentSettings:
        """Only where `has_agents`."""
        return read_settings(AgentSettings, self.data)

    @property
    def files(self) -> tuple[Path, ...]:
        """The paths of the document, of what it extends, and of its report template."""
        sources = (*self.sources, self.memorial_template)
        return tuple(source.path for source in sources if source and source.path)

    @property
    def digest(self) -> str:
        return sources_digest([hashlib.sha256(each.text.encode()).hexdigest() for each in self.sources])

    def watching_all_of(self, top: Path) -> "Document":
        """So that no edit above the workspace escapes the audit. Roots other than `.` stay."""
        if not self.has_agents or self.agent_settings.watch != (".",):
            return self
        return replace(self, data=self.data | {"watch": [os.path.relpath(top, self.workspace)]})

    def problem(self, message: str, *path: str | int) -> Problem:
        item = self.tree.nearest(path)
        return Problem(item.at_key if isinstance(item.value, dict | list) else item.place, message)


def sources_digest(digests: list[str]) -> str:
    """A lone document's own SHA-256; with `extends`, that of the files' digests, one a line."""
    return digests[0] if len(digests) == 1 else hashlib.sha256("\n".join(digests).encode()).hexdigest()


def load_document(
    name: str, sources: Sources, given: Mapping[str, str], kinds: Mapping[str, str], need_inputs: bool = True
) -> Document:
    """`kinds` has the name of each kind, with the key by which its documents are recognised."""
    problems: list[Problem] = []
    chain = _read_chain(sources.read(name), sources, problems)
    kind = _kind([root for _, root in chain], kinds, problems)
    tree, rules = _merged([root for _, root in chain], schema(kind), problems), schema(kind)
    declared = tree.entries["inputs"].entries if "inputs" in tree.entries else {}
    expected = {key: given.get(key, _default(item)) for key, item in declared.items()}
    problems += [
        *_schema_problems(tree, rules, sources),
        *text_problems(tree, rules, expected),
        *_clashes(declared),
    ]
    template = _memorial_template(tree, [source for source, _ in chain], sources, problems)
    if problems:
        raise InvalidDocument(problems)

    written = tree.plain()
    inputs = resolve_inputs(written.get("inputs", {}), given, need_inputs)
    data = complete(written, rules, inputs)
    limits: dict[str, str] = {}
    fixed = json.dumps(without_limits(written, rules, limits), sort_keys=True)
    # Not `resolve`, which raises on a looping link.
    workspace = Path(os.path.realpath(sources.directory / for_system(data["cwd"])))
    file_variables = _file_variables(tree, data, workspace, sources) if need_inputs else {}
    if file_variables and "agents" in data:
        # Or a role could edit the file, and so set its verifiers' variables after a resume.
        fixed += json.dumps(
            {key: value for key, value in file_variables.items() if key not in data["secrets"]}
        )
    return Document(
        kind=kind,
        title=data.get("title", Path(name.removeprefix(BUILTIN)).name),
        data=data,
        inputs=inputs,
        workspace=workspace,
        sources=tuple(source for source, _ in chain),
        memorial_template=template,
        fingerprint=hashlib.sha256(fixed.encode()).hexdigest(),
        limits=limits,
        tree=tree,
        file_variables=file_variables,
        warnings=tuple(sorted(set(lint(tree, rules, data["secrets"])))),
    )


def _schema_problems(tree: Item, rules: Json, sources: Sources) -> list[Problem]:
    home = Home.find(sources.environ, sources.directory)
    if checked := CheckedBefore(home, sources.directory, rules, tree.plain()):
        return []
    from runner.document.validate import schema_problems

    problems = list(schema_problems(tree, rules))
    if not problems:
        checked.remember()
    return problems


def _file_variables(tree: Item, data: Json, workspace: Path, sources: Sources) -> dict[str, str]:
    if "envFile" not in data:
        return {}
    from runner.document.env_files import read_env_files

    names = [data["envFile"]] if isinstance(data["envFile"], str) else data["envFile"]
    try:
        return read_env_files(names, workspace, sources, data.get("base"))
    except Unreadable as error:
        raise InvalidDocument([Problem(tree.entries["envFile"].at_key, str(error))]) from None


def _read_chain(source: Source, sources: Sources, problems: list[Problem]) -> list[tuple[Source, Item]]:
    chain: list[tuple[Source, Item]] = []
    while True:
        root = parse(source.name, source.text, problems)
        if not isinstance(root.value, dict):
            raise InvalidDocument([Problem(root.place, "a document is a mapping, such as `steps: [make]`")])
        if tool := other_tool(root):
            message = (
                f"this seems to be {tool}, which the runner does not read. `runner init` writes a document."
            )
            raise InvalidDocument([Problem(root.place, message)])
        chain.append((source, hoist_plan(root, problems)))
        if (parent := root.entries.get("extends")) is None:
            return chain
        try:
            if not isinstance(parent.value, str):
                raise Unreadable("extends must be one path, or builtin:NAME")
            source = sources.read(parent.value, beside=source)
            if any((source.path or source.name) == (seen.path or seen.name) for seen, _ in chain):
                raise Unreadable(f"{source.name} ends up extending itself")
            if len(chain) > MAX_EXTENDS:
                raise Unreadable(f"this is past the limit of {MAX_EXTENDS} levels of extends")
        except Unreadable as error:
            raise InvalidDocument([*problems, Problem(parent.place, str(error))]) from None


def _kind(roots: list[Item], kinds: Mapping[str, str], problems: list[Problem]) -> str:
    stated = [root.entries["kind"] for root in roots if "kind" in root.entries]
    implied = [kind for kind, key in kinds.items() if any(key in root.entries for root in roots)]
    if not implied:
        # A misspelt key still implies the kind, whose schema then names the right spelling.
        implied = [
            kind for kind, key in kinds.items() if get_close_matches(key, roots[0].entries, cutoff=0.8)
        ]
    if not stated and not implied:
        message = "cannot tell the kind of document: give `steps`, `stages` or `edict`, or run `runner init`"
        problem = Problem(roots[0].place, message)
    elif stated and stated[0].value not in list(kinds):
        name = str(stated[0].plain())
        problem = Problem(stated[0].place, f"kind cannot be '{name}'. {suggestion(name, kinds)}")
    elif any(each.value != stated[0].value for each in stated):
        problem = Problem(stated[0].place, f"a {stated[0].value} can extend only a {stated[0].value}")
    else:
        return str(stated[0].value) if stated else implied[0]
    raise InvalidDocument([*problems, problem])


def _merged(roots: list[Item], rules: Json, problems: list[Problem]) -> Item:
    tree = None
    for root in reversed(roots):
        kept = {
            key: item for key, item in root.entries.items() if key != "extends" and not key.startswith("x-")
        }
        shaped = shape(root.holding(kept), rules, problems)
        tree = overlay(tree, shaped) if tree else shaped
    assert tree
    return tree


def _default(declaration: Item) -> str:
    """A stand-in where there is none: that an input is missing is said once the document is valid."""
    return str(declaration.entries["default"].value) if "default" in declaration.entries else "input"


def _clashes(inputs: dict[str, Item]) -> list[Problem]:
    first: dict[str, str] = {}
    return [
        Problem(item.at_key, f"the inputs '{other}' and '{name}' would both be ${variable(name)}")
        for name, item in inputs.items()
        if (other := first.setdefault(variable(name), name)) != name
    ]


def _memorial_template(
    tree: Item, chain: list[Source], sources: Sources, problems: list[Problem]
) -> Source | None:
    item = tree.entries.get("memorialTemplate")
    if item is None or not isinstance(item.value, str):
        return None
    try:
        return sources.read(item.value, beside=next(each for each in chain if each.name == item.place.file))
    except Unreadable as error:
        problems.append(Problem(item.place, str(error)))
        return None
