"""What formations and courts read alike from their documents: agents, the audit and the budget."""

from collections.abc import Iterable
from pathlib import Path

from runner.agents.spec import CHECKS, AgentSpec, resolve_agent
from runner.audit.scan_rules import relative_name
from runner.audit.scanner import Watch
from runner.document.load import Document
from runner.model.budget import Budget, BudgetChange
from runner.model.codec import Json
from runner.model.errors import Problem, Refused


class AgentConfig:
    """A role's own agent overrides the document's, and `--agent` replaces the document's."""

    def __init__(self, document: Document, override: str | None) -> None:
        self._document = document
        self.problems: list[Problem] = []
        for name in document.agent_settings.agents:
            self._resolve(name, "agents", name)
        try:
            replaced = override and resolve_agent(override, document.agent_settings.agents)
        except ValueError as error:
            raise Refused(f"--agent: {error}") from None
        self.default = replaced or self._resolve(document.agent_settings.agent, "agent")

    def agent_of(self, named: str | Json | None, *path: str | int) -> AgentSpec | None:
        """The agent that the role at `path` names for itself, if it does."""
        return None if named is None else self._resolve(named, *path, "agent")

    def _resolve(self, named: str | Json, *path: str | int) -> AgentSpec:
        try:
            return resolve_agent(named, self._document.agent_settings.agents)
        except ValueError as error:
            if isinstance(named, str) and named in self._document.agent_settings.agents:
                path = ("agents", named)
            self.problems.append(self._document.problem(str(error), *path))
            return AgentSpec(CHECKS, "command")  # stands in, so that no further error follows from this one


def watch_of(document: Document, also_pinned: Iterable[Path] = ()) -> Watch:
    settings, workspace = document.agent_settings, document.workspace
    files = [path for path in document.files if path.is_file()]
    # Both the name by which a file is reached, which may be a link, and the file itself.
    paths = {
        each
        for file in (*files, *also_pinned)
        for each in (file.parent.resolve() / file.name, file.resolve())
    }
    return Watch(
        roots=settings.watch,
        ignore=settings.ignore,
        protect=settings.protect,
        pinned=tuple(sorted(relative_name(path, workspace) for path in paths)),
        max_files=settings.snapshot_max_files,
        hash_limit=settings.snapshot_hash_max_bytes,
    )


def budget_of(document: Document) -> Budget:
    settings = document.agent_settings
    limits = BudgetChange(settings.token_budget, settings.quotas, settings.redlines)
    return Budget(warn_ratio=settings.token_warn_ratio).changed(limits)
