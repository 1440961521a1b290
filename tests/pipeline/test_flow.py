import pytest

from support.documents import refusal
from support.running import TERMINALS, one_step, statuses

COUNT = "echo x >>count; n=$(($(wc -l <count))); echo try $n"


@pytest.mark.parametrize(
    ("keys", "steps", "status"),
    [
        ({"steps": ["true", "true"]}, "done done", "done"),
        ({"steps": ["false", "true"], "finally": ["true"]}, "failed skipped done", "failed"),
        ({"steps": ["false", "true"], "stopOnFail": False}, "failed done", "failed"),
        ({"steps": [{"cmd": "false", "allowFail": True}, "true"]}, "warn done", "warn"),
        ({"steps": [{"cmd": "false", "allowFail": True}, "false"]}, "warn failed", "failed"),
        ({"steps": [{"cmd": "sleep 600", "timeout": "10ms", "allowFail": True}]}, "warn", "warn"),
        ({"steps": ["true"], "finally": ["false", "true"]}, "done failed done", "failed"),
        ({"steps": [{"cmd": "false", "if": "exit 2"}, "true"]}, "skipped done", "done"),
        ({"steps": ["false", {"cmd": "true", "if": "true"}]}, "failed skipped", "failed"),
        ({"steps": [{"cmd": "true", "if": "kill -KILL $$"}]}, "failed", "failed"),
        ({"steps": [{"cmd": "true", "if": "sleep 600", "timeout": "10ms"}]}, "failed", "failed"),
    ],
)
def test_what_runs_and_how_it_ends(project, keys, steps, status):
    result = project.apply(keys)
    assert (statuses(result), result.status) == (steps.split(), status)
    assert result.exit_code == (status == "failed")
    assert (result.folder / "memorial.md").read_text().startswith(f"# {result.data['title']}: {status}\n")


def test_a_skipped_step_does_not_run_and_has_no_exit_code(project):
    steps = [{"cmd": "touch ran", "if": "false"}, "false", "touch ran"]
    unmet, _, blocked = project.apply({"steps": steps}).data["steps"]
    assert [(step["exitCode"], step["attempts"]) for step in (unmet, blocked)] == [(None, 0)] * 2
    assert "`if`" in unmet["reason"]
    assert not project.exists("ran")


def test_a_condition_has_its_steps_cwd_and_env_but_not_its_expectations(project):
    step = {"cmd": "exit 3", "cwd": "src", "env": {"F": "greet.py"}, "if": 'ls "$F"'}
    row = one_step(project, step | {"expect": {"exitCode": 3, "notMatch": "greet"}})
    assert (row["status"], row["attempts"], row["output"]) == ("done", 1, "")


@pytest.mark.parametrize("terminal", TERMINALS)
def test_each_attempt_is_judged_alone_and_all_are_logged(project, terminal):
    step = {"cmd": COUNT, "retries": 5, "expect": {"match": "try 3", "notMatch": "try 1"}}
    row = one_step(project, step, terminal=terminal)
    assert (row["status"], row["attempts"], row["output"]) == ("done", 3, "try 3\n")
    log = (project.status().folder / row["log"]).read_text().partition("# ---\n")[2]
    assert [line for line in log.splitlines() if not line.startswith("#")] == ["try 1", "try 2", "try 3"]
    assert "# attempt 2 failed: the output does not match" in log


def test_retries_run_out(project):
    row = one_step(project, {"cmd": f"{COUNT}; exit $n", "retries": 2})
    assert (row["status"], row["attempts"], row["exitCode"]) == ("failed", 3, 3)


def test_a_timeout_is_retried(project):
    row = one_step(project, {"cmd": "sleep 600", "retries": 1, "timeout": "20ms"})
    assert (row["attempts"], row["timedOut"]) == (2, True)


def test_steps_share_files_but_no_shell_state(project):
    steps = ["cd src; export A=1; touch made", "echo ${A-unset}; ls src/made"]
    assert project.apply({"steps": steps}).data["steps"][1]["output"] == "unset\nsrc/made\n"


DOCUMENT = """\
title: 构建 · сборка · بناء
steps:
  - name: 检查
    cmd: |
      echo 世界 \\
        мир
      test -d .
    expect: {match: '^世界 мир$'}
  - cmd: exit 3
    allowFail: true
"""


@pytest.mark.parametrize("folder", ["plain", "with some spaces", "目录 'и' $(x) \"y\""])
@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\n"), ("utf-8-sig", "\r\n")]
)
def test_how_and_where_a_document_is_saved_makes_no_difference(project, folder, encoding, newline):
    project.workspace /= folder
    project.env["FORMATION_HOME"] += f" {folder}"
    data = project.apply(DOCUMENT.replace("\n", newline).encode(encoding)).data
    assert (data["title"], data["status"]) == ("构建 · сборка · بناء", "warn")
    assert [(step["log"], step["exitCode"], step["output"]) for step in data["steps"]] == [
        ("00-检查.log", 0, "世界 мир\n"),
        ("01-exit-3.log", 3, ""),
    ]


def test_only_the_named_steps_and_finally_run_also_after_a_resume(project):
    steps = [{"name": name, "cmd": f"echo {name} >>ran; test -e fixed"} for name in ("lint", "test", "docs")]
    document = {"steps": steps, "finally": ["echo end >>ran"]}
    assert "there is no step 'tset'. Did you mean 'test'?" in refusal(project, document, only=["tset"])
    assert statuses(project.apply(only=["test"])) == ["skipped", "failed", "skipped", "done"]
    project.write("fixed", "")
    assert project.resume().ok
    assert project.apply(only=["2", "lint"]).ok
    assert project.read("ran").split() == ["test", "end", "test", "end", "lint", "docs", "end"]
