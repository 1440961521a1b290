"""Running a document in a private worktree, and ending with a branch."""

import contextlib
import copy
import os
import re
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from msgspec.structs import replace

from runner.document.load import Document
from runner.document.sources import Source
from runner.engine.context import RunContext
from runner.engine.driver import RunHooks
from runner.engine.procedure import Procedure, Resume
from runner.engine.receipt import current_branch
from runner.git.command import GitError
from runner.git.queries import common_folder, resolve_commit
from runner.kinds import KINDS
from runner.model import events as ev
from runner.model.codec import Json
from runner.model.errors import Refused
from runner.model.state import State
from runner.model.status import Status
from runner.model.text import listing
from runner.service.caller import Caller
from runner.service.runs.delivery import make_branch
from runner.service.runs.loader import Loaded, load_origin
from runner.store.folder import RunFolder
from runner.store.home import Home
from runner.terminal import confinement
from runner.trees import branches
from runner.trees.backup import Backup
from runner.trees.checkout import find_checkout, refusing_git_errors, require_identity
from runner.trees.files import TreeError
from runner.trees.index import has_uncommitted_work
from runner.trees.inventory import uncommitted_files
from runner.trees.relocation import Relocation, spellings_of
from runner.trees.worktree import Worktree

_TASK_KEYS = ("task", "edict")


def in_worktree(
    caller: Caller, loaded: Loaded, branch: str | None = None, commit: str | None = None
) -> Loaded:
    """The document, set to run in a worktree of `commit` or HEAD. Refuses if no branch could follow."""
    document, environ = loaded.procedure.document, caller.environ
    if not document.has_agents:
        raise Refused(f"--worktree and --branch are for formations and courts, and this is a {document.kind}")
    checkout, head = find_checkout(document.workspace, environ)
    require_identity(checkout, environ)
    with refusing_git_errors():
        if follow_up := loaded.origin.follow_up:
            branch = follow_up.branch
        elif branch is not None:
            branches.require_free(branch, checkout, environ)
        repository = str(common_folder(checkout, environ))
        origin = replace(
            loaded.origin, worktree=ev.WorktreeOrigin(str(checkout), commit or head, branch, True, repository)
        )
        # A commit in the worktree moves HEAD, and must not move the base with it.
        if (base := document.settings.base) and re.match(r"(HEAD|@)($|[~^@])", base):
            return load_origin(caller, replace(origin, base=resolve_commit(base, checkout, environ)))
    return Loaded(loaded.procedure, origin)


class WorktreeRun(RunHooks):
    """`loaded` is the document as it applies to the user's checkout."""

    def __init__(self, home: Home, run_id: str, loaded: Loaded, environ: Mapping[str, str]) -> None:
        assert loaded.origin.worktree
        self._home, self._loaded, self._environ = home, loaded, environ
        self._origin, self._document = loaded.origin.worktree, loaded.procedure.document
        self._checkout = Path(self._origin.checkout).resolve()  # a link may lead to it by now
        self.worktree = Worktree(home, run_id)
        self._is_new = False
        self._backup: Backup | None = None

    def create(self) -> list[str]:
        """Returns warnings."""
        origin, follow_up = self._origin, self._loaded.origin.follow_up
        starts_from_checkout = follow_up.tip == follow_up.installed if follow_up else origin.makes_branch
        with ThreadPoolExecutor(1) as thread:  # in a large repository, both take a while
            has_work = starts_from_checkout and thread.submit(
                has_uncommitted_work, self._checkout, self._environ, self._home.path
            )
            warnings = self.worktree.create(self._document.workspace, origin.commit, self._environ)
        self._is_new = True
        if has_work and has_work.result():
            commit = origin.commit[:12]
            warnings.insert(0, f"Uncommitted work is not included: the run starts from the commit {commit}")
        return warnings

    @contextlib.contextmanager
    def restored(self, state: State, request: Resume) -> Iterator[None]:
        """For a resume. A worktree that was removed when its branch was made is made again from that."""
        if self.worktree.is_complete:
            yield
            return
        made = state.last(ev.BranchMade)
        if made is None:
            raise Refused(f"the worktree of run {state.started.id} has been removed, so start a new run")
        if request.start is None:
            raise Refused(
                f"run {state.started.id} has ended with the branch {made.name}. To change that work: "
                f"runner resume {state.started.id} --from modify --note 'what to change'"
            )
        branches.require_unmoved(state, self._checkout, self._environ)
        self.worktree.create(self._document.workspace, made.commit, self._environ)
        try:
            yield
        except Refused:
            self.worktree.remove()
            raise

    def compile(self) -> Procedure:
        """The document again, with its workspace and its own files in the worktree."""
        document = self._document
        if self._origin.makes_branch:
            document = document.watching_all_of(self._checkout)
        texts = {key: self.relocated(document.data[key]) for key in _TASK_KEYS if key in document.data}
        moved = replace(
            document,
            data=_with_hidden_tests_in_place(document) | texts,
            inputs={name: self.relocated(value) for name, value in document.inputs.items()},
            workspace=self.worktree.top / document.workspace.relative_to(self._checkout),
            sources=tuple(map(self._moved, document.sources)),
            memorial_template=document.memorial_template and self._moved(document.memorial_template),
            working_tree=self._origin.makes_branch,
        )
        if not moved.workspace.is_dir():
            raise Refused(f"the workspace {document.workspace} has no committed file, so a worktree lacks it")
        return KINDS[document.kind].compile(moved, self._loaded.origin)

    def environment(self) -> dict[str, str]:
        return {**self._environ, **self.worktree.variables(self._document.workspace, self._environ)}

    def relocated(self, text: str) -> str:
        """The text with the worktree's path for the checkout's, as in a pasted traceback."""
        moves = dict.fromkeys(spellings_of(self._checkout, self._environ), self.worktree.top)
        return Relocation(moves, [self._home.path]).text(text)

    def before_nodes(self, run: RunContext) -> None:
        if self._is_new:
            self.worktree.trust_index()
        has_sandbox = run.processes.runtime.sandbox is not None
        if has_sandbox and (why := confinement.unavailable()):
            run.recorder.warn(f"Roles are not confined to the worktree: {why}")
        elif has_sandbox:
            return
        self._backup = Backup.new(run.processes.folders.in_home, self._checkout, self.worktree.run_id)
        self._backup.add(uncommitted_files(self._checkout, self._environ, self._home.path))

    def after_nodes(self, run: RunContext) -> None:
        if self._backup and (changed := self._backup.changed()):
            folder = self._home.rescued / self.worktree.run_id / "checkout"
            self._backup.rescue(changed, folder)
            run.recorder.warn(
                f"You or a role changed uncommitted files in the checkout: {listing(changed, 5)}. "
                f"The versions from before the run are saved in {folder}"
            )

    def before_end(self, run: RunContext, ended: ev.RunEnded) -> ev.RunEnded:
        """Make the branch if the work passed or is held. If that fails, the run stops and can be resumed."""
        is_held = ended.status is Status.AWAITING_APPROVAL and not KINDS[self._document.kind].has_offices
        if not self._origin.makes_branch or not (ended.status.succeeded or is_held):
            return ended
        try:
            task = next(filter(None, map(self._document.data.get, _TASK_KEYS)), self._document.title)
            make_branch(run, self.worktree, task, ended, self._environ)
        except (TreeError, GitError) as error:
            reason = f"the branch could not be made: {error}. The work is in {self.worktree.top}"
            return ev.RunEnded(Status.STOPPED, reason)
        return ended

    def remove_if_delivered(self, state: State) -> None:
        is_delivered = current_branch(state) and state.status is not Status.STOPPED
        if is_delivered or not self._origin.makes_branch:
            with contextlib.suppress(TreeError):  # the result stands, and `prune` tries again
                self.worktree.remove(wait=False)

    def remove_unless_begun(self, folder: RunFolder) -> None:
        if not (folder.path / "state.json").exists():
            self.worktree.remove()

    def _moved(self, source: Source) -> Source:
        """The audit guards a document's file, and the user may edit the checkout's during the run."""
        if source.path is None or source.path.is_relative_to(self._home.path):
            return replace(source, path=None)
        if source.path.is_relative_to(self._checkout):
            return replace(source, path=self.worktree.top / source.path.relative_to(self._checkout))
        return source


def _with_hidden_tests_in_place(document: Document) -> Json:
    """They lie outside the workspace, so a relative path to them starts in the checkout."""
    data = copy.deepcopy(document.data)
    for verifier in data.get("verifiers", ()):
        tests = verifier.get("tests")
        if isinstance(tests, dict) and not tests.get("hidden", "~").startswith("~"):
            tests["hidden"] = os.path.normpath(document.workspace / tests["hidden"])
    return data
