"""The registry of the gate's rules.

A run records the name and revision of each rule that it began with, and is judged by those for good.
To change what a released rule decides, register it again with a higher `revision`, and keep the old one.
Its sentences can change freely.
"""

from runner.formation.events import FIRST_RULES, Merged, Policy
from runner.formation.rules import gate_rules, role_rules, suite_rules, verifier_rules
from runner.formation.rules.gate_facts import GateFacts
from runner.formation.rules.rule import Phase, Rule
from runner.model.errors import Refused

RULES = [
    Rule(
        "terminal",
        10,
        "Every step succeeded, apart from failures that the change did not cause.",
        {Phase.STEPS: role_rules.terminal},
    ),
    # It shares the phase of the citations, since without its services a role's steps are not judged.
    Rule(
        "services", 11, "Every service ran as long as the steps.", {Phase.CITATIONS: verifier_rules.services}
    ),
    Rule(
        "diagnostics", 12, "With `onlyNew`, no diagnostic is new.", {Phase.STEPS: verifier_rules.diagnostics}
    ),
    Rule(
        "parts",
        15,
        "A merged gate has every part, whole and of the same change.",
        gate_check=gate_rules.parts,
    ),
    Rule(
        "idle",
        20,
        "Every role ran, and gave a valid receipt.",
        {Phase.REPLY: role_rules.idle},
        gate_check=gate_rules.every_role_ran,
    ),
    Rule(
        "snapshot",
        30,
        "The audit saw the whole workspace, before and after each role.",
        {Phase.AUDIT: role_rules.snapshot},
        baseline_check=gate_rules.baseline,
    ),
    Rule("read-only", 40, "No adversary wrote anything.", {Phase.AUDIT: role_rules.read_only}, lasting=True),
    Rule("writes", 50, "Each role wrote only where it may.", {Phase.AUDIT: role_rules.writes}, lasting=True),
    Rule("session", 60, "Each role had a session of its own.", {Phase.AUDIT: role_rules.session}),
    Rule(
        "evidence",
        70,
        "Every cited file exists.",
        {Phase.CITATIONS: role_rules.citations, Phase.RECEIPT: role_rules.evidence},
    ),
    Rule(
        "collision",
        80,
        "The adversaries cite no document that another role cites.",
        {Phase.CITATIONS: role_rules.collision},
    ),
    Rule("attacks", 90, "The adversary made enough distinct attacks.", {Phase.RECEIPT: role_rules.attacks}),
    Rule("verdict", 100, "No role said fail.", {Phase.REPLY: role_rules.verdict}, lasting=True),
    Rule("quotes", 110, "Verifiers quoted their documents truly.", {Phase.RECEIPT: role_rules.quotes}),
    Rule("change", 113, "With `mustChange`, a file has changed.", {Phase.RECEIPT: role_rules.change}),
    Rule(
        "tests",
        116,
        "A verifier with `tests` left a readable report, in which tests ran and the change made none fail.",
        {Phase.STEPS: suite_rules.report},
        gate_check=suite_rules.combinations,
        needs_all_parts=True,
    ),
    Rule(
        "independence",
        120,
        "At least two documents are each cited by exactly one verifier.",
        gate_check=gate_rules.independence,
        needs_all_parts=True,
    ),
    Rule(
        "score",
        130,
        "The verifiers' weighted score reaches the threshold.",
        gate_check=gate_rules.score,
        needs_all_parts=True,
    ),
    Rule(
        "approval",
        140,
        "No person rejected the findings.",
        gate_check=suite_rules.not_rejected,
        needs_all_parts=True,
    ),
]


def current_revisions() -> dict[str, int]:
    """The rule set of a new run."""
    return {rule.name: rule.revision for rule in sorted(RULES, key=lambda rule: (rule.order, rule.revision))}


def rules_of(policy: Policy) -> list[Rule]:
    """The rules of one run, in order. No record can leave out those that the first release had."""
    wanted = FIRST_RULES | policy.rules
    found = [rule for rule in RULES if wanted.get(rule.name) == rule.revision]
    if len(found) != len(wanted):
        raise Refused("this run has rules from a later release of formation-runner; upgrade to open it")
    return sorted(found, key=lambda rule: rule.order)


def rules_in_use(facts: GateFacts) -> dict[str, bool]:
    """Each of the run's rules, and whether the run has what that rule judges."""
    policy = facts.policy
    optional = {
        "quotes": policy.require_quotes,
        "tests": bool(policy.tested),
        "approval": bool(policy.tested),
        "services": bool(policy.services),
        "diagnostics": bool(policy.only_new),
        "change": policy.must_change,
        "parts": facts.state.last(Merged) is not None,
    }
    return {rule.name: optional.get(rule.name, True) for rule in rules_of(policy)}
