"""Starting a run from a document that arrives as data, not as a file."""

import json
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from runner.document.sources import BUILTIN
from runner.model.codec import Json
from runner.model.errors import Refused
from runner.model.events import Origin
from runner.model.text import one_line
from runner.service.caller import Caller
from runner.service.runs import power
from runner.service.runs.background import detach_apply
from runner.service.runs.kept_documents import discarded_if_refused, keep_document
from runner.service.runs.loader import read_document
from runner.store.files import read_json


class Submission(Struct, frozen=True):
    kind: str
    file: str | None = None
    keys: Json = {}  # the document, or with `file`, what is laid over that
    inputs: Mapping[str, str] = {}
    agent: str | None = None  # replaces the document's
    default_agent: str | None = None  # for a document that names none


def submit(caller: Caller, submission: Submission) -> str:
    """Start the run in the background, and return its id."""
    power.admit(caller, submission.kind)
    if not submission.keys:
        if submission.file is None:
            raise Refused(f"give a {submission.kind}'s keys, or `file`")
        return _start(caller, submission, submission.file)
    source = keep_document(
        caller, f"{submission.kind}.json", json.dumps(_as_document(caller, submission), indent=2)
    )
    with discarded_if_refused(caller, source):
        return _start(caller, submission, source)


def began(caller: Caller, submission: Submission, run: str) -> bool:
    """Whether the run began with all that the submission gives, so that none of it would be ignored."""
    origin = caller.run(run).state().started.origin
    if submission.agent not in (None, origin.agent) or submission.inputs.items() - origin.inputs.items():
        return False
    if not submission.keys:
        return submission.file in (None, origin.source)
    try:
        kept = read_json(Path(origin.directory, origin.source))
    except (OSError, ValueError):
        return False  # a built-in or YAML, and so not a document that came as keys
    return bool(kept == _as_document(caller, submission))


def _start(caller: Caller, submission: Submission, source: str) -> str:
    origin = Origin(str(caller.directory), source, dict(submission.inputs))
    document = read_document(caller, origin, need_inputs=True)
    if document.kind != submission.kind:
        raise Refused(f"this document is a {document.kind}, and a {submission.kind} was expected")
    needs_no_default = not document.has_agents or "agent" in document.tree.entries
    agent = submission.agent or (None if needs_no_default else submission.default_agent)
    return detach_apply(caller, replace(origin, agent=agent), None)


def _as_document(caller: Caller, submission: Submission) -> Json:
    keys = dict(submission.keys)
    if submission.file is not None:
        if "extends" in keys:
            raise Refused("give `file` or `extends`, not both")
        keys["extends"] = submission.file
    # These two are relative to the document's file, and the caller cannot know where that will be.
    for key in ("extends", "memorialTemplate"):
        if isinstance(name := keys.get(key), str) and not name.startswith(BUILTIN):
            keys[key] = str(caller.directory / name)
    task = keys.get("edict") or keys.get("task")
    if isinstance(task, str) and task.strip() and "${{" not in task and "extends" not in keys:
        keys.setdefault("title", one_line(task, 80))
    return keys
