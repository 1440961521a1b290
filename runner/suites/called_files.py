"""The scripts, task files and named settings that a step's command reaches.

A file that a command only looks at, as in `mypy shop.py`, must not be among them: with its old version in
place, the old check would not see the change.
"""

import fnmatch
import os
import posixpath
import re
from collections.abc import Callable, Collection, Iterator

from runner.languages import is_source
from runner.languages.check_tools import CHECK_TOOLS, part_for
from runner.languages.language import ToolUse

_SCRIPT_SUFFIXES = ("", ".sh", ".bash", ".zsh", ".ps1", ".awk", ".mk", ".make", ".just")
# Other source that a step starts may be the product itself, so its path must say that it is a tool.
_TOOL_NAME = re.compile(
    r"(?<![a-z])(?:scripts?|tools?|ci|hack|dev|tasks?|build|run)(?![a-z])"
    r"|check|lint|verif|valid|audit|cover|style|format",
    re.IGNORECASE,
)
_SETTINGS_NAME = re.compile(r"\.(?:toml|ini|cfg|conf|jsonc?|ya?ml|xml|neon)$|rc$|rc\.|config", re.IGNORECASE)

_COMMENT = re.compile(r"^[ \t]*#.*", re.MULTILINE)
_MAKE_VARIABLE = re.compile(r"\$[({](\w+)[)}]")
_END_OF_COMMAND = re.compile(r"[\n;&|()`{}]")
_WORD = re.compile(r"[^\s\"',<>\[\]\\=]+=?|=")
# A word after which a program is named. Options between the two are passed over.
_LAUNCHER = re.compile(
    r"(?:.*/)?(?:(?:ba|z|da|k)?sh|pwsh|python[\d.]*|node|tsx|ts-node|zx|bun|deno|ruby|perl|php|awk|make|just)"
    r"|run|exec|env|source|\.|-?include|import|time|nice|xargs|if|then|else|elif|while|do|in|!|-"
    r"|\$.*|.*[:=]|\d+[smh]?|pipefail|"
)
_SETTINGS_OPTION = re.compile(r"-[cp]|--(?:[\w-]*config[\w-]*|rcfile|project|settings[\w-]*|ignore-path)=?")
_FOLDER_OPTION = re.compile(r"cd|pushd|-C|--(?:prefix|dir|directory|cwd|project)=?")


def may_be_called(path: str) -> bool:
    return _is_script(path) or _SETTINGS_NAME.search(posixpath.basename(path)) is not None


def _is_script(path: str) -> bool:
    if posixpath.splitext(path)[1] in _SCRIPT_SUFFIXES:
        return True
    return is_source(path) and _TOOL_NAME.search(path) is not None


class Calls:
    """Of one command in one tree. `read` gives no text for a file that the tree lacks."""

    def __init__(self, command: str, cwd: str, read: Callable[[str], str], changed: Collection[str]) -> None:
        self._command, self._read, self._changed = command, read, changed
        self._folders = {posixpath.normpath(cwd)}
        self.files: dict[str, str] = {}  # each with the part of it that is reached
        self.named_directly = {path for path, _ in self._files_named_in(command, cwd)}
        while (found := self.files | dict(self._reached())) != self.files:
            self.files = found

    @property
    def text(self) -> str:
        """The command, and all that it reaches."""
        return _COMMENT.sub("", "\n".join([self._command, *self.files.values()]))

    def _reached(self) -> Iterator[tuple[str, str]]:
        for path, text in {"": self._command, **self.files}.items():
            yield from self._files_named_in(text, posixpath.dirname(path))
        text = self.text
        for tool in CHECK_TOOLS:
            if tool.use is ToolUse.TASKS and tool.is_named_in(text):
                names = (*tool.files, *tool.sections)
                nearby = (_join(folder, name) for folder in self._folders for name in names)
                # A task may run in every package of a workspace.
                for path in {*nearby, *filter(tool.reads, self._changed)}:
                    part = tool.named_tasks(part_for(tool, path, self._read(path)), text)
                    if part or path in self._changed:
                        yield path, part

    def _files_named_in(self, text: str, own_folder: str) -> Iterator[tuple[str, str]]:
        for command in _END_OF_COMMAND.split(_MAKE_VARIABLE.sub(r"$\1", _COMMENT.sub("", text))):
            previous = launcher = ""
            for word in _WORD.findall(command):
                if _FOLDER_OPTION.fullmatch(previous) and not word.startswith("$"):
                    # Not from the folders found so far, or `cd ..` would never end.
                    self._folders |= {_join(own_folder, word), _join(".", word)}
                is_settings = _SETTINGS_OPTION.fullmatch(previous) and _SETTINGS_NAME.search(word)
                if is_settings or _LAUNCHER.fullmatch(launcher):
                    name = word.replace(".", "/") + ".py" if previous == "-m" else word
                    for path in self._paths_for(name, own_folder):
                        is_wanted = is_settings or _is_script(path)
                        if is_wanted and ((content := self._read(path)) or path in self._changed):
                            yield path, content
                # The value of a variable, as in `CI=1 ./lint`, stands before the program too.
                if not (word.startswith("-") or previous.endswith("=")) or _LAUNCHER.fullmatch(word):
                    launcher = word.lstrip("@")
                previous = word

    def _paths_for(self, word: str, own_folder: str) -> Iterator[str]:
        name = re.sub(r"^[@+-]*(?:\$\w+)?/?", "", word)
        if not name or len(os.fsencode(name)) > 250:
            return
        for path in {_join(folder, name) for folder in (*self._folders, own_folder, ".")}:
            yield from fnmatch.filter(self._changed, path) if "*" in name else [path]


def _join(folder: str, name: str) -> str:
    return posixpath.normpath(posixpath.join(folder, name))
