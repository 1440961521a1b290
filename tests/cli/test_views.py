"""What a person sees, in a pipe and on a real terminal."""

import re

import pexpect
import pytest

from support.parcels import BREAK, RESTATE, pull_request
from support.project import RUNNER

COLOUR = re.compile(r"\x1b\[[0-9;]*[1-9][0-9;]*m")
WAIT = 'until [ -e "$TEST_ROOT/go" ]; do sleep 0.02; done'


@pytest.fixture
def terminal(project):
    sessions = []

    def open_terminal(*arguments, rows=30, **env):
        options = {"cwd": project.workspace, "env": project.env | {"TERM": "xterm"} | env, "timeout": 60}
        sessions.append(
            pexpect.spawn(
                RUNNER[0], [*RUNNER[1:], *arguments], encoding="utf-8", dimensions=(rows, 100), **options
            )
        )
        return sessions[-1]

    yield open_terminal
    for session in sessions:
        session.close(force=True)


def test_a_pipe_gets_plain_lines_that_end_with_the_verdict(project):
    project.write(
        "doc.yaml", project.formation(work={"steps": [r"printf '\033[31mno such module\n'; exit 3"]})
    )
    printed = project.command("apply", "doc.yaml", code=1).stdout
    assert "\x1b" not in printed and "Do not edit" in printed
    why, advice, *middle, report, verdict = printed.partition("\n\n")[2].splitlines()
    assert why.startswith("FAIL:     Role `work` failed: `printf") and "exited with 3" in why
    assert "  | no such module" in middle
    assert "runner resume" in advice and report.endswith("memorial.md") and verdict.startswith("GATE FAIL")


def test_the_live_view_shows_the_running_step_and_its_last_lines(project, terminal):
    project.write(
        "doc.yaml", project.formation(work={"steps": [{"name": "build", "cmd": f"seq 1001 1099; {WAIT}"}]})
    )
    session = terminal("apply", "doc.yaml")
    session.expect(r"(?s)build[^\n]*running[^\n]*\d(ms|s).*?1095.*?1099.*?verifier/first[^\n]*waiting")
    assert "1094" not in session.after
    (project.root / "go").touch()
    session.expect("GATE PASS")
    assert COLOUR.search(session.before)
    session.expect(pexpect.EOF)
    assert session.wait() == 0


def test_a_long_pipeline_keeps_the_running_step_in_sight(project, terminal):
    project.write(
        "doc.yaml", {"steps": [*["true"] * 30, {"name": "the slow one", "cmd": WAIT}, *["true"] * 30]}
    )
    session = terminal("apply", "doc.yaml", rows=12)
    session.expect(r"the slow one[^\n]*running")
    (project.root / "go").touch()
    session.expect("PIPELINE DONE")


def test_no_color_is_honoured_and_text_is_never_markup(project, terminal):
    project.write(
        "doc.yaml", {"title": "\x1b]0;pwned\x07", "steps": [{"name": "[red]x[/red] :smile:", "cmd": "false"}]}
    )
    screen = terminal("apply", "doc.yaml", NO_COLOR="1").read()
    assert "PIPELINE FAILED" in screen and "[red]x[/red] :smile:" in screen
    assert not COLOUR.search(screen) and "\x1b]" not in screen


def test_a_closed_terminal_stops_the_run_and_leaves_its_record(project, terminal):
    project.write("doc.yaml", {"steps": [{"name": "waits", "cmd": WAIT}], "finally": ["touch tidied"]})
    session = terminal("apply", "doc.yaml")
    session.expect("running")
    session.ptyproc.fileobj.close()
    session.wait()
    assert (session.exitstatus, project.status().status, project.exists("tidied")) == (129, "stopped", True)


def test_output_survives_an_encoding_that_lacks_its_characters(project):
    project.write("doc.yaml", {"title": "长安", "steps": ["echo 洛阳"]})
    project.env["PYTHONIOENCODING"] = "ascii"
    assert "PIPELINE DONE" in project.command("apply", "doc.yaml").stdout
    assert project.json("status", "last")["title"] == "长安"


def test_dash_c_comes_before_the_command(project):
    project.write("src/doc.yaml", "steps: [touch here]\n")
    project.command("-C", "src", "apply", "doc.yaml")
    assert project.exists("src/here")
    assert "does not exist" in project.command("-C", "absent", "status", code=2).stderr


@pytest.mark.parametrize("arguments", [["--help"], ["status"]])
def test_light_commands_load_no_heavy_package(project, arguments):
    project.apply({"steps": ["true"]})
    project.env["PYTHONPROFILEIMPORTTIME"] = "1"
    imported = {line.split("|")[-1].strip() for line in project.command(*arguments).stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"asyncio", "jinja2", "jsonschema", "networkx", "psutil", "rich", "ruamel.yaml"}


def test_a_banner_as_wide_as_the_steps_terminal_is_shown_short(project):
    project.write("doc.yaml", {"steps": [{"name": "tests", "cmd": f"echo {'=' * 190} 1 failed; false"}]})
    assert "| ============ 1 failed\n" in project.command("apply", "doc.yaml", code=1).stdout


def test_a_terminal_shows_a_hold_and_asks_for_a_ruling(project, terminal):
    pull_request(project, BREAK, RESTATE)
    session = terminal("apply", "doc.yaml")
    session.expect(r"(?s)-    assert postage\(21\) == 2.*intended\? \(yes, no, later\)")
    session.sendline("perhaps")
    session.expect("answer yes, no or later")
    session.sendline("y")
    session.expect("GATE PASS")
    session.expect(pexpect.EOF)
    assert session.wait() == 0 and project.status().data["hold"]["approved"]
