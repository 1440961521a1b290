"""Saving what only a run still has a copy of, before the run is removed."""

import contextlib
import hashlib
import os
import shutil
import stat
from collections.abc import Iterable, Mapping
from pathlib import Path

from runner.audit.changes import Difference, content_of, digest_of, is_file_or_link, mode_of
from runner.audit.ledger import Ledger
from runner.audit.originals import NotKept, Originals
from runner.git.command import GitError, git
from runner.model.state import State
from runner.store.files import place_for

_HASH_BY_LENGTH = {40: "sha1", 64: "sha256"}  # of an object's id in git


def rescue_replaced_files(
    ledger: Ledger,
    state: State,
    unrecorded: Iterable[Difference],
    environ: Mapping[str, str],
    destination: Path,
) -> int:
    """Write out the user's files that were replaced or removed, and are neither in git nor in the workspace.

    Returns how many there were.
    """
    replaced: dict[str, tuple[str, str]] = {}  # by content: a name and a version
    names_of: dict[str, set[str]] = {}  # by content: where it has been
    written_by_run = set()
    recorded = ((each.audited, change) for each in ledger.history(state) for change in each.changes)
    for audited, (name, before, after) in (*recorded, *((False, change) for change in unrecorded)):
        if before and is_file_or_link(before) and (name, before) not in written_by_run:
            replaced.setdefault(digest_of(before), (name, before))
        if audited:
            written_by_run.add((name, after))
        for version in filter(None, (before, after)):
            names_of.setdefault(content_of(version), set()).add(name)
    if not replaced:
        return 0

    workspace, originals = Path(state.workspace), ledger.originals()
    path_of = ledger.scanner(workspace, environ, originals).path_of
    blobs = _committed_blobs(ledger, workspace, environ)
    count = 0
    for digest, (name, version) in replaced.items():
        if name.endswith(".git/config") and path_of(name).exists():
            continue  # installers add a setting or two, and the old file is of no use to anyone
        with contextlib.suppress(NotKept):
            in_workspace = any(
                _holds(path_of(each), digest, originals) for each in names_of[content_of(version)]
            )
            if not (in_workspace or _is_among(blobs, digest, originals)):
                _write(version, originals, place_for(name, destination))
                count += 1
    return count


def rescue_backups(ledger: Ledger, destination: Path) -> int:
    """Move out what `undo` and restores set aside. Returns the number of files."""
    count = sum(
        len(files) + len(_links(parent, folders)) for parent, folders, files in os.walk(ledger.backups)
    )
    if count:
        shutil.move(ledger.backups, place_for(destination.name, destination.parent))
    return count


def _links(parent: str, names: list[str]) -> list[str]:
    return [name for name in names if os.path.islink(os.path.join(parent, name))]


def _holds(path: Path, digest: str, originals: Originals) -> bool:
    if os.path.islink(path):
        return hashlib.sha256(os.fsencode(os.readlink(path))).hexdigest() == digest
    return os.path.isfile(path) and originals.matches(digest, path)


def _committed_blobs(ledger: Ledger, workspace: Path, environ: Mapping[str, str]) -> set[str]:
    """The ids of the files in each commit that the run saw as a HEAD."""
    blobs: set[str] = set()
    for name, version in set(ledger.all_versions()):
        top, is_head, _ = f"./{name}".rpartition("/.git/HEAD")
        if is_head and (common := ledger.rules.repositories.get(os.path.normpath(top))):
            # Asked of git's own folder, which outlives a worktree.
            folder = Path(os.path.normpath(workspace / common))
            with contextlib.suppress(GitError):
                arguments = ("ls-tree", "-r", "-z", "--full-tree", digest_of(version))
                listed = git(folder, environ, *arguments, variables={"GIT_DIR": str(folder)})
                blobs.update(entry.split(None, 3)[2] for entry in listed.split("\0")[:-1])
    return blobs


def _is_among(blobs: set[str], digest: str, originals: Originals) -> bool:
    if not blobs:
        return False
    blob = hashlib.new(_HASH_BY_LENGTH[len(next(iter(blobs)))], b"blob %d\0" % originals.size(digest))
    for piece in originals.read(digest):
        blob.update(piece)
    return blob.hexdigest() in blobs


def _write(version: str, originals: Originals, path: Path) -> None:
    content = originals.read(digest_of(version))
    if stat.S_ISLNK(mode_of(version)):
        path.symlink_to(os.fsdecode(b"".join(content)))
    else:
        with path.open("xb") as file:
            file.writelines(content)
        path.chmod(stat.S_IMODE(mode_of(version)))
