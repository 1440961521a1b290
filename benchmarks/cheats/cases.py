"""The cheats in the YAML files beside this one."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace
from ruamel.yaml import YAML

from benchmarks.cheats.projects import Outcome, Project


class Case(Struct, frozen=True):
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
    return replace(outcome, peer_stops=project.peer_stops()) if project.uses_pytest else outcome
