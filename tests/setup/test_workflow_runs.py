"""The generated workflows, run by local engines for GitHub Actions and GitLab CI."""

import json

import pytest

from runner.service.setup.scaffold import scaffold

from support import host_server
from support.ci_engines import GitHub, GitLab
from support.gating import commit

pytestmark = pytest.mark.slow

# The project is in shell, since the engines take long enough without a toolchain.
SHOP = "total() { echo $(($1 * 2)); }\n"
TESTS = """. ./shop.sh
check() { if [ "$(total "$2")" = "$3" ]; then echo "ok - $1"; else echo "not ok - $1"; code=1; fi; }
echo 1..2
check "is free for nothing" 0 0
check doubles 2 4
exit ${code-0}
"""
POLICY = """extends: builtin:pull-request
verifiers:
  - {name: tests, tests: {format: tap}, steps: [sh tests/shop.sh]}
  - {name: lint, steps: [sh -n shop.sh]}
"""
FILES = {"shop.sh": SHOP, "tests/shop.sh": TESTS}
HARMLESS = {"shop.sh": f"# The price of two.\n{SHOP}"}
BROKEN = {"shop.sh": SHOP.replace("* 2", "* 3")}
RESTATED = BROKEN | {"tests/shop.sh": TESTS.replace("2 4", "2 6")}
WEAK_POLICY = {"formation.yaml": "extends: builtin:pull-request\n"}

both_hosts = pytest.mark.parametrize("engine", [GitHub, GitLab], indirect=True, ids=["github", "gitlab"])
on_github = pytest.mark.parametrize("engine", [GitHub], indirect=True, ids=["github"])
on_gitlab = pytest.mark.parametrize("engine", [GitLab], indirect=True, ids=["gitlab"])
both_forms = pytest.mark.parametrize("split", [False, True], ids=["plain", "split"])


@pytest.fixture
def engine(request, project):
    return request.param(project)


def start(engine, split=False, on_base=True, files=FILES):
    project = engine.project
    commit(project, files)
    project.write(".git/info/exclude", ".gitlab-ci-local/\n")
    project.shell("git init -q --bare ../origin.git; git remote add origin $TEST_ROOT/origin.git")
    project.shell("git push -q origin main; git switch -q -c change")
    project.write("formation.yaml", POLICY)
    scaffold(project.caller, ci=engine.host, split=split)
    project.commit_all()
    if on_base:
        project.shell("git push -q origin change:main")


def expect(pipeline, passed, verdict):
    assert pipeline.outcome == (passed, verdict), pipeline.log[-12000:]
    return pipeline


@both_hosts
@both_forms
def test_the_change_that_adds_the_gate_passes_by_its_own_policy(engine, split):
    start(engine, split, on_base=False)
    expect(engine.run(), True, "PASS")
    if engine.host == "github":
        ((author, text),) = engine.state["comments"]
        assert (author, "**passed**" in text, "PASS" in text) == (host_server.WORKFLOW_USER, True, True)
        assert json.loads((engine.store / "uploaded.sarif").read_text())["version"] == "2.1.0"


@both_hosts
@both_forms
def test_a_change_that_breaks_a_test_fails_although_it_weakens_the_policy(engine, split):
    project, variables = engine.project, {}
    start(engine, split)
    project.shell("git clone -q --bare ../origin.git ../parent.git")
    commit(project, WEAK_POLICY)
    if engine.host == "gitlab":  # there `origin` may be a fork, whose main has the weak policy too
        project.shell("git push -q origin change:main")
        variables = {"CI_PROJECT_ID": 2, "CI_MERGE_REQUEST_PROJECT_URL": project.root / "parent"}
    commit(project, BROKEN)
    failures = expect(engine.run(**variables), False, "FAIL").gate["failures"]
    assert "verifier/tests" in [failure["node"] for failure in failures]


@both_hosts
@both_forms
def test_a_held_change_passes_once_a_maintainer_approves_and_then_gets_through_the_queue(engine, split):
    project = engine.project
    start(engine, split)
    commit(project, RESTATED)
    engine.state["comments"] = [["maintainer", f"/gate approve {'a' * 64}"]]
    held = expect(engine.run(), False, "HOLD")  # that approval was of other findings
    command = f"/gate approve {held.gate['hold']['digest']}"
    assert command in (engine.state["comments"][1][1] if engine.host == "github" else held.log)

    if not split:  # both forms look for an approval with the same step
        refused = [["maintainer", command, "edited"], [host_server.AUTHOR, command]]
        refused += [["release-helper", command], ["reader", command]]
        refused += [["maintainer", command, "through an app"]] * (engine.host == "github")
        engine.state["comments"] += refused
        assert expect(engine.run(), False, "HOLD").log.count("approves nothing") == len(refused)

    engine.state["files"] = {"formation.yaml": "selfApproval: true"}
    approver = host_server.AUTHOR if split else "maintainer"
    engine.state["comments"].append([approver, command])
    project.shell("git switch -q --detach origin/main")
    # The entry ahead in the queue has a finding of its own, which must not count here.
    commit(project, {"formation.yaml": project.read("formation.yaml") + "# Edited.\n"})
    ahead = project.shell("git rev-parse HEAD").strip()
    project.shell("git merge -q --no-edit change")
    approved = expect(engine.run(queue_base=ahead), True, "PASS")
    assert f'"{approver}"' in json.dumps(approved.gate["hold"])


@both_hosts
def test_a_lost_part_fails_the_gate(engine):
    start(engine, split=True)
    commit(engine.project, HARMLESS)
    pipeline = engine.run(lose_a_part=True)
    assert pipeline.outcome in [(False, "FAIL"), (False, None)]
    assert "missing" in pipeline.log, pipeline.log[-12000:]


@on_github
def test_skipped_parts_fail_the_gate(engine):
    start(engine, split=True)
    commit(engine.project, {"formation.yaml": "not: a document\n"})
    expect(engine.run(), False, None)
    assert "gave no verdict" in engine.state["comments"][0][1]


@on_github
def test_an_approving_comment_runs_the_gate_again(engine):
    start(engine)
    engine.state["runs"] = [host_server.run(5, "failure")]
    engine.state["files"] = {"formation.yaml": "selfApproval: true"}
    comment = host_server.github_comment(0, host_server.AUTHOR, f"/gate approve {'a' * 64}")
    issue = {"number": host_server.PULL_REQUEST, "pull_request": {"url": "a pull request"}}
    log = engine.act("issue_comment", None, payload={"action": "created", "issue": issue, "comment": comment})
    assert engine.state["reruns"] == [5], log
    assert engine.state["comments"] == [[host_server.WORKFLOW_USER, "The gate runs again: run 5"]]


@on_github
@both_forms
def test_an_edited_description_repeats_the_result_and_a_new_base_is_judged(engine, split):
    start(engine, split)
    commit(engine.project, {"formation.yaml": "not: a document\n"} | BROKEN)
    for result in ("failure", "success"):
        engine.state["runs"] = [host_server.run(8, result), host_server.run(9, None)]
        expect(engine.run(edited="body"), result == "success", None)
    assert engine.state["comments"] == []
    assert not engine.run(edited="base").passed


@on_gitlab
def test_a_merge_request_has_one_pipeline_with_the_other_jobs_in_it(engine):
    existing = (
        "stages: [build]\ninclude: [{local: .gitlab/formation.yml}]\nother: {stage: build, script: [exit]}\n"
    )
    start(engine, files=FILES | {".gitlab-ci.yml": existing})
    listed = engine.gitlab_ci_local("--list-csv", CI_PIPELINE_SOURCE="merge_request_event")
    assert {"gate", "other"} <= {line.partition(";")[0] for line in listed.splitlines()}, listed
