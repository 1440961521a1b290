"""Documents that have no file of the user's. A resume reads a document again, so each is kept in the home."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from runner.model.errors import Refused
from runner.service.caller import Caller
from runner.service.errors import system_errors
from runner.store.files import write_text


def keep_document(caller: Caller, name: str, text: str) -> str:
    """Returns its path. `prune` removes it with its run."""
    home = caller.home
    with system_errors():
        path = home.make(home.path / "documents" / os.urandom(8).hex()) / name
        write_text(path, text)
    return str(path)


def discard_document(caller: Caller, source: str) -> None:
    """Does nothing unless `keep_document` wrote it."""
    folder = Path(source).parent
    if folder.parent == caller.home.path / "documents":
        shutil.rmtree(folder, ignore_errors=True)


@contextlib.contextmanager
def discarded_if_refused(caller: Caller, source: str) -> Iterator[None]:
    try:
        yield
    except Refused:
        discard_document(caller, source)
        raise
