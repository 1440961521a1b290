"""The environment that a run was started with, so that a resume from elsewhere can say what differs.

Only digests are kept, and only in the run's private folder, since any value may be a secret.
"""

import hashlib
import os
import re
from collections.abc import Mapping
from pathlib import Path

from runner.store.files import read_json, write_json
from runner.store.home import Home

# These differ between any two terminals, or are set by the runner itself.
_INCIDENTAL = re.compile(
    r"_|PWD|OLDPWD|SHLVL|COLUMNS|LINES|COLORTERM|GPG_TTY|SSH_(TTY|CLIENT|CONNECTION)|STY|WINDOWID?"
    r"|(TERM|TMUX|ITERM|KITTY|WEZTERM|ALACRITTY|KONSOLE|GNOME_TERMINAL|VSCODE|WT|XDG_SESSION)(_.*)?"
    r"|FORMATION_(HOME|DOOR)"
)


def record(home: Home, run_id: str, environ: Mapping[str, str]) -> None:
    home.make(home.private(run_id))
    write_json(_path(home, run_id), _digests(run_id, environ))


def differences(home: Home, run_id: str, environ: Mapping[str, str]) -> list[str] | None:
    """The variables that `environ` adds, lacks or sets to another value. None if there is no record."""
    try:
        before = dict(read_json(_path(home, run_id)))
    except (OSError, ValueError, TypeError):
        return None
    now = _digests(run_id, environ)
    return sorted(name for name in before | now if before.get(name) != now.get(name))


def _path(home: Home, run_id: str) -> Path:
    return home.private(run_id) / "environment.json"


def _digests(run_id: str, environ: Mapping[str, str]) -> dict[str, str]:
    return {
        name: hashlib.sha256(os.fsencode(f"{run_id}={value}")).hexdigest()
        for name, value in environ.items()
        if not _INCIDENTAL.fullmatch(name)
    }
