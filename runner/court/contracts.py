"""The shape of each office's reply."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

from jsonschema import Draft202012Validator

from runner.engine.conversation import ReplyContract
from runner.model.codec import Json
from runner.model.text import one_line

_TEXT: Json = {"type": "string"}
_WORDS: Json = {"type": "string", "pattern": r"\S"}
_TEXTS: Json = {"type": "array", "items": _TEXT}
_MOST_FAULTS = 20


def _record(required: Json, optional: Json | None = None) -> Json:
    return {"type": "object", "properties": required | (optional or {}), "required": list(required)}


def _one_of(names: Sequence[str]) -> Json:
    return {"type": "string", "enum": list(names)}


def _list(items: Json, least: int = 0) -> Json:
    return {"type": "array", "items": items} | ({"minItems": least} if least else {})


_KIND = _one_of(["edict", "chat"])
_CHARGE = _record({"ministry": _TEXT, "charge": _WORDS})
_RULING = _record(
    {"charge": _WORDS, "ruling": _one_of(["upheld", "partly", "dismissed"]), "why": _TEXT},
    {"ministry": _TEXT},
)


def reply_schema(role: str, ministries: Sequence[str], bureaus: Sequence[str]) -> Json:
    ministry = _one_of(ministries)
    match role:
        case "triage":
            acceptance = {"anyOf": [_TEXT, _TEXTS]}
            optional = {"title": _TEXT, "urgency": _TEXT, "acceptance": acceptance, "reply": _TEXT}
            return _record({"kind": _KIND}, optional)
        case "draft" | "merge":
            return _record(
                {"orders": _list(_record({"ministry": ministry, "task": _WORDS, "acceptance": _WORDS}), 1)}
            )
        case "review":
            return _record({"accept": {"type": "boolean"}}, {"opinions": _TEXTS})
        case "assign":
            return _record({"tasks": _list(_record({"bureau": _one_of(bureaus), "task": _WORDS}))})
        case "bureau" | "ministry":
            return _record({"report": _WORDS}, {"evidence": _TEXTS})
        case "censor":
            return _record({"impeachments": _list(_CHARGE), "summary": _TEXT}, {"cleared": _TEXTS})
        case "memorial":
            return _record({"memorial": _WORDS}, {"decisions": _TEXTS})
        case "reconcile":
            return _record({"memorial": _WORDS}, {"decisions": _TEXTS, "rulings": _list(_RULING)})
    return _record({"advice": _WORDS})


def contract_for(schema: Json) -> ReplyContract:
    validator = Draft202012Validator(schema)

    def faults(reply: Json) -> list[str]:
        errors = islice(validator.iter_errors(_without_nulls(reply)), _MOST_FAULTS)
        return [one_line(f"{error.json_path}: {error.message}", 300) for error in errors]

    def hold(first: Json, repaired: Json) -> Json:
        held = _held(first, repaired)
        return repaired | {key: held[key] for key in held.keys() & schema["properties"].keys()}

    return ReplyContract(faults, hold)


def charges_in(reply: Json) -> list[Json]:
    return _well_formed(reply.get("impeachments"), _CHARGE)


def is_veto(reply: Json) -> bool:
    """However it is spelt: a fault of shape must not give the chancellery a second vote."""
    return str(reply.get("accept")).strip().casefold() in ("false", "0", "no", "reject", "rejected", "veto")


def _held(first: Json, repaired: Json) -> Json:
    """What the first reply had ruled. A repair may add to it, and may turn an approval into a veto."""
    held: Json = {}
    if first.get("kind") in _KIND["enum"]:
        held["kind"] = first["kind"]
    if is_veto(first):
        held["accept"] = False
    for key, shape in (("impeachments", _CHARGE), ("rulings", _RULING)):
        if given := _well_formed(first.get(key), shape):
            known = [each["charge"] for each in given]
            added = [each for each in _well_formed(repaired.get(key), shape) if each["charge"] not in known]
            held[key] = given + added
    meant, mended = _misshapen_charges(first), charges_in(repaired | held)
    if len(mended) < len(charges_in(first)) + len(meant):
        newly_accused = {each["ministry"] for each in mended if each not in charges_in(first)}
        held["impeachments"] = mended + [each for each in meant if each["ministry"] not in newly_accused]
    return held


def _misshapen_charges(reply: Json) -> list[Json]:
    """Those that accuse a ministry in words under some other key, each put into shape."""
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
