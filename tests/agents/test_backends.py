"""What holds for each of `claude`, `codex`, `acp` and `api`, against the scripted model."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from runner.terminal import landlock

from support.makers import API, CLAUDE, CODEX, GEMINI, KEY, MAKERS, checked_formation, receipt
from support.project import wait_until
from support.tools import unavailable

pytestmark = pytest.mark.slow

each_maker = pytest.mark.parametrize("maker", MAKERS, ids=lambda maker: maker.name)
GREETING = "def greet(name):\n    return f'héllo {name}'\n"
STARTS_AGENTS = ('"name": "Task"', '"name": "Agent"', '"name": "spawn_agent"', '"name": "invoke_agent"')
EDITS = (
    '"name": "Write"',
    '"name": "Edit"',
    '"name": "write_file"',
    '"name": "replace"',
    '"name": "edit_file"',
)


def used(gate, node):
    return {side: gate["usage"]["byRole"][node][side] for side in ("input", "output")}


def rules(gate):
    return [(failure["rule"], failure["node"]) for failure in gate["failures"]]


@each_maker
def test_an_edit_and_a_repair_in_one_session_pass_the_gate(project, model, maker):
    agent = model.plays(
        maker,
        "modify",
        maker.write(project.workspace / "src/names.py", GREETING),
        receipt("modify", findings=["my first words"], evidence=["no/such/file"]),
        receipt("modify", evidence=["src/names.py"]),
    )
    work = {"steps": ["grep -q 'def greet' src/names.py"]}

    gate = model.apply(checked_formation(modify={"agent": agent, "writes": ["src/"]}, work=work))

    assert (gate["verdict"], gate["failures"]) == ("PASS", [])
    assert project.read("src/names.py") == GREETING
    assert len(model.exchanges()) == 3
    # The repair's brief does not hold the edit, so only the session's own history can.
    assert "is not an existing file" in model.heard("modify") and "def greet" in model.heard("modify")
    assert used(gate, "modify") == model.billed()
    assert gate["usage"]["unreported"] == []
    assert not [tool for tool in STARTS_AGENTS if tool in model.heard("modify")]
    assert KEY in str(model.exchanges()[0]["headers"])
    if maker is not GEMINI:  # whose key is in the document, of which the run keeps a masked copy
        assert not [p for p in project.home.rglob("*") if p.is_file() and KEY.encode() in p.read_bytes()]


@each_maker
def test_a_read_only_roles_write_is_refused_or_caught(project, model, maker):
    agent = model.plays(
        maker,
        "plan",
        maker.write(project.workspace / "by-tool.txt", "text\n"),
        maker.shell('touch "$FORMATION_SCRATCH/note" && echo scratch-is-$((6 * 7)); touch by-shell.txt'),
        receipt("plan"),
    )

    gate = model.apply(checked_formation(plan={"agent": agent}))

    assert not [tool for tool in EDITS if tool in model.heard("plan", 0)]
    assert not project.exists("by-tool.txt")
    assert "scratch-is-42" in model.heard("plan")
    if maker is CODEX:  # the one with a read-only sandbox of its own
        assert gate["verdict"] == "PASS" and not project.exists("by-shell.txt")
    else:
        assert (gate["verdict"], rules(gate)) == ("FAIL", [("writes", "plan")])
        assert gate["failures"][0]["paths"] == ["by-shell.txt"]


@each_maker
def test_a_timeout_leaves_no_process(project, model, maker):
    hang = maker.shell("(setsid sleep 600 &); touch started; sleep 600")
    document = checked_formation(modify={"agent": model.plays(maker, "modify", hang)})

    # On a busy machine the time may be up before the command has begun, which would prove nothing.
    for seconds in (8 if maker is GEMINI else 3, 25, 120):
        gate = model.apply(document | {"roleTimeout": f"{seconds}s"})
        assert project.processes() == []
        if project.exists("started"):
            break

    assert project.exists("started")
    assert rules(gate) == [("idle", "modify")] and "timed out" in gate["failures"][0]["message"]
    if maker is GEMINI:  # the protocol has usage only at the end of a turn
        assert gate["usage"]["unreported"] == ["modify"]
    else:
        assert used(gate, "modify") == model.exchanges()[-1]["used"]


@each_maker
def test_a_stop_in_mid_turn_ends_the_agent_and_counts_its_tokens_once(project, model, maker):
    # If its command ended first, the agent could send one more request before it ends too.
    hang = maker.shell("trap '' HUP INT TERM; touch started; sleep 600")
    agent = model.plays(maker, "modify", hang, {"reply": {"answer": "I was stopped."}})

    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(model.apply, checked_formation(modify={"agent": agent}))
        wait_until(lambda: project.exists("started") or running.done())
        project.command("stop", "last")
        gate = running.result()

    assert (gate["verdict"], project.status().status.value) == (None, "stopped")
    assert project.processes() == []
    if maker is GEMINI:  # the protocol has usage only at the end of a turn
        assert gate["usage"]["unreported"] == ["modify"]
    else:
        assert used(gate, "modify") == model.billed()

    question = model.runner("ask", "last", "modify", "How far did you get?")

    assert question["answer"] == "I was stopped."
    assert question["tokens"] == sum(model.exchanges()[-1]["used"].values())


@each_maker
def test_in_the_sandbox_a_role_edits_and_a_later_question_continues_its_session(project, model, maker):
    if why := landlock.unavailable():
        unavailable(why)
    agent = model.plays(
        maker,
        "modify",
        maker.write(project.workspace / "src/names.py", GREETING),
        receipt("modify"),
        maker.shell("touch late.txt || echo refused-$((6 * 7))"),
        {"reply": {"answer": "For the greeting."}},
    )

    gate = model.apply(checked_formation(modify={"agent": agent}, sandbox=True))
    before = sum(model.billed().values())
    question = model.runner("ask", "last", "modify", "Why that file?")

    assert (gate["verdict"], project.read("src/names.py")) == ("PASS", GREETING)
    assert (question["answer"], question["changed"]) == ("For the greeting.", [])
    assert "def greet" in model.heard("modify") and "refused-42" in model.heard("modify")
    assert (gate["usage"]["used"], question["tokens"]) == (before, sum(model.billed().values()) - before)


def test_different_makers_play_in_one_formation(project, model):
    attacks = [{"target": name, "failure_mode": "an empty name prints a comma"} for name in ("one", "two")]
    quote = {"doc": "docs/first.md", "quote": "All that there is to say"}
    seen = receipt("verifier", evidence=["docs/first.md"], quotes=[quote])
    edit = CLAUDE.write(project.workspace / "src/names.py", GREETING)
    agents = {
        "critic": model.plays(CODEX, "adversarial", receipt("adversarial", attacks=attacks, dispatch=None)),
        "planner": model.plays(API, "plan", receipt("plan")),
        "coder": model.plays(CLAUDE, "modify", edit, receipt("modify")),
        "reader": model.plays(GEMINI, "first", seen),
    }
    verifiers = [
        {"name": "first", "agent": "reader", "citations": ["docs/first.md"]},
        {"name": "second", "steps": ["cat src/names.py"]},
    ]
    adversary = {"agent": "critic", "citations": ["docs/risks.md"]}

    gate = model.apply(
        checked_formation(
            agents=agents,
            adversarial=adversary,
            plan={"agent": "planner"},
            modify={"agent": "coder"},
            verifiers=verifiers,
        )
    )

    assert (gate["verdict"], gate["failures"]) == ("PASS", [])
    assert "words of plan" in model.heard("modify", 0) and "def greet" in model.heard("first")
    assert len(gate["usage"]["byRole"]) == 4
    assert gate["usage"]["used"] == sum(model.billed().values())


def test_an_edict_template_runs_to_done_through_codex(project, model):
    project.commit_all()
    agent = model.plays(CODEX, "court", {"fill": {"kind": "edict", "accept": True}})

    memorial = model.apply({"extends": "builtin:code-review", "agent": agent})

    assert memorial["status"] == "done", memorial["reason"]
    assert all(exchange["used"] for exchange in model.exchanges()), "a schema was refused"
    assert model.runner("status", "last")["treasury"]["used"] == sum(model.billed().values())


@pytest.mark.parametrize("maker", [CLAUDE, CODEX, API], ids=lambda maker: maker.name)
def test_a_spent_budget_ends_the_turn_under_way(project, model, maker):
    agent = model.plays(maker, "plan", maker.shell("true"), maker.shell("sleep 600"))

    gate = model.apply(checked_formation(plan={"agent": agent}, tokenBudget=2000))

    assert gate["verdict"] is None and "budget is spent" in gate["reason"]
    assert len(model.exchanges()) == 2 and gate["usage"]["used"] >= 2000
    assert project.processes() == []


TOO_LONG = {"status": 400, "code": "context_length_exceeded", "message": "prompt is too long: 9 tokens > 8"}


@pytest.mark.parametrize(
    ("maker", "move", "cause"),
    [
        (CLAUDE, {"status": 401, "message": "invalid x-api-key"}, "not logged in"),
        (CLAUDE, TOO_LONG, "context that is too long"),
        (CODEX, {"status": 429, "message": "Slow down"}, "rate-limited"),
        (CODEX, TOO_LONG, "context that is too long"),
        (GEMINI, {"status": 401, "message": "Who is this?"}, "not logged in"),
        (API, {"status": 401, "message": "Who is this?"}, "not logged in"),
        (API, {"status": 429, "message": "Slow down"}, "rate-limited"),
        (API, TOO_LONG, "context that is too long"),
    ],
    ids=lambda value: getattr(value, "name", value if isinstance(value, str) else ""),
)
def test_an_error_names_its_cause(model, quick_retries, maker, move, cause):
    gate = model.apply(checked_formation(split={"agent": model.plays(maker, "split", move)}))

    assert rules(gate) == [("idle", "split")]
    assert cause in gate["failures"][0]["message"]
    assert gate["usage"]["unreported"] == ["split"]
