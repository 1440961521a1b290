"""How each shell is given a command: always as a script file, and stopping at the first failure."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from runner.model.errors import Refused
from runner.terminal import old_bash

_POWERSHELL = ("-NoLogo", "-NoProfile", "-ExecutionPolicy", "Bypass", "-Command")
_ARGUMENTS = {
    "bash": ("--norc", "-e", "-o", "pipefail"),  # over ssh, bash would read ~/.bashrc
    "sh": ("-e",),
    "pwsh": _POWERSHELL,
    "powershell": _POWERSHELL,
    "cmd": ("/D", "/E:ON", "/V:OFF", "/C"),
}
_POSIX_SHELLS = {"sh", "bash", "dash", "ash", "ksh", "mksh", "zsh"}
_HAVE_PIPEFAIL = {"bash", "ksh", "mksh", "zsh"}
_SUFFIXES = {"pwsh": ".ps1", "powershell": ".ps1", "cmd": ".cmd"}
# A failed program throws under these preferences, and its exit code is passed on. Without Out-Default,
# `exit` would drop a table that is still being laid out.
_POWERSHELL_CALL = (
    "$ErrorActionPreference = 'Stop'; $PSNativeCommandUseErrorActionPreference = $true; "
    "trap { if ($_.Exception.GetType().Name -eq 'NativeCommandExitException') "
    "{ exit $_.Exception.ExitCode }; break }; "
    "& 'SCRIPT' | Out-Default; exit $LASTEXITCODE"
)
# When a terminal's first process dies, the others get SIGHUP. With this trap the shell waits for its
# foreground command, which then has the whole grace period to handle TERM.
_WAIT_ON_TERM = "trap 'trap - TERM; kill -TERM $$' TERM; "


class Shell(Struct, frozen=True, dict=True):
    name: str  # a key of _ARGUMENTS, "custom", or "#!" for the program that a script names
    exe: str
    args: tuple[str, ...]
    by_default: bool = False  # the document names no shell, so a script's #! line decides

    @classmethod
    def find(cls, wanted: str | Mapping[str, Any], env: Mapping[str, str], workspace: Path) -> "Shell":
        if not isinstance(wanted, str):
            return cls("custom", _locate([wanted["exe"]], env, workspace)[1], tuple(wanted["args"]))
        usual = ["pwsh", "powershell"] if sys.platform == "win32" else ["bash", "sh"]
        name, exe = _locate(usual if wanted == "auto" else [wanted], env, workspace)
        return cls(name, exe, _ARGUMENTS[name], by_default=wanted == "auto")

    def for_command(self, cmd: str, env: Mapping[str, str], cwd: Path) -> "Shell":
        """The program that the command's #! line names, or else this shell. Raises Refused."""
        if not (self.by_default and cmd.startswith("#!")):
            return self
        try:
            words = shlex.split(cmd[2:].partition("\n")[0], comments=True)
        except ValueError as error:
            raise Refused(f"its #! line cannot be read: {error}") from None
        if words and Path(words[0]).name == "env":
            rest = words[2:] if words[1:2] == ["-S"] else words[1:]
            if rest and not rest[0].startswith("-") and "=" not in rest[0]:
                words = rest  # all that `env` would do is search the PATH
        if not words:
            return self
        if not (exe := find_program(words[0], env, cwd)):
            raise Refused(f"its #! line names {words[0]}, which was not found")
        if Path(exe).stem in ("pwsh", "powershell"):
            return Shell(Path(exe).stem, exe, _POWERSHELL)
        return replace(self, name="#!", exe=exe, args=tuple(words[1:]))

    def _reads_no_file(self, env: Mapping[str, str]) -> bool:
        return self.name == "sh" or (self.name == "bash" and not env.get("BASH_ENV"))

    def restoring(self, names: Collection[str], env: Mapping[str, str]) -> tuple[str, dict[str, str]]:
        """Commands that undo what start-up files did to these variables, and the copies that they need."""
        if self._reads_no_file(env) or not self._posix_shell():
            return "", {}
        commands, copies = [], {}
        for number, name in enumerate(sorted(names)):
            if name in env and name.isascii() and name.isidentifier():
                # A copy keeps the value out of the script and the command line: it may be a secret.
                copy = f"FORMATION_COPY_{number}"
                copies[copy] = env[name]
                commands.append(f'[ "${{{name}-}}" = "${copy}" ] || export {name}="${copy}"; unset {copy}; ')
        return "".join(commands), copies

    def _posix_shell(self) -> str | None:
        """Which one this is, also behind `env` or `busybox`."""
        names = [Path(self.exe).name]
        if names[0] in ("env", "busybox"):
            names += [Path(word).name for word in self.args]
        return next((name for name in names if name in _POSIX_SHELLS), None)

    @cached_property
    def suffix(self) -> str:
        return _SUFFIXES.get(Path(self.exe).stem.lower(), ".sh")

    def write_script(self, path: str, cmd: str, first: str = "") -> None:
        """`first` goes on the script's first line, so that line numbers stay right. Raises Refused."""
        if self.name != "custom" and self.exe in old_bash.OLD_BASHES:
            cmd = old_bash.with_stopping_tests(cmd)
        if self.name == "custom" and cmd.startswith("#!"):
            first = ""  # under `args: [-c]` the system reads that line
        if self.name == "#!" and (shell := self._posix_shell()):
            first += "set -e -o pipefail; " if shell in _HAVE_PIPEFAIL else "set -e; "
        with open(path, "wb") as file:
            file.write(self._script(first + cmd))
        if self.name == "custom":
            os.chmod(path, 0o700)  # for `args: [-c]`

    def _script(self, cmd: str) -> bytes:
        if self.name in ("pwsh", "powershell"):
            return cmd.encode("utf-8-sig")
        if self.name == "cmd":
            return f"@echo off\n{cmd}\n".replace("\n", "\r\n").encode()
        return f"{cmd}\n".encode()

    def argv(self, script: str, terminal: str | None, keep_alive: bool = False) -> list[str]:
        """The command line. `terminal` is the device that is to become the controlling one."""
        # A session's leader gets a controlling terminal by opening one, so that no code of ours has
        # to run between fork and exec. What is to stay alive gets none, and so no hang-up.
        prelude = "" if terminal is None else "trap '' HUP; " if keep_alive else f": <>{terminal}; "
        if self.name in ("bash", "sh"):
            return [self.exe, *self.args, "-c", f'{prelude}{_WAIT_ON_TERM}. "$0"', script]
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
