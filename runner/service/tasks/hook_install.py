"""`runner init --hook`: adding the hook to an agent's settings, or to git's pre-push script."""

import json
import os
import re
import shlex
import shutil
from pathlib import Path

from runner.git.command import git
from runner.git.queries import is_top, top_of
from runner.model.codec import Json
from runner.model.errors import Refused
from runner.service.caller import Caller
from runner.service.errors import system_errors
from runner.store.files import as_json, write_text
from runner.trees.checkout import POLICY, folders_up_to, refusing_git_errors

PROGRAMS = ("claude", "codex", "pre-push")
# Both programs silently let the agent stop when a hook times out, so the hook gives up before they do.
HOOK_TIMEOUT = 3600

_SETTINGS = {"claude": ".claude/settings.json", "codex": ".codex/hooks.json"}
_OUR_COMMAND = re.compile(r"\brunner\b.* hook\b")
_SHELL_SCRIPT = re.compile(r"#!.*\b(ba|da|z|k)?sh\b")
_CODEX_TRUST = (
    "Codex ignores the hook, silently, until you trust this project and approve the hook: "
    "start codex here, and type /hooks."
)
# Git writes the pushed refs to standard input. The rest of the script must still be able to read them.
_PRE_PUSH = """\
# formation-runner: gate what is pushed.
pushed_refs=$(cat)
printf '%s\\n' "$pushed_refs" | {command} || exit
[ -z "$pushed_refs" ] || exec <<PUSHED_REFS
$pushed_refs
PUSHED_REFS
"""


def install_hook(caller: Caller, program: str) -> list[str]:
    """Returns the lines to show. All that the file already holds stays."""
    top = top_of(caller.directory)
    if not is_top(top):
        raise Refused(f"the hook judges a change in git, and {top} is not in a repository. Fix: git init")
    project = next((each for each in folders_up_to(top, caller.directory) if (each / POLICY).exists()), top)
    with system_errors(), refusing_git_errors():
        if program == "pre-push":
            hook = git(top, caller.environ, "rev-parse", "--git-path", "hooks/pre-push").removesuffix("\n")
            path = top / hook
            changed = _add_to_script(path, project.relative_to(top))
        else:
            path = project / _SETTINGS[program]
            changed = _add_to_settings(path)
    name = os.path.relpath(path, caller.directory)
    lines = [f"Added the hook to {name}" if changed else f"{name} has the hook already"]
    if program == "codex":
        lines.append(_CODEX_TRUST)
    if not shutil.which("runner", path=caller.environ.get("PATH")):
        lines.append("`runner` is not on PATH, so the hook cannot start. Install it with `uv tool install`.")
    return lines


def _add_to_settings(path: Path) -> bool:
    settings = _read_settings(path)
    changed = False
    # SessionStart notes where the base is, so that commits made on it during the session are judged too.
    for event in ("SessionStart", "Stop"):
        try:
            groups = settings.setdefault("hooks", {}).setdefault(event, [])
            commands = [hook.get("command", "") for group in groups for hook in group.get("hooks", [])]
            if not any(map(_OUR_COMMAND.search, commands)):
                groups.append(
                    {"hooks": [{"type": "command", "command": "runner hook", "timeout": HOOK_TIMEOUT}]}
                )
                changed = True
        except (AttributeError, TypeError):
            raise Refused(f"{path}: `hooks.{event}` is not a list of hooks, so nothing was changed") from None
    if changed:
        _replace(path, as_json(settings))
    return changed


def _read_settings(path: Path) -> Json:
    try:
        settings = json.loads((path.exists() and path.read_bytes().strip()) or "{}")
    except ValueError as error:
        raise Refused(f"{path} is not valid JSON ({error}), so nothing was changed") from None
    if not isinstance(settings, dict):
        raise Refused(f"{path} does not hold a JSON object, so nothing was changed")
    return settings


def _add_to_script(path: Path, project: Path) -> bool:
    folder = f" -C {shlex.quote(project.as_posix())}" if project.parts else ""
    command = f"runner{folder} hook --pre-push"
    script = os.fsdecode(path.read_bytes()) if path.exists() else "#!/bin/sh\n"
    if command in script:
        return False
    if not script.startswith("#!") and "\0" not in script:
        script = f"#!/bin/sh\n{script}"
    first_line, _, rest = script.partition("\n")
    if not _SHELL_SCRIPT.match(first_line):
        raise Refused(f"{path} is not a shell script. Make it run this, with its standard input: {command}")
    if path.exists() and not os.access(path, os.X_OK):
        raise Refused(f"{path} is switched off, and adding to it would switch it on. Remove it, or: chmod +x")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(mode=0o755)
    # Ours goes first, since the script may end with `exit` or `exec`.
    path.write_bytes(os.fsencode(f"{first_line}\n{_PRE_PUSH.format(command=command)}{rest}"))
    return True


def _replace(path: Path, text: str) -> None:
    """A link stays a link, and the file keeps its mode."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    mode = path.stat().st_mode
    write_text(path, text)
    path.chmod(mode)
