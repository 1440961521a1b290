"""Reading an agent's text as a reply that meets a contract. A refusal in the text is never lost."""

from collections.abc import Callable
from functools import partial

from msgspec import Struct

from runner.agents.refusals import Decision, may_refuse, refuses
from runner.agents.replies import legible_fields, parse_reply
from runner.engine.structure import mask_reply
from runner.model.codec import Json
from runner.terminal.masker import Masker

NOT_JSON = "the reply holds no JSON object"


def _keep_later(earlier: Json, later: Json) -> Json:
    return later


class ReplyContract(Struct, frozen=True):
    faults: Callable[[Json], list[str]]
    # Returns the later of two replies, with every ruling of the earlier one that may not be withdrawn.
    hold: Callable[[Json, Json], Json] = _keep_later
    decision: Decision | None = None


class Reading(Struct, frozen=True):
    reply: Json | None
    faults: tuple[str, ...]
    legible: dict[str, str] = {}  # without a `reply`, the fields that can be read
    # The reply does not state the refusal that it now has: the text had it in another form or place.
    refusal_inferred: bool = False


def read_reply(
    text: str,
    schema: Json,
    contract: ReplyContract,
    masker: Masker,
    earlier: Json | None = None,
    is_path: Callable[[str], bool] = lambda text: False,
) -> Reading:
    """`text` is not masked yet, since that could change its structure or its verdict.

    `earlier` is what the agent stated in the reply that this one repairs. See `mask_reply` for `is_path`.
    """
    mask = partial(mask_reply, schema=schema, masker=masker, is_path=is_path)
    parsed, decision = parse_reply(text, schema), contract.decision
    refusal: Json = {}
    if decision and may_refuse(parsed, decision):
        refusal = {decision.key: decision.refusal}
    if parsed.reply is None:
        legible = legible_fields(text, schema["required"])
        legible |= {key: str(value).lower() for key, value in refusal.items()}
        return Reading(None, (NOT_JSON,), mask(legible), refusal_inferred=bool(refusal))

    others = [mask(each) for each in parsed.others]
    reply = _choose(mask(parsed.reply), others, contract)
    for other in (*others, earlier):
        if other is not None:
            reply = contract.hold(other, reply)
    # The faults are those of the reply as it was sent, so that the agent still gets to repair it.
    faults = tuple(contract.faults(reply))
    # Masked again, to mark a verdict that was put back as a word that the journal must not mask.
    return Reading(mask(reply | refusal), faults, refusal_inferred=reply | refusal != reply)


def _choose(last: Json, others: list[Json], contract: ReplyContract) -> Json:
    """Of several valid replies, one that refuses is preferred, because it has the reasons."""
    if contract.decision:
        for candidate in (last, *reversed(others)):
            if refuses(candidate, contract.decision) and not contract.faults(candidate):
                return candidate
    return last
