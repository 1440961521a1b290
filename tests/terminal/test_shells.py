import os
import shutil
import sys

import pytest

import runner

from support.running import TERMINALS, one_step
from support.tools import require


def endings(project, steps, **keys):
    rows = project.apply({"stopOnFail": False, "steps": steps} | keys).data["steps"]
    return [(row["exitCode"], row["output"]) for row in rows]


@pytest.mark.parametrize("terminal", TERMINALS)
def test_sh_stops_at_a_failure_but_has_no_pipefail(project, terminal):
    steps = ["false\necho end", "false | true", "echo 世界; exit 4", "kill -TERM $$", "(setsid sleep 600 &)"]
    wanted = [(1, ""), (0, ""), (4, "世界\n"), (None, ""), (0, "")]
    assert endings(project, steps, shell="sh", terminal=terminal) == wanted
    assert project.processes() == []


@pytest.mark.parametrize("shell", ["sh", "bash", {"exe": "sh"}])
def test_every_shell_has_a_controlling_terminal(project, shell):
    assert one_step(project, "stty size </dev/tty", shell=shell)["output"] == "50 400\n"


def test_auto_is_sh_where_there_is_no_bash(project):
    (project.root / "bin").mkdir()
    (project.root / "bin/sh").symlink_to(shutil.which("sh"))
    project.env["PATH"] = str(project.root / "bin")
    assert one_step(project, "false | true")["status"] == "done"
    with pytest.raises(runner.Refused, match="the shell bash was not found"):
        one_step(project, "true", shell="bash")


@pytest.mark.parametrize("terminal", TERMINALS)
def test_any_program_can_be_the_shell(project, terminal):
    shell = {"exe": sys.executable, "args": ["-S", "-O"]}
    steps = ["assert False\nprint('世界')", "raise SystemExit(3)"]
    assert endings(project, steps, shell=shell, terminal=terminal) == [(0, "世界\n"), (3, "")]


def test_a_shell_that_takes_a_command_runs_the_script(project):
    assert one_step(project, "echo hi", shell={"exe": "bash", "args": ["-c"]})["output"] == "hi\n"


def test_a_shell_is_found_in_the_workspace_and_on_the_documents_path(project):
    project.write("my tools/own-shell", '#!/bin/sh\nread line <"$1"; echo "got $line"').chmod(0o755)
    assert one_step(project, "this", shell={"exe": "my tools/own-shell"})["output"] == "got this\n"
    env = {"PATH": str(project.workspace / "my tools")}
    assert one_step(project, "that", shell={"exe": "own-shell"}, env=env)["output"] == "got that\n"


def test_an_environment_too_large_for_the_system_is_named(project):
    step = one_step(project, "true", env={"DIFF": "x" * 3_000_000})
    assert step["status"] == "failed"
    assert "DIFF, has 3,000,000 characters" in step["reason"]


def test_without_a_pty_auto_falls_back_and_says_why(project, monkeypatch):
    def no_terminals():
        raise OSError(2, "No such file or directory")

    monkeypatch.setattr(os, "openpty", no_terminals)
    data = project.apply({"steps": ["test ! -t 1"]}).data
    assert (data["status"], data["terminalMode"]) == ("done", "process")
    assert "No such file" in data["terminalFallback"]
    for keys in ({"terminal": "pty"}, {"steps": [{"cmd": "true", "respond": [{"match": "a", "send": "b"}]}]}):
        with pytest.raises(runner.Refused, match="need a PTY"):
            project.apply({"steps": ["true"]} | keys)


@pytest.fixture
def pwsh(project):
    project.env["PATH"] += os.pathsep + os.path.dirname(require("pwsh"))
    project.env |= {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
    project.env["FORMATION_HOME"] += " of o'brien"
    return project


def test_powershell_stops_at_a_failed_program_or_cmdlet(pwsh):
    steps = ["sh -c 'exit 7'\n'after'", "'世界'\nGet-Item /no/where\n'after'", "if ("]
    program, cmdlet, syntax = endings(pwsh, steps, shell="pwsh", terminal="process")
    assert program == (7, "")
    assert (cmdlet[0], syntax[0]) == (1, 1)
    assert cmdlet[1].startswith("世界\n")
    assert ".ps1:2" in cmdlet[1]
    assert "after" not in cmdlet[1]


def test_powershell_on_a_terminal(pwsh):
    table = "using namespace System.Text\n[pscustomobject]@{key = $env:VALUE}; exit 3"
    ask = {"cmd": '$name = Read-Host Name; "hi $name"', "respond": [{"match": "Name:", "send": "Ada"}]}
    shown, asked = endings(pwsh, [table, ask], shell="pwsh", terminal="pty", env={"VALUE": "$(1)"})
    assert (shown[0], shown[1].split()) == (3, ["key", "---", "$(1)"])
    assert asked[0] == 0
    assert asked[1].endswith("\nhi Ada\n")
