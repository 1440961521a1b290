"""What is particular to Claude Code and to Codex."""

import shutil

import pytest

from support.makers import CLAUDE, CODEX, checked_formation, receipt

each_cli = pytest.mark.parametrize("maker", [CLAUDE, CODEX], ids=lambda maker: maker.name)


def message(gate):
    assert gate["verdict"] == "FAIL"
    return gate["failures"][0]["message"]


@each_cli
def test_a_session_that_the_cli_has_deleted_starts_afresh(project, model, maker):
    agent = model.plays(maker, "plan", receipt("plan"), {"reply": {"answer": "From the papers."}})
    model.apply(checked_formation(plan={"agent": agent}))
    shutil.rmtree(project.root / "user" / (".claude/projects" if maker is CLAUDE else ".codex/sessions"))

    question = model.runner("ask", "last", "plan", "Why?")

    assert question["answer"] == "From the papers."
    assert question["tokens"] == sum(model.exchanges()[-1]["used"].values())


def test_claude_without_a_login_says_so(model):
    agent = model.plays(CLAUDE, "split", receipt("split"))
    del agent["apiKeyEnv"]

    assert "Claude Code is not logged in" in message(model.apply(checked_formation(split={"agent": agent})))


def test_claude_runs_the_workspaces_hooks_for_a_writer_but_not_for_a_judge(project, model):
    hook = {"type": "command", "command": 'touch "$TEST_ROOT/hook-of-$FORMATION_ROLE"'}
    project.write(".claude/settings.json", {"hooks": {"SessionStart": [{"hooks": [hook]}]}})
    stages = {role: {"agent": model.plays(CLAUDE, role, receipt(role))} for role in ("plan", "modify")}

    assert model.apply(checked_formation(**stages))["verdict"] == "PASS"
    assert [path.name for path in project.root.glob("hook-of-*")] == ["hook-of-modify"]


def test_claude_cannot_take_a_verdict_back_while_fitting_its_reply_to_the_schema(model):
    agent = model.plays(CLAUDE, "plan", {"reply": {"verdict": "fail"}}, receipt("plan"))

    gate = model.apply(checked_formation(plan={"agent": agent}))

    assert [(each["rule"], each["node"]) for each in gate["failures"]] == [("verdict", "plan")]


def test_codex_without_a_working_sandbox_plays_only_if_the_document_allows_it(project, model):
    agent = model.plays(CODEX, "plan", CODEX.shell("touch stray.txt"), receipt("plan"))
    as_in_a_container = '[ "$1" = sandbox ] && { echo "bwrap: no namespaces" >&2; exit 1; }; exec "$0" "$@"'
    agent["command"] = ["sh", "-c", as_in_a_container, *agent["command"]]
    document = checked_formation(plan={"agent": agent})

    refusal = message(model.apply(document))
    assert "bwrap: no namespaces" in refusal and "unsandboxedFallback" in refusal
    assert model.exchanges() == []

    assert "changed stray.txt" in message(model.apply(document | {"unsandboxedFallback": True}))


@each_cli
@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("echo 'unknown option' >&2; exit 2", "exited with code 2: unknown option"),
        ("echo 'Update available!'", "exited with code 0"),
        ("""echo '{"type": "result"}'; echo '{"type": "turn.failed"}'""", "event of a form"),
    ],
)
def test_a_cli_that_does_not_finish_its_turn_fails_the_role(project, maker, script, words):
    agent = {"use": maker.name, "command": ["sh", "-c", f'[ "$0" = sandbox ] && exit; {script}']}

    assert words in message(project.apply(checked_formation(split={"agent": agent})).data)
