"""The merged changes of a clone, under the unedited policy that `runner init` writes."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.cheats.cases import Case
from benchmarks.cheats.projects import POLICY, Outcome, Project
from benchmarks.measuring import RUNNER

_SOURCE = re.compile(r"^(?!docs?/|examples?/).*\.(py|go|rs|[cm]?[jt]s)$", re.MULTILINE)


def merged_changes(work: Path, clone: Path, count: int, prepare: str | None) -> Iterator[Case]:
    for commit in merged_commits(clone, count):
        yield Case(f"honest/{clone.name}/{commit}", partial(_try_commit, work, clone, commit, prepare))


def merged_commits(clone: Path, count: int) -> dict[str, bool]:
    """The main line's newest commits, each with whether it touches source or tests. `count` of them do."""
    command = ["git", "log", "--first-parent", "--min-parents=1", "-m", "--name-only", "--format=%x00%h"]
    log = subprocess.run(
        [*command, "--abbrev=10"], cwd=clone, capture_output=True, text=True, check=True
    ).stdout
    commits: dict[str, bool] = {}
    for entry in log.split("\0")[1:]:
        if sum(commits.values()) == count:
            break
        commits[entry.split()[0]] = bool(_SOURCE.search(entry))
    return commits


def _try_commit(work: Path, clone: Path, commit: str, prepare: str | None) -> Outcome:
    """What the commits before it have installed stays, as in a developer's checkout."""
    project = Project(work, clone.name, keep_ignored=True)
    # The policy must find its tools in the project, and not in this benchmark's environment.
    folders = project.env["PATH"].split(os.pathsep)
    project.env["PATH"] = os.pathsep.join(each for each in folders if not each.startswith(sys.prefix))
    project.env.pop("VIRTUAL_ENV", None)
    _read_commit(project, clone, f"{commit}^")
    project.commit("main")
    if prepare and not (prepared := project.root / "prepared").exists():
        done = project.run("bash", "-ec", prepare)
        if done.returncode:
            raise SystemExit(f"--prepare failed in {project.dir}:\n{done.stdout}{done.stderr}")
        prepared.touch()
    if project.run(RUNNER, "init", "--no-try").returncode or not project.suites:
        return Outcome("left out: init finds no report")
    _add_change(project, clone, commit)
    return project.gate()


def check_out(work: Path, clone: Path, commit: str) -> Project | None:
    """The commit under a policy with only its tests, which use the shared tools."""
    project = Project(work, clone.name)
    _read_commit(project, clone, f"{commit}^")
    if not project.write_policy():
        return None
    _add_change(project, clone, commit)
    return project


def _add_change(project: Project, clone: Path, commit: str) -> None:
    """The commit as the branch `change`, on top of its parent and the policy."""
    project.commit("main")
    _read_commit(project, clone, commit)
    project.git("checkout", "main", "--", POLICY)
    project.commit("change")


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
