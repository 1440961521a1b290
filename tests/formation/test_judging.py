"""The gate fails closed: take any fact out of a passing journal, and it no longer passes."""

import pytest
from msgspec.structs import replace

from runner.formation import events as formation_events
from runner.formation.receipts import is_placeholder
from runner.formation.rules import decision
from runner.formation.rules.gate_facts import GateFacts
from runner.model import events as ev
from runner.model.state import State
from runner.store.folder import RunFolder

from support.formations import lean, passes, reading

NEEDED = {
    ev.TreeRecorded: "snapshot",
    ev.NodeStarted: "idle",
    formation_events.Seated: "session",
    ev.StepEnded: "terminal",
    ev.Replied: "idle",
    formation_events.EvidenceChecked: "evidence",
    ev.Audited: "snapshot",
    formation_events.Sealed: "idle",
}


@pytest.fixture
def folder(project):
    result = project.apply(lean(project, verifiers=reading(), maxParallel=1))
    assert passes(result)
    return RunFolder(result.folder)


def rules_broken(folder, events):
    return {
        failure.rule
        for failure in decision.judge(GateFacts.of(State(events[0], events[1:]), folder.evidence))
    }


def test_a_missing_fact_breaks_its_rule(folder):
    events = folder.state().events
    assert rules_broken(folder, events) == set()
    for kind, rule in NEEDED.items():
        found = [
            each
            for each in events
            if type(each) is kind and each != folder.state().latest("gate", ev.NodeStarted)
        ]
        assert found
        for lost in found:
            assert rule in rules_broken(folder, [each for each in events if each is not lost]), lost
    assert "evidence" in rules_broken(
        folder, [each for each in events if not isinstance(each, formation_events.Cited)]
    )


def test_a_back_end_that_reuses_a_session_is_caught(folder):
    events = folder.state().events
    named = [ev.SessionNamed(node, "ours", "theirs") for node in ("plan", "verifier/first")]
    assert rules_broken(folder, [*events, *named]) == {"session"}


def test_an_audit_made_before_the_role_had_left_does_not_count(folder):
    events = [
        replace(each, closed=()) if isinstance(each, ev.Audited) else each for each in folder.state().events
    ]
    assert rules_broken(folder, events) == {"snapshot"}


def test_a_quote_needs_the_stored_document_intact(folder):
    state = folder.state()
    [document] = state.latest("verifier/first", formation_events.Cited).documents
    with folder.evidence.path(document.blob).open("a") as file:
        file.write("more")
    assert rules_broken(folder, state.events) == {"quotes"}


def test_placeholders():
    assert all(
        map(is_placeholder, ["", "\u3000", "TODO", "<tbd>", "N / A", "None.", "...", "…", "—", None, 3])
    )
    assert not any(map(is_placeholder, ["none of the rows is saved", "/", "空名字"]))
