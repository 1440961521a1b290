"""The text of a task, as people write it in a file or an issue."""

import re

_FRONT_MATTER = re.compile(
    r"(---|\+\+\+)[ \t]*\r?\n(?:(?P<keys>.*?)\n)??(?:\1|\.\.\.)[ \t]*(?:\r?\n|\Z)", re.DOTALL
)
_TITLE = re.compile(r"""^title[ \t]*[:=][ \t]*["']?(.+?)["']?\s*$""", re.MULTILINE)


def without_front_matter(text: str) -> str:
    found = _FRONT_MATTER.match(text)
    return text[found.end() :] if found else text


def first_line(task: str) -> str:
    """It names the run, the branch and the commit. A file with front matter alone gives its `title`."""
    task = task.strip()
    body = without_front_matter(task).strip()
    if not body and (title := _TITLE.search(task)):
        return title[1]
    return re.sub(r"^#+\s+", "", (body or task).partition("\n")[0]).strip()
