"""The shape of each office's reply."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

from jsonschema import Draft202012Validator

from runner.agents.refusals import Decision
from runner.engine.reply_contract import ReplyContract
from runner.model.codec import Json
from runner.model.text import one_line

REQUEST_CHANGES = "request_changes"
VERDICTS = ("approve", "approve_with_remarks", REQUEST_CHANGES)
BLOCKING = "blocking"
SEVERITIES = (BLOCKING, "should_fix", "minor")

_TEXT: Json = {"type": "string"}
_NOT_BLANK: Json = {"type": "string", "pattern": r"\S"}
_TEXTS: Json = {"type": "array", "items": _TEXT}
_MAX_FAULTS = 20


def _record(required: Json, optional: Json | None = None) -> Json:
    return {"type": "object", "properties": required | (optional or {}), "required": list(required)}


def _one_of(names: Sequence[str]) -> Json:
    return {"type": "string", "enum": list(names)}


def _list(items: Json, least: int = 0) -> Json:
    return {"type": "array", "items": items} | ({"minItems": least} if least else {})


_KIND = _one_of(["edict", "chat"])
_CHARGE = _record({"ministry": _TEXT, "charge": _NOT_BLANK})
_RULING = _record(
    {"charge": _NOT_BLANK, "ruling": _one_of(["upheld", "partly", "dismissed"]), "why": _TEXT},
    {"ministry": _TEXT},
)
_FINDING = _record(
    {"severity": _one_of(SEVERITIES), "text": _NOT_BLANK},
    {"file": _TEXT, "line": {"type": "integer", "minimum": 0}},
)


def reply_schema(
    role: str,
    ministries: Sequence[str],
    bureaus: Sequence[str],
    *,
    asks_verdict: bool = False,
    requires_verdict: bool = False,
) -> Json:
    ministry = _one_of(ministries)
    match role:
        case "triage":
            acceptance = {"anyOf": [_TEXT, _TEXTS]}
            optional = {"title": _TEXT, "urgency": _TEXT, "acceptance": acceptance, "reply": _TEXT}
            return _record({"kind": _KIND}, optional)
        case "draft" | "merge":
            return _record(
                {
                    "orders": _list(
                        _record({"ministry": ministry, "task": _NOT_BLANK, "acceptance": _NOT_BLANK}), 1
                    )
                }
            )
        case "review":
            return _record({"accept": {"type": "boolean"}}, {"opinions": _TEXTS})
        case "assign":
            return _record({"tasks": _list(_record({"bureau": _one_of(bureaus), "task": _NOT_BLANK}))})
        case "bureau" | "ministry":
            return _record({"report": _NOT_BLANK}, {"evidence": _TEXTS})
        case "censor":
            return _record({"impeachments": _list(_CHARGE), "summary": _TEXT}, {"cleared": _TEXTS})
        case "memorial":
            return _memorial(asks_verdict, requires_verdict, {"decisions": _TEXTS})
        case "reconcile":
            return _memorial(asks_verdict, requires_verdict, {"decisions": _TEXTS, "rulings": _list(_RULING)})
    return _record({"advice": _NOT_BLANK})


def _memorial(asks_verdict: bool, requires_verdict: bool, optional: Json) -> Json:
    required: Json = {"memorial": _NOT_BLANK}
    if asks_verdict:
        optional = optional | {"findings": _list(_FINDING)}
    if requires_verdict:
        required["verdict"] = _one_of(VERDICTS)
    elif asks_verdict:
        optional = optional | {"verdict": _one_of(VERDICTS)}
    return _record(required, optional)


def contract_for(schema: Json) -> ReplyContract:
    validator = Draft202012Validator(schema)

    def faults(reply: Json) -> list[str]:
        errors = islice(validator.iter_errors(_without_nulls(reply)), _MAX_FAULTS)
        return [one_line(f"{error.json_path}: {error.message}", 300) for error in errors]

    def keep_decisions(first: Json, repaired: Json) -> Json:
        decided = _decided(first, repaired)
        return repaired | {key: decided[key] for key in decided.keys() & schema["properties"].keys()}

    decision = Decision("accept", False, is_review=True) if "accept" in schema["required"] else None
    return ReplyContract(faults, keep_decisions, decision)


def charges_in(reply: Json) -> list[Json]:
    return _well_formed(reply.get("impeachments"), _CHARGE)


def is_veto(reply: Json) -> bool:
    """In any spelling, since a malformed reply must not give the chancellery a second vote."""
    return str(reply.get("accept")).strip().casefold() in ("false", "0", "no", "reject", "rejected", "veto")


def _decided(first: Json, repaired: Json) -> Json:
    """What the first reply had ruled. A repair may add to it, and may turn an approval into a veto."""
    decided: Json = {}
    if first.get("kind") in _KIND["enum"]:
        decided["kind"] = first["kind"]
    if is_veto(first):
        decided["accept"] = False
    if _requests_changes(first):
        decided["verdict"] = REQUEST_CHANGES
    for key, shape in (("impeachments", _CHARGE), ("rulings", _RULING)):
        if given := _well_formed(first.get(key), shape):
            known = [each["charge"] for each in given]
            added = [each for each in _well_formed(repaired.get(key), shape) if each["charge"] not in known]
            decided[key] = given + added
    malformed, repaired_charges = _malformed_charges(first), charges_in(repaired | decided)
    if len(repaired_charges) < len(charges_in(first)) + len(malformed):
        newly_accused = {each["ministry"] for each in repaired_charges if each not in charges_in(first)}
        decided["impeachments"] = repaired_charges + [
            each for each in malformed if each["ministry"] not in newly_accused
        ]
    return decided


def _requests_changes(reply: Json) -> bool:
    """Any verdict but an approval does, and so does a blocking finding, however malformed the reply is."""
    verdict, findings = str(reply.get("verdict") or "approve"), reply.get("findings")
    if not verdict.strip().casefold().startswith("approve"):
        return True
    entries = findings if isinstance(findings, list) else [findings]
    return any(
        isinstance(each, dict) and str(each.get("severity")).casefold().startswith("block")
        for each in entries
    )


def _malformed_charges(reply: Json) -> list[Json]:
    """Those whose text is under some other key than `charge`, in the right form."""
    entries, charges = reply.get("impeachments"), []
    for entry in entries if isinstance(entries, list) else [entries]:
        if isinstance(entry, dict) and not _well_formed([entry], _CHARGE):
            words = [text for key, text in entry.items() if key != "ministry" and isinstance(text, str)]
            charges.append({"ministry": entry.get("ministry"), "charge": " ".join(words)})
    return _well_formed(charges, _CHARGE)


def _well_formed(items: object, shape: Json) -> list[Json]:
    is_valid = Draft202012Validator(shape).is_valid
    return [each for each in items if is_valid(_without_nulls(each))] if isinstance(items, list) else []


def _without_nulls(value: Any, depth: int = 3) -> Any:
    """Models write null for an optional field that they have nothing for. No schema here goes deeper."""
    if depth and isinstance(value, dict):
        return {key: _without_nulls(each, depth - 1) for key, each in value.items() if each is not None}
    if depth and isinstance(value, list):
        return [_without_nulls(each, depth - 1) for each in value]
    return value
