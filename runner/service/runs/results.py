"""A run's result, and the files that derive from its journal."""

import hashlib
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from runner.engine import receipt
from runner.engine.kind import Action, Summary
from runner.kinds import KINDS
from runner.model.codec import Json
from runner.model.coding_agents import ASK_THE_PERSON, coding_agent
from runner.model.events import Published, RunEnded
from runner.model.report import Level, Report
from runner.model.state import State
from runner.model.status import Status
from runner.model.text import encode_escaped, one_line
from runner.service.caller import Caller
from runner.store.files import as_json, write_text
from runner.store.folder import RunFolder
from runner.store.journal import Journal

_LONGEST_CAUSE = 300


class Result(Struct, frozen=True, dict=True, eq=False):
    """`data` is the content of the run's result file: its receipt, gate or memorial."""

    id: str
    kind: str
    status: Status
    folder: Path
    data: Json
    state: State
    signal: int | None = None
    for_agent: bool = False  # a coding agent reads it, and must not be told how to approve

    def __eq__(self, other: object) -> bool:
        """Two readings of one run are equal, although each has a `state` of its own."""
        return isinstance(other, Result) and (self.folder, self.data) == (other.folder, other.data)

    def __repr__(self) -> str:
        return f"Result(id={self.id!r}, kind={self.kind!r}, status={self.status!r})"

    @property
    def ok(self) -> bool:
        return self.status.succeeded

    @property
    def exit_code(self) -> int:
        return 128 + self.signal if self.signal else self.status.exit_code

    @property
    def summary(self) -> Summary:
        return KINDS[self.kind].summary(self.data)

    @property
    def actions(self) -> set[Action]:
        return KINDS[self.kind].actions(self.status)

    @cached_property
    def report(self) -> Report:
        report = KINDS[self.kind].report(self.data, self.state, RunFolder(self.folder).evidence)
        if self.for_agent and Action.APPROVE in self.actions:
            facts = tuple(fact for fact in report.facts if fact.label != "Digest")
            return replace(report, next_steps=(ASK_THE_PERSON,), facts=facts)
        return report


def result_of(folder: RunFolder, state: State, environ: Mapping[str, str] = {}) -> Result:
    """`environ` is that of whoever reads it."""
    started = state.started
    data = KINDS[started.kind].result(state, folder.evidence)
    signal = state.ended.signal if state.ended else None
    for_agent = coding_agent(environ) is not None
    return Result(
        started.id, started.kind, Status(data["status"]), folder.path, data, state, signal, for_agent
    )


def json_files(state: State, result: Result) -> dict[str, Json]:
    """The JSON files that derive from the journal, by name."""
    files = {KINDS[result.kind].result_file: result.data}
    if "receipt.json" not in files:
        files["receipt.json"] = receipt.receipt(state)
    review = result.data["verdict"] if KINDS[result.kind].has_offices else None
    ending = {"status": result.status.value, "reviewVerdict": review, "cause": _cause(result)}
    return files | {"state.json": receipt.progress(state) | ending}


def _cause(result: Result) -> str | None:
    """Why the run stands as it does, in one line for a list of runs."""
    if result.state.ended is None:
        return None
    errors = (finding.text for finding in result.report.at(Level.ERROR))
    cause = result.report.why or next(errors, None)
    if cause and result.report.failed_tests and not result.ok:
        cause = f"{result.report.failed_tests[0].title}. {cause}"
    return cause and one_line(cause, _LONGEST_CAUSE)


def publish(folder: RunFolder, journal: Journal, environ: Mapping[str, str] = {}) -> Result:
    """Write the result files. Those of a run that has ended get their digests into the journal first."""
    state = journal.state
    result = result_of(folder, state, environ)
    files = json_files(state, result)
    texts = {}
    if state.status is Status.RUNNING:
        (folder.path / "memorial.md").unlink(missing_ok=True)
    else:
        texts["memorial.md"] = _memorial(folder, state, result)
    # state.json comes last, so that once it says that a run has ended, all files do.
    texts |= {name: as_json(content) for name, content in files.items()}
    if state.ended:
        journal.append(
            Published({name: hashlib.sha256(encode_escaped(texts[name])).hexdigest() for name in texts})
        )
        journal.sync()
    for name, text in texts.items():
        write_text(folder.path / name, text)
    return result


def memorial_after(folder: RunFolder, state: State, ended: RunEnded) -> str:
    """The report that the run will have once it has ended so."""
    state = State(state.started, [*state.events[1:], ended])
    return _memorial(folder, state, result_of(folder, state))


def _memorial(folder: RunFolder, state: State, result: Result) -> str:
    from runner.engine.text_templates import environment, inline, render

    context = {"steps": receipt.steps(state)} | result.data
    context |= {"result": dict(context)}
    package, notice = f"runner.{state.started.kind}", ""
    if blob := state.started.memorial_template:
        try:
            return environment(package).from_string(folder.evidence.text(blob)).render(context)
        except Exception as error:  # a user's template can raise anything, and the run must keep its report
            notice = f"> `memorialTemplate` failed ({inline(error)}), so this is the built-in report.\n\n"
    return notice + render(
        package, "memorial.md.j2", **context, report=result.report, for_agent=result.for_agent
    )


def status(caller: Caller, name: str) -> Result:
    """A run's result so far."""
    folder = caller.run(name)
    return result_of(folder, folder.state(), caller.environ)
