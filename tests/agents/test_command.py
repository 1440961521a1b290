"""The `command` back end."""

import json

import pytest

from support.makers import checked_formation, receipt

RECEIPT = json.dumps(receipt("split")["reply"])


def play(project, script, **keys):
    agent = {"use": "command", "command": ["bash", "-c", script]} | keys
    return project.apply(checked_formation(split={"agent": agent})).data


def printing(project, text):
    (project.root / "output").write_bytes(text.encode() if isinstance(text, str) else text)
    return play(project, 'echo >> "$TEST_ROOT/turns"; cat "$TEST_ROOT/output"')


def turns(project):
    return len((project.root / "turns").read_text())


def rules(gate):
    return [failure["rule"] for failure in gate["failures"]]


def test_the_request_holds_the_documented_fields(project):
    project.cue({"modify": [{"omit": ["findings"]}, {}]})
    stage = {"agent": project.actor | {"model": "large"}, "writes": ["src/"], "citations": ["docs/first.md"]}

    result = project.apply(checked_formation(modify=stage))

    work, repair = project.requests()
    expected = {
        "run": result.id,
        "node": "modify",
        "role": "modify",
        "model": "large",
        "workspace": str(project.workspace),
        "writes": ["src/"],
        "citations": ["docs/first.md"],
        "session": work["session"],
    }
    assert result.ok and work.items() >= expected.items() and repair.items() >= expected.items()
    assert (work["turn"], repair["turn"]) == ("work", "repair")
    assert "Greet by name" in work["brief"] and "verdict" in work["schema"]["properties"]
    assert "findings" in repair["input"]["errors"][0]


def test_with_text_on_stdin_it_gets_the_brief_alone(project):
    gate = play(project, f"cat > \"$TEST_ROOT/brief\"; echo '{RECEIPT}'", stdin="text")

    assert gate["verdict"] == "PASS" and (project.root / "brief").read_text().startswith("# ")


@pytest.mark.parametrize(
    "text",
    [
        RECEIPT,
        f'Like {{so}}:\n````md\n```json\n{{"a": "}}"}}\n```\n````\n```json\n{RECEIPT}\n```\nDone.',
        f"\ufeff\x1b[32m{json.dumps(json.loads(RECEIPT), indent=2)}\x1b[0m".replace("\n", "\r\n"),
        b"caf\xe9\n" + RECEIPT.encode(),
        "chatter\n" * 600_000 + RECEIPT,
    ],
    ids=["no newline", "prose and nested fences", "BOM, colour and CRLF", "not UTF-8", "after a flood"],
)
def test_the_reply_is_found(project, text):
    assert printing(project, text)["verdict"] == "PASS"
    assert turns(project) == 1


def test_an_agent_that_exits_0_and_says_nothing_is_idle(project):
    gate = printing(project, "")

    assert (gate["verdict"], rules(gate)) == ("FAIL", ["idle"])


def test_a_reply_on_stderr_is_no_reply(project):
    assert rules(play(project, f"echo '{RECEIPT}' >&2")) == ["idle"]


@pytest.mark.parametrize(("ending", "words"), [("exit 3", "code 3: oh no"), ("kill -KILL $$", "signal 9")])
def test_a_crash_after_a_good_reply_fails_and_gets_no_repair(project, ending, words):
    gate = play(project, f"echo >> \"$TEST_ROOT/turns\"; echo '{RECEIPT}'; echo oh no >&2; {ending}")

    assert rules(gate) == ["idle"] and words in gate["failures"][0]["message"]
    assert turns(project) == 1


def test_what_the_agent_leaves_running_is_ended(project):
    gate = play(project, f"(setsid sleep 600 &); sleep 600 & echo '{RECEIPT}'")

    assert gate["verdict"] == "PASS" and project.processes() == []


def test_usage_lines_add_up_and_cached_tokens_are_not_counted_again(project):
    lines = [
        '{"usage": {"input": 100, "output": 10, "cached": 40}}',
        RECEIPT,
        ' {"usage": {"output": 5}}\r',
        '{"usage": {"input": 1, "output": 2}}',
    ]

    gate = printing(project, "\n".join(lines))

    assert gate["verdict"] == "PASS"
    assert gate["usage"]["byRole"]["split"] == {"input": 101, "output": 17, "total": 118}


@pytest.mark.parametrize(
    "usage", ["{}", '{"input_tokens": 5}', '{"input": -5}', '{"input": "5"}', '{"input": true}', "5", "null"]
)
def test_a_malformed_usage_line_is_neither_zero_nor_the_reply(project, usage):
    gate = printing(project, f'{RECEIPT}\n{{"usage": {usage}}}\n')

    assert (gate["verdict"], gate["usage"]["unreported"], gate["usage"]["byRole"]) == ("PASS", ["split"], {})


def test_an_agent_has_its_role_and_none_of_githubs_files(project):
    files = ("GITHUB_ENV", "GITHUB_PATH", "GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")
    project.env |= {name: str(project.root / name) for name in files}

    play(project, f"env > \"$TEST_ROOT/env\"; echo '{RECEIPT}'", env={"OWN": "yes"})

    variables = (project.root / "env").read_text().splitlines()
    assert {"FORMATION_ROLE=split", "OWN=yes"} <= set(variables)
    assert [line for line in variables if line.startswith("GITHUB_")] == []
