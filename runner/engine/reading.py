"""Reading an agent's text as a reply that meets a contract. A refusal in the text is never lost."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from runner.agents.refusals import Decision, may_refuse, refuses
from runner.agents.replies import ParsedReply, legible_fields, parse_reply
from runner.model.codec import Json, Mask, encode

NOT_JSON = "the reply holds no JSON object"


def _keep_later(earlier: Json, later: Json) -> Json:
    return later


@dataclass(frozen=True)
class ReplyContract:
    faults: Callable[[Json], list[str]]
    # Returns the later of two replies, with every ruling of the earlier one that may not be withdrawn.
    hold: Callable[[Json, Json], Json] = _keep_later
    decision: Decision | None = None


@dataclass(frozen=True)
class Reading:
    reply: Json | None
    faults: tuple[str, ...]
    legible: dict[str, str] = field(default_factory=dict)  # without a `reply`, the fields that can be read
    # The reply does not state the refusal that it now has: the text had it in another form or place.
    refusal_inferred: bool = False


def read_reply(
    text: str, schema: Json, contract: ReplyContract, mask: Mask, earlier: Json | None = None
) -> Reading:
    """`text` is not masked, since a secret could change its structure or its verdict.

    `earlier` is what the agent stated in the reply that this one repairs.
    """
    parsed, decision = parse_reply(text, schema), contract.decision
    refusal: Json = {}
    if decision and may_refuse(parsed, decision):
        refusal = {decision.key: decision.refusal}
    parsed = ParsedReply(
        _masked(parsed.reply, schema, mask), tuple(_masked(each, schema, mask) for each in parsed.others), ""
    )
    reply = _choose(parsed, contract)
    if reply is None:
        legible = legible_fields(text, schema["required"])
        legible |= {key: str(value).lower() for key, value in refusal.items()}
        return Reading(None, (NOT_JSON,), legible, refusal_inferred=bool(refusal))
    for other in (*parsed.others, earlier):
        if other is not None and other is not reply:
            reply = contract.hold(other, reply)
    # The faults are those of the reply as it was sent, so that the agent still gets to repair it.
    faults = tuple(contract.faults(reply))
    return Reading(reply | refusal, faults, refusal_inferred=reply | refusal != reply)


def _choose(parsed: ParsedReply, contract: ReplyContract) -> Json | None:
    """Of several valid replies, one that refuses is preferred, because it has the reasons."""
    if contract.decision and parsed.reply is not None:
        for candidate in (parsed.reply, *reversed(parsed.others)):
            if refuses(candidate, contract.decision) and not contract.faults(candidate):
                return candidate
    return parsed.reply


def _masked(value: Any, schema: Json, mask: Mask) -> Any:
    """A word that the schema itself offers is no secret, even if a password happens to be the same."""
    if isinstance(value, dict) and "properties" in schema:
        return {key: _masked(each, schema["properties"].get(key, {}), mask) for key, each in value.items()}
    if isinstance(value, list) and "items" in schema:
        return [_masked(each, schema["items"], mask) for each in value]
    if value in schema.get("enum", ()):
        return value
    return encode(value, mask)
