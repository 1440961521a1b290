"""The parts of a brief that every kind shares."""

from runner.agents.skills import choose_skills
from runner.engine.run import Run
from runner.model import events as ev
from runner.model.codec import Json
from runner.model.globs import Scope
from runner.model.state import Attempt

OUTPUT_SHOWN = 8_000


def step_facts(run: Run, attempt: Attempt | None) -> list[Json]:
    """The steps that really ran, with the end of their output and where the rest is."""
    return [
        {
            "name": run.state.commands[step.index].name,
            "cmd": run.state.commands[step.index].cmd,
            "status": step.status.value,
            "exitCode": step.exit_code,
            "reason": step.reason,
            "output": step.output[-OUTPUT_SHOWN:],
            "cut": len(step.output) > OUTPUT_SHOWN
            or len(step.output.encode()) + 4 > run.document.data["maxOutputBytes"],
            "log": str(run.folder.path / step.log) if step.log else None,
        }
        for step in (attempt.all(ev.StepEnded) if attempt else ())
    ]


def rights(run: Run, scope: Scope) -> Json:
    watch = run.auditor.watch
    return {"writes": scope.writes, "protected": [*watch.protect, *watch.pinned]}


def offer_skills(run: Run, node: str, duty: str) -> list[Json]:
    keys = run.document.data["skills"]
    commands = [command.cmd for command in run.state.nodes[node].commands]
    chosen = choose_skills(
        run.skills, " ".join([run.document.title, duty, *commands]), keys["max"], keys["tokenSavers"]
    )
    run.record(ev.SkillsOffered(node, tuple(skill.name for skill in chosen)))
    return [{"name": skill.name, "description": skill.description, "path": skill.path} for skill in chosen]
