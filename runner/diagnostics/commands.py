"""Whether a step runs one tool alone. With several, the first that fails keeps the others from running."""

import json
import os
import re
from itertools import takewhile
from pathlib import Path

from runner.languages.check_tools import CHECK_TOOLS
from runner.languages.language import ToolUse

_QUOTED_WORD = re.compile(r"""(["'])([\w$./:=@-]+)\1""")
# An escaped character, a quoted text, or a comment.
_NOT_A_SEPARATOR = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|(?<!\S)#[^\n]*""", re.DOTALL)
_GIVES_EXIT_CODE = re.compile(r"[;\n]\s*(?:test|exit|false)\b[^;&\n]*\s*\Z")
_PREPARATIONS = {"cd", "export", "set", "source", "."}
_BEFORE_THE_PROGRAM = re.compile(
    r"\w+=.*|-.*|(?:.*/)?(?:env|cross-env|exec|time|run|run-script|(?:ba|z|da)?sh|python[\d.]*"
    r"|uvx?|poetry|pipenv|pdm|hatch|node|npx|npm|pnpm|yarn|bun)"
)
_SCRIPT_RUNNERS = {"npm", "pnpm", "yarn", "bun", "node"}
_IN_OTHER_PACKAGES = re.compile(
    r"-(?:[rCFw]|ws)|--(?:recursive|prefix|dir|cwd|filter)(?:=.*)?|-*workspaces?(?:=.*)?"
)
_TASK_RUNNERS = {
    *(name for tool in CHECK_TOOLS if tool.use is ToolUse.TASKS for name in tool.commands),
    *("pre_commit", "run-s", "run-p", "npm-run-all", "concurrently"),
} - _SCRIPT_RUNNERS
_TOOLS = {name for tool in CHECK_TOOLS if tool.use is not ToolUse.TASKS for name in tool.commands}
_INSTALLED = re.compile(r"^/|(?:env|node_modules)/|(?:mvnw|gradlew)$")
_SHELL_SCRIPT = re.compile(r"#!.*\b(?:ba|z|da)?sh\b")
_STARTS_PROGRAMS = re.compile(r"\b(?:subprocess|child_process|execa|os\.system|os/exec)\b")
_DEEPEST_CALL = 10


def may_run_several_tools(script: str, folder: Path, depth: int = 0) -> bool:
    """It follows shell scripts and the scripts of a package. Any other task may run anything."""
    commands = _commands_in(script)
    while len(commands) > 1 and commands[0][0] in _PREPARATIONS:
        name, *arguments = commands.pop(0)
        if name == "cd" and arguments:
            folder /= arguments[0]
    if len(commands) != 1 or depth > _DEEPEST_CALL:
        return True
    launchers = list(takewhile(_BEFORE_THE_PROGRAM.fullmatch, commands[0]))
    words = commands[0][len(launchers) :]
    if not words:
        return True
    if _SCRIPT_RUNNERS.intersection(launchers) and "exec" not in launchers:
        if any(map(_IN_OTHER_PACKAGES.fullmatch, commands[0])):
            return True
        if called := _package_script(folder, words[0]):
            return may_run_several_tools(called, folder, depth + 1)
    if os.path.basename(words[0]) in _TOOLS:
        return False
    # The first word may be a wrapper such as `timeout`, or the value of a launcher's option.
    if _TASK_RUNNERS.intersection(map(os.path.basename, words)) or {"pdm", "hatch"}.intersection(launchers):
        return True
    return _file_runs_several_tools(words[0], folder, depth)


def _file_runs_several_tools(program: str, folder: Path, depth: int) -> bool:
    if _INSTALLED.search(program) or not os.path.isfile(folder / program):
        return False
    text = (folder / program).read_text("utf-8-sig", "replace")
    if program.endswith((".sh", ".bash")) or _SHELL_SCRIPT.match(text):
        return may_run_several_tools(text, folder, depth + 1)
    is_compiled = "\0" in text
    return not is_compiled and _STARTS_PROGRAMS.search(text) is not None


def _commands_in(script: str) -> list[list[str]]:
    """The words of each, without a last one that only gives the exit code."""
    words = _GIVES_EXIT_CODE.sub("", _NOT_A_SEPARATOR.sub(" ", _QUOTED_WORD.sub(r"\2", script)))
    return [command.split() for command in re.split(r"&&|[;\n]", words) if command.strip()]


def _package_script(folder: Path, name: str) -> str:
    """With those that run before and after it. Empty if there is none."""
    try:
        scripts = json.loads((folder / "package.json").read_bytes())["scripts"]
        return "\n".join([scripts.get(f"pre{name}", ""), scripts[name], scripts.get(f"post{name}", "")])
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return ""
