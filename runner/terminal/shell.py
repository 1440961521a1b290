"""How each shell is given a command: always as a script file, and stopping at the first failure."""

import os
import re
import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from runner.model.errors import Refused

_POWERSHELL = ("-NoLogo", "-NoProfile", "-ExecutionPolicy", "Bypass", "-Command")
_ARGUMENTS = {
    "bash": ("--norc", "-e", "-o", "pipefail"),  # over ssh, bash would read ~/.bashrc
    "sh": ("-e",),
    "pwsh": _POWERSHELL,
    "powershell": _POWERSHELL,
    "cmd": ("/D", "/E:ON", "/V:OFF", "/C"),
}
_SUFFIXES = {"pwsh": ".ps1", "powershell": ".ps1", "cmd": ".cmd"}
# A failed program throws under these preferences, and its exit code is passed on. Without Out-Default,
# `exit` would drop a table that is still being laid out.
_POWERSHELL_CALL = (
    "$ErrorActionPreference = 'Stop'; $PSNativeCommandUseErrorActionPreference = $true; "
    "trap { if ($_.Exception.GetType().Name -eq 'NativeCommandExitException') "
    "{ exit $_.Exception.ExitCode }; break }; "
    "& 'SCRIPT' | Out-Default; exit $LASTEXITCODE"
)
# When a terminal's first process dies, the others are hung up on. With this trap the shell outlasts
# its foreground command, which so keeps the grace to handle TERM.
_OUTLAST = "trap 'trap - TERM; kill -TERM $$' TERM; "


@dataclass(frozen=True)
class Shell:
    name: str  # a key of _ARGUMENTS, or "custom"
    exe: str
    args: tuple[str, ...]

    @classmethod
    def find(cls, wanted: str | Mapping[str, Any], env: Mapping[str, str], workspace: Path) -> "Shell":
        if not isinstance(wanted, str):
            return cls("custom", _locate([wanted["exe"]], env, workspace)[1], tuple(wanted["args"]))
        usual = ["pwsh", "powershell"] if sys.platform == "win32" else ["bash", "sh"]
        name, exe = _locate(usual if wanted == "auto" else [wanted], env, workspace)
        return cls(name, exe, _ARGUMENTS[name])

    @property
    def suffix(self) -> str:
        return _SUFFIXES.get(Path(self.exe).stem.lower(), ".sh")

    def write_script(self, path: Path, cmd: str) -> None:
        path.write_bytes(self._script(cmd))
        if self.name == "custom":
            path.chmod(0o700)  # for `args: [-c]`

    def _script(self, cmd: str) -> bytes:
        if self.name in ("pwsh", "powershell"):
            return cmd.encode("utf-8-sig")
        if self.name == "cmd":
            return f"@echo off\n{cmd}\n".replace("\n", "\r\n").encode()
        return f"{cmd}\n".encode()

    def argv(self, script: str, terminal: str | None, keep_alive: bool) -> list[str]:
        """The command line. `terminal` is the device that is to become the controlling one."""
        # A session's leader gets a controlling terminal by opening one, so that no code of ours has
        # to run between fork and exec. What is to stay alive gets none, and so no hang-up.
        prelude = "" if terminal is None else "trap '' HUP; " if keep_alive else f": <>{terminal}; "
        if self.name in ("bash", "sh"):
            return [self.exe, *self.args, "-c", f'{prelude}{_OUTLAST}. "$0"', script]
        if self.name in ("pwsh", "powershell"):
            script = _POWERSHELL_CALL.replace("SCRIPT", re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", script))
        direct = [self.exe, *self.args, script]
        return ["/bin/sh", "-c", f'{prelude}exec "$@"', "sh", *direct] if prelude else direct


def find_program(name: str, env: Mapping[str, str], workspace: Path) -> str | None:
    """Where `name` is: on the PATH of `env`, or relative to the workspace if it has a folder in it."""
    found = shutil.which(workspace / name if os.path.dirname(name) else name, path=env.get("PATH"))
    return os.path.abspath(found) if found else None


def _locate(names: list[str], env: Mapping[str, str], workspace: Path) -> tuple[str, str]:
    for name in names:
        if found := find_program(name, env, workspace):
            return name, found
    raise Refused(f"the shell {' or '.join(names)} was not found. Install it, or change `shell`.")
