"""Finding the SKILL.md files that are relevant to a role."""

import re
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path

from msgspec import Struct
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from runner.model.text import one_line

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n|$)", re.DOTALL)
_CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(f"([{_CJK}]+)|[^\\W_{_CJK}]+")
_COMMON_WORDS = re.compile(
    "an|and|any|are|as|at|be|by|each|for|from|how|if|in|into|is|it|its|no|not|of|on|or|own|that|the|this|to"
    "|use|what|when|with|you|your"
)
_SAVES_TOKENS = re.compile(
    r"(\b(sav|reduc|cut|fewer|less|compress|minimi[sz])|节省|节约|减少|压缩|省).{0,30}(token|令牌)"
    r"|token.{0,3}(sav|efficien|reduc|budget|thrift)",
    re.IGNORECASE,
)
_MAX_TOKEN_SAVERS = 2
_MAX_FRONT_MATTER = 1 << 16


class Skill(Struct, frozen=True):
    name: str
    description: str
    path: str

    @property
    def about(self) -> str:
        return f"{self.name} {self.description}"


def find_skills(files: Iterable[Path]) -> tuple[list[Skill], list[str]]:
    """The skills, and a warning for each that cannot be read. Of two with one name, the first wins."""
    skills: dict[str, Skill] = {}
    warnings = []
    for path in dict.fromkeys(files):
        try:
            if skill := _read(path):
                skills.setdefault(skill.name, skill)
        except (OSError, ValueError, YAMLError, RecursionError) as error:
            warnings.append(f"the skill {path} cannot be read: {one_line(str(error))}")
    return list(skills.values()), warnings


def _read(path: Path) -> Skill | None:
    if not path.is_file():  # reading a pipe would never end
        raise ValueError("it is not a file")
    with path.open(encoding="utf-8-sig") as file:
        block = _FRONT_MATTER.match(file.read(_MAX_FRONT_MATTER))
    keys = YAML(typ="safe").load(block[1]) if block else None
    if not isinstance(keys, dict) or not all(
        isinstance(keys.get(key), str) for key in ("name", "description")
    ):
        raise ValueError("it needs front matter with a name and a description")
    if keys.get("disable-model-invocation") is True:
        return None
    return Skill(one_line(keys["name"]), one_line(keys["description"], 1024), str(path))


def choose_skills(skills: list[Skill], topic: str, most: int, token_savers: bool) -> list[Skill]:
    savers = [skill for skill in skills if token_savers and _SAVES_TOKENS.search(skill.about)][
        :_MAX_TOKEN_SAVERS
    ]
    wanted = _words(topic)
    shared = {skill: len(wanted & _words(skill.about)) for skill in skills if skill not in savers}
    ranked = sorted((skill for skill, count in shared.items() if count), key=lambda skill: -shared[skill])
    return ranked[:most] + savers


def _words(text: str) -> set[str]:
    words: set[str] = set()
    for found in _WORD.finditer(text.casefold()):
        if found[1]:  # these scripts put no spaces between words
            words.update(map("".join, pairwise(found[1])))
        elif len(found[0]) > 1 and not _COMMON_WORDS.fullmatch(found[0]):
            words.add(found[0])
    return words
