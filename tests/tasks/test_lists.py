"""`runner do --list`."""

import signal
import threading

import pytest

import runner
from runner import Refused
from runner.model.task_text import first_line
from runner.service.tasks.task_list import read_task_list

from support.project import wait_until
from support.servers import Assistant
from support.tasks import BREAK, FIX, RESTATE, branches, with_judged_tests, with_policy

TASKS = ["One\nKeep the case.\n- and this", "Two"]
COMMAND = ("do", "--list", "../tasks.md", "--quick", "--agent", "bot")


def read(tmp_path, text):
    (tmp_path / "list.md").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_task_list(tmp_path / "list.md", ".")


@pytest.mark.parametrize(
    "text",
    [
        "- [ ] One\n  Keep the case.\n  - and this\n- [x] Done\n  more\n- Two\n",
        "\ufeff# Plan\r\n\r\n1. One\r\n  Keep the case.\r\n  - and this\r\n\r\n## Later\r\n\r\n10) [ ] Two",
        "---\ntags:\n- no\n---\n * One\n\tKeep the case.\n\t- and this\n\nProse.\n\n* * *\n"
        "+ [X] Done\n+ Two\n-\n",
        "<!--\n- no\n-->\n- One\n  Keep the case.\n  - and this\n```\n- no\n```\n- Two",
        "- One\n  Keep the case.\n  - and this\n- Two\n".encode("utf-16"),
    ],
)
def test_a_list_as_people_save_it_gives_the_same_tasks(tmp_path, text):
    plain = read(tmp_path, "- One\n  Keep the case.\n  - and this\n- Two\n")
    assert read(tmp_path, text) == plain and [each.text for each in plain] == TASKS


def test_checking_a_task_does_not_rename_its_twin(tmp_path):
    first, second = read(tmp_path, "- Same\n- Same\n")
    assert first.key != second.key and read(tmp_path, "- [x] Same\n- Same\n") == [second]


@pytest.mark.parametrize(
    ("text", "why"),
    [("# Plan\n", "a task is a line"), ("- [x] a\n", "is checked"), ("- a\n" * 201, "201 tasks")],
)
def test_a_list_is_refused_with_the_reason(tmp_path, text, why):
    with pytest.raises(Refused, match=why):
        read(tmp_path, text)


@pytest.mark.parametrize(
    "task",
    ["---\nlabels: bug\n---\n\n# Trim\nmore", "---\r\n---\r\nTrim\r\n", "+++\ntitle = 'Trim'\n+++", " Trim"],
)
def test_front_matter_is_not_the_first_line(task):
    assert first_line(task) == "Trim"


def with_list(project, script, *tasks, **cue):
    """The agent runs the script with its task in $INPUT_TASK."""
    (project.root / "tasks.md").write_text("".join(f"- {each}\n" for each in tasks))
    project.cue({"modify": {"run": script} | cue})


def do_list(project, **options):
    where = {"cwd": project.workspace, "env": project.env}
    return runner.do_list("../tasks.md", agent="bot", quick=True, rounds=1, **where, **options)


def test_a_failure_stops_no_other_task_and_only_it_runs_again(project):
    script = f"case $INPUT_TASK in Pass) touch new;; Hold) {RESTATE};; *) {BREAK};; esac"
    with_list(with_judged_tests(project), script, "Fail", "Hold", "Pass")
    first = do_list(project)
    assert ([row.verdict for row in first.tasks], first.exit_code) == (["FAIL", "HOLD", "PASS"], 1)
    assert project.status().data["list"]["file"] == str(project.root / "tasks.md")

    project.cue({"modify": {"run": "touch fixed"}})
    project.shell("git merge -q runner/pass; git branch -qd runner/pass")
    project.command("prune", "--keep", "0")
    again = project.json(*COMMAND, code=3)["tasks"]
    assert [(each["verdict"], each["skipped"]) for each in again] == [
        ("PASS", False),
        ("HOLD", True),
        ("PASS", True),
    ]
    assert (
        len(project.requests()) == 4 and (project.root / "tasks.md").read_text() == "- Fail\n- Hold\n- Pass\n"
    )

    project.cue({"modify": {"run": "git checkout -q $INPUT_BASE -- .; touch other"}})
    project.command("do", "Undo that", "--onto", "runner/hold", "--quick", "--agent", "bot")
    assert "runner/hold (skipped)" in project.command(*COMMAND).stdout


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_list_that_is_ended_halfway_goes_on_and_pays_for_nothing_twice(project, number):
    waits = 'test "$INPUT_TASK" = One || until test -e "$TEST_NOTES/go"; do sleep 0.02; done'
    with_list(with_policy(project), f"{waits}; {FIX}", "One", "Two", "Three")
    with project.start(*COMMAND, "--jobs", "1") as process:
        wait_until(lambda: len(project.requests()) == 2)
        with pytest.raises(Refused, match="another process"):
            do_list(project)
        process.send_signal(number)
    second = project.status()
    assert (process.returncode, second.status) == (
        (130, "stopped") if number == signal.SIGINT else (-9, "running")
    )
    (project.notes / "go").touch()

    result = do_list(project)

    assert result.ok and result.tasks[0].skipped and result.tasks[1].id == second.id
    assert len(project.requests()) == 3 + (number == signal.SIGINT) and len(branches(project)) == 4


def test_a_list_waits_for_a_run_that_a_killed_one_had_just_started(project):
    project.write(".gitattributes", "src/* filter=slow\n")
    with_list(with_policy(project), "touch new", "One")
    waits = 'touch "$TEST_NOTES/began"; until test -e "$TEST_NOTES/go"; do sleep 0.02; done; cat'
    project.shell(f"git config filter.slow.smudge '{waits}'")
    with project.start(*COMMAND) as process:
        wait_until((project.notes / "began").exists)
        process.kill()
    threading.Timer(1, (project.notes / "go").touch).start()
    assert do_list(project).ok and len(project.requests()) == 1


def test_the_budget_is_for_all_tasks(project):
    with_list(with_policy(project), FIX, "One", "Two", "Three", tokens=60)
    result = do_list(project, jobs=1, budget=100)
    assert ([row.status for row in result.tasks], result.exit_code) == (["done", "stopped", None], 3)
    assert do_list(project).ok


def test_an_assistant_starts_a_list_and_asks_how_it_stands(project):
    with_list(with_policy(project), FIX, "One")
    call = Assistant(project)
    answer = call("arch_do", list="../tasks.md", agent="bot", quick=True)
    assert answer["ok"] and answer["tasks"][0]["branch"] == "runner/one"
    assert call("arch_status", list="../tasks.md") == answer
    assert "takes no TASK" in call.refusal("arch_do", list="../tasks.md", task="More")
