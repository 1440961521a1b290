"""Who wrote a file that the audit does not watch. Only the file's times can tell."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from runner.audit.file_times import created_at
from runner.checks.protocol import Task
from runner.engine.context import RunContext
from runner.formation.roles import VERIFIER
from runner.model import events as ev
from runner.model.globs import Globs
from runner.model.state import State
from runner.model.step import Step
from runner.trees.worktree import Worktree

_CLOCK_TICK = 0.01  # the times of files can be behind the clock by this much

Period = tuple[float, float]


def task_of(run: RunContext, node: str, steps: Sequence[Step]) -> Task | None:
    """For the steps of `work` in a worktree whose files are to become a branch."""
    origin = run.state.started.origin.worktree
    if node != "work" or origin is None or not origin.makes_branch:
        return None
    worktree = Worktree(run.processes.home, run.recorder.run_id)

    def has_run(step: Step) -> bool:
        ended = run.state.current[node].all(ev.StepEnded)
        return any(each.index == step.index and each.attempts for each in ended)

    base, merges, installed_for = origin.commit, None, list[str]()
    if follow_up := run.state.started.origin.follow_up:
        base, merges = follow_up.tip, follow_up.merges
        installed_for = [follow_up.installed, run.state.started.origin.inputs["base"]]
    is_leftover = leftover_test(run, worktree)
    return Task(worktree, base, merges, installed_for, steps, has_run, made_by_steps(run.state), is_leftover)


def made_by_steps(state: State) -> Callable[[Path], bool]:
    periods = [
        (step.at - step.duration_ms / 1000, step.at)
        for step in state.all(ev.StepEnded)
        if not state.commands[step.index].check
    ]
    periods += _times_of_verifiers(state)
    writers = (each for each in state.attempts if state.nodes[each.node].writes != ())
    turns = [(turn.at, each.events[-1].at) for each in writers for turn in each.all(ev.TurnStarted)]

    def is_made_by_steps(path: Path) -> bool:
        time = path.lstat().st_ctime
        return _within(time, periods) and not any(start <= time <= end for start, end in turns)

    return is_made_by_steps


def watch_test(run: RunContext, worktree: Worktree) -> Callable[[str], bool]:
    """Whether `ignore` leaves a name in the audit. Names are relative to the worktree's top."""
    ignore = Globs(run.processes.runtime.agent_settings.ignore)
    return lambda name: not ignore or os.path.relpath(worktree.top / name, run.workspace) not in ignore


def leftover_test(run: RunContext, worktree: Worktree) -> Callable[[str], bool]:
    """Whether a name under `ignore` is that of a file which a verifier made, and nobody has edited since."""
    is_watched, periods = watch_test(run, worktree), _times_of_verifiers(run.state)

    def is_leftover(name: str) -> bool:
        path = worktree.top / name
        if is_watched(name):
            return False
        return _within(created_at(path), periods) and _within(path.lstat().st_mtime, periods)

    return is_leftover


def _times_of_verifiers(state: State) -> list[Period]:
    attempts = (each for each in state.attempts if state.nodes[each.node].role == VERIFIER and each.ran)
    return [(each.events[0].at, each.events[-1].at) for each in attempts]


def _within(time: float, periods: Sequence[Period]) -> bool:
    return any(start - _CLOCK_TICK <= time <= end for start, end in periods)
