"""Whether a reply may be a refusal, however it is worded. A repair must never turn one into an approval."""

import re

from msgspec import Struct

from runner.agents.replies import ParsedReply
from runner.model.codec import Json

_APPROVAL = re.compile(
    r"\W*(pass(ed|es)?|warn(ing|ings)?|ok(ay)?|approved?|accept(ed)?|success(ful)?|lgtm|done|true|yes|1)\b",
    re.IGNORECASE,
)
_REFUSAL_WORDS = r"fail(?:s|ed|ing|ure)?|reject(?:s|ed)?|veto(?:ed)?|refused?|denied|blocked|unacceptable"
_REFUSAL_VALUE = re.compile(rf"\b(?:{_REFUSAL_WORDS}|false|no|not|0)\b", re.IGNORECASE)
_REFUSAL_IN_PROSE = re.compile(
    rf"\b(?:{_REFUSAL_WORDS}|broken|not (?:pass|work|acceptable|ready|safe|correct))\b", re.IGNORECASE
)
_REFUSAL_IN_FIRST_PERSON = re.compile(
    r"\bI (?:(?:must |have to )?(?:reject|veto|refuse)"
    r"|(?:cannot|can't|do not|don't) (?:approve|accept|pass))\b",
    re.IGNORECASE,
)
_REFUSAL_UNDER_ANY_KEY = re.compile(rf""":\s{{0,8}}["'](?:{_REFUSAL_WORDS})["'](?! or )""", re.IGNORECASE)


class Decision(Struct, frozen=True):
    """The field of a reply that approves or refuses."""

    key: str
    refusal: str | bool  # the value that refuses
    is_review: bool  # the role only judges, so a word like "fails" in its prose is about the work


def refuses(reply: Json, decision: Decision) -> bool:
    return any(map(_REFUSAL_VALUE.search, _values(reply, decision.key)))


def may_refuse(parsed: ParsedReply, decision: Decision) -> bool:
    stated = _values(parsed.reply or {}, decision.key)
    in_other_objects = [value for other in parsed.others for value in _values(other, decision.key)]
    # Where nothing else is stated, JSON within a string counts too.
    in_fields = _values_in_broken_json(parsed.prose, decision.key, escaped=not stated)

    if not all(map(_approves, stated or in_other_objects + in_fields)):
        return True
    # Beside a clear approval, only a clear refusal counts: the rest may be a sample of some other JSON.
    if any(map(_REFUSAL_VALUE.search, in_other_objects + in_fields)):
        return True
    if stated and not decision.is_review:
        return False
    in_headings = _values_in_headings(parsed.prose, decision.key)
    if any(map(_REFUSAL_VALUE.search, in_headings)) or _REFUSAL_IN_FIRST_PERSON.search(parsed.prose):
        return True
    if stated or in_other_objects or in_fields or any(map(_approves, in_headings)):
        return False
    everything = f"{parsed.prose} {parsed.reply} {parsed.others}"
    if decision.is_review:
        return bool(_REFUSAL_IN_PROSE.search(everything))
    return bool(_REFUSAL_UNDER_ANY_KEY.search(everything))


def _values(reply: Json, key: str) -> list[str]:
    return [str(value) for name, value in reply.items() if name.casefold() == key and value not in (None, "")]


def _values_in_broken_json(prose: str, key: str, escaped: bool) -> list[str]:
    """Also in an object that wraps the reply. `"verdict": "fail" or "pass"` only repeats the schema."""
    quote = r"""\\?["']""" if escaped else r"""["']"""
    field = rf"{quote}{key}{quote}\s{{0,8}}:\s{{0,8}}(?:{quote})?(\w++)(?!{quote} (?:or|\|) )"
    return re.findall(field, prose, re.IGNORECASE)


def _values_in_headings(prose: str, key: str) -> list[str]:
    """As in "**Verdict:** FAIL", "My final verdict is fail" or a line of YAML."""
    heading = rf"^[^\w\n]{{0,8}}(?:\w{{1,12}} ){{0,2}}{key}[*_ ]{{0,4}}(?:[:=\n]|is\b)\W{{0,8}}"
    heading += r"(?!no \w)(\w+)"  # "Verdict: no problems" is not a "no"
    return re.findall(heading, prose, re.IGNORECASE | re.MULTILINE)


def _approves(value: str) -> bool:
    return bool(_APPROVAL.match(value)) and not _REFUSAL_VALUE.search(value)
