"""Names that a change renames in the code, and that the tests follow."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

from runner.suites.suspects import Version

_WORD = re.compile(r"\w+")
_QUOTED_WORD = re.compile(r"""(["'])(\w+)\1""")
_EXPORT_LIST = re.compile(r"__all__ *\+?= *[\[(][^\])]*")


def find_renames(tests: Iterable[Version], gone: Collection[str], added: Collection[str]) -> dict[str, str]:
    """From each name that is `gone` to the one `added` name that takes its place in lines of the tests."""
    if not gone or not added:
        return {}
    pairs: set[tuple[str, str]] = set()
    for file in tests:
        old_lines, new_lines = set(file.old.split("\n")), set(file.new.split("\n"))
        new_names: dict[str, list[list[str]]] = {}
        for line in new_lines - old_lines:
            new_names.setdefault(_without(added, line), []).append(_names_in(added, line))
        for line in old_lines - new_lines:
            alike = new_names.get(_without(gone, line), [])
            if len(alike) == 1:
                pairs.update(zip(_names_in(gone, line), alike[0], strict=False))
    successors: dict[str, list[str]] = {}
    for old, new in sorted(pairs):
        successors.setdefault(old, []).append(new)
    # Tests that told two names apart no longer do once both have become one.
    uses = Counter(new for _, new in pairs)
    return {old: names[0] for old, names in successors.items() if len(names) == uses[names[0]] == 1}


def replaced_as_text(code: Sequence[Version], tests: Sequence[Version]) -> set[str]:
    """The words that both lose as a whole string. Such a word is data too, such as a key of some JSON."""
    in_code, in_tests = (
        {word for file in files for word in _quoted_words(file.old) - _quoted_words(file.new)}
        for files in (code, tests)
    )
    return in_code & in_tests


def _quoted_words(source: str) -> set[str]:
    return {word for _, word in _QUOTED_WORD.findall(_EXPORT_LIST.sub("", source))}


def rename(text: str, renames: Mapping[str, str], other_version: str = "") -> str:
    """A line that `other_version` has too stays as it is: there the word means something else."""
    if not renames:
        return text
    same = set(other_version.split("\n"))
    return "\n".join(
        line if line in same else _WORD.sub(lambda word: renames.get(word[0], word[0]), line)
        for line in text.split("\n")
    )


def _without(names: Collection[str], line: str) -> str:
    return _WORD.sub(lambda word: "\0" if word[0] in names else word[0], line).strip()


def _names_in(names: Collection[str], line: str) -> list[str]:
    return [word for word in _WORD.findall(line) if word in names]
