"""What the agents said about their work, for a person to read. No verdict rests on it."""

from runner.formation import receipts
from runner.formation.events import ChangeMeasured, Explained, Player, SentBack
from runner.formation.roles import SUB
from runner.formation.rules import suite_results
from runner.formation.rules.gate_facts import GateFacts, RoleAttempt
from runner.model import events as ev
from runner.model.globs import is_git_metadata
from runner.model.step import Attack
from runner.suites.causes import Cause, causes, names_test
from runner.suites.findings import GAP_KINDS


def played_by_agent(facts: GateFacts, node: str) -> RoleAttempt | None:
    role = facts.attempt(node)
    return role if role and role.player is not Player.CHECKS else None


def summary(facts: GateFacts) -> list[str]:
    """Of the change, from the last turn of the agent that made it. Work that was withdrawn comes later."""
    current = facts.attempt("modify")
    attempts = [role for role in facts.all_attempts() if role.node.id == "modify"]
    standing = attempts[: attempts.index(current) + 1] if current else []
    by_agent = [role for role in standing if role.player is not Player.CHECKS and role.receipt]
    authors = list(filter(_has_edited, by_agent)) or by_agent
    return authors[-1].findings if authors else []


def reply_without_edits(facts: GateFacts) -> list[str]:
    """The agent's answer, if it changed no file when it was last asked."""
    role = played_by_agent(facts, "modify")
    if role is None or role.attempt.closing_audit is None or _has_edited(role):
        return []
    # Otherwise its edits may come from a turn that was cut off, or another role may make them.
    measured = facts.state.last(ChangeMeasured)
    is_expected = any(each.nodes for each in facts.state.all(SentBack)) or (measured and measured.is_empty)
    return role.findings if is_expected else []


def _has_edited(role: RoleAttempt) -> bool:
    return not all(is_git_metadata(path) for audit in role.attempt.all(ev.Audited) for path in audit.paths)


def reason_for(cause: Cause, facts: GateFacts) -> str | None:
    """Why the agent kept the change that these findings are about. Its latest words count."""
    if cause.first.kind in GAP_KINDS:
        return None
    given = [(each.test, each.reason) for each in facts.state.all(Explained)]
    for role in facts.all_attempts():
        if role.node.id == "modify":
            given += receipts.pairs(role.receipt or {}, "kept", "test", "reason")
    for test, reason in reversed(given):
        if names_test(test, cause):
            return reason
    return None


def reasons(facts: GateFacts) -> dict[str, str]:
    """By the test of each finding that has one."""
    found = ((cause, reason_for(cause, facts)) for cause in causes(suite_results.findings(facts)))
    return {each.test: reason for cause, reason in found if reason for each in cause.findings}


def attacks_for_plan(facts: GateFacts) -> list[Attack]:
    """The plan answers them by their number in this list, from 1."""
    of_subs = [attack for sub in facts.attempts(SUB) for attack in receipts.stated_attacks(sub.receipt or {})]
    return receipts.distinct_attacks(facts.attacks + of_subs)


def answers(facts: GateFacts) -> dict[Attack, str]:
    numbered = {str(number): attack for number, attack in enumerate(attacks_for_plan(facts), 1)}
    given = receipts.pairs(facts.receipt_of("plan") or {}, "answers", "attack", "answer")
    return {numbered[number]: answer for number, answer in given if number in numbered}
