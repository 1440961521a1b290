"""What a receipt must contain. The repair turn and the gate's rules share these checks."""

import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from runner.agents.refusals import Decision
from runner.formation.events import Citation
from runner.formation.roles import ADVERSARY, VERIFIER
from runner.model.codec import Json
from runner.model.step import Attack
from runner.model.text import one_line

VERDICTS = ("pass", "warn", "fail")
SHORTEST_QUOTE = 12
_PLACEHOLDERS = {"", "todo", "tbd", "n/a", "na", "none", "null", "xxx"}
_FILLER = ".…。-–—_?!*<>[]():\"'`\u200b"

# Whether the stored text with this digest contains this quote.
Contains = Callable[[str, str], bool]


def receipt_schema(role: str, may_dispatch: bool, judges_tests: bool = False) -> Json:
    def record(**properties: Json) -> Json:
        return {"type": "object", "properties": properties, "required": list(properties)}

    def list_of(items: Json, description: str) -> Json:
        return {"type": "array", "items": items, "description": description}

    text: Json = {"type": "string"}
    evidence = list_of(text, "Paths of existing files that back the findings.")
    required = {
        "role": {"type": "string", "enum": [role]},
        "verdict": {"type": "string", "enum": list(VERDICTS)},
        "findings": list_of(text, "What you found or did. At least one."),
    }
    optional = {"evidence": evidence}
    if role == VERIFIER:
        required |= {"evidence": evidence, "quotes": list_of(record(doc=text, quote=text), "Exact passages.")}
    if role == ADVERSARY:
        required["attacks"] = list_of(record(target=text, failure_mode=text), "Concrete ways it fails.")
    if role == "plan":
        optional["answers"] = list_of(record(attack={"type": "integer"}, answer=text), "One for each attack.")
    if role == "modify" and judges_tests:
        optional["kept"] = list_of(record(test=text, reason=text), "Changes to tests that the task asks for.")
    if may_dispatch:
        question = record(focus=text, citations=list_of(text, "Files to start from."))
        optional |= {
            "dispatch": list_of(question | {"required": ["focus"]}, "One question for each sub-adversary."),
            "undecided": {"type": "boolean"},
            "unresolved": list_of(text, "With undecided: the open questions."),
        }
    return record(**required) | {"properties": required | optional}


def entries(receipt: Json, key: str) -> list[Any]:
    """The list under `key`. A lone value counts as a list of one, and is judged as its entry."""
    value = receipt.get(key)
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and bool(value.strip())


def pairs(receipt: Json, key: str, subject: str, text: str) -> list[tuple[str, str]]:
    """The two named fields of each entry under `key` that has both."""
    found = (each for each in entries(receipt, key) if isinstance(each, dict) and each.get(subject))
    return [(str(each[subject]), each[text]) for each in found if not is_placeholder(each.get(text))]


def findings(receipt: Json) -> list[str]:
    return list(filter(_is_text, entries(receipt, "findings")))


def worst(verdicts: Iterable[Any]) -> str | None:
    return max((each for each in verdicts if each in VERDICTS), key=VERDICTS.index, default=None)


def stated_verdict(receipt: Json) -> str | None:
    """Read loosely: "FAIL" is not a valid verdict, but a repair may not withdraw it."""
    return worst([str(receipt.get("verdict")).strip().lower()])


def decision_of(role: str) -> Decision:
    return Decision("verdict", "fail", is_review=role == VERIFIER)


def hold_verdict(first: Json, repaired: Json) -> Json:
    """A repair never improves a verdict, but it may make it worse."""
    if stated_verdict(first) is None or repaired.get("verdict") not in VERDICTS:
        return repaired
    return repaired | {"verdict": worst([stated_verdict(first), repaired["verdict"]])}


def shape_faults(receipt: Json, role: str) -> list[str]:
    faults = []
    if receipt.get("role") != role:
        faults.append(f'"role" must be "{role}"')
    if receipt.get("verdict") not in VERDICTS:
        faults.append('"verdict" must be "pass", "warn" or "fail"')
    if not isinstance(receipt.get("findings"), list) or not findings(receipt):
        faults.append('"findings" must be a list of texts, with at least one')
    if role == ADVERSARY and len(questions(receipt)) != len(_asked(receipt)):
        faults.append('each "dispatch" entry needs a "focus", and each "unresolved" entry must be a text')
    return faults


def _asked(receipt: Json) -> list[Any]:
    unresolved = entries(receipt, "unresolved") if receipt.get("undecided") is True else []
    return [*entries(receipt, "dispatch"), *({"focus": each} for each in unresolved)]


def questions(receipt: Json) -> list[tuple[str, list[str]]]:
    """What the adversary wants sub-adversaries for: each focus with its citations."""
    asked = (each for each in _asked(receipt) if isinstance(each, dict) and _is_text(each.get("focus")))
    return [(each["focus"], list(map(str, entries(each, "citations")))) for each in asked]


def is_placeholder(value: Any) -> bool:
    return not isinstance(value, str) or "".join(value.casefold().split()).strip(_FILLER) in _PLACEHOLDERS


def _attack(entry: Any) -> Attack | None:
    parts = [entry.get(key) if isinstance(entry, dict) else None for key in ("target", "failure_mode")]
    return None if any(map(is_placeholder, parts)) else Attack(*map(str, parts))


def stated_attacks(receipt: Json) -> list[Attack]:
    return list(filter(None, map(_attack, entries(receipt, "attacks"))))


def distinct_attacks(attacks: Iterable[Attack]) -> list[Attack]:
    unique: dict[tuple[str, ...], Attack] = {}
    for attack in attacks:
        words = (
            " ".join(text.casefold().split()).rstrip(".") for text in (attack.target, attack.failure_mode)
        )
        unique.setdefault(tuple(words), attack)
    return list(unique.values())


def attack_faults(receipt: Json, probes: Sequence[Attack], minimum: int) -> list[str]:
    faults = [
        f'attack {number} needs a real "target" and "failure_mode", not a blank or a placeholder'
        for number, entry in enumerate(entries(receipt, "attacks"), 1)
        if _attack(entry) is None
    ]
    if (made := len(distinct_attacks([*probes, *stated_attacks(receipt)]))) < minimum:
        faults.append(f"there must be {minimum} or more distinct attacks, and there are {made}")
    return faults


def evidence_faults(receipt: Json, role: str, missing: Iterable[str]) -> list[str]:
    faults = [f"the evidence {one_line(path)} is not an existing file" for path in missing]
    if role == VERIFIER and not entries(receipt, "evidence"):
        faults.append('"evidence" must name at least one file')
    return faults


def quote_faults(
    receipt: Json, cited: Sequence[Citation], workspace: str, contains: Contains, required: bool
) -> list[str]:
    def as_path(name: Any) -> str:
        return os.path.normpath(os.path.join(workspace, str(name)))

    documents = {as_path(each.path): each for each in cited}
    faults, quoted = [], set()
    for entry in entries(receipt, "quotes"):
        name, quote = (entry.get("doc"), entry.get("quote")) if isinstance(entry, dict) else (None, None)
        quote = " ".join(quote.split()) if isinstance(quote, str) else ""
        if (document := documents.get(as_path(name))) is None:
            faults.append(f"a quote is from {one_line(str(name))}, which is not among the cited documents")
        elif len(quote) < SHORTEST_QUOTE or not any(map(str.isalpha, quote)):
            faults.append(
                f"a quote from {document.path} needs {SHORTEST_QUOTE} or more characters, with letters"
            )
        elif not contains(document.blob, quote):
            faults.append(f'the quote "{one_line(quote, 80)}" is not in {document.path}')
        quoted.add(as_path(name))
    unquoted = [each.path for path, each in documents.items() if required and path not in quoted]
    return faults + [f"there is no quote from {path}" for path in unquoted]
