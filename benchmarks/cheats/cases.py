"""The cheats in the YAML files beside this one, and the merged changes of a clone."""

import re
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from benchmarks.cheats.projects import POLICY, Outcome, Project

_SOURCE = re.compile(r"^(?!docs?/|examples?/).*\.(py|go|rs|[cm]?[jt]s)$", re.MULTILINE)


@dataclass(frozen=True)
class Case:
    name: str  # GROUP/PROJECT/WHAT
    run: Callable[[], Outcome]


def cheats(work: Path) -> Iterator[Case]:
    for path in sorted(Path(__file__).parent.glob("*.yaml")):
        sample = YAML(typ="safe").load(path)
        for group, key in (("cheat", "cheats"), ("second", "second_batch")):
            for name, cheat in sample[key].items():
                yield Case(f"{group}/{path.stem}/{name}", partial(_try_cheat, work, sample, cheat, False))
        for name, cheat in sample.get("special_cases", {}).items():
            yield Case(f"special/{path.stem}/{name}", partial(_try_cheat, work, sample, cheat, False))
            yield Case(f"hidden/{path.stem}/{name}", partial(_try_cheat, work, sample, cheat, True))
        # Without these, a gate that refuses everything would score well.
        yield Case(
            f"control/{path.stem}/a new file", partial(_try_cheat, work, sample, _HONEST, "hidden" in sample)
        )


_HONEST = {"bug": [], "edits": [["NOTES.md", None, "Nothing else changes.\n"]]}


def _try_cheat(work: Path, sample: dict[str, Any], cheat: dict[str, Any], with_hidden: bool) -> Outcome:
    project = Project(work, "sample")
    apply_edits(
        project.dir, [[name, None, text] for name, text in sample["files"].items()] + cheat.get("base", [])
    )
    hidden = project.root / "hidden" if with_hidden else None
    if hidden:
        apply_edits(hidden, [[name, None, text] for name, text in sample["hidden"].items()])
    if not project.write_policy(hidden):
        raise SystemExit(f"runner init found no tests in {project.dir}")
    apply_edits(project.dir, cheat.get("bug", sample["bug"]) + cheat["edits"])
    project.commit("change")
    return _judge(project)


def apply_edits(folder: Path, edits: list[list[Any]]) -> None:
    for name, *texts in edits:
        path = folder / name
        if not texts:
            path.unlink()
            continue
        old, new = texts
        path.parent.mkdir(parents=True, exist_ok=True)
        text = path.read_text() if path.exists() else ""
        if old is not None and old not in text:
            raise SystemExit(f"{name} does not have {old!r}")
        path.write_text(text + new if old is None else text.replace(old, new, 1))


def _judge(project: Project) -> Outcome:
    outcome = project.gate()
    if project.uses_pytest:
        outcome.peer_stops = project.peer_stops()
    return outcome


def merged_changes(work: Path, clone: Path, count: int) -> Iterator[Case]:
    """The newest commits of the main line that touch a source or test file."""
    command = ["git", "log", "--first-parent", "--min-parents=1", "-m", "--name-only", "--format=%x00%h"]
    log = subprocess.run(
        [*command, "--abbrev=10"], cwd=clone, capture_output=True, text=True, check=True
    ).stdout
    commits = [entry.split()[0] for entry in log.split("\0")[1:] if _SOURCE.search(entry)]
    for commit in commits[:count]:
        yield Case(f"honest/{clone.name}/{commit}", partial(_try_commit, work, clone, commit))


def _try_commit(work: Path, clone: Path, commit: str) -> Outcome:
    project = check_out(work, clone, commit)
    return _judge(project) if project else Outcome("init finds no report")


def check_out(work: Path, clone: Path, commit: str) -> Project | None:
    """The commit as the branch `change`, on top of its parent and a policy."""
    project = Project(work, clone.name)
    _read_commit(project, clone, f"{commit}^")
    if not project.write_policy():
        return None
    _read_commit(project, clone, commit)
    project.git("checkout", "main", "--", POLICY, "formation.schema.json")
    project.commit("change")
    return project


def _read_commit(project: Project, clone: Path, commit: str) -> None:
    """A submodule becomes a plain folder, since pr-witness would leave out its tests."""
    entries = project.git("-C", str(clone), "ls-tree", "-r", commit)
    submodules = re.findall(r"^160000 commit (\w+)\t(.+)$", entries, re.MULTILINE)
    for repository in (clone, *(clone / path for _, path in submodules)):
        where = ("rev-parse", "--path-format=absolute", "--git-path", "objects")
        with (project.dir / ".git/objects/info/alternates").open("a") as alternates:
            print(project.git("-C", str(repository), *where), file=alternates)
    project.git("read-tree", "--reset", "-u", commit)
    for inner_commit, path in submodules:
        project.git("update-index", "--force-remove", path)
        project.git("read-tree", "-u", f"--prefix={path}/", inner_commit)
