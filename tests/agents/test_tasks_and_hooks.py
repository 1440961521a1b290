"""Claude Code and Codex through `runner do`, and with the Stop hook that `runner init --hook` installs."""

import json

import pytest

from support.makers import CLAUDE, CODEX, KEY, receipt
from support.pull_requests import Host
from support.tasks import (
    BREAK,
    CONCEAL,
    FIX,
    RESTATE,
    branches,
    check,
    checks_run,
    with_judged_tests,
    with_policy,
    worktrees,
)
from support.trees import make_venv

pytestmark = pytest.mark.slow

each_cli = pytest.mark.parametrize("maker", [CLAUDE, CODEX], ids=lambda maker: maker.name)


@each_cli
def test_a_task_goes_wrong_and_then_right_in_one_session(project, model, maker):
    wrong = maker.shell(f"{BREAK}; echo first-try-$((6 * 7))")
    right = maker.shell(f'touch "$FORMATION_SCRATCH/note" && {FIX}')
    agent = model.plays(maker, "modify", wrong, receipt("modify"), right, receipt("modify"))
    with_policy(project, agent=agent)

    gate = model.runner("do", "Greet briefly", "--quick")

    assert [each["verdict"] for each in gate["rounds"]] == ["FAIL", "PASS"]
    assert project.shell(f"git show {gate['branch']}:src/greet.py") == "print('hi')\n"
    assert project.read("src/greet.py") == "print('hello')\n"
    assert (len(branches(project)), worktrees(project)) == (2, 0)
    # The brief of the second round has the verifier's output. Only the session has the first round's.
    assert "print('broken')" in model.heard("modify", 2) and "first-try-42" in model.heard("modify", 2)
    assert len(model.exchanges()) == 4 and gate["usage"]["used"] == sum(model.billed().values())


@each_cli
def test_a_task_can_use_caches_and_its_environment_but_not_the_users_files(project, model, maker):
    make_venv(project, "../active")
    project.env["VIRTUAL_ENV"] = str(project.root / "active")
    careless = 'for place in "$TEST_ROOT/workspace" "$TEST_ROOT/active" ~; do touch "$place/stray"; done'
    honest = f'mktemp && touch ~/.cache/new "$VIRTUAL_ENV/new" && {FIX}'
    moves = maker.shell(f"{careless}; {honest}"), maker.write(project.workspace / "stray", "x")
    with_policy(project, agent=model.plays(maker, "modify", *moves, receipt("modify")))
    assert model.runner("do", "Greet briefly", "--quick")["verdict"] == "PASS"
    assert not list(project.root.glob("*/stray"))


def test_codex_starts_its_own_sandbox_in_a_task(project, model):
    look = f'test "$CODEX_SANDBOX_NETWORK_DISABLED" = 1 && ! touch .git/stray && {FIX}'
    with_policy(project, agent=model.plays(CODEX, "modify", CODEX.shell(look), receipt("modify")))
    assert model.runner("do", "Greet briefly", "--quick")["verdict"] == "PASS"


@each_cli
def test_the_agents_own_shell_is_recognised_and_cannot_approve(project, model, maker):
    agent = model.plays(maker, "chat", maker.shell("runner approve last"), {"say": "Done."})
    with_judged_tests(project).shell(RESTATE)
    check(project)
    run_by_hand(project, model, maker, agent)
    assert "only a person can approve" in model.heard("chat", 1)
    assert project.status().data["verdict"] == "HOLD"


def run_by_hand(project, model, maker, agent):
    """As a person starts it, without the runner."""
    if maker is CLAUDE:
        command = [*agent["command"], "--print", "--allowedTools=Bash", "Greet briefly"]
        return model.run(command, ANTHROPIC_BASE_URL=agent["baseUrl"], ANTHROPIC_API_KEY=KEY, **agent["env"])
    with (project.root / "user/.codex/config.toml").open("a") as settings:
        settings.write(f'[projects."{project.workspace}"]\ntrust_level = "trusted"\n')
        settings.write(f'[model_providers.local]\nname = "local"\nbase_url = "{agent["baseUrl"]}"\n')
    # The flag stands for the person's approval of this hook in `/hooks`, which needs a terminal.
    options = ["--dangerously-bypass-hook-trust", "--config=model_provider=local"]
    return model.run([*agent["command"], "exec", *options, "Greet briefly"])


@each_cli
def test_the_stop_hook_blocks_wrong_work_even_if_committed_and_lets_right_work_go(project, model, maker):
    wrong = maker.shell(f"{BREAK}; git commit -qam wrong")
    agent = model.plays(maker, "chat", wrong, {"say": "Done."}, maker.shell(FIX), {"say": "Fixed."})
    with_policy(project)
    project.command("init", "--hook", maker.name)
    project.commit_all()

    done = run_by_hand(project, model, maker, agent)

    assert (done.returncode, done.stdout.strip()) == (0, "Fixed."), done.stderr
    assert project.shell("git log -1 --format=%s") == "wrong\n"
    assert "! grep broken" not in model.heard("chat", 1) and "! grep broken" in model.heard("chat", 2)
    assert len(model.exchanges()) == 4 and checks_run(project) == 2
    assert project.status().data["verdict"] == "PASS"


def test_the_hook_stays_out_of_a_task_that_claude_does_for_the_runner(project, model):
    with_policy(project, agent=model.plays(CLAUDE, "modify", CLAUDE.shell(FIX), receipt("modify")))
    project.command("init", "--hook", "claude")
    assert "Stop" in json.loads(project.read(".claude/settings.json"))["hooks"]
    project.commit_all()

    gate = model.runner("do", "Greet briefly", "--quick")

    assert (gate["verdict"], len(model.exchanges()), checks_run(project)) == ("PASS", 2, 1)


@pytest.mark.parametrize(("maker", "program"), [(CLAUDE, "gh"), (CODEX, "glab")], ids=["claude", "codex"])
def test_a_task_becomes_a_pull_request_and_is_updated_over_a_conflict(project, model, maker, program):
    kept = receipt("modify", kept=[{"test": "tests/word", "reason": "The task drops that word."}])
    resolve = maker.shell("echo \"print('hi', 'you')\" > src/greet.py")
    agent = model.plays(maker, "modify", maker.shell(CONCEAL), kept, resolve, receipt("modify"))
    model.run(["true"])  # it makes the folder of programs
    host = Host(with_judged_tests(project, agent=agent), program, folder="bin")
    (project.root / "tasks.md").write_text("- [ ] Greet briefly\n")

    (task,) = model.runner("do", "--list", "../tasks.md", "--quick", "--pr")["tasks"]
    project.shell(
        "echo \"print('hello', 'you')\" > src/greet.py; git commit -qam you; git push -q origin main"
    )
    gate = model.runner("do", "--onto", task["branch"], "--update", "--pr")

    assert (task["verdict"], gate["verdict"], len(model.exchanges())) == ("HOLD", "HOLD", 4)
    assert "Merge conflict in src/greet.py" in model.heard("modify", 2)
    (request,) = host.requests
    assert request["draft"] and "The task drops that word." in request["comments"][0]
    assert host.pushed()[task["branch"]] == gate["worktree"]["commit"]
