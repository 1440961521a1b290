"""Starting a run in this process."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from runner.engine.context import RunContext
from runner.engine.driver import drive
from runner.engine.procedure import Procedure
from runner.engine.processes import Processes
from runner.engine.recorder import Recorder
from runner.engine.runtime import Runtime
from runner.model import events as ev
from runner.model.budget import Budget, BudgetChange
from runner.model.errors import Refused
from runner.model.version import JOURNAL_FORMAT, VERSION
from runner.service.caller import Caller
from runner.service.errors import system_errors
from runner.service.runs import power
from runner.service.runs.event_loop import wait_for
from runner.service.runs.loading import Loaded, without_secrets_in_inputs
from runner.service.runs.results import Result, publish
from runner.store.folder import RunFolder
from runner.store.home import Home
from runner.store.journal import Journal
from runner.terminal.supervisor import adopt_orphans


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
    runtime = procedure.prepare(caller.environ, home.path)
    with system_errors(), ExitStack() as stack:
        folder = home.new_run()
        stack.callback(_discard_unless_begun, home, folder)
        stack.enter_context(folder.locked())
        stack.enter_context(claimed(home, folder, procedure))
        first = _first_event(loaded, runtime, folder, reopens, carried)
        journal = stack.enter_context(closing(Journal(folder.journal, runtime.masker or None, first)))
        for event in (*procedure.first_events(), ev.BudgetSet(budget)):
            journal.append(event)
        run = stack.enter_context(open_run(caller, procedure, runtime, folder, journal))
        return wait_for(lambda: execute(caller, procedure, run), folder)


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
            roots = [(procedure.document.workspace / root).resolve() for root in procedure.watch.roots]
            writes = any(node.writes != () for node in procedure.plan.nodes)
            stack.enter_context(home.claim(folder.id, roots, writes))
        yield


@contextmanager
def open_run(
    caller: Caller, procedure: Procedure, runtime: Runtime, folder: RunFolder, journal: Journal
) -> Iterator[RunContext]:
    adopts = caller.owns_process and adopt_orphans()
    with closing(Processes(journal.state.started.id, runtime, caller.home, adopts)) as processes:
        yield RunContext(
            Recorder(folder, journal, runtime.masker, caller.listener), processes, procedure.watch
        )


async def execute(caller: Caller, procedure: Procedure, run: RunContext) -> Result:
    recorder = run.recorder
    return await drive(procedure, run, caller.server, lambda: publish(recorder.folder, recorder.journal))


def _first_event(
    loaded: Loaded, runtime: Runtime, folder: RunFolder, reopens: str | None, carried: int
) -> ev.RunStarted:
    procedure, document = loaded.procedure, loaded.procedure.document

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
    )
