"""Answers Claude Code's requests for permission to edit a file. Claude Code runs this module as a hook.

Even in `acceptEdits` mode it asks before it edits files such as `.npmrc` or `.vscode/settings.json`, and
with nobody to answer, the edit is refused.
"""

import json
import sys
from pathlib import Path

from runner.agents.permissions import may_write, real_path
from runner.model.codec import Json
from runner.model.globs import Scope, is_git_metadata


def hook_command(scope: Scope, workspace: Path, scratch: Path) -> list[str]:
    rights = [scope.writes, scope.protect, list(scope.pinned), str(workspace), str(scratch)]
    return [sys.executable, "-P", "-m", "formation_runner", __name__, json.dumps(rights)]


def _decision(path: str, scope: Scope, workspace: Path, scratch: Path) -> Json:
    if is_git_metadata(real_path(workspace, path).as_posix()):
        return {"behavior": "deny", "message": f"{path} is one of git's own files. Use a git command."}
    if not may_write(path, scope, workspace, scratch):
        return {"behavior": "deny", "message": f"Your role may not write {path}."}
    return {"behavior": "allow"}


def main() -> None:
    writes, protect, pinned, workspace, scratch = json.loads(sys.argv[1])
    scope = Scope(None if writes is None else tuple(writes), protect, pinned)
    arguments = json.load(sys.stdin.buffer)["tool_input"]
    path = arguments.get("file_path") or arguments["notebook_path"]
    decision = _decision(path, scope, Path(workspace), Path(scratch))
    print(json.dumps({"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": decision}}))


if __name__ == "__main__":
    main()
