"""Writing files so that no reader ever sees half of one, and removing them."""

import contextlib
import json
import os
import shutil
import stat
import threading
from pathlib import Path
from typing import Any

from runner.model.text import encode_escaped


def as_json(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"


def write_text(path: Path, text: str) -> None:
    draft = path.with_name(f".{path.name}.{os.getpid()}.{threading.get_ident()}.tmp")
    try:
        draft.write_bytes(encode_escaped(text))
        draft.replace(path)
    except OSError as error:
        draft.unlink(missing_ok=True)
        raise OSError(error.errno, error.strerror, str(path)) from error


def write_json(path: Path, value: Any) -> None:
    write_text(path, as_json(value))


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def place_for(name: str, folder: Path) -> Path:
    """An unused path below `folder` for the file `name`. The folders above it are made."""
    *parts, last = ("_up" if part == ".." else part for part in name.split("/"))
    for part in parts:  # what was saved earlier may be a link, or a file with a folder's name
        folder /= part
        while os.path.lexists(folder) and (folder.is_symlink() or not folder.is_dir()):
            folder = folder.with_name(f"{folder.name}~")
    folder.mkdir(parents=True, exist_ok=True)
    while os.path.lexists(folder / last):
        last += "~"
    return folder / last


def remove(path: Path | str) -> None:
    """Remove a file, link or folder if it exists, also where a tool made the folders read-only."""
    if os.path.islink(path) or not os.path.isdir(path):
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            os.unlink(path)
        return
    try:
        shutil.rmtree(path)
    except PermissionError:
        _make_writable(path)
        shutil.rmtree(path)


def _make_writable(folder: Path | str) -> None:
    # Only folders: a file may be a hard link, which shares its mode with the workspace's file.
    os.chmod(folder, stat.S_IRWXU)
    for entry in os.scandir(folder):
        if entry.is_dir(follow_symlinks=False):
            _make_writable(entry.path)
