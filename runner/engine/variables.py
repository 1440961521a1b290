"""`$FORMATION_ENV`: variables that a step sets for later steps."""

import hashlib
import json
import os
from pathlib import Path

from runner.document.inputs import MAX_BYTES, fill_variables
from runner.engine.environment import RESERVED_VARIABLES
from runner.engine.processes import Processes
from runner.engine.recorder import Recorder
from runner.model.step import Step
from runner.model.variables import VariablesSet
from runner.store.files import write_text

MAX_FILE_BYTES = 1 << 20


class BadVariables(Exception):
    """The message is the reason why the step fails. It never holds a value."""


def read_variables(path: Path) -> dict[str, str]:
    """`NAME=value` lines, or `NAME<<END`, the value's lines and `END`, as in GitHub Actions."""
    if not os.path.isfile(path):
        return {}
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise BadVariables(f"$FORMATION_ENV cannot be read: {error.strerror}") from None
    if len(data) > MAX_FILE_BYTES:
        raise BadVariables(f"$FORMATION_ENV is past the limit of {MAX_FILE_BYTES >> 20} MiB")
    text = os.fsdecode(data).removeprefix("\ufeff").replace("\r\n", "\n")
    variables = {}
    lines = enumerate(text.split("\n"), 1)
    for number, line in lines:
        where = f"line {number} of $FORMATION_ENV"
        if not line.strip() or line.startswith("#"):
            continue
        name, separator, value = line.partition("=")
        if "<<" in name:
            name, separator, end = line.partition("<<")
            body = []
            for _, following in lines:
                if following == end:
                    break
                body.append(following)
            else:
                raise BadVariables(f"the value that starts on {where} has no closing line")
            value = "\n".join(body)
        if not separator or name.split() != [name] or "\0" in name + value:
            raise BadVariables(f"{where} is not NAME=value")
        if name in RESERVED_VARIABLES:
            raise BadVariables(f"{where} sets {name}, which only the runner may set")
        if len(os.fsencode(value)) > MAX_BYTES:
            raise BadVariables(f"the value on {where} is past the limit of {MAX_BYTES:,} bytes")
        variables[name] = value
    return variables


class SharedVariables:
    """The variables that pass from one node to the next: in a pipeline, and between stages.

    For a resume they are saved in the run's private folder. A secret is saved as the name of the
    variable that it came from. If there is none, nothing is saved, and the step must run again.
    """

    def __init__(self, recorder: Recorder, processes: Processes) -> None:
        self._recorder = recorder
        self._environment = processes.runtime.environment
        self._folder = processes.private / "variables"
        self._values: dict[str, dict[str, str] | None] = {}  # by digest

    def record(self, node: str, step: Step, variables: dict[str, str]) -> None:
        saved = {name: self._without_secrets(name, value) for name, value in variables.items()}
        # The salt keeps anyone from guessing a value from the digest in the journal.
        text = json.dumps({"salt": os.urandom(16).hex(), "values": saved})
        digest = hashlib.sha256(text.encode()).hexdigest()
        if None not in saved.values():
            self._folder.mkdir(mode=0o700, exist_ok=True)
            write_text(self._folder / digest, text)
        self._values[digest] = variables
        self._recorder.record(VariablesSet(node, step.index, tuple(variables), digest))

    def before(self, step: Step) -> dict[str, str]:
        """What the steps before this one have set."""
        variables: dict[str, str] = {}
        for event in self._current():
            if event.index < step.index:
                if (values := self._load(event.digest)) is None:
                    raise BadVariables(
                        f"{event.node} set {', '.join(event.names)}, but the values were not kept for a "
                        f"resume. Resume with --from {event.node}"
                    )
                variables |= values
        return variables

    def lost(self) -> set[int]:
        """The steps whose variables a resume cannot restore."""
        return {event.index for event in self._current() if self._load(event.digest) is None}

    def _current(self) -> list[VariablesSet]:
        state = self._recorder.state
        nodes = {event.node for event in state.all(VariablesSet)} & state.current.keys()
        events = (event for node in nodes for event in state.current[node].all(VariablesSet))
        return sorted(events, key=lambda event: event.index)

    def _without_secrets(self, name: str, value: str) -> str | None:
        known = self._environment.secret_variables
        if self._environment.is_secret(name, value) and value not in known.values():
            return None
        for source in sorted(known, key=lambda each: -len(known[each])):
            value = value.replace(known[source], f"\0{source}\0")
        return value if self._recorder.masker(value) == value else None

    def _load(self, digest: str) -> dict[str, str] | None:
        if digest not in self._values:
            self._values[digest] = self._read(digest)
        return self._values[digest]

    def _read(self, digest: str) -> dict[str, str] | None:
        try:
            data = (self._folder / digest).read_bytes()
        except OSError:
            return None
        if hashlib.sha256(data).hexdigest() != digest:
            return None
        saved, known = json.loads(data)["values"], self._environment.secret_variables
        if any(source not in known for value in saved.values() for source in value.split("\0")[1::2]):
            return None
        return {name: fill_variables(value, known) for name, value in saved.items()}
