"""Which skills a role is offered. They come from the old tree, so a change cannot instruct its judges."""

import os
from collections.abc import Collection
from functools import cached_property
from pathlib import Path

from runner.agents.skills import Skill, choose_skills, find_skills
from runner.change.base import resolve_base
from runner.change.git_change import GitChange
from runner.change.working_tree import WorkingTree
from runner.engine.processes import Processes
from runner.engine.recorder import Recorder
from runner.git.command import GitError, git
from runner.git.queries import top_of
from runner.git.repository import Repository
from runner.model import events as ev
from runner.model.codec import Json


class SkillOffers:
    def __init__(self, recorder: Recorder, processes: Processes) -> None:
        runtime = processes.runtime
        self._recorder, self._processes = recorder, processes
        self._settings = runtime.agent_settings.skills
        self._workspace, self._environ = runtime.workspace, runtime.environment.outer
        self._repository = Repository.around(self._workspace, self._environ)
        self._base: str | None = runtime.document.data.get("base")
        self._roots: list[Path] = []
        if self._settings.enabled:
            expanded = (runtime.environment.expand(root, self._workspace) for root in self._settings.roots)
            self._roots = [Path(os.path.normpath(root)) for root in expanded]

    def offer(self, node: str, duty: str) -> list[Json]:
        state = self._recorder.state
        topic = " ".join([state.started.title, duty, *(each.cmd for each in state.nodes[node].commands)])
        chosen = choose_skills(self._skills(), topic, self._settings.max, self._settings.token_savers)
        self._recorder.record(ev.SkillsOffered(node, tuple(skill.name for skill in chosen)))
        return [
            {"name": skill.name, "description": skill.description, "path": skill.path} for skill in chosen
        ]

    def _skills(self) -> list[Skill]:
        try:
            files = self._skill_files()
        except (GitError, OSError) as error:
            self._recorder.warn(f"no skills are offered, because their old versions cannot be read: {error}")
            return []
        skills, warnings = find_skills(files)
        for warning in warnings:
            self._recorder.warn(warning)
        return skills

    def _skill_files(self) -> list[Path]:
        """A skill that the change has touched is replaced by a copy from the old commit, or left out."""
        roots = [root for root in self._roots if root.exists() or self._old_copy(root).exists()]
        if not roots:
            return []
        written = {path for audit in self._recorder.state.all(ev.Audited) for path in audit.paths}
        changed = {os.path.normpath(self._workspace / path) for path in written | self._changed_before_run}
        files: list[Path] = []
        for root in roots:
            current = sorted(root.glob("*/SKILL.md"))
            if _is_touched(root, changed) or any(_is_touched(file.parent, changed) for file in current):
                current += sorted(self._old_copy(root).glob("*/SKILL.md"))
            files += [file for file in current if not _is_touched(file.parent, changed)]
        return files

    @cached_property
    def _old_commit(self) -> str | None:
        if self._base:
            return resolve_base(self._repository, self._base).fork
        baseline = self._recorder.state.last(ev.TreeRecorded)
        return baseline.commit if baseline else None

    @cached_property
    def _changed_before_run(self) -> set[str]:
        if not (self._base and self._old_commit):
            return set()
        files = WorkingTree(self._processes.temporary, self._processes.home.path)
        change = GitChange(self._repository, self._old_commit, files, self._workspace)
        return {each.path for each in change.paths}

    def _old_copy(self, root: Path) -> Path:
        """A folder with the old commit's content of `root`. It does not exist if there was none."""
        top, commit = top_of(self._workspace), self._old_commit
        copy = self._processes.temporary / "old-skills"
        if commit is None or not root.is_relative_to(top):
            return copy / ".none"
        name = root.relative_to(top)
        if not (copy / name).exists():
            listing = ("--literal-pathspecs", "ls-tree", "-r", "-z", "--name-only", commit, "--", str(name))
            if paths := git(top, self._environ, *listing).split("\0")[:-1]:
                GitChange(self._repository, commit, commit).write_old(paths, copy)
        return copy / name


def _is_touched(folder: Path, changed: Collection[str]) -> bool:
    """Whether a change lies in the folder, in a link on the way to it, or in what its skill links to."""
    places = {str(folder), os.path.realpath(folder), os.path.realpath(folder / "SKILL.md")}
    return any(
        f"{path}/".startswith(f"{place}/") or place.startswith(f"{path}/")
        for place in places
        for path in changed
    )
