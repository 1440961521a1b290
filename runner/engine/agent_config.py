"""What formations and courts read alike from their documents: agents, the audit and the budget."""

from collections.abc import Iterable
from pathlib import Path

from runner.agents.spec import CHECKS, AgentSpec, resolve_agent
from runner.audit.scan_rules import relative_name
from runner.audit.scanner import Watch
from runner.document.load import Document
from runner.model.budget import Budget
from runner.model.codec import Json
from runner.model.errors import Problem, Refused


class AgentConfig:
    """A role's own agent overrides the document's, and `--agent` replaces the document's."""

    def __init__(self, document: Document, override: str | None) -> None:
        self._document = document
        self.problems: list[Problem] = []
        for name in document.data["agents"]:
            self._resolve(name, "agents", name)
        try:
            replaced = override and resolve_agent(override, document.data["agents"])
        except ValueError as error:
            raise Refused(f"--agent: {error}") from None
        self.default = replaced or self._resolve(document.data["agent"], "agent")

    def agent_of(self, keys: Json, *path: str | int) -> AgentSpec | None:
        return self._resolve(keys["agent"], *path, "agent") if "agent" in keys else None

    def _resolve(self, named: str | Json, *path: str | int) -> AgentSpec:
        try:
            return resolve_agent(named, self._document.data["agents"])
        except ValueError as error:
            path = (
                ("agents", named)
                if isinstance(named, str) and named in self._document.data["agents"]
                else path
            )
            self.problems.append(self._document.problem(str(error), *path))
            return AgentSpec(CHECKS, "command")  # stands in, so that no further error follows from this one


def watch_of(document: Document, also_pinned: Iterable[Path] = ()) -> Watch:
    data, workspace = document.data, document.workspace
    sources = (*document.sources, document.memorial_template)
    files = [source.path for source in sources if source and source.path and source.path.is_file()]
    # Both the name by which a file is reached, which may be a link, and the file itself.
    paths = {
        each
        for file in (*files, *also_pinned)
        for each in (file.parent.resolve() / file.name, file.resolve())
    }
    return Watch(
        roots=tuple(data["watch"]),
        ignore=tuple(data["ignore"]),
        protect=tuple(data["protect"]),
        pinned=tuple(sorted(relative_name(path, workspace) for path in paths)),
        max_files=data["snapshotMaxFiles"],
        hash_limit=data["snapshotHashMaxBytes"],
    )


def budget_of(document: Document) -> Budget:
    data = document.data
    quotas, redlines = (
        {name: n for name, n in data.get(key, {}).items() if n} for key in ("quotas", "redlines")
    )
    return Budget(data["tokenBudget"], data["tokenWarnRatio"], quotas, redlines)
