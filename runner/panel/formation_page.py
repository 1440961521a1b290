"""What a formation's page shows beyond what every run's does."""

from typing import NamedTuple

from starlette.datastructures import QueryParams

from runner.formation import agent_words
from runner.formation.events import Player, Policy
from runner.formation.roles import GATE, STAGES, VERIFIER
from runner.formation.rules import rules_of
from runner.formation.rules.gate_facts import GateFacts
from runner.formation.rules.rule import Phase, Rule
from runner.model.codec import Json
from runner.model.status import Outcome
from runner.panel import budget, findings, history, review, seals
from runner.panel.context import LoadedRun, PanelContext
from runner.panel.follow_ups import runs_of_branch
from runner.panel.pieces import version_of
from runner.panel.rounds import rounds_of
from runner.service.runs.office_documents import owner
from runner.service.tasks.send_back import takes_follow_up


class RoleCard(NamedTuple):
    node: str
    scope: str | None  # of its documents; the gate has none
    agent: str | None
    status: str
    milliseconds: int | None
    tokens: int | None


def view(panel: PanelContext, run: LoadedRun, query: QueryParams) -> Json:
    gate, state = run.result.data, run.state
    stages = {stage["node"]: stage for stage in gate["stages"] if not stage["superseded"]}
    accounts = budget.accounts(state, by_ministry=False)
    rules = [rule for policy in state.all(Policy) for rule in rules_of(policy)]
    found, files = findings.in_reading_order(run.report), review.changed_files(run)
    return {
        "report": run.report,
        "seal": seals.VERDICTS.get(gate["verdict"]),
        "findings": found,
        "findings_version": version_of(found),
        "log_of": findings.log_reader(run),
        "files": files,
        "files_version": version_of(files),
        "diff": review.diff_of(run),
        "written_since": review.written_since(run),
        "rounds": rounds_of(run),
        "runs_of_branch": runs_of_branch(panel.home, run.folder.id) if "worktree" in gate else [],
        "plan_answers": _plan_answers(run),
        "layers": _role_cards(run, stages),
        "stages": stages,
        "rules": [(rule, _rule_status(rule, rules, run, stages)) for rule in rules],
        "agent_stages": _agent_stages(stages),
        "takes_follow_up": takes_follow_up(state),
        "accounts": accounts,
        "spent": [each for each in accounts if each.is_spent],
        "must_raise": accounts[0].is_spent,
    }


def _plan_answers(run: LoadedRun) -> dict[tuple[str, str], str]:
    """By each attack's target and failure mode."""
    answers = agent_words.answers(GateFacts.of(run.state, run.folder.evidence))
    return {(attack.target, attack.failure_mode): answer for attack, answer in answers.items()}


def _agent_stages(stages: dict[str, Json]) -> list[str]:
    """Those to which work can be sent back with a note. A stage of commands alone reads none."""
    return [name for name in STAGES if name in stages and stages[name]["agent"] != Player.CHECKS]


def _role_cards(run: LoadedRun, stages: dict[str, Json]) -> list[list[RoleCard]]:
    rows = {row["node"]: row for row in history.timeline(run) if not row["superseded"]}
    layers = []
    for layer in history.layers(run.state):
        cards = [
            RoleCard(
                node.id,
                None if node.id == GATE else owner(node),
                node.agent,
                _role_status(run, node.id, rows.get(node.id), stages.get(node.id)),
                rows.get(node.id, {}).get("durationMs"),
                rows.get(node.id, {}).get("tokens"),
            )
            for node in layer
        ]
        # The plan has room for sub-adversaries and a final ruling, which most runs never call.
        if layer[0].role != VERIFIER:
            cards = [card for card in cards if card.status != "not called"]
        if cards:
            layers.append(cards)
    return layers


def _role_status(run: LoadedRun, node: str, row: Json | None, stage: Json | None) -> str:
    if node == GATE and run.result.data["verdict"]:
        return str(run.result.data["verdict"]).lower()
    if row and stage and stage["verdict"] and row["status"] in (Outcome.DONE, Outcome.WARN):
        return str(stage["verdict"])
    if row:
        return str(row["status"])
    outcome = run.state.outcome(node)
    if outcome is Outcome.SKIPPED:
        return "not called"
    return outcome or ("not begun" if run.state.ended else "waiting")


def _rule_status(rule: Rule, rules: list[Rule], run: LoadedRun, stages: dict[str, Json]) -> str:
    gate = run.result.data
    broken = {failure["rule"] for failure in gate["failures"]}
    if rule.name in broken:
        return "broken"
    if not gate["guards"].get(rule.name, True):
        return "off"
    if gate["verdict"] in ("PASS", "HOLD"):
        return "met"
    outcomes = [run.state.outcome(node) for node in run.state.nodes if node != GATE]
    if gate["verdict"] is None or {None, Outcome.BLOCKED, Outcome.STOPPED}.intersection(outcomes):
        return "not judged"
    # Every role ran. A check of replies still needs a reply from each, and a check of the whole run
    # is reached only if nothing broke before it.
    reads_replies = Phase.REPLY in rule.role_checks or Phase.RECEIPT in rule.role_checks
    if reads_replies and not all(stage["verdict"] for stage in stages.values()):
        return "not judged"
    broke_earlier = any(each.role_checks or each.order < rule.order for each in rules if each.name in broken)
    if rule.gate_check and broke_earlier:
        return "not judged"
    return "met"
