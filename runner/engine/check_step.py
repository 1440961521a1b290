"""Running a built-in check as a step: in a thread, within the step's timeout."""

import asyncio
import threading

from runner.checks.protocol import CheckContext, CheckResult
from runner.checks.registry import CHECKS
from runner.engine.processes import Processes
from runner.engine.step_place import StepPlace
from runner.model.cancellation import run_to_completion
from runner.model.step import Step
from runner.terminal.supervisor import Launch


async def run_check(step: Step, launch: Launch, processes: Processes, place: StepPlace) -> CheckResult | None:
    """None if it timed out."""
    assert step.check
    document = processes.runtime.document
    context = CheckContext(
        workspace=launch.cwd,
        environ=launch.env,
        base=document.settings.base,
        home=processes.home.path,
        scratch=processes.temporary,
        ignore=document.agent_settings.ignore if document.has_agents else (),
        policy_files=document.files,
        working_tree=document.working_tree,
        cancelled=threading.Event(),
        shared=place.shared,
        newly_ignored=place.newly_ignored,
        task=place.task,
    )
    running = asyncio.ensure_future(asyncio.to_thread(CHECKS[step.check].run, context))
    try:
        done, _ = await asyncio.wait([running], timeout=step.timeout or None)
    finally:
        # A thread cannot be killed. The check is told to stop, and must be gone before its scratch folder is.
        context.cancelled.set()
        await run_to_completion(asyncio.wait([running]))
    return running.result() if done else None
