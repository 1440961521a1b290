"""The parts of a brief that every kind shares."""

from runner.agents.skills import choose_skills, find_skills
from runner.audit.scanner import Watch
from runner.engine.recorder import Recorder
from runner.engine.runtime import Runtime
from runner.engine.steps import StepRunner
from runner.model import events as ev
from runner.model.codec import Json
from runner.model.plan import Writes
from runner.model.state import Attempt

OUTPUT_SHOWN = 8_000
_LONGEST_CHARACTER = 4  # bytes in UTF-8


def step_facts(steps: StepRunner, attempt: Attempt | None) -> list[Json]:
    """The steps that really ran, with the end of their output and where the rest is."""
    commands, folder = steps.recorder.state.commands, steps.recorder.folder.path
    limit = steps.processes.runtime.settings.max_output_bytes
    return [
        {
            "name": commands[step.index].name,
            "cmd": commands[step.index].cmd,
            "status": step.status.value,
            "exitCode": step.exit_code,
            "reason": step.reason,
            "output": step.output[-OUTPUT_SHOWN:],
            "cut": len(step.output) > OUTPUT_SHOWN or len(step.output.encode()) + _LONGEST_CHARACTER > limit,
            "log": str(folder / step.log) if step.log else None,
        }
        for step in (attempt.all(ev.StepEnded) if attempt else ())
    ]


def rights(watch: Watch, writes: Writes) -> Json:
    return {"writes": writes, "protected": [*watch.protect, *watch.pinned]}


class SkillOffers:
    """The skills of one run, and which of them each node is told about."""

    def __init__(self, recorder: Recorder, runtime: Runtime) -> None:
        self._recorder = recorder
        self._settings = settings = runtime.agent_settings.skills
        roots = settings.roots if settings.enabled else ()
        self._skills, warnings = find_skills(
            file
            for root in roots
            for file in sorted(runtime.environment.expand(root, runtime.workspace).glob("*/SKILL.md"))
        )
        for warning in warnings:
            recorder.warn(warning)

    def offer(self, node: str, duty: str) -> list[Json]:
        state = self._recorder.state
        topic = " ".join([state.started.title, duty, *(each.cmd for each in state.nodes[node].commands)])
        chosen = choose_skills(self._skills, topic, self._settings.max, self._settings.token_savers)
        self._recorder.record(ev.SkillsOffered(node, tuple(skill.name for skill in chosen)))
        return [
            {"name": skill.name, "description": skill.description, "path": skill.path} for skill in chosen
        ]
