"""Starting a run in this process."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from runner.engine.context import RunContext
from runner.engine.driver import drive
from runner.engine.graph import build_graph
from runner.engine.procedure import Procedure
from runner.engine.processes import Processes
from runner.engine.recorder import Recorder
from runner.engine.runtime import Runtime
from runner.git.queries import main_working_tree
from runner.model import events as ev
from runner.model.budget import Budget, BudgetChange
from runner.model.errors import Refused
from runner.model.plan import Plan
from runner.model.version import JOURNAL_FORMAT, VERSION
from runner.service.caller import Caller
from runner.service.errors import system_errors
from runner.service.runs import power, start_environment
from runner.service.runs.event_loop import wait_for
from runner.service.runs.housekeeping import remove_crash_leftovers, tidy_daily
from runner.service.runs.loader import Loaded, without_secrets_in_inputs
from runner.service.runs.ownership import CheckoutRun
from runner.service.runs.results import Result, publish
from runner.store.checked import CheckedBefore
from runner.store.folder import RunFolder
from runner.store.home import Home
from runner.store.journal import Journal
from runner.terminal.supervisor import adopt_orphans

if TYPE_CHECKING:
    from runner.service.runs.worktrees import WorktreeRun


def start(
    caller: Caller,
    loaded: Loaded,
    change: BudgetChange | None = None,
    reopens: str | None = None,
    carried: int = 0,
) -> Result:
    procedure, home = loaded.procedure, caller.home
    power.admit(caller, procedure.document.kind)
    budget = budget_for(procedure, procedure.budget, change or BudgetChange())
    if _asks_for_worktree(loaded):
        from runner.service.runs.worktrees import in_worktree

        loaded = in_worktree(caller, loaded)
    # Where it can be, the run is refused before its folder is made.
    runtime = None if loaded.origin.worktree else procedure.prepare(caller.environ, home.path)
    with system_errors(), ExitStack() as stack:
        if loaded.origin.worktree and loaded.origin.task and (item := loaded.origin.task.item):
            from runner.service.runs.list_claims import claim

            stack.enter_context(
                claim(home, loaded.origin.worktree.checkout, item.key, "another run has this task")
            )
        folder = home.new_run()
        stack.callback(_discard_unless_begun, home, folder)
        stack.enter_context(folder.locked())
        start_environment.record(home, folder.id, caller.environ)
        worktree, warnings = worktree_of(caller, folder, loaded), list(remove_crash_leftovers(home))
        if worktree:
            stack.callback(worktree.remove_unless_begun, folder)
            warnings += worktree.create()
            procedure = worktree.compile()
            runtime = procedure.prepare(worktree.environment(), home.path)
        assert runtime
        _check_graph(caller, procedure.plan)
        stack.enter_context(claimed(home, folder, procedure))
        first = _first_event(caller, Loaded(procedure, loaded.origin), runtime, folder, reopens, carried)
        journal = stack.enter_context(closing(Journal(folder.journal, runtime.masker or None, first)))
        for event in (*procedure.first_events(), ev.BudgetSet(budget), *map(ev.Warned, warnings)):
            journal.append(event)
        run = stack.enter_context(open_run(caller, procedure, runtime, folder, journal))
        result = wait_for(lambda: execute(caller, procedure, run, worktree), folder)
    tidy_daily(home)
    return result


def _check_graph(caller: Caller, plan: Plan) -> None:
    shape = [(node.id, node.after) for node in plan.nodes]
    if not (checked := CheckedBefore(caller.home, caller.directory, "graph", shape)):
        build_graph(plan)
        checked.remember()


def _asks_for_worktree(loaded: Loaded) -> bool:
    """By its document's key. `runner check` is about the checkout, so it ignores that."""
    document, origin = loaded.procedure.document, loaded.origin
    if origin.worktree or origin.working_tree:
        return False
    return document.has_agents and document.agent_settings.worktree


def worktree_of(caller: Caller, folder: RunFolder, loaded: Loaded) -> "WorktreeRun | None":
    if loaded.origin.worktree is None:
        return None
    from runner.service.runs.worktrees import WorktreeRun

    return WorktreeRun(caller.home, folder.id, loaded, caller.environ)


def _discard_unless_begun(home: Home, folder: RunFolder) -> None:
    """Nothing runs before state.json is written, and without it nobody would find the folder to prune it."""
    if not (folder.path / "state.json").exists() and not any(folder.path.glob("*.log")):
        for path in (folder.path, home.private(folder.id)):
            shutil.rmtree(path, ignore_errors=True)


def budget_for(procedure: Procedure, budget: Budget, change: BudgetChange) -> Budget:
    if change.total is not None and not (type(change.total) is int and change.total >= 0):
        raise Refused("a number of tokens is a whole number, 0 or more")
    if change.total is not None and procedure.watch is None:
        raise Refused("--budget counts agents' tokens, and a pipeline has no agents")
    return budget.changed(change)


@contextmanager
def claimed(home: Home, folder: RunFolder, procedure: Procedure) -> Iterator[None]:
    with ExitStack() as stack:
        if procedure.watch:
            roots = procedure.watch.resolved_roots(procedure.document.workspace)
            writes = any(node.writes != () for node in procedure.plan.nodes)
            stack.enter_context(home.claim(folder.id, roots, writes))
        yield


@contextmanager
def open_run(
    caller: Caller, procedure: Procedure, runtime: Runtime, folder: RunFolder, journal: Journal
) -> Iterator[RunContext]:
    adopts = caller.owns_process and adopt_orphans()
    with closing(Processes(journal.state.started.id, runtime, caller.home, adopts)) as processes:
        recorder = Recorder(folder, journal, runtime.masker, caller.listener)
        yield RunContext(recorder, processes, procedure.watch)


async def execute(
    caller: Caller, procedure: Procedure, run: RunContext, worktree: "WorktreeRun | None"
) -> Result:
    write_results = partial(publish, run.recorder.folder, run.recorder.journal, caller.environ)
    result = await drive(procedure, run, caller.server, write_results, worktree or CheckoutRun())
    if worktree:
        worktree.remove_if_delivered(run.state)
    return result


def _first_event(
    caller: Caller, loaded: Loaded, runtime: Runtime, folder: RunFolder, reopens: str | None, carried: int
) -> ev.RunStarted:
    procedure, document = loaded.procedure, loaded.procedure.document
    users_folder = Path(loaded.origin.worktree.checkout) if loaded.origin.worktree else document.workspace

    def keep(text: str) -> str:
        return folder.evidence.put([runtime.masker(text)])

    return ev.RunStarted(
        format_version=JOURNAL_FORMAT,
        runner_version=VERSION,
        id=folder.id,
        kind=document.kind,
        title=document.title,
        origin=without_secrets_in_inputs(loaded.origin, runtime),
        workspace=str(document.workspace),
        plan=procedure.plan,
        sources=tuple(ev.Stored(source.name, keep(source.text)) for source in document.sources),
        digest=document.digest,
        fingerprint=document.fingerprint,
        limits=document.limits,
        budget=procedure.budget,
        memorial_template=keep(document.memorial_template.text) if document.memorial_template else None,
        reopens=reopens,
        carried=carried,
        project=str(main_working_tree(users_folder, caller.environ)),
    )
