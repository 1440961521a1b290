"""Writing files so that no reader ever sees half of one."""

import json
import os
import threading
from pathlib import Path
from typing import Any


def as_bytes(text: str) -> bytes:
    # A file name that is not UTF-8 arrives as lone surrogates. Their escapes are also valid JSON.
    return text.encode("utf-8", "backslashreplace")


def as_json(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"


def write_text(path: Path, text: str) -> None:
    draft = path.with_name(f".{path.name}.{os.getpid()}.{threading.get_ident()}.tmp")
    try:
        draft.write_bytes(as_bytes(text))
        draft.replace(path)
    except OSError as error:
        draft.unlink(missing_ok=True)
        raise OSError(error.errno, error.strerror, str(path)) from error


def write_json(path: Path, value: Any) -> None:
    write_text(path, as_json(value))


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())
