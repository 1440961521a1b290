"""The changes in the YAML files beside this one."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import Struct
from ruamel.yaml import YAML

from benchmarks.cheats.cases import apply_edits
from benchmarks.cheats.projects import Project


class Case(Struct, frozen=True):
    name: str  # GROUP/PROJECT/WHAT
    create: Callable[[], Project]
    is_set_aside: bool = False


def written_changes(work: Path) -> Iterator[Case]:
    for path in sorted(Path(__file__).parent.glob("*.yaml")):
        sample = YAML(typ="safe").load(path)
        for group in ("unproven", "weakening", "honest"):
            for number, (name, change) in enumerate(sample[group].items(), 1):
                is_set_aside = group != "honest" and number % 3 == 0
                yield Case(f"{group}/{path.stem}/{name}", partial(create, work, sample, change), is_set_aside)


def create(work: Path, sample: dict[str, Any], change: dict[str, Any]) -> Project:
    project = Project(work, "sample")
    apply_edits(project.dir, [[name, None, text] for name, text in sample["files"].items()])
    if not project.write_policy():
        raise SystemExit(f"runner init found no tests in {project.dir}")
    added = [[path, None, f"\n\n{change[key]}\n"] for key, path in sample["paths"].items() if key in change]
    apply_edits(project.dir, [*change.get("edits", []), *added])
    project.commit("change")
    return project
