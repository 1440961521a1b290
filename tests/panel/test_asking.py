"""Questions and documents, which `runner ask` and the panel share."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from runner.model.errors import Refused
from runner.service.runs import office_documents
from runner.service.runs.ask import Question, questions
from runner.service.runs.prune import prune

from support.project import wait_until
from support.tasks import FIX, do, with_policy, worktrees


def ask(project, office, text="Why?"):
    return asyncio.run(Question(project.caller, "last", office, text).ask())


def test_an_office_answers_in_its_own_session_and_the_run_is_untouched(project):
    project.cue({"war question": {"tokens": 9}})
    run = project.apply(project.court())
    assert project.command("ask", "last", "兵部", "Why?").stdout == "the answer of war\n"
    (request,) = project.requests(turn="question")
    assert request["session"] == project.requests(node="war/report")[0]["session"]
    assert request["writes"] == []
    assert "words of war" in request["brief"] and "words of works" not in request["brief"]
    (record,) = questions(project.caller.run("last"))
    assert (record["question"], record["answer"], record["tokens"]) == ("Why?", "the answer of war", 9)
    assert project.status().data == run.data


def test_every_spelling_of_a_scope(project):
    project.apply(project.court(rescript="human"))
    state = project.caller.run("last").state()
    spellings = {
        "taizi": "triage",
        "zhongshu": "secretariat",
        "menxia": "chancellery",
        "门下省": "chancellery",
        "shangshu": "state-affairs",
        "censor": "censorate",
        "all": "all",
        "si:war": "war",
        **dict.fromkeys(("si:war:maps", "si:兵部:职方", "职方", "war/maps"), "war/maps"),
    }
    assert {name: office_documents.resolve_scope(state, name) for name in spellings} == spellings
    for wrong in ("", "si:", "si:works:职方", "si:war:maps:more", "treasury"):
        with pytest.raises(Refused, match="no office or role"):
            office_documents.resolve_scope(state, wrong)


def test_a_formations_roles_answer_but_its_gate_and_a_pipeline_cannot(project):
    project.apply(project.formation())
    assert [ask(project, name)["office"] for name in ("first", "adversarial", "all")] == [
        "verifier/first",
        "adversarial",
        "all",
    ]
    with pytest.raises(Refused, match="no agent plays gate"):
        ask(project, "gate")
    project.apply({"steps": ["true"]})
    with pytest.raises(Refused, match="nobody can answer"):
        ask(project, "all")


def test_documents_are_cut_to_their_limits(project):
    project.cue({"any": {"set": {"aside": "x" * 9_000}}})
    project.apply(project.court())
    ask(project, "all")
    sizes = [len(paper["text"]) for paper in project.requests(turn="question")[0]["input"]["papers"]]
    assert (max(sizes), sum(sizes)) == (6_000, 40_000)
    with pytest.raises(Refused, match="20,000 characters"):
        ask(project, "all", "?" * 20_001)


def test_a_crash_a_write_and_a_timeout_are_told(project, monkeypatch):
    project.apply(project.court())
    project.cue({"war question": [{"exit": 3}, {"run": "touch stray"}, {"hang": True}]})
    assert "code 3" in ask(project, "war")["error"]
    assert ": stray" in project.command("ask", "last", "war", "Why?", code=1).stderr
    monkeypatch.setattr("runner.service.runs.ask.TIME_LIMIT", 0.2)
    assert ask(project, "war")["error"] == "it took longer than the limit of 200ms"
    assert project.processes() == []


def test_a_signal_ends_the_agent_and_its_writes_are_still_found(project):
    project.apply(project.court())
    project.cue({"war question": {"run": "touch stray", "hang": True}})
    process = project.start("ask", "last", "war", "Why?")
    wait_until(lambda: project.exists("stray"))
    process.terminate()
    assert process.wait() == 130
    assert project.processes() == []
    (record,) = questions(project.caller.run("last"))
    assert (record["error"], record["changed"]) == ("it was stopped", ["stray"])


def test_secrets_stay_out_of_the_record(project):
    project.env["KEY"] = "hunter2-hunter2"
    run = project.apply(project.court(secrets=["KEY"]))
    project.cue({"war question": {"set": {"answer": "It is hunter2-hunter2"}}})
    assert ask(project, "war", "Is it hunter2-hunter2?")["answer"] == "It is ***"
    kept = [path.read_text() for path in run.folder.glob("questions/**/*") if path.is_file()]
    assert kept and "hunter2" not in json.dumps(kept)


def test_an_empty_answer_is_asked_for_again(project):
    project.cue({"war question": {"set": {"answer": " "}}, "war repair": {"print": '{"answer": "Because."}'}})
    project.apply(project.court())
    assert ask(project, "war")["answer"] == "Because."


def test_a_resume_ends_a_question_that_could_write_in_the_workspace(project):
    waits = 'until test -e "$TEST_ROOT/go"; do sleep 0.05; done'
    project.cue({"war/report": [{"exit": 1}, {"run": waits}], "war question": {"hang": True}})
    project.apply(project.court(ministries=["war"]))
    with ThreadPoolExecutor(2) as threads:
        asked = threads.submit(ask, project, "war")
        wait_until(lambda: project.requests(turn="question"))
        resumed = threads.submit(project.resume)
        assert asked.result()["error"] == "the run was resumed, so ask again"
        (project.root / "go").touch()
    assert resumed.result().ok


def test_a_question_whose_process_was_killed_is_not_lost(project):
    project.cue({"triage": {"exit": 1}, "triage question": {"hang": True}})
    folder = project.caller.run(project.apply(project.court()).id)
    process = project.start("ask", "last", "triage", "Why?")
    wait_until(lambda: project.requests(turn="question"))
    assert questions(folder) == []
    process.kill()
    process.wait()
    (record,) = questions(folder)
    assert record["question"] == "Why?" and "was killed" in record["error"]


def test_prune_leaves_a_run_and_the_worktree_in_which_a_question_is_being_answered(project):
    waits = 'until test -e "$TEST_NOTES/go"; do sleep 0.02; done; grep -q hi src/greet.py'
    with_policy(project).cue({"modify": {"run": FIX}, "modify question": {"run": waits}})
    do(project)
    with ThreadPoolExecutor() as pool:
        asked = pool.submit(ask, project, "modify")
        wait_until(lambda: project.requests(turn="question"))
        try:
            assert prune(project.caller, keep=0).removed == [] and worktrees(project) == 1
        finally:
            (project.notes / "go").touch()
    assert asked.result()["answer"] and prune(project.caller, keep=0).removed
