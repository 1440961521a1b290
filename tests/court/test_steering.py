"""approve, stop, resume, dismiss and reopen."""

import pexpect
import pytest

import runner
from runner.engine.procedure import Resume
from runner.model.budget import BudgetChange
from runner.service.runs import control, diff_and_undo
from runner.service.runs.resume import reopen, resume

from support.court import CRASH, HANG, IMPEACH, VETO, asked, brief, order, report, sitting, stopped_at
from support.project import RUNNER

BY_STEPS = {"edict": "Build it", "rescript": "human", "orders": [order("works", "touch built")]}


def rule(project, approved=True, note=None):
    return resume(project.caller, "last", Resume(note=note, approved=approved))


def files_of(folder):
    return {
        path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in folder.rglob("*")
    }


def test_approval_outlives_the_process(project):
    project.write("doc.yaml", BY_STEPS)
    waiting = project.json("apply", "doc.yaml", code=3)
    assert (waiting["status"], waiting["phase"], project.exists("built")) == (
        "awaiting_approval",
        "approval",
        False,
    )
    assert project.json("approve", waiting["id"])["status"] == "done" and project.exists("built")


@pytest.mark.parametrize(("answer", "status"), [("y", "done"), ("no", "rejected"), ("", "awaiting_approval")])
def test_on_a_terminal_approval_is_a_prompt(project, answer, status):
    project.write("doc.yaml", BY_STEPS)
    env, command = project.env | {"TERM": "xterm"}, [*RUNNER[1:], "apply", "doc.yaml"]
    with pexpect.spawn(RUNNER[0], command, cwd=project.workspace, env=env, timeout=60) as terminal:
        terminal.expect_exact("the task of works")
        terminal.expect_exact("Carry out these orders?")
        terminal.sendline(answer)
        terminal.expect(pexpect.EOF)
    assert (project.status().status, project.exists("built")) == (status, status == "done")


def test_only_a_ruling_takes_a_waiting_court_on_and_its_note_reaches_the_ministries(project, court):
    waiting = court(rescript="human")
    assert f"runner approve {waiting.id}" in report(waiting)
    with pytest.raises(runner.Refused, match="runner approve"):
        project.resume()
    assert rule(project, note="Spare the cache").status == "done"
    assert "Spare the cache" in brief(project, "war/report") and len(asked(project, role="review")) == 1
    with pytest.raises(runner.Refused, match="not waiting for approval"):
        rule(project)


def test_a_person_can_reject(project, court):
    project.env["DB_PASSWORD"] = "hunter2-x9"
    court(rescript="human", secrets=["DB_PASSWORD"])
    result = rule(project, approved=False, note="Too risky with hunter2-x9")
    assert (result.status, asked(project, role="ministry")) == ("rejected", [])
    assert "A person rejected them: Too risky with" in report(result) and "hunter2" not in report(result)


def test_nobody_is_asked_about_orders_that_the_chancellery_vetoed(court):
    assert court({"review": VETO}, rescript="human").status == "rejected"


def test_a_stop_before_the_ruling_does_not_get_round_it_and_one_after_does_not_ask_again(project, understudy):
    project.cue({"review": [HANG, {}], "war/report": [CRASH, {}]})
    stopped_at(project, project.court(rescript="human"), "review/1")
    with pytest.raises(runner.Refused, match="not waiting for approval"):
        rule(project)
    assert project.resume().status == "awaiting_approval"
    assert rule(project).status == "partial"
    assert project.resume().status == "done"


def test_approval_with_a_spent_budget_names_the_command_that_helps(project, court):
    result = court({"any": {"tokens": 10}}, rescript="human")
    control.set_budget(project.caller, "last", BudgetChange(5))
    with pytest.raises(runner.Refused, match=f"runner budget {result.id} --total N"):
        rule(project)


def test_a_running_court_shows_where_it_is(project, understudy):
    project.cue({"war/maps": HANG})
    with sitting(project, project.court(bureaus=True), until="war/maps"):
        data = project.status().data
    war, works = data["ministries"].values()
    assert (data["status"], data["phase"], war["status"], works["status"]) == (
        "running",
        "working",
        "running",
        "pending",
    )
    assert [each["status"] for each in war["bureaus"].values()] == ["done", "running", "pending", "pending"]


@pytest.mark.parametrize(
    "node", ["triage", "draft/2", "review/2", "war/assign", "war/maps", "works/report", "censor"]
)
def test_a_resume_repeats_only_the_node_that_was_stopped(project, understudy, node):
    project.cue({"review/1": VETO, node: [HANG, {}]})
    stopped = stopped_at(project, project.court(bureaus=True, bureausPerMinistry=2), node)
    assert (stopped.status, stopped.exit_code) == ("stopped", 3)
    result = project.resume()
    assert (result.status, result.id) == ("done", stopped.id)
    assert {each for each in asked(project) if asked(project).count(each) > 1} == {node}
    assert len({each["session"] for each in project.requests(node=node)}) == 1
    assert "worked on this before" in brief(project, node) and "worked on this before" not in brief(
        project, node, 0
    )


def test_a_partial_court_resumes_what_is_missing_and_is_audited_afresh(project, court):
    steps = {
        name: {"steps": [f'echo {name} >> "$TEST_ROOT/ran"']}
        for name in ("war", "censorate", "state-affairs")
    }
    court({"war/report": CRASH, "censor": IMPEACH}, offices=steps)
    before = len(asked(project))
    project.cue({})
    result = project.resume()
    assert asked(project)[before:] == ["war/report", "censor", "memorial", "reconcile"]
    assert (result.status, result.data["censorate"]["impeachments"]) == ("done", [])
    assert (project.root / "ran").read_text().split() == ["war", *["censorate", "state-affairs"] * 2]


def test_total_timeout_leaves_a_run_that_can_be_resumed(project, court):
    result = court({"triage": HANG}, totalTimeout="100ms")
    assert (result.status, result.data["reason"]) == ("stopped", "`totalTimeout` has passed (100ms)")
    project.cue({})
    project.write("doc.yaml", project.court())
    assert project.resume().status == "done"


@pytest.mark.parametrize(
    "cues", [{}, {"review": VETO}, {"triage": CRASH}, {"triage": {"set": {"kind": "chat"}}}]
)
def test_a_finished_court_is_neither_resumed_nor_dismissed(project, court, cues):
    result = court(cues, reviewRounds=1)
    before = files_of(result.folder)
    with pytest.raises(runner.Refused, match=r"cannot be resumed|nothing to resume"):
        project.resume()
    assert control.dismiss(project.caller, "last").status == result.status
    assert {path: each[1] for path, each in files_of(result.folder).items()} == {
        p: e[1] for p, e in before.items()
    }


def test_a_running_court_is_dismissed_for_good(project, understudy):
    project.cue({"war/report": HANG})
    with sitting(project, project.court(), until="war/report") as court:
        assert control.dismiss(project.caller, "last").status == "dismissed"
        assert (court.result().status, court.result().exit_code) == ("dismissed", 1)
    with pytest.raises(runner.Refused, match="runner reopen"):
        project.resume()


def test_dismiss_all_takes_only_unfinished_courts_and_must_be_asked_for(project, court):
    done, waiting = court(), court(rescript="human")
    project.command("dismiss", code=2)
    assert project.command("dismiss", "--all").stdout == f"{waiting.id} dismissed\n"
    assert project.status(done.id).status == "done"
    with pytest.raises(runner.Refused, match="its status is dismissed"):
        rule(project)


def test_reopen_starts_over_carries_the_spend_and_leaves_the_old_folder_alone(project, court):
    old = court({"review": VETO | {"tokens": 7}}, reviewRounds=1)
    before = files_of(old.folder)
    second = reopen(project.caller, old.id)
    project.cue({"triage": {"tokens": 1}})
    third = reopen(project.caller, second.id, budget=10)
    treasury = third.data["treasury"]
    assert (third.status, treasury["carried"], treasury["used"], treasury["budget"]) == ("done", 14, 1, 10)
    assert len({old.id, second.id, third.id}) == len(asked(project, role="triage")) == 3
    assert files_of(old.folder) == before


def test_a_running_or_stopped_court_cannot_be_reopened(project, understudy):
    project.cue({"triage": HANG})
    with sitting(project, project.court(), until="triage"), pytest.raises(runner.Refused, match="is running"):
        reopen(project.caller, "last")
    with pytest.raises(runner.Refused, match="is stopped"):
        reopen(project.caller, "last")


@pytest.mark.parametrize(
    "cues",
    [
        {"review": [HANG | {"tokens": 500, "say": '{"accept": false, "opinions": ["unsafe"]}'}, {}]},
        {
            "review/1 work": [{"set": {"accept": False, "opinions": "unsafe"}}, {}],
            "review/1 repair": HANG | {"tokens": 500},
        },
    ],
    ids=["in the turn", "in the repair"],
)
def test_a_veto_outlasts_a_stop_before_the_review_has_ended(project, court, cues):
    assert court(cues, orders=[order("works", "touch built")], tokenBudget=100).status == "stopped"
    result = project.resume(budget=10_000)
    assert (result.status, project.exists("built")) == ("rejected", False)
    assert [(each["accept"], each["opinions"]) for each in result.data["reviews"]] == [(False, ["unsafe"])]


def test_a_ministry_whose_work_was_undone_does_it_again(project):
    orders = [
        order("war", "echo x >> ../ran; touch built"),
        order("justice", "echo y >> ../ran"),
        order("works", "test -e ../go"),
    ]
    assert project.apply({"edict": "Build it", "orders": orders}).status == "partial"
    diff_and_undo.undo(project.caller, "last")
    project.write("../go", "")
    assert (project.resume().status, project.exists("built")) == ("done", True)
    assert project.read("../ran").split() == ["x", "y", "x"]
