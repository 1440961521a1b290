"""The drawer that a card opens: an office's or role's documents, and the questions put to it."""

from msgspec import Struct

from runner.engine import receipt
from runner.model.codec import Json
from runner.model.roster import OFFICES, Office
from runner.panel.context import LoadedRun, PanelContext
from runner.panel.log_views import AMONG_OTHERS, LogView, end_of
from runner.panel.questions import PendingQuestion
from runner.service.runs.ask import questions
from runner.service.runs.office_documents import ALL, OfficeDocument, documents_of, owner, resolve_scope


class Drawer(Struct, frozen=True):
    scope: str
    office: Office | None
    documents: list[tuple[OfficeDocument, LogView | None]]
    questions: list[Json]
    pending: PendingQuestion | None


def open_drawer(panel: PanelContext, run: LoadedRun, name: str) -> Drawer:
    state = run.state
    scope = resolve_scope(state, name)
    documents = [(each, _log_of(run, each)) for each in documents_of(state, scope)]
    for step in receipt.steps(state):
        if step["status"] == "running" and scope in (ALL, owner(state.nodes[step["node"]])):
            document = OfficeDocument(f"{step['node']}: {step['log']} (running)", "", log=step["log"])
            documents.append((document, end_of(run, step["log"], AMONG_OTHERS, is_live=True)))
    return Drawer(
        scope,
        OFFICES.get(scope) if run.kind.has_offices else None,
        documents,
        [each for each in questions(run.folder) if scope in (ALL, each["office"])],
        panel.pending_questions.pending(run.folder.id, scope),
    )


def _log_of(run: LoadedRun, document: OfficeDocument) -> LogView | None:
    if document.log is None:
        return None
    if document.superseded:  # release 0.1.0 let a later attempt overwrite the file
        text = document.text[-AMONG_OTHERS.bytes :]
        return LogView(document.log, text, is_whole=text == document.text)
    return end_of(run, document.log, AMONG_OTHERS)
