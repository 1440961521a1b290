"""Finding the project's policy."""

from pathlib import Path

from msgspec.structs import replace

from runner.document.load import Document
from runner.model.errors import Refused
from runner.model.events import Origin
from runner.service.caller import Caller
from runner.service.runs.kept_documents import keep_document
from runner.service.runs.loader import read_document
from runner.service.setup import scaffold
from runner.trees.checkout import POLICY, folders_up_to, is_in_commit

_NO_TESTS = f"""\
no {POLICY} is committed, and no tests were found, so nothing could judge the work. Write this \
to {POLICY} with your own commands, and commit it:

    extends: builtin:pull-request
    verifiers:
      - {{name: tests, steps: [make test]}}
      - {{name: lint, steps: [make lint]}}"""


def read_policy(caller: Caller, origin: Origin) -> Document:
    document = read_document(caller, origin)
    if document.kind != "formation":
        raise Refused(f"{origin.source} is a {document.kind}, and the project's policy must be a formation")
    return document


def policy_in_commit(caller: Caller, top: Path, commit: str) -> Origin | None:
    """The nearest one, from the caller's folder up to the top."""
    for folder in folders_up_to(top, caller.directory):
        if is_in_commit(folder / POLICY, top, commit, caller.environ):
            return Origin(str(folder), POLICY, policy_commit=commit)
    return None


def policy_on_disk(caller: Caller, top: Path) -> Origin | None:
    for folder in folders_up_to(top, caller.directory):
        if (folder / POLICY).exists():
            return Origin(str(folder), POLICY)
    return None


def detected_policy(caller: Caller, top: Path) -> Origin:
    """What `runner init` would write, for the nearest folder that has tests."""
    for folder in folders_up_to(top, caller.directory):
        if text := scaffold.detected_policy(replace(caller, directory=folder)):
            return Origin(str(folder), keep_document(caller, POLICY, text))
    raise Refused(_NO_TESTS)
