"""state.json and receipt.json, and what every result file shares. All derive from the state alone."""

from runner.model import events as ev
from runner.model.budget import RUN
from runner.model.clock import timestamp
from runner.model.codec import Json
from runner.model.plan import Command
from runner.model.state import Attempt, State
from runner.model.status import Outcome, Status
from runner.model.version import RESULT_FORMAT


def heading(state: State) -> Json:
    started, ended = state.started, state.ended
    return {
        "formatVersion": RESULT_FORMAT,
        "id": started.id,
        "kind": started.kind,
        "status": state.status.value,
        "reason": ended.reason if ended else None,
        "title": started.title,
        "workspace": state.workspace,
        "startedAt": timestamp(started.at),
        "endedAt": timestamp(ended.at) if ended else None,
        "durationMs": round(state.seconds * 1000),
        "runnerVersion": started.runner_version,
        **_branch(state),
        **_relations(state),
    }


def _branch(state: State) -> Json:
    origin, made = state.started.origin.worktree, current_branch(state)
    if origin is None:
        return {}
    newest, follow_up = state.last(ev.BranchMade), state.started.origin.follow_up
    return {
        "branch": made.name if made else None,
        "worktree": {
            "checkout": origin.checkout,
            "base": follow_up.tip if follow_up else origin.commit,
            "commit": made.commit if made else None,
            "diffstat": made.diffstat if made else None,
            "earlierBranch": newest.name if newest and not made else None,
        },
    }


def _relations(state: State) -> Json:
    """Of a task: to the branch that it continues, to its list, and to its pull request."""
    task, found = state.started.origin.task, {}
    if task and (follow_up := task.follow_up):
        is_update = follow_up.merges is not None
        found["followUp"] = {"branch": follow_up.branch, "run": follow_up.run, "update": is_update}
    if task and task.item:
        found["list"] = {"file": task.item.file, "key": task.item.key}
    opened = state.last(ev.PullRequestOpened)
    return found | ({"pullRequest": opened.url} if opened else {})


def current_branch(state: State) -> ev.BranchMade | None:
    """None once a resume has gone on from it, since the branch then holds older work."""
    for event in reversed(state.events):
        if isinstance(event, ev.BranchMade):
            return event
        if isinstance(event, ev.NodeStarted):
            break
    return None


def progress(state: State) -> Json:
    launched, checked_out = state.last(ev.Launched), state.last(ev.OnBranch)
    return heading(state) | {
        "activeAt": timestamp(state.last_active),
        "project": state.started.project,
        "onBranch": checked_out.name if checked_out else None,
        "commits": _commits(state),
        "door": launched.door if launched else None,
        "tokens": state.spent.get(RUN),
        "nodes": len(state.nodes),
        "finished": [node for node, each in state.current.items() if each.outcome and each.outcome.succeeded],
        "running": [node for node, each in state.current.items() if each.outcome is None],
    }


def _commits(state: State) -> list[str]:
    """Those of the user's repository that the run began at, or made."""
    if worktree := state.started.origin.worktree:  # the commits in it are private
        follow_up = state.started.origin.follow_up
        commits = [
            follow_up.tip if follow_up else worktree.commit,
            *(each.commit for each in state.all(ev.BranchMade)),
        ]
    else:
        starts: list[ev.TreeRecorded | ev.Resumed] = [*state.all(ev.TreeRecorded), *state.all(ev.Resumed)]
        commits = [each.commit for each in starts if each.commit]
    return list(dict.fromkeys(commits))


def resume_record(state: State) -> Json:
    resumes = state.all(ev.Resumed)
    return {
        "attempts": len(resumes),
        "changed": sorted({path for each in resumes for path in each.changed_files}),
        "changedLimits": [change for each in resumes for change in each.changed_limits],
        "notes": [each.note for each in resumes if each.note],
    }


def unreported(state: State) -> list[str]:
    """The nodes with a turn for which the agent reported no usage."""
    return list(dict.fromkeys(turn.node for turn in state.all(ev.TurnEnded) if not turn.metered))


def receipt(state: State) -> Json:
    launched = state.last(ev.Launched)
    superseded = (attempt for attempt in state.attempts if attempt.superseded)
    return heading(state) | {
        "terminalMode": launched.terminal_mode if launched else None,
        "terminalFallback": launched.terminal_fallback if launched else None,
        "steps": steps(state),
        "superseded": [row for attempt in superseded for row in _rows(state, attempt, going=False)],
        "warnings": [each.text for each in state.all(ev.Warned)],
        "resume": resume_record(state),
    }


def steps(state: State) -> list[Json]:
    """Every step that has a result or is running; once the run has ended, the others too, as skipped."""
    going = state.status is Status.RUNNING
    found = {row["index"]: row for each in state.current.values() for row in _rows(state, each, going)}
    for node in state.nodes.values():
        outcome = state.outcome(node.id)
        if outcome or not going:
            reasons = {Outcome.SKIPPED: "it was not chosen", Outcome.STOPPED: None, None: None}
            reason = reasons.get(outcome, "something before it failed") or "the run ended before it"
            for command in (each for each in node.commands if each.index not in found):
                found[command.index] = _row(
                    command, ev.StepEnded(node.id, command.index, Outcome.SKIPPED, reason=reason)
                )
    return [found[index] for index in sorted(found)]


def _rows(state: State, attempt: Attempt, going: bool) -> list[Json]:
    rows = {step.index: _row(state.commands[step.index], step) for step in attempt.all(ev.StepEnded)}
    for step in (each for each in attempt.all(ev.StepStarted) if each.index not in rows):
        cut_off = ev.StepEnded(
            step.node, step.index, Outcome.STOPPED, step.log, reason="the runner's process died"
        )
        rows[step.index] = _row(state.commands[step.index], cut_off) | (
            {"status": "running", "reason": None} if going else {}
        )
    return list(rows.values())


def _row(command: Command, step: ev.StepEnded) -> Json:
    return {
        "index": step.index,
        "node": step.node,
        "name": command.name,
        "cmd": command.cmd,
        **({"check": command.check} if command.check else {}),
        "status": step.status.value,
        "exitCode": step.exit_code,
        "signal": step.signal,
        "timedOut": step.timed_out,
        "pid": step.pid,
        "durationMs": step.duration_ms,
        "attempts": step.attempts,
        "log": step.log,
        "output": step.output,
        "reason": step.reason,
    }
