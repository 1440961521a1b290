"""Small helpers for messages and file names."""

import difflib
import os
import re
import sys
from collections.abc import Iterable

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
# Tools stretch their banners and padding across a step's terminal, which is far wider than a reader's.
_DIFFERING_LINE = re.compile(r" {0,4}[-+](?:\s|[^-+])")
_RULE = re.compile(r"(_ |[-=_*~!─━ ])\1{39,}")


def decode_lossless(data: bytes) -> str:
    """`encode_lossless` gives the same bytes back, also if they are not UTF-8."""
    return data.decode("utf-8", "surrogateescape")


def encode_lossless(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def decode_lossy(data: bytes) -> str:
    """For text that is only shown or searched. Bytes that are not UTF-8 become U+FFFD."""
    return data.decode("utf-8", "replace")


def encode_lossy(text: str) -> bytes:
    """Always valid UTF-8. The lone surrogates of a file name that is not UTF-8 become `?`."""
    return text.encode("utf-8", "replace")


def decode_escaped(data: bytes) -> str:
    """For text that is kept. A byte that is not UTF-8 becomes an escape, such as `\\xff`."""
    return data.decode("utf-8", "backslashreplace")


def encode_escaped(text: str) -> bytes:
    """Always valid UTF-8. A lone surrogate becomes an escape, which is also valid in JSON."""
    return text.encode("utf-8", "backslashreplace")


def printable(text: str) -> str:
    """`text` with nothing that a terminal would obey. Newlines and tabs stay."""
    return _CONTROLS.sub("\ufffd", text)


def one_line(text: str, limit: int = 200) -> str:
    flat = " ".join(text.split())
    return printable(flat if len(flat) <= limit else flat[: limit - 1] + "…")


def last_lines(text: str, count: int) -> list[str]:
    """The last lines as a terminal would leave them: of a redrawn progress bar, only its final state."""
    lines = text.rstrip().rsplit("\n", count)[-count:] if text.strip() else []
    return [printable(_RULE.sub(r"\1" * 12, line.rstrip("\r").rpartition("\r")[2])) for line in lines]


def first_lines(message: str, count: int) -> list[str]:
    """Of a test's message. If that would cut off a line of a diff, the unchanged lines are left out first."""
    lines = message.strip().splitlines()
    differing = [number for number, line in enumerate(lines) if _DIFFERING_LINE.match(line)]
    if differing and differing[-1] >= count:
        lines = [lines[number] for number in sorted({0, *differing})]
    return lines[:count]


def slug(text: str) -> str:
    """A short file name for `text`, in any script that the locale can encode."""
    encoding = sys.getfilesystemencoding()
    writable = text.lower().encode(encoding, "replace").decode(encoding)
    return re.sub(r"[\W_]+", "-", writable)[:40].strip("-") or "step"


def for_system(text: str) -> str:
    """`text` as a path or a variable's value. What the locale cannot encode is passed on as UTF-8."""
    try:
        os.fsencode(text)
    except UnicodeEncodeError:
        return os.fsdecode(encode_lossless(text))
    return text


def listing(items: Iterable[str], limit: int = 20) -> str:
    names = list(items)
    more = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that names the nearest of `known`, or all of them when none is near."""
    names = list(known)
    if nearest := difflib.get_close_matches(word, names, n=1, cutoff=0.5):
        return f"Did you mean '{nearest[0]}'?"
    return f"Expected one of: {listing(names, 60)}." if names else "There are none here."
