"""The files of a change that decide what a verifier checks, and their old versions."""

import json
import posixpath
import re
import tomllib
from collections.abc import Iterator, Sequence

from msgspec import Struct

from runner.languages import manifest_of
from runner.languages.check_tools import CHECK_TOOLS, part_for, section_splitter
from runner.languages.language import CheckTool, Parts, ToolUse
from runner.model.step import Step
from runner.suites.called_files import Calls, may_be_called
from runner.suites.change import SplitChange

# It starts no other program, so it reads only the settings of a tool that it names.
_PLAIN_COMMAND = re.compile(r"(?:git|echo|true|test|grep)\b(?:[^;&|`\n$]|\$(?!\())*")


class EditedCheck(Struct, frozen=True):
    path: str
    old: str  # these two are the parts of the file that concern the checks
    new: str
    text: str | None  # the new file with the old part in it; None if the whole old file serves
    steps: frozenset[int]  # those that are known to read it
    is_test_setting: bool  # the run of the old tests has its old version too

    @property
    def is_reformatted(self) -> bool:
        return _content(self.path, self.old) == _content(self.path, self.new)


def may_steer_a_check(path: str) -> bool:
    """By its name alone."""
    return may_be_called(path) or any(tool.reads(path) for tool in CHECK_TOOLS)


def edited_checks(change: SplitChange, steps: Sequence[Step], has_tests: bool) -> list[EditedCheck]:
    """`steps` are the commands of one verifier."""
    calls = {step.index: Calls(step.cmd, step.cwd, change.old_text, change.paths) for step in steps}
    callers: dict[str, set[int]] = {}
    for step in steps:
        for path in _edited_scripts(change, step, calls[step.index]):
            if not (has_tests and _is_test_setting(change, path)):
                callers.setdefault(path, set()).add(step.index)
    # Any program may start a linter unseen. A suite is too slow to run again for that chance.
    may_hide_tools = not has_tests and not all(_PLAIN_COMMAND.fullmatch(step.cmd.strip()) for step in steps)
    commands = "\n".join(each.text for each in calls.values())
    found = []
    for path in change.paths:
        readers = set(callers.get(path, ()))
        tools = [each for each in CHECK_TOOLS if readers and each.use is ToolUse.TASKS and each.reads(path)]
        for tool in _tools_with_edited_settings(change, path, commands):
            naming = {index for index, each in calls.items() if tool.is_named_in(each.text)}
            if naming or may_hide_tools:
                tools.append(tool)
                readers |= naming
        if tools or readers:
            found.append(_edited_check(change, path, tools, frozenset(readers)))
    return found


def _edited_scripts(change: SplitChange, step: Step, old: Calls) -> Iterator[str]:
    new = Calls(step.cmd, step.cwd, change.new_text, change.paths)
    for path, text in old.files.items():
        if path not in change.paths or text == new.files.get(path, ""):
            continue
        # Without a new script that the policy itself names, there is no old check to run.
        if change.paths[path].in_old or path not in old.named_directly:
            yield path


def _tools_with_edited_settings(change: SplitChange, path: str, commands: str) -> Iterator[CheckTool]:
    for tool in CHECK_TOOLS:
        if tool.use is ToolUse.TASKS or not tool.reads(path):
            continue
        old, new = (part_for(tool, path, read(path)) for read in (change.old_text, change.new_text))
        changed = change.paths[path]
        # Even an empty file of settings hides those of the folders above it.
        comes_or_goes = changed.in_old != changed.in_new and not _sections(tool, path)
        if (old != new or comes_or_goes) and _checked_anything(change, tool, commands):
            yield tool


def _checked_anything(change: SplitChange, tool: CheckTool, commands: str) -> bool:
    if re.search(tool.only_with, commands):
        return True
    texts = map(change.old_text, filter(tool.reads, change.old_files.paths))
    return any(re.search(tool.only_with, text) for text in texts)


def _is_test_setting(change: SplitChange, path: str) -> bool:
    return path in change.test_files or manifest_of(path) is not None


def _sections(tool: CheckTool, path: str) -> tuple[str, ...]:
    return tool.sections.get(posixpath.basename(path), ())


def _edited_check(
    change: SplitChange, path: str, tools: list[CheckTool], steps: frozenset[int]
) -> EditedCheck:
    old, new, text = change.old_text(path), change.new_text(path), None
    if tools and all(_sections(tool, path) for tool in tools):
        splitter = section_splitter(path, tuple(name for tool in tools for name in _sections(tool, path)))
        before, after = splitter.split(old), splitter.split(new)
        # A file that could not be split has no part `code`.
        if new and after.code and (before.code or not old):
            text = splitter.join(Parts(after.code, before.tests))
        old, new = before.tests, after.tests
    is_about_coverage = bool(tools) and all(tool.use is ToolUse.COVERAGE for tool in tools)
    return EditedCheck(path, old, new, text, steps, is_about_coverage and _is_test_setting(change, path))


def _content(path: str, text: str) -> object:
    """Equal for two texts that differ only in layout and comments."""
    suffix = posixpath.splitext(path)[1]
    try:
        if suffix in (".toml", ".json"):
            return tomllib.loads(text) if suffix == ".toml" else json.loads(text)
    except (ValueError, RecursionError):
        return text
    lines = [line.rstrip() for line in text.replace("\\\n", " ").split("\n")]
    lines = [line for line in lines if line and not re.match(r"\s*#(?: |$)", line)]
    return [line.split() for line in lines] if suffix in (".sh", ".bash") else lines
