"""Claude Code and Codex, questioned and sent back from the panel."""

import json
import sys
from pathlib import Path

import pytest

from support.makers import CLAUDE, CODEX, receipt
from support.tasks import RESTATE, with_judged_tests, worktrees

pytestmark = pytest.mark.slow

KEEP_THE_WORD = "echo \"print('hello!')\" > src/greet.py; echo hello > tests/word"


@pytest.mark.parametrize("maker", [CLAUDE, CODEX], ids=lambda maker: maker.name)
def test_a_held_task_is_questioned_and_sent_back(project, model, maker):
    first_try = maker.shell(f"{RESTATE}; echo first-try-$((6 * 7))"), receipt("modify")
    first_answer = maker.shell("sed 's/^/seen-/' tests/word"), {"reply": {"answer": "It is shorter."}}
    second_try = maker.shell(KEEP_THE_WORD), receipt("modify")
    agent = model.plays(
        maker, "modify", *first_try, *first_answer, *second_try, {"reply": {"answer": "Kept."}}
    )
    with_judged_tests(project, agent=agent)
    held = model.runner("do", "Greet briefly", "--quick", "--rounds", "1")
    assert held["verdict"] == "HOLD"

    done = model.run([sys.executable, "-m", "support.panel_visit"], PYTHONPATH=str(Path(__file__).parents[1]))

    assert done.returncode == 0, done.stderr
    answers = [(each["answer"], each["error"], each["changed"]) for each in json.loads(done.stdout)]
    assert answers == [("It is shorter.", None, []), ("Kept.", None, [])]
    # The agent answers in its own session, and reads the task's files.
    assert "first-try-42" in model.heard("modify", 2) and "seen-hi" in model.heard("modify", 3)
    assert "Keep the old word" in model.heard("modify", 4)
    assert (project.status().data["verdict"], worktrees(project)) == ("PASS", 0)
    assert project.shell(f"git show {held['branch']}:src/greet.py") == "print('hello!')\n"
