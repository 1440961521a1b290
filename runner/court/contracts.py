"""The shape of each office's reply."""

from collections.abc import Sequence

from jsonschema import Draft202012Validator

from runner.engine.conversation import Contract
from runner.model.codec import Json
from runner.model.text import one_line

_TEXT: Json = {"type": "string"}
_WORDS: Json = {"type": "string", "pattern": r"\S"}
_TEXTS: Json = {"type": "array", "items": _TEXT}
# What a repair cannot change, once it has been given in a valid form.
_RULINGS = ("kind", "impeachments", "rulings")


def _record(required: Json, optional: Json | None = None) -> Json:
    return {"type": "object", "properties": required | (optional or {}), "required": list(required)}


def _one_of(names: Sequence[str]) -> Json:
    return {"type": "string", "enum": list(names)}


def _list(items: Json, least: int = 0) -> Json:
    return {"type": "array", "items": items} | ({"minItems": least} if least else {})


def reply_schema(role: str, ministries: Sequence[str], bureaus: Sequence[str]) -> Json:
    ministry = _one_of(ministries)
    match role:
        case "triage":
            acceptance = {"anyOf": [_TEXT, _TEXTS]}
            optional = {"title": _TEXT, "urgency": _TEXT, "acceptance": acceptance, "reply": _TEXT}
            return _record({"kind": _one_of(["edict", "chat"])}, optional)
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
            charges = _list(_record({"ministry": _TEXT, "charge": _WORDS}))
            return _record({"impeachments": charges, "summary": _TEXT}, {"cleared": _TEXTS})
        case "memorial":
            return _record({"memorial": _WORDS}, {"decisions": _TEXTS})
        case "reconcile":
            ruling = {"charge": _WORDS, "ruling": _one_of(["upheld", "partly", "dismissed"]), "why": _TEXT}
            rulings = _list(_record(ruling, {"ministry": _TEXT}))
            return _record({"memorial": _WORDS}, {"decisions": _TEXTS, "rulings": rulings})
    return _record({"advice": _WORDS})


def contract_for(schema: Json) -> Contract:
    validator = Draft202012Validator(schema)

    def faults(reply: Json) -> list[str]:
        # Models write null for an optional field that they have nothing for.
        given = {key: value for key, value in reply.items() if value is not None}
        return [
            one_line(f"{error.json_path}: {error.message}", 300) for error in validator.iter_errors(given)
        ][:20]

    def hold(first: Json, repaired: Json) -> Json:
        ruled = {
            key: part for key, part in schema["properties"].items() if key in _RULINGS and first.get(key)
        }
        held = {
            key: first[key] for key, part in ruled.items() if Draft202012Validator(part).is_valid(first[key])
        }
        return repaired | held | ({"accept": False} if first.get("accept") is False else {})

    return Contract(faults, hold)
