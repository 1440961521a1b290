"""Small steps that other runners misjudge. One run holds them all, for each terminal and each host."""

import pytest

from support.project import Project
from support.running import HOSTS, TERMINALS, receipt


def passes(cmd, match=None, **wanted):
    return {"cmd": cmd, "expect": {} if match is None else {"match": match}}, {"status": "done"} | wanted


def fails(cmd, expect=None, **wanted):
    return {"cmd": cmd, "expect": expect or {}}, {"status": "failed"} | wanted


def colour_cannot_hide(code):
    return fails(f"printf '2 {code}failed'", {"notMatch": "2 failed"}, output="2 failed", exitCode=0)


CASES = {
    "killed": fails("kill -KILL $$", signal="SIGKILL", exitCode=None, reason="killed by SIGKILL"),
    "terminated": fails("kill -TERM $$; echo on", signal="SIGTERM", exitCode=None, output=""),
    "hung up": fails("kill -HUP $$", signal="SIGHUP"),
    "its whole group killed": fails("kill -KILL 0", signal="SIGKILL"),
    "a signal is no exit code": fails("kill -KILL $$", {"exitCode": 137}, signal="SIGKILL"),
    "an exit code is no signal": fails("exit 137", signal=None, exitCode=137),
    "an expected code": ({"cmd": "exit 3", "expect": {"exitCode": 3}}, {"status": "done", "exitCode": 3}),
    "an unexpected success": fails("true", {"exitCode": 3}, reason="exit code 0, expected 3"),
    "anchors": passes("echo ready", "^ready$", output="ready\n"),
    "anchors after CRLF": passes(r"printf 'ready\r\n'", "^ready$"),
    "anchors on a cooked terminal": passes("stty sane <&1 || true; echo ready", "^ready$"),
    "a match over lines": passes("seq 3", r"^1\n2\n3$"),
    "a match in stderr": passes("echo one; echo two >&2; echo three", output="one\ntwo\nthree\n"),
    "no match": fails("echo nope", {"match": "ready"}, reason="the output does not match /ready/"),
    "a match does not excuse the code": fails("echo ready; false", {"match": "ready"}, exitCode=1),
    "colour": colour_cannot_hide(r"\033[31m"),
    "true colour": colour_cannot_hide(r"\033[38:2::255:0:0m"),
    "xterm's reset": colour_cannot_hide(r"\033(B\033[m"),
    "tmux's reset": colour_cannot_hide(r"\033[m\017"),
    "a link": colour_cannot_hide(r"\033]8;;file:///a\033\\"),
    "a title that never ends": fails(r"printf '\033]0;x\n2 failed\n'", {"notMatch": "2 failed"}),
    "pagers": passes("echo $PAGER $GIT_PAGER $GIT_TERMINAL_PROMPT", output="cat cat 0\n"),
    "a long history": passes("git log --format=%s", "^commit 1$"),
    "empty input": passes("cat; read a || echo none", output="none\n"),
    "the last bytes": passes("seq 50000; printf END", r"^50000\nEND\Z"),
    "a closed output": passes("echo first; exec >&- 2>&-; sleep 0.05", output="first\n"),
    "a child that holds the output": passes("sleep 600 & echo started", "^started$", timedOut=False),
    "invalid UTF-8": passes(r"printf 'a\377b'", "a\ufffdb", output="a\ufffdb"),
    "half a character": passes(r"printf 'a\344\270'", output="a\ufffd"),
    "a character in two writes": passes(r"printf '\344'; sleep 0.05; printf '\270\226'", output="世"),
    "NUL": passes(r"printf 'a\0b'", output="a\0b"),
    "a failure in the middle": fails("false\necho end", exitCode=1, output=""),
    "a failure in a pipe": fails("false | tee o", exitCode=1),
    "a syntax error": fails("true\nif then\necho end", exitCode=2),
    "no such command": fails("no-such-command", exitCode=127),
    "a false list in the middle": passes("false && echo x\n! true\necho end", output="end\n"),
    "a false list at the end": fails("false && echo x", exitCode=1),
    "a negation at the end": fails("! true", exitCode=1),
    "a broken pipe": fails("yes | head -n1", exitCode=141, output="y\n"),
    "a broken pipe allowed": passes("set +o pipefail; yes | head -n1", output="y\n"),
    "braces": passes("x=abc; echo '{{.State}}' '{% if %}' ${#x}", output="{{.State}} {% if %} 3\n"),
    "a hostile input": passes('echo "$INPUT_THE_TEXT"; test ! -e pwned', output="$(touch pwned) `id` '\n"),
    "a here-document": passes("cat <<'END'\n$x\nEND", output="$x\n"),
    "a long line": passes(f"x={'a' * 200_000}; echo ${{#x}}", output="200000\n"),
    "its own exit trap": fails("trap 'echo bye' EXIT; exit 5", exitCode=5, output="bye\n"),
    "no arguments": passes("echo $#", output="0\n"),
    "no start-up file": passes('echo "${FROM_BASHRC-unread}"', output="unread\n"),
    "a missing cwd": ({"cmd": "true", "cwd": "no/where"}, {"reason": "its cwd, no/where, is not a folder"}),
    "a cwd and env": ({"cmd": "ls; echo $A", "cwd": "src", "env": {"A": "b"}}, {"output": "greet.py\nb\n"}),
}
HISTORY = "".join(
    f"commit refs/heads/main\ncommitter a <a@example.org> {n} +0000\ndata <<E\ncommit {n}\nE\n"
    for n in range(1, 200)
)


@pytest.fixture(scope="module", params=[(t, h) for t in TERMINALS for h in HOSTS], ids="-".join)
def run(request, tmp_path_factory):
    terminal, host = request.param
    project = Project(tmp_path_factory.mktemp("verdicts"))
    project.write("history", HISTORY)
    project.shell("git init -q -b main; git fast-import --quiet <history; echo FROM_BASHRC=1 >~/.bashrc")
    project.env |= {"PAGER": "less", "COLUMNS": "80", "SSH_CLIENT": "here"}
    steps = [step | {"name": name} for name, (step, _) in CASES.items()]
    steps.append({"name": "size", "cmd": "stty size </dev/tty; test -t 1"})
    inputs = {"the-text": {"default": "$(touch pwned) `id` '"}}
    data = receipt(
        project, host, {"terminal": terminal, "stopOnFail": False, "inputs": inputs, "steps": steps}
    )
    assert (data["terminalMode"], project.processes()) == (terminal, [])
    return terminal, {step["name"]: step for step in data["steps"]}


def test_every_step_is_judged_rightly(run):
    terminal, steps = run
    wanted = {name: fields for name, (_, fields) in CASES.items()}
    assert {name: {key: steps[name][key] for key in wanted[name]} for name in CASES} == wanted
    assert "pipefail" in steps["a broken pipe"]["reason"]
    if terminal == "pty":
        assert steps["size"]["status"] == "done"
        assert steps["size"]["output"].startswith("50 400\n")
    else:
        assert steps["size"]["status"] == "failed"  # the runner's own terminal is out of reach


@pytest.mark.parametrize("terminal", TERMINALS)
def test_the_end_of_the_output_is_never_lost(project, terminal):
    step = {"cmd": "seq 50000; printf END", "expect": {"match": "END"}}
    result = project.apply({"terminal": terminal, "maxOutputBytes": 9, "steps": [step] * 200})
    assert [step["output"] for step in result.data["steps"]] == ["50000\nEND"] * 200
    assert result.ok
