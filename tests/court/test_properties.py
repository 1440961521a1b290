"""Random agents and random stops, from fixed seeds. FORMATION_COURT_SEEDS=2000 tries more of them."""

import asyncio
import os
import random
from collections import Counter
from itertools import pairwise

import pytest

from runner.court.events import PhaseEntered
from runner.court.transitions import is_legal
from runner.engine.procedure import Resume
from runner.engine.recorder import Halt, Recorder
from runner.model import events as ev
from runner.model.errors import Refused
from runner.model.roster import ministry_of
from runner.service.runs.resume import resume

from support.court import ALL, GARBAGE, HANG, IMPEACH, VETO, order, state_of

SEEDS = int(os.environ.get("FORMATION_COURT_SEEDS", "60"))
WORK = ("assign", "bureau", "ministry")
MISCHIEF = {
    "garbage": GARBAGE,
    "misshapen": {"omit": ["kind", "orders", "accept", "tasks", "report", "summary", "memorial", "advice"]},
    "crash": {"exit": 1},  # after a proper reply
    "stall": HANG,
    "overspend": {"tokens": 5000},
}


class Chaos:
    """Cues the agents, and keeps books of its own on what they were asked and what they did."""

    def __init__(self, seed):
        self.seed, self.dice = seed, random.Random(seed)
        self.trouble = self.dice.choice([0.05, 0.2, 0.5])
        self.spent, self.turns = Counter(), Counter()
        self.approved, self.person_agreed = [], False
        self.delivered, self.unapproved = {}, []
        self.countdown = None

    def keys(self):
        pick = self.dice.choice
        ministries = self.dice.sample(ALL, pick([1, 2, 3]))
        self.needs_person = pick([False, False, True])
        return pick([{}, {}, {"orders": [order(name) for name in ministries]}]) | {
            "ministries": ministries,
            "bureaus": pick([False, True]),
            "bureausPerMinistry": 2,
            "censor": pick([True, True, False]),
            "draftCount": pick([1, 1, 2]),
            "reviewRounds": pick([1, 3, 3]),
            "rescript": "human" if self.needs_person else "auto",
            "maxParallel": pick([1, 3]),
            "crewLimit": pick([1, 2, 8]),
            "stallThreshold": "5ms",
            "maxStallRetry": pick([0, 1]),
            "tokenBudget": pick([0, 300, 4000]),
            "quotas": pick([{}, {ministries[0]: 60}]),
        }

    def cue_for(self, request):
        node, role, facts = request["node"], request["role"], request["input"]
        self.turns[node] += 1
        # Dice of the turn's own, so that the order in which overlapping turns begin changes nothing.
        dice = random.Random(f"{self.seed} {node} {self.turns[node]}")
        mischief = dice.choice(list(MISCHIEF)) if dice.random() < self.trouble else None
        cue = {"tokens": dice.randrange(1, 50)} | self._ruling(request, dice) | MISCHIEF.get(mischief, {})
        self.spent.update({"_run": cue["tokens"], ministry_of(request["office"]): cue["tokens"]})
        proper = mischief in (None, "overspend")
        if role == "review" and proper and "set" not in cue:
            self.approved = facts["orders"]
        if role in WORK and not self._is_approved(facts["orders"]):
            self.unapproved.append(node)
        if role != "escalate":
            self.delivered[node] = proper
        return cue

    def _ruling(self, request, dice):
        if request["role"] in ("draft", "merge"):
            # No two drafts are alike, so that carrying out the wrong one shows.
            task = f"{request['node']} {self.turns[request['node']]}"
            return {
                "set": {"orders": [order(name) | {"task": task} for name in request["input"]["ministries"]]}
            }
        harsh = {"review": VETO, "censor": IMPEACH}.get(request["role"], {})
        return harsh if dice.random() < 0.3 else {}

    def _is_approved(self, orders):
        by_person = self.person_agreed or not self.needs_person
        return by_person and orders and all(each in self.approved for each in orders)

    def tick(self, run):
        """Called for each event. A stop arrives as a signal's does: between two steps of the event loop."""
        if self.countdown is not None and run.state.all(ev.Launched):
            self.countdown -= 1
            if self.countdown == 0:
                asyncio.get_running_loop().call_soon(run.halt, Halt("a stop was requested"))


def play(project, chaos):
    """Steer as a user would, until the court has ended."""
    document, stops, retries = project.court(**chaos.keys()), 3, 1
    chaos.countdown = chaos.dice.randrange(1, 200)
    result = project.apply(document)
    for _ in range(200):
        if result.status.finished and (result.status != "partial" or not retries):
            return result
        retries -= result.status == "partial"
        stops -= 1
        chaos.countdown = chaos.dice.randrange(1, 120) if stops > 0 else None
        treasury, approved = result.data["treasury"], None
        if result.status == "awaiting_approval":
            approved = chaos.person_agreed = chaos.dice.random() < 0.8
        spent = 0 < treasury["budget"] <= (treasury["used"] or 0)
        request = Resume(budget=treasury["used"] + 6000 if spent else None, approved=approved)
        try:
            result = resume(project.caller, result.id, request)
        except Refused as refusal:
            assert result.status == "partial" and "quota" in str(refusal)
            return result
    pytest.fail("the court never ended")


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_court_keeps_its_rules_whatever_its_agents_do(project, understudy, monkeypatch, seed):
    chaos, record = Chaos(seed), Recorder.record
    monkeypatch.setattr(understudy, "cue_for", chaos.cue_for)
    monkeypatch.setattr(Recorder, "record", lambda run, event: (chaos.tick(run), record(run, event))[1])
    result = play(project, chaos)
    state, treasury = state_of(project), result.data["treasury"]

    phases = [None, *(each.phase for each in state.all(PhaseEntered)), result.data["phase"]]
    turning_points = [each for each in state.events if isinstance(each, ev.RunEnded | ev.Resumed)]
    statuses = ["running", *(getattr(each, "status", "running") for each in turning_points)]
    assert [move for move in (*pairwise(phases), *pairwise(statuses)) if not is_legal(*move)] == []

    assert chaos.unapproved == []

    assert treasury["used"] == chaos.spent["_run"]
    assert treasury["byMinistry"] == {name: chaos.spent[name] for name in ALL if chaos.spent[name]}
    assert sum(entry["tokens"] or 0 for entry in result.data["timeline"]) == treasury["used"]

    if result.status == "done":
        owed = [f"{each['ministry']}/report" for each in chaos.approved] + ["memorial", "reconcile"]
        owed += [node for node in chaos.delivered if state.nodes[node].role in ("bureau", "censor")]
        assert [node for node in owed if not chaos.delivered.get(node)] == []
    assert project.status().data == result.data
