"""The message of a run's commit, and what a later command reads back from it."""

import re
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from runner.git.command import git
from runner.model.task_text import first_line
from runner.model.text import one_line

RUN, VERDICT, LIST_ITEM = "Formation-Run", "Formation-Verdict", "Formation-Task"
_WIDTH = 72
_MOST_POINTS = 20


class RunCommit(NamedTuple):
    """A commit. If no run made it, it has no trailers."""

    id: str
    subject: str
    is_merge: bool
    trailers: dict[str, str]


def commit_message(
    task: str, summary: Sequence[str], verified: Sequence[str], trailers: Mapping[str, str]
) -> str:
    """Each line that an agent wrote is indented or marked, so none can be read as a trailer."""
    title = one_line(first_line(task), 2000)
    subject = one_line(title, _WIDTH)
    paragraphs = [
        subject,
        textwrap.fill(title, _WIDTH) if title != subject else "",
        _points(summary),
        f"Verified:\n{_points(verified)}" if verified else "",
        "\n".join(f"{key}: {value}" for key, value in trailers.items()),
    ]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _points(texts: Sequence[str]) -> str:
    wrapper = textwrap.TextWrapper(
        _WIDTH, initial_indent="- ", subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
    )
    return "\n".join(wrapper.fill(one_line(text, 1000)) for text in texts[:_MOST_POINTS])


def read_commits(checkout: Path, environ: Mapping[str, str], *selection: str) -> list[RunCommit]:
    """Newest first. `selection` are arguments of `git rev-list`."""
    listed = git(checkout, environ, "rev-list", "--format=%P%n%s%n%B%x00", *selection, "--")
    commits = []
    for record in listed.split("\0\n")[:-1]:
        heading, parents, subject, message = record.split("\n", 3)
        # Anywhere in the message, since a squash puts other text after them.
        trailers = dict(re.findall(r"^(Formation-\w+): ([\w-]+)\r?$", message, re.MULTILINE))
        commits.append(RunCommit(heading.removeprefix("commit "), subject, " " in parents, trailers))
    return commits
