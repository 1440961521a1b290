"""Scripts, prompts, progress bars and locales, as people have them."""

import sys

import pytest

from support.running import one_step, statuses

ASK_THE_CURSOR = (
    "exec 3</dev/tty; printf '\\033[6n'; sleep 0.1; read -rsd R answer <&3; echo \"${answer#??}\""
)


@pytest.mark.parametrize(
    ("cmd", "status", "output"),
    [
        (f"#!{sys.executable} -S\nprint('from', 'python')", "done", "from python\n"),
        ("#!/usr/bin/env -S awk -f\nBEGIN { print 6 * 7 }", "done", "42\n"),
        ("#!/bin/sh\nfalse\necho went on", "failed", ""),
        ("#!/usr/bin/env bash\nfalse | cat\necho went on", "failed", ""),
        ("#!/usr/bin/env A=1 bash\necho $A\nfalse\necho went on", "failed", "1\n"),
    ],
)
def test_a_shebang_is_honoured(project, cmd, status, output):
    step = one_step(project, cmd)
    assert (step["status"], step["output"]) == (status, output)


def test_a_shebang_gives_way_to_shell_and_must_name_a_program(project):
    cmd = "#!/usr/bin/env no-such-program\necho ran"
    assert one_step(project, cmd, shell="sh")["output"] == "ran\n"
    assert one_step(project, cmd)["reason"] == "its #! line names no-such-program, which was not found"


@pytest.mark.parametrize(
    "cmd",
    [
        f"{sys.executable} -Sc 'import getpass; getpass.getpass(\"Sure? \")'",
        "until read -rp 'Sure? ' answer </dev/tty; do :; done",
        "read -rsn1 -p 'Sure? ' answer </dev/tty",
    ],
    ids=["password", "asks again", "one key"],
)
def test_a_prompt_on_the_terminal_fails_the_step_and_is_quoted(project, cmd):
    step = one_step(project, {"cmd": cmd, "timeout": "60s"})
    assert (step["status"], step["timedOut"]) == ("failed", False)
    assert step["reason"].startswith('it waited for input on its terminal, after "Sure?"')


def test_a_quiet_step_is_no_prompt_and_a_query_is_answered(project):
    step = one_step(project, f"printf 'Building: ' >/dev/tty; sleep 1.3; {ASK_THE_CURSOR}")
    assert (step["status"], step["output"]) == ("done", "Building: 1;1\n")


@pytest.mark.parametrize(
    ("frames", "shown"),
    [
        (r"\r10%%\r20%%\r\033[K100%%\ndone\n", "100%\ndone\n"),
        (r"top\na 1\nb 1\n\033[2A\033[Ja 2\nb 2\n", "top\na 2\nb 2\n"),
        (r"top\na 1\nb 1\n\033[2K\033[1A\033[2K\033[1A\033[2K\033[Gfailed\n", "top\nfailed\n"),
        (r"a 1\nb 1\n\033[2A\033[2K\ra 2\r\033[2B", "a 2\nb 1\n"),
        (r"\033[31merror\033[m\033[K\r\nnext\r", "error\nnext"),
        ("x " + "=" * 380 + " y", "x " + "=" * 12 + " y"),
    ],
)
def test_the_receipt_has_the_last_frame(project, frames, shown):
    assert one_step(project, f"printf '{frames}'")["output"] == shown


def test_expectations_and_the_log_still_see_every_frame(project):
    result = project.apply({"steps": [{"cmd": r"printf 'FAIL\rok\n'", "expect": {"notMatch": "FAIL"}}]})
    assert statuses(result) == ["failed"]
    assert b"FAIL\rok\n" in (result.folder / result.data["steps"][0]["log"]).read_bytes()


def test_text_outside_the_locales_encoding_runs(project):
    project.env |= {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    project.write("长安/file", "")
    step = {"name": "构建 app", "cwd": "长安", "env": {"CITY": "洛阳"}, "cmd": 'echo "$CITY ${PWD##*/}"'}
    project.write("doc.yaml", {"steps": [step]})
    (ran,) = project.json("apply", "doc.yaml")["steps"]
    assert (ran["name"], ran["output"], ran["log"]) == ("构建 app", "洛阳 长安\n", "00-app.log")


def test_a_projects_own_modules_do_not_replace_the_runners(project):
    for name in ("runner", "click"):
        project.write(f"{name}.py", "raise SystemExit('the project module was imported')\n")
    project.write("doc.yaml", {"steps": ["echo $PYTHONPATH"]})
    command = f"PYTHONPATH=. {sys.executable} -P -m formation_runner runner apply doc.yaml"
    assert "| .\n" in project.shell(command)
