"""Reading the tasks of a Markdown list."""

import hashlib
import re
import textwrap
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from runner.document.parse import decode_text
from runner.document.sources import read_file
from runner.model.errors import Refused
from runner.model.task_text import without_front_matter

MOST_TASKS = 200
_ITEM = re.compile(r" {0,3}(?:[-*+]|\d{1,9}[.)])(?:[ \t]+|$)(?:\[(?P<box>[ xX]?)\](?:[ \t]+|$))?(?P<text>.*)")
_RULE = re.compile(r" {0,3}([-*_])(?:[ \t]*\1){2,}[ \t]*")
_FENCE = re.compile(r" {0,3}(`{3,}(?!.*`)|~{3,})")


class ListedTask(NamedTuple):
    text: str
    key: str  # it stays the same while the task's words do, wherever the task moves in the list


class _Item(NamedTuple):
    is_checked: bool
    indent: int
    lines: list[str]


def read_task_list(path: Path, project: str) -> list[ListedTask]:
    """`project` is its folder in the repository, since two projects may have a task in the same words."""
    items = list(_items(decode_text(str(path), read_file(str(path), path))))
    tasks, seen = [], Counter[str]()
    for item in items:
        first, *rest = item.lines
        text = "\n".join([first, textwrap.dedent("\n".join(rest))]).strip()
        words = " ".join(text.split())
        seen[words] += 1  # checked ones too, so that checking a task does not rename its twin
        if text and not item.is_checked:
            key = hashlib.sha256(ascii((project, words, seen[words])).encode()).hexdigest()[:16]
            tasks.append(ListedTask(text, key))
    if not tasks:
        why = (
            "every item is checked or empty"
            if items
            else "a task is a line such as `- [ ] Reject empty names`"
        )
        raise Refused(f"{path} has no task to do: {why}")
    if len(tasks) > MOST_TASKS:
        raise Refused(f"{path} has {len(tasks):,} tasks, and a list may have {MOST_TASKS}. Split it")
    return tasks


def _items(text: str) -> Iterator[_Item]:
    """The top-level ones. Those in a comment or a block of code are none."""
    item: _Item | None = None
    closing = None  # what ends the comment or the block that is open
    for line in re.split(r"\r\n?|\n", without_front_matter(text)):
        line = line.rstrip()
        indent = len(line.expandtabs(4)) - len(line.expandtabs(4).lstrip())
        if closing:
            closing = None if re.search(closing, line) else closing
        elif item and (not line or indent >= item.indent + 2):
            item.lines.append(line)
        elif (found := _ITEM.fullmatch(line)) and not _RULE.fullmatch(line):
            if item:
                yield item
            item = _Item(found["box"] in ("x", "X"), indent, [found["text"]])
        elif item and (indent > item.indent or (item.lines[-1] and line[0].isalnum())):
            item.lines.append(line)  # as when an editor has wrapped a long line
        else:
            if item:
                yield item
            item, closing = None, _closing_of(line)
    if item:
        yield item


def _closing_of(line: str) -> str | None:
    if fence := _FENCE.match(line):
        return rf"^\s*{fence[1]}+$"
    return "-->" if line.lstrip().startswith("<!--") and "-->" not in line else None
