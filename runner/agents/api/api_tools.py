"""The tools of an `api` agent. Their docstrings are the descriptions that the model gets."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from pathlib import Path

from msgspec.structs import replace

from runner.agents.permissions import may_write, real_path
from runner.agents.program_output import Tail
from runner.agents.protocol import AgentContext
from runner.model.globs import Globs
from runner.model.text import decode_lossy
from runner.terminal.program import run_program
from runner.terminal.shell import find_program

MAX_RESULT = 30_000  # characters of one tool's result
LARGEST_FILE = 16 << 20
_LONGEST_LINE = 2000
_NOT_SEARCHED = {".git", ".venv", ".mypy_cache", "__pycache__", "node_modules"}


class ToolError(Exception):
    """The model gets this message, and may try something else."""


class Tools:
    def __init__(self, context: AgentContext, citations: tuple[str, ...]) -> None:
        self._context = context
        self._readable = [
            real_path(context.workspace, root) for root in (".", str(context.scratch), *citations)
        ]

    @property
    def by_name(self) -> dict[str, Callable[..., Awaitable[str]]]:
        tools: list[Callable[..., Awaitable[str]]] = [
            self.read_file,
            self.list_folder,
            self.search,
            self.shell,
        ]
        if not self._context.scope.read_only:
            tools += [self.write_file, self.edit_file]
        return {tool.__name__: tool for tool in tools}

    async def read_file(self, path: str, first_line: int = 1) -> str:
        """Read a text file in the workspace, or a cited document. Each line follows its number and a tab."""
        first = max(first_line, 1)
        lines = _lines(_content(self._readable_path(path)))
        shown, room = list[str](), MAX_RESULT
        for number, line in enumerate(lines[first - 1 :], first):
            if room <= 0:
                return "\n".join([*shown, f"[{len(lines)} lines in all; continue with first_line={number}]"])
            shown.append(f"{number}\t{_cut(line, _LONGEST_LINE)}")
            room -= len(shown[-1])
        return "\n".join(shown) or f"[the file has {len(lines)} lines]"

    async def list_folder(self, path: str = ".") -> str:
        """List a folder of the workspace. The names of folders end in a slash."""
        names = sorted(map(_listed_name, self._readable_path(path).iterdir()))
        return _cut("\n".join(names), MAX_RESULT) or "[the folder is empty]"

    async def search(self, text: str, path: str = ".", glob: str = "*") -> str:
        """Find the lines that contain this exact text, in a file or in the files under a folder that match a
        glob. For a regular expression, run grep in the shell."""
        root, wanted, found = self._readable_path(path), Globs([glob]), ""
        if not root.is_dir():
            found = self._matches(root, text)
        for folder, folders, names in os.walk(root):
            folders[:] = sorted(set(folders) - _NOT_SEARCHED)
            for file in (Path(folder, name) for name in sorted(names)):
                await asyncio.sleep(0)  # a large tree must not delay the other roles, or a timeout
                if not file.is_symlink() and self._name(file) in wanted and len(found) <= MAX_RESULT:
                    found += self._matches_if_text(file, text)
            if len(found) > MAX_RESULT:
                break
        return _cut(found, MAX_RESULT) or "[no line contains that text]"

    async def shell(self, command: str, timeout_seconds: int = 600) -> str:
        """Run a shell command in the workspace, and get its exit code and the end of its output. It has no
        input, and whatever it leaves running is ended."""
        context, output = self._context, Tail(self._context.masker, MAX_RESULT)
        env = {
            name: value for name, value in context.launch.env.items() if name not in context.hidden_variables
        }
        shell = find_program("bash", env, context.workspace) or "sh"
        launch = replace(context.launch, argv=[shell, "-c", command], env=env)
        try:
            async with asyncio.timeout(timeout_seconds):
                code = await run_program(context.supervisor, launch, b"", output.feed, output.feed)
                ending = f"exit code {code}"
        except TimeoutError:
            ending = f"ended after {timeout_seconds} seconds"
        result = f"{output.text}\n[{ending}]".lstrip("\n")
        if output.cut:
            return f"[the beginning is left out]\n{result}"
        return result

    async def write_file(self, path: str, content: str) -> str:
        """Create a file, or replace all of its content."""
        file, data = self._writable_path(path), content.encode()
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)
        return f"Wrote {path}."

    async def edit_file(self, path: str, old: str, new: str) -> str:
        """Replace a passage of a file. `old` must occur exactly once, and be given without line numbers."""
        file = self._writable_path(path)
        data, passage, replacement = _content(file), old.encode(), new.encode()
        if b"\r\n" in data and data.count(b"\r\n") == data.count(b"\n"):  # read_file shows no line ends
            passage, replacement = (
                each.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n") for each in (passage, replacement)
            )
        if (count := data.count(passage)) != 1:
            raise ToolError(f"`old` occurs {count} times in {path}, and must occur exactly once")
        file.write_bytes(data.replace(passage, replacement))
        return f"Edited {path}."

    def _readable_path(self, path: str) -> Path:
        real = real_path(self._context.workspace, path)
        if not any(real.is_relative_to(root) for root in self._readable):
            raise ToolError(f"{path} is outside the workspace")
        return real

    def _writable_path(self, path: str) -> Path:
        context = self._context
        real = real_path(context.workspace, path)
        if not may_write(real, context.scope, context.workspace, context.scratch):
            raise ToolError(f"your role may not write {path}")
        if real.exists() and not real.is_file():
            raise ToolError(f"{path} is not a regular file")
        return real

    def _name(self, file: Path) -> str:
        workspace = self._readable[0]
        return (file.relative_to(workspace) if file.is_relative_to(workspace) else file).as_posix()

    def _matches(self, file: Path, text: str) -> str:
        data = _content(file)
        lines = enumerate(_lines(data), 1) if text.encode() in data else ()
        return "".join(f"{self._name(file)}:{n}:{_cut(line, 300)}\n" for n, line in lines if text in line)

    def _matches_if_text(self, file: Path, text: str) -> str:
        try:
            return self._matches(file, text)
        except (ToolError, OSError):
            return ""


def _listed_name(entry: Path) -> str:
    return f"{entry.name}/" if entry.is_dir() else entry.name


def _content(file: Path) -> bytes:
    if file.stat().st_size > LARGEST_FILE or not file.is_file():
        raise ToolError(f"{file.name} is not a regular file of at most {LARGEST_FILE >> 20} MB")
    data = file.read_bytes()
    if b"\0" in data:
        raise ToolError(f"{file.name} is not a text file")
    return data


def _lines(data: bytes) -> list[str]:
    return [decode_lossy(line) for line in data.splitlines()]


def _cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]} [cut]"
