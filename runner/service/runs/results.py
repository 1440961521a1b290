"""A run's result, and the files that derive from its journal."""

from dataclasses import dataclass
from pathlib import Path

from runner.engine import receipt
from runner.model.codec import Json
from runner.model.state import State
from runner.model.status import Status
from runner.service.caller import Caller
from runner.store.files import as_json, write_text
from runner.store.folder import RunFolder

RESULT_FILES = {"pipeline": "receipt.json", "formation": "gate.json", "court": "memorial.json"}


@dataclass(frozen=True)
class Result:
    """`data` is the content of the run's result file: its receipt, gate or memorial."""

    id: str
    kind: str
    status: Status
    folder: Path
    data: Json
    signal: int | None = None

    @property
    def ok(self) -> bool:
        return self.status.succeeded

    @property
    def exit_code(self) -> int:
        return 128 + self.signal if self.signal else self.status.exit_code


def result_of(folder: RunFolder, state: State) -> Result:
    match kind := state.started.kind:
        case "formation":
            from runner.formation.gate import gate

            data = gate(state, folder.evidence)
        case "court":
            from runner.court.memorial import memorial

            data = memorial(state)
        case _:
            data = receipt.receipt(state)
    signal = state.ended.signal if state.ended else None
    return Result(state.started.id, kind, Status(data["status"]), folder.path, data, signal)


def derived_files(folder: RunFolder, state: State, result: Result | None = None) -> dict[str, Json | str]:
    """By name. state.json comes last, so that once it says that a run has ended, all do."""
    result = result or result_of(folder, state)
    steps = result.data if result.kind == "pipeline" else receipt.receipt(state)
    files: dict[str, Json | str] = {"receipt.json": steps, RESULT_FILES[result.kind]: result.data}
    if state.status is not Status.RUNNING:
        files["memorial.md"] = _memorial(folder, state, {"steps": steps["steps"]} | result.data)
    return files | {"state.json": receipt.progress(state) | {"status": result.status.value}}


def publish(folder: RunFolder, state: State) -> Result:
    result = result_of(folder, state)
    if state.status is Status.RUNNING:
        (folder.path / "memorial.md").unlink(missing_ok=True)
    for name, content in derived_files(folder, state, result).items():
        write_text(folder.path / name, content if isinstance(content, str) else as_json(content))
    return result


def _memorial(folder: RunFolder, state: State, context: Json) -> str:
    from runner.engine.rendering import environment, inline, render

    package, context, notice = f"runner.{state.started.kind}", context | {"result": context}, ""
    if blob := state.started.memorial_template:
        try:
            return environment(package).from_string(folder.evidence.text(blob)).render(context)
        except Exception as error:  # a user's template can raise anything, and the run must keep its report
            notice = f"> `memorialTemplate` failed ({inline(error)}), so this is the built-in report.\n\n"
    return notice + render(package, "memorial.md.j2", **context)


def status(caller: Caller, name: str) -> Result:
    """A run's result so far."""
    folder = caller.run(name)
    return result_of(folder, folder.state())
