"""Finding the user's ignored files, and the secrets in them, in the files that a commit would add."""

import contextlib
import filecmp
import gzip
import os
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from runner.terminal.masker import spellings
from runner.trees.ignored_files import is_settings

_SHORTEST_CONTENT = 6  # a shorter file, such as `{}`, says nothing
_LARGEST_SETTINGS = 256 << 10
_LARGEST_READ = 64 << 20
_SECRET_NAME = r"pass(?:word|wd|phrase)?|pwd|secret\w*|token|key|credentials?|auth|salt|dsn|webhook\w*"
_STAGE = r"prod(?:uction)?|live|stag(?:e|ing)|dev(?:elopment)?|local|test|old|new|v?\d+"
_ASSIGNMENT = re.compile(
    rf"""(?P<name>{_SECRET_NAME})(?:[_-](?:{_STAGE}))?["']?\]?[ \t]*(?::=|=>|[:=>])[ \t]*"""
    r"""(?:"(?P<double>[^"\n]+)"|'(?P<single>[^'\n]+)'|(?P<bare>[^\s"'<,;]+))""",
    re.IGNORECASE,
)
# In a `.env` file, a value needs no quotes to have spaces.
_WORDS = re.compile(rf"^\w*?(?:{_SECRET_NAME})=(\w\S*(?: [^\s#]+)+)", re.IGNORECASE | re.MULTILINE)
_SWITCHES = {"true", "false", "none", "null", "enabled", "disabled"}
_PASSWORD_IN_URL = re.compile(r"://[^\s:/@]*:(?P<password>[^\s/@]+)@")
_LONG_WORD = re.compile(r"[\w+-]{20,}={0,2}|^[A-Za-z0-9+/]{40,}={0,2}\r?$", re.MULTILINE | re.ASCII)


class Leak(NamedTuple):
    path: str  # in the commit
    source: str  # the ignored file
    text: str  # what was found; empty if the file is a whole copy


def find_leaks(
    top: Path,
    changed: Iterable[str],
    ignored: dict[str, Path],
    searched: Iterable[str],
    is_known: Callable[[Leak], bool],
) -> list[Leak]:
    """`ignored` has the place of each ignored file. Only those in `searched` are read for secrets.

    `is_known` says whether the repository has that content already, as with a value from `.env.example`.
    """
    by_size = defaultdict(list)
    for name, path in ignored.items():
        if path.is_file() and (size := path.stat().st_size) >= _SHORTEST_CONTENT:
            by_size[size].append(name)
    texts = {text: name for name in searched for text in _private_texts(name, ignored[name])}

    def candidates(name: str) -> Iterator[Leak]:
        path = top / name
        for source in by_size[path.stat().st_size]:
            if filecmp.cmp(path, ignored[source], shallow=False):
                yield Leak(name, source, "")
        for content in _contents(path) if texts else ():
            yield from (Leak(name, source, text) for text, source in texts.items() if text in content)

    files = (name for name in changed if (top / name).is_file() and not (top / name).is_symlink())
    return [leak for name in files for leak in candidates(name) if not is_known(leak)]


def _private_texts(name: str, path: Path) -> Iterator[str]:
    """The file's whole text, and each secret in it."""
    if not path.is_file() or path.stat().st_size > _LARGEST_SETTINGS:
        return
    text = os.fsdecode(path.read_bytes()).strip()
    if "\0" in text:
        return
    if _is_distinctive(text):
        yield text
    for secret, assignment in _secrets(text, is_settings(name)):
        if _is_distinctive(secret):
            yield from spellings(secret)
        elif assignment:  # a password such as `admin` is also an ordinary word
            yield assignment


def _secrets(text: str, in_settings: bool) -> Iterator[tuple[str, str]]:
    """Each value, with the text that gives it a name."""
    for found in _ASSIGNMENT.finditer(text):
        value = found["double"] or found["single"] or found["bare"]
        is_reference = value.startswith(("/", "./", "~", "$", "{{")) or "(" in (found["bare"] or "")
        if in_settings and not is_reference and len(value) >= 4 and value.lower() not in _SWITCHES:
            yield value, found[0]
        elif found["name"].lower() != "key" and _looks_random(value) and not is_reference:
            yield value, ""
    for found in _PASSWORD_IN_URL.finditer(text):
        yield found["password"], found[0]
    if in_settings:
        yield from ((words, "") for words in _WORDS.findall(text))
        yield from ((word.strip(), "") for word in _LONG_WORD.findall(text) if _looks_random(word))


def _is_distinctive(text: str) -> bool:
    is_word_or_number = re.fullmatch(r"[A-Za-z][a-z]{,14}|[A-Z]{,14}|[\d.v]{,11}", text) is not None
    return len(text) >= 8 and not is_word_or_number


def _looks_random(word: str) -> bool:
    """Digits and letters alternate in it, as they do not in a name."""
    return len(re.findall(r"\d[A-Za-z]|[A-Za-z]\d", word)) >= 3


def _contents(path: Path) -> Iterator[str]:
    """The file's text, and for a backup that was compressed, what is in it."""
    with path.open("rb") as file:
        yield os.fsdecode(file.read(_LARGEST_READ))
    with contextlib.suppress(OSError, EOFError, zlib.error), gzip.open(path) as file:
        yield os.fsdecode(file.read(_LARGEST_READ))
    # RuntimeError: the archive has a password, or is compressed in an unknown way.
    with contextlib.suppress(zipfile.BadZipFile, RuntimeError, zlib.error), zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            if member.file_size <= _LARGEST_SETTINGS:
                yield os.fsdecode(archive.read(member))
