"""What was edited between the old and the new text of a finding, word by word, and how to say it."""

import difflib
import re
from functools import lru_cache
from typing import NamedTuple

from runner.model.report import code
from runner.model.text import listing

STRING = r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'"""
NUMBER = r"(?<![\w)\]])-?\d[\w.]*"
_LITERAL = re.compile(rf"{STRING}|{NUMBER}|(?:[Tt]rue|[Ff]alse)\b")
_WORD = re.compile(rf"{_LITERAL.pattern}|\w+|[=!<>]+|\S")
_MOST_WORDS = 300  # comparing more takes long, and no sentence could describe the result
_LONGEST_QUOTE = 60

_BEFORE_EXPECTED = re.compile(r"(?:==|\.to(?:Be|Equal|StrictEqual)\(|\b(?:want|expected)\w* *:?=?) *$")
_BEFORE_LAST_OF_EQUAL = re.compile(r"(?:assert_eq!|assertEqual|(?:assert|t)\.\w*[eE]qual)\(.*, *$")
_OTHER_FILE = re.compile(r"^In (\S+):$", re.MULTILINE)


class Edit(NamedTuple):
    old: str
    new: str
    before: str = ""  # the rest of its line in the new text
    after: str = ""

    @property
    def is_of_a_value(self) -> bool:
        return bool(_LITERAL.fullmatch(self.old) and _LITERAL.fullmatch(self.new))

    @property
    def is_of_an_expected_value(self) -> bool:
        is_last_argument = _BEFORE_LAST_OF_EQUAL.search(self.before) and self.after.strip() in (")", ");")
        return self.is_of_a_value and bool(is_last_argument or _BEFORE_EXPECTED.search(self.before))


def same_but_for_layout(old: str, new: str) -> bool:
    """Whether a formatter could have made the one from the other."""

    def words(text: str) -> list[str]:
        return _WORD.findall(re.sub(r",(?=\n\s*[)\]}])|;$", "", text, flags=re.MULTILINE).replace("'", '"'))

    return words(old) == words(new)


@lru_cache(maxsize=1024)  # the cases of one test have the same texts
def edits_between(old: str, new: str) -> tuple[Edit, ...]:
    old_lines, new_lines = old.splitlines(), new.splitlines()
    found: list[Edit] = []
    for tag, a, b, c, d in difflib.SequenceMatcher(None, old_lines, new_lines).get_opcodes():
        if tag != "equal":
            found += _edits_of_words("\n".join(old_lines[a:b]), "\n".join(new_lines[c:d]))
    return tuple(found)


def _edits_of_words(old: str, new: str) -> list[Edit]:
    old_words, new_words = list(_WORD.finditer(old)), list(_WORD.finditer(new))
    if max(len(old_words), len(new_words)) > _MOST_WORDS:
        return [Edit(old, new)]
    texts = [each[0] for each in old_words], [each[0] for each in new_words]
    found = []
    for tag, a, b, c, d in difflib.SequenceMatcher(None, *texts, autojunk=False).get_opcodes():
        if tag != "equal":
            start, end = _span(new_words[c:d])
            before, after = new[:start].rpartition("\n")[2], new[end:].partition("\n")[0]
            found.append(Edit(old[slice(*_span(old_words[a:b]))], new[start:end], before, after))
    return found


def _span(words: list[re.Match[str]]) -> tuple[int, int]:
    return (words[0].start(), words[-1].end()) if words else (0, 0)


def what_was_edited(old: str, new: str) -> str:
    """A sentence about a test that has both forms. Empty if the edit is too large for one."""
    if files := dict.fromkeys(_OTHER_FILE.findall(f"{old}\n{new}")):
        return f"Its own lines are the same, but other lines were changed in {listing(map(code, files), 3)}."
    edits = edits_between(old, new)
    pairs = list(dict.fromkeys((each.old, each.new) for each in edits))
    if not pairs or any(len(text) > _LONGEST_QUOTE or "\n" in text for pair in pairs for text in pair):
        return ""
    if all(each.is_of_an_expected_value for each in edits):
        before, now = (listing((code(pair[side]) for pair in pairs), 3) for side in (0, 1))
        return f"The test was changed to expect {now} instead of {before}."
    if len(pairs) > 1:
        return ""
    before, now = pairs[0]
    if not before:
        return f"{code(now)} was added to the test."
    if not now:
        return f"{code(before)} was taken out of the test."
    return f"In the test, {code(before)} was changed to {code(now)}."
