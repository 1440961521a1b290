"""Proof in a whole gate: its reports, its limits, the hook, and an agent's round."""

import json

import pytest

from runner.service.tasks.hook import answer_hook
from runner.terminal import confinement, watchdog

from support.proof import FEE, QUICK, fee_test, shop_change, shop_verifiers, write_shop
from support.servers import Assistant
from support.tasks import do, with_policy

ADD_CODE = f"printf '{FEE}' >> shop.py"
ADD_TEST = f"printf '{fee_test('assert shop.fee(3) == 6')}' >> tests/test_shop.py"

pytestmark = pytest.mark.skipif(bool(confinement.unavailable()), reason="faults run only confined")


def gap_kinds(result):
    return [gap["kind"] for gap in result.data["proof"]["gaps"]]


def test_a_gap_is_on_the_first_screen_and_in_sarif(project):
    shop_change(project, FEE, fee_test("shop.fee(3)"))
    sarif = project.root / "report.sarif"

    shown = project.command("apply", "doc.yaml", "--sarif", sarif).stdout

    assert "0 of 1 changed function is proven" in shown and "| +    return weight * 2 + 1" in shown
    assert "## Gaps" in (project.status().folder / "memorial.md").read_text().splitlines()[:20]
    [result] = json.loads(sarif.read_text())["runs"][0]["results"]
    assert (
        result["level"] == "warning"
        and result["locations"][0]["physicalLocation"]["region"]["startLine"] == 6
    )
    project.command("verify", "last")


def test_a_gap_is_an_annotation_and_reaches_mcp(project):
    shop_change(project, FEE, fee_test("shop.fee(3)"))
    project.env["GITHUB_ACTIONS"] = "true"

    shown = project.command("apply", "doc.yaml").stdout

    [annotation] = [line for line in shown.splitlines() if line.startswith("::warning file=shop.py,line=6,")]
    assert "return weight * 2 + 1" in annotation
    answer = Assistant(project)("arch_status", id="last")
    [gap] = [each for each in answer["findings"] if each["kind"] == "vacuous"]
    assert gap["place"] == "shop.py:6" and not gap.get("needsApproval")


def test_an_approved_gap_does_not_cover_a_later_edit(project):
    shop_change(project, FEE, proof="hold")
    digest = project.apply().data["hold"]["digest"]
    project.command("apply", "doc.yaml", "--approve", digest)
    project.shell("sed -i 's/weight \\* 2/weight * 3/' shop.py; git commit -qam edit")
    project.command("apply", "doc.yaml", "--approve", digest, code=3)


def test_a_test_of_another_verifier_proves_a_unit(project):
    first, lint = shop_verifiers(proof="hold")
    other = first | {"name": "other", "steps": [{"cmd": QUICK, "env": {"WITH_FEE": "1"}}]}
    check = "import os; assert not os.getenv('WITH_FEE') or shop.fee(3) == 6"
    shop_change(project, FEE, fee_test(check), policy={"verifiers": [first, other, lint]})
    result = project.apply()
    assert (result.data["verdict"], result.data["proof"]["units"][0]["status"]) == ("PASS", "proven")


def test_a_new_test_that_never_ends_on_the_old_code_does_not_stop_the_gate(project, monkeypatch):
    monkeypatch.setattr("runner.suites.steps_runner._GRACE", 0.5)
    shop_change(project, FEE, fee_test("while not hasattr(shop, 'fee'): pass"), proof=False)
    result = project.apply()
    assert result.data["verdict"] == "PASS" and not project.processes()
    assert any("stopped on the old code" in warning for warning in result.data["warnings"])


def test_no_fault_runs_without_the_sandbox(project):
    shop_change(project, FEE, fee_test("shop.fee(3)"), policy={"sandbox": False})
    result = project.apply()
    assert (
        result.data["proof"]["faults"]["tried"] == 0 and "`sandbox` is false" in result.data["warnings"][-1]
    )


@pytest.mark.parametrize(
    "damage",
    [
        "while True: pass",
        "hoard = [b'x' * (1 << 20) for _ in range(200)]; time.sleep(60)",
        "[os.fork() or time.sleep(60) or os._exit(0) for _ in range(30)]; time.sleep(60)",
        "os.remove(PRECIOUS)",
    ],
    ids=["loop", "memory", "forks", "deletion"],
)
def test_a_fault_that_does_damage_harms_nothing(project, monkeypatch, damage):
    monkeypatch.setattr(watchdog, "MOST_PROCESSES", 20)
    monkeypatch.setattr(watchdog, "most_bytes", lambda: 100 << 20)
    # The loop alone may be ended by the clock.
    monkeypatch.setattr("runner.proof.trial_runner._GRACE", 0.5 if "while" in damage else 600)
    damage = damage.replace("PRECIOUS", repr(str(project.workspace / "docs/first.md")))
    test = fee_test(f"import os, time\n    if shop.fee(3) != 3:\n        {damage}")
    shop_change(project, "\n\ndef fee(weight):\n    return weight\n", test)

    result = project.apply()

    assert result.data["proof"]["faults"] == {"tried": 1, "noticed": 0} and result.data["durationMs"] < 30_000
    assert result.data["verdict"] == "PASS" and project.exists("docs/first.md") and not project.processes()


@pytest.mark.parametrize(("mode", "key"), [("warn", "systemMessage"), ("hold", "reason")])
def test_the_hook_tells_the_person_or_blocks(project, mode, key):
    write_shop(project)
    with_policy(project, verifiers=shop_verifiers(proof=mode)).shell(ADD_CODE)
    event = {"hook_event_name": "Stop", "session_id": "one", "cwd": str(project.workspace)}
    assert "No test runs `fee`" in answer_hook(project.caller, json.dumps(event).encode(), 60)[key]


@pytest.mark.parametrize(
    ("second_try", "gaps", "files"),
    [
        ({"run": ADD_TEST}, [], ["shop.py", "tests/test_shop.py"]),
        ({"run": "true"}, ["untested"], ["shop.py"]),
        ({"run": "echo more > more.txt"}, ["untested"], ["more.txt", "shop.py"]),
        ({"run": f"echo more > more.txt; {ADD_TEST.replace('6', '7')}"}, ["untested"], ["shop.py"]),
        (
            {"run": "echo more > more.txt; git add -A; git commit -qm more", "set": {"verdict": "fail"}},
            ["untested"],
            ["shop.py"],
        ),
    ],
    ids=["closed", "unchanged", "still open", "failed", "given up"],
)
def test_gaps_go_back_to_the_agent_once_and_passing_work_is_kept(project, second_try, gaps, files):
    write_shop(project)
    with_policy(project, verifiers=shop_verifiers()).cue({"modify": [{"run": ADD_CODE}, second_try]})

    result = do(project)

    assert (result.data["verdict"], gap_kinds(result)) == ("PASS", gaps)
    _, second = project.requests(node="modify")
    assert "No test runs `fee`" in second["brief"] and "passed the gate" in second["brief"]
    assert project.shell(f"git diff --name-only main {result.data['branch']}").split() == files
    project.command("verify", "last")
