"""Starting a run in this process."""

import asyncio
import shutil
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from typing import Any, TypeVar

from runner.engine.driver import drive
from runner.engine.procedure import Procedure
from runner.engine.run import Run
from runner.engine.runtime import Runtime
from runner.model import events as ev
from runner.model.budget import Budget, BudgetChange
from runner.model.errors import Refused
from runner.model.version import FORMAT_VERSION, VERSION
from runner.service.caller import Caller
from runner.service.errors import system_errors
from runner.service.runs import power
from runner.service.runs.loading import Loaded, without_secrets_in_inputs
from runner.service.runs.results import Result, publish
from runner.store.folder import RunFolder
from runner.store.home import Home
from runner.store.journal import Journal
from runner.terminal.supervisor import adopt_orphans

T = TypeVar("T")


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
    runtime = Runtime(procedure, caller.environ, home.path)
    with system_errors(), ExitStack() as stack:
        folder = home.new_run()
        stack.callback(_discard_unless_begun, home, folder)
        stack.enter_context(folder.locked())
        stack.enter_context(claimed(home, folder, procedure))
        first = _first_event(loaded, runtime, folder, reopens, carried)
        journal = stack.enter_context(closing(Journal(folder.journal, runtime.masker or None, first)))
        for event in (*procedure.opening(), ev.BudgetSet(budget)):
            journal.append(event)
        run = stack.enter_context(open_run(caller, procedure, runtime, folder, journal))
        return wait_for(lambda: execute(caller, run), folder)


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


def open_run(
    caller: Caller, procedure: Procedure, runtime: Runtime, folder: RunFolder, journal: Journal
) -> closing[Run]:
    adopts = caller.owns_process and adopt_orphans()
    return closing(Run(procedure, runtime, caller.home, folder, journal, caller.listener, adopts))


async def execute(caller: Caller, run: Run) -> Result:
    return await drive(run, caller.door, lambda: publish(run.folder, run.state))


def wait_for(work: Callable[[], Coroutine[Any, Any, T]], folder: RunFolder | None = None) -> T:
    """Run `work` in an event loop of its own: in another thread, if this one has a loop already.

    No signal reaches that thread, so Ctrl-C is passed on as a request to the run in `folder`.
    """
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(1) as thread:
            try:
                return thread.submit(lambda: asyncio.run(work())).result()
            except KeyboardInterrupt:
                if folder:
                    folder.request({"action": "stop", "reason": "the runner got SIGINT"})
                raise
    return asyncio.run(work())


def _first_event(
    loaded: Loaded, runtime: Runtime, folder: RunFolder, reopens: str | None, carried: int
) -> ev.RunStarted:
    procedure, document = loaded.procedure, loaded.procedure.document

    def keep(text: str) -> str:
        return folder.evidence.put([runtime.masker(text)])

    return ev.RunStarted(
        format_version=FORMAT_VERSION,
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
