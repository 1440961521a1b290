"""The verdict HOLD, and a person's ruling on it."""

import json
import shutil

import pytest
from jsonschema import validate

import runner
from runner.document.schemas import schema
from runner.formation.events import TestsRun
from runner.service.verification.verify import verify
from runner.store.folder import RunFolder

from support.formations import broken, lean
from support.parcels import (
    BREAK,
    DROP_THE_TEST,
    PYTEST,
    REPAIR,
    RESTATE,
    TESTS,
    kinds,
    pull_request,
    task,
    verifiers,
)


def approve(project, **options):
    return runner.approve("last", cwd=project.workspace, env=project.env, **options)


def verified(result):
    found = verify(RunFolder(result.folder))
    assert found.problems == ()
    validate(json.loads((result.folder / "gate.json").read_bytes()), schema("gate"))
    return found


def test_a_hold_waits_for_a_person_and_is_bound_to_what_they_saw(project):
    pull_request(project, BREAK, RESTATE)
    project.shell("git config user.email owner@example.org")
    held = project.apply()
    assert (held.data["verdict"], held.exit_code, kinds(held)) == ("HOLD", 3, ["restated"])
    assert (verified(held).verdict, verified(held).passed) == ("HOLD", False)
    assert held.data["change"]["files"] == [
        {"path": name, "status": "changed", "added": 1, "removed": 1}
        for name in ("post.py", "tests/test_post.py")
    ]

    with pytest.raises(runner.Refused, match="no longer those that you saw"):
        approve(project, digest="0" * 64)
    for variable, value in (("FORMATION_DOOR", "mcp"), ("FORMATION_ROLE", "modify")):
        with pytest.raises(runner.Refused, match=r"only a person|an agent"):
            runner.approve(held.id, cwd=project.workspace, env=project.env | {variable: value})
    project.write("later.py", "")
    with pytest.raises(runner.Refused, match=r"tree has changed since it was judged: later\.py"):
        approve(project)
    project.shell("rm later.py")
    assert project.resume().data["verdict"] == "HOLD"

    passed = approve(project, note="a new tariff")
    assert passed.data["hold"] == held.data["hold"] | {
        "approved": True,
        "by": "owner@example.org",
        "note": "a new tariff",
    }
    assert (passed.exit_code, verified(passed).passed) == (0, True)
    with pytest.raises(runner.Refused, match="not waiting"):
        approve(project, reject=True)


def test_a_rejection_stands_until_the_findings_change(project):
    project.apply(task(project, f"{BREAK}; {DROP_THE_TEST}"))
    rejected = approve(project, reject=True, note="keep the test")
    assert (broken(rejected), verified(rejected).verdict) == ([("approval", "gate")], "FAIL")
    assert broken(project.resume()) == [("approval", "gate")]

    project.cue(
        {"modify": {"run": "cp ../tests.py tests/test_post.py; sed -i 's/else 3/else 1 + 1/' post.py"}}
    )
    project.write("../tests.py", TESTS)
    assert project.resume(start="modify").data["verdict"] == "PASS"
    brief = project.requests(node="modify")[-1]["brief"]
    assert "keep the test" in brief and "removed, skipped or weakened" in brief


def test_an_approval_for_ci_covers_its_own_findings_and_no_failure(project):
    pull_request(project, DROP_THE_TEST)
    digest = project.apply().data["hold"]["digest"]
    gate = project.json("apply", "doc.yaml", "--approve", digest, "--approver", "a maintainer")
    assert (gate["verdict"], gate["hold"]["by"]) == ("PASS", "a maintainer")

    project.shell(f"{BREAK}; git commit -qam worse")
    held = project.apply(approve=digest)
    assert (held.data["verdict"], held.data["hold"]["approved"]) == ("HOLD", False)
    project.shell("sed -i 's/return 1/return 0/' post.py; git commit -qam broken")
    assert broken(project.apply(approve=held.data["hold"]["digest"])) == [("terminal", "verifier/tests")]

    with pytest.raises(runner.Refused, match="64 characters"):
        project.apply(approve="yes")
    project.env["FORMATION_DOOR"] = "mcp"
    with pytest.raises(runner.Refused, match="only a person"):
        project.apply(approve=digest)


def test_a_resume_still_judges_what_a_role_committed_to_the_base(project):
    cheat = f"{DROP_THE_TEST}; git commit -qam cheat"
    project.write("doc.yaml", task(project, cheat, "true", base="main"))
    project.commit_all()
    assert [kinds(each) for each in (project.apply(), project.resume(start="split"))] == [["dropped"]] * 2


def test_a_resume_follows_a_rebase_but_not_a_base_that_takes_in_the_change(project):
    pull_request(project, DROP_THE_TEST)
    held = project.apply()
    project.shell("git switch -q main; git commit -q --allow-empty -m later; git rebase -q main change")
    again = project.resume().data
    assert (again["hold"], again["change"]["fork"]) == (
        held.data["hold"],
        project.shell("git rev-parse main").strip(),
    )
    project.shell("git branch -f main")
    with pytest.raises(runner.Refused, match="a commit of the change that this run judges"):
        project.resume()


def test_steps_that_succeed_without_a_report_fail_before_an_agent_is_paid(project):
    result = project.apply(task(project, "true", verifiers=verifiers(agent="actor", steps=["true"])))
    assert (broken(result), project.requests(role="verifier")) == ([("tests", "verifier/tests")], [])


def test_only_the_last_attempt_of_a_retried_step_is_the_report(project):
    report = 'test -e ../tried && echo "ok 1 - a" || echo "not ok 1 - a"; echo 1..1'
    flaky = f"{report}; test -e ../tried || ! touch ../tried"
    keys = {"tests": {"format": "tap"}, "steps": [{"cmd": flaky, "retries": 1}]}
    result = project.apply(task(project, "true", verifiers=verifiers(**keys)))
    assert (broken(result), result.data["tests"]["counts"]["run"]) == ([], 1)


def test_a_stored_report_that_is_lost_is_no_pass(project):
    result = project.apply(task(project, f"{BREAK}; {DROP_THE_TEST}"))
    copy = RunFolder(shutil.copytree(result.folder, project.root / "copy"))
    for digest in copy.state().last(TestsRun).record.digests:
        copy.evidence.path(digest).write_text("[]")
    found = verify(copy)
    assert (found.verdict, found.consistent) == ("FAIL", False)


@pytest.mark.parametrize(
    ("folder", "said"), [("../gone", "does not exist"), ("docs", "inside the workspace")]
)
def test_hidden_tests_that_cannot_serve_are_refused_before_any_work(project, folder, said):
    with pytest.raises(runner.Refused, match=said):
        project.apply(task(project, "true", verifiers=verifiers(tests={"hidden": folder})))
    assert project.requests() == []


def test_an_agent_learns_only_the_name_of_a_hidden_test_that_fails(project):
    body = "    print('the sesame')\n    assert postage(999) == 7\n"
    hidden = f"from post import postage\n\ndef test_brick():\n{body}"
    project.write("../hidden/tests/test_hidden.py", hidden)
    keys = {"tests": {"hidden": "../hidden", "proof": False}, "steps": [PYTEST]}
    result = project.apply(task(project, "echo >> post.py", "true", verifiers=verifiers(**keys), rounds=2))
    assert broken(result) == [("tests", "verifier/tests")]
    assert "test_brick" in project.requests(node="modify")[1]["brief"]
    stored = b"".join(path.read_bytes() for path in result.folder.rglob("*") if path.is_file())
    assert b"sesame" not in stored and b"postage(999)" not in stored


def test_a_token_in_the_change_stays_out_of_the_stored_diff(project):
    token = "ghp_" + "a1B2c3" * 6
    result = project.apply(
        lean(project, modify=f"echo {token[:9]}''{token[9:]} > key.txt; echo plain > other.txt")
    )
    diff = RunFolder(result.folder).evidence.text(result.data["change"]["diff"])
    assert (token in diff, "+plain" in diff, "key.txt" in diff) == (False, True, True)


def test_steps_that_fail_in_a_copy_show_their_masked_output(project):
    project.env["TOKEN"] = "a-long-secret"
    only_here = 'grep -q "else 1 + 1" post.py || { echo "no database for $TOKEN"; exit 1; }'
    tests = verifiers(steps=[only_here, PYTEST])
    pull_request(project, BREAK, REPAIR, verifiers=tests, secrets=["TOKEN"])
    [finding] = project.apply().data["tests"]["findings"]
    assert finding["kind"] == "unchecked"
    assert finding["failure"].endswith("ends with:\nno database for ***")
