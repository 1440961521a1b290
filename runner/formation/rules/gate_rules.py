"""The checks that judge a run as a whole."""

from fractions import Fraction

from runner.formation.events import Merged, Sealed
from runner.formation.roles import GATE, VERIFIER
from runner.formation.rules.advice import send_back
from runner.formation.rules.gate_facts import GateFacts
from runner.formation.rules.role_rules import incomplete_audit
from runner.formation.rules.rule import Failure, Failures
from runner.model import events as ev
from runner.model.text import listing


def baseline(facts: GateFacts) -> Failures:
    recorded = facts.state.last(ev.TreeRecorded)
    if recorded is None or recorded.error:
        yield incomplete_audit(GATE, recorded.error if recorded else None)


def parts(facts: GateFacts) -> Failures:
    merged = facts.state.last(Merged)
    if merged is None:
        return
    present = {part.name for part in merged.parts}
    problems = list(merged.problems)
    if missing := [name for name in merged.expected if name not in present]:
        problems.append(f"these parts are missing: {listing(missing)}")
    for problem in problems:
        yield Failure(
            "parts", GATE, f"{problem.rstrip('.')}.", "Run every part on the same commit, and merge again."
        )


def every_role_ran(facts: GateFacts) -> Failures:
    """The scheduler leaves no role out of a run without failures. The gate checks that all the same."""
    absent = [
        node.id
        for node in facts.state.nodes.values()
        if node.id != GATE and facts.is_required(node) and facts.attempt(node.id) is None
    ]
    if facts.state.latest(GATE, Sealed) is None:
        absent.append(GATE)
    if absent:
        yield Failure("idle", absent[0], "never ran.", "Start a new run.", subject=absent[0])


def independence(facts: GateFacts) -> Failures:
    count = facts.votes.independent
    if count < 2:
        what = f"two documents must each be cited by exactly one verifier; {'one' if count else 'none'} is."
        fix = "Give at least two verifiers steps or citations of their own."
        if facts.not_applicable:
            fix = "Verifiers whose `paths` the change does not touch have no vote. Keep two without `paths`."
        yield Failure("independence", GATE, what, fix)


def score(facts: GateFacts) -> Failures:
    reached, threshold = facts.votes.score, facts.policy.threshold
    if reached < Fraction(str(threshold)):
        warned = [role.node.id for role in facts.attempts(VERIFIER) if role.verdict == "warn"]
        what = f"the score {float(reached):.3g} is below {threshold:g}: {listing(warned)} said warn."
        fix, command = send_back(facts, None)
        yield Failure("score", GATE, what, fix, command)
