"""The parts of a brief that every kind shares."""

from runner.audit.scanner import Watch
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
