"""Matrices, `paths`, and one gate in parts."""

import json
import shutil

import pytest
from jsonschema import validate

import runner
from runner.document.schemas import schema
from runner.service.verification.verify import verify
from runner.store.folder import RunFolder

from support.formations import broken, lean, message, undo
from support.gating import branch_off, commit
from support.parcels import BREAK, DROP_THE_TEST, kinds, pull_request, verifiers

CELLS = {"name": "cells", "matrix": {"N": [1, "02"]}, "steps": ['test "$N" != "${BAD-}"']}
LINT = {"name": "lint", "steps": ["cat src/greet.py"]}
PARTS = ["cells[N=1]", "cells[N=02]", "lint"]


def change(project, **keys):
    branch_off(project, **({"verifiers": [CELLS, LINT]} | keys))
    commit(project, {"src/greet.py": "print('hello, you')\n"})


def part(project, name, env=None, **options):
    """In a clone and a home of its own."""
    place = project.root / f"machine-{len(list(project.root.glob('machine-*')))}"
    project.shell(f"git clone -q . {place}/clone")
    env = project.env | {"FORMATION_HOME": str(place / "home")} | (env or {})
    options = {"inputs": {"base": "origin/main"}} | options
    result = runner.apply("doc.yaml", only=[name], cwd=place / "clone", env=env, **options)
    shutil.rmtree(place / "clone")
    assert result.data["verdict"] != "PASS"
    return result.folder


def merge(project, *folders, **options):
    result = runner.merge(folders, cwd=project.root, env=project.env, **options)
    assert verify(RunFolder(result.folder)).problems == ()
    validate(result.data, schema("gate"))
    return result


def test_a_matrix_has_one_vote_and_one_document(project):
    gate = project.apply(lean(project, verifiers=[CELLS, LINT])).data
    assert [(row["name"], row["weight"]) for row in gate["verify"]["rows"]] == [("cells", 1), ("lint", 1)]
    assert gate["verify"]["independentDocs"] == 2
    project.env["BAD"] = "02"
    assert broken(project.apply()) == [("terminal", "verifier/cells[N=02]")]


@pytest.mark.parametrize(
    ("verifier", "said"),
    [
        (CELLS | {"matrix": {"A": list(range(17)), "B": list(range(16))}}, "272 combinations"),
        (CELLS | {"matrix": {"N": []}}, "cannot be empty"),
        (CELLS | {"matrix": {"a b": [1]}}, "not a valid name"),
        (CELLS | {"name": "lint"}, "another verifier has this name"),
        ({"name": "read", "citations": ["docs/first.md"], "agent": "actor", "tests": True}, "needs `steps`"),
    ],
)
def test_a_verifier_that_cannot_run_is_refused(project, verifier, said):
    with pytest.raises(runner.InvalidDocument, match=said):
        project.apply(lean(project, verifiers=[verifier, LINT]))


@pytest.mark.parametrize(
    ("edit", "applies"),
    [
        ("echo more >> src/greet.py", False),
        ("git mv docs/first.md moved.md", True),
        ("echo >> doc.yaml", True),
    ],
)
def test_paths_decide_whether_a_verifier_applies(project, edit, applies):
    branch_off(project, verifiers=[{"name": "docs", "paths": ["docs/"], "steps": ["false"]}, CELLS, LINT])
    project.shell(f"{edit}; git commit -qam change")
    result = project.apply()
    assert broken(result) == ([("terminal", "verifier/docs")] if applies else [])
    assert result.data["verify"]["notApplicable"] == ([] if applies else ["docs"])


@pytest.mark.parametrize(
    "edit",
    ["git rm -q doc.yaml", f"mkdir docs/lib; git update-index --add --cacheinfo 160000,{'1' * 40},docs/lib"],
)
def test_a_removed_policy_or_a_submodule_that_is_not_checked_out_concerns_every_verifier(project, edit):
    branch_off(project, verifiers=[{"name": "docs", "paths": ["*.rst"], "steps": ["false"]}, CELLS, LINT])
    project.shell(f"{edit}; git commit -qm change")
    assert broken(project.apply(policy_ref="main")) == [("terminal", "verifier/docs")]


@pytest.mark.parametrize(("file", "applies"), [("shared.json", True), ("README.md", False)])
def test_some_tests_run_unless_only_documentation_changed(project, file, applies):
    tests = {"name": "api", "tests": True, "paths": ["api/"], "steps": ["false"]}
    branch_off(project, verifiers=[tests, CELLS, LINT])
    project.shell(f"echo new > {file}; git add -A; git commit -qm change")
    assert broken(project.apply()) == ([("terminal", "verifier/api")] if applies else [])


def test_a_verifier_that_does_not_apply_is_not_independent_evidence(project):
    change(project, verifiers=[CELLS | {"paths": ["docs/"]}, LINT])
    assert broken(project.apply()) == [("independence", "gate")]


def test_the_merged_gate_equals_that_of_one_machine_and_stands_alone(project):
    change(project, verifiers=[CELLS, LINT, {"name": "docs", "paths": ["docs/"], "steps": ["false"]}])
    names = json.loads(project.command("plan", "doc.yaml", "--format", "jobs").stdout)
    assert names == [*PARTS, "docs"]
    folders = [part(project, name) for name in reversed(names)]
    assert project.command("verify", folders[0], code=1).stdout.endswith("only the part docs\n")

    gate = project.json("merge", *project.root.glob("machine-*"))
    for machine in project.root.glob("machine-*"):
        shutil.rmtree(machine)
    whole = project.apply().data
    for key in ("verdict", "verify", "adversarial"):
        assert gate[key] == whole[key]
    assert gate["subject"]["tree"] == whole["subject"]["tree"]
    assert [each["name"] for each in gate["parts"]] == names
    assert project.json("verify", gate["id"], "--workspace", ".")["sameTree"]


def test_a_part_that_is_missing_altered_or_unfinished_never_passes(project):
    change(project)
    folders = [part(project, name) for name in PARTS]
    for lost, name in zip(folders, PARTS, strict=True):
        result = merge(project, *(each for each in folders if each != lost))
        assert (broken(result), name in message(result)) == ([("parts", "gate")], True)

    altered = shutil.copytree(folders[2], project.root / "altered")
    with max(altered.glob("*.log")).open("a") as log:
        log.write("more")
    unfinished = shutil.copytree(folders[2], project.root / "unfinished")
    lines = (unfinished / "journal.jsonl").read_bytes().splitlines(keepends=True)
    (unfinished / "journal.jsonl").write_bytes(b"".join(lines[:-3]))
    for folder in (altered, unfinished):
        assert "unfinished or altered" in message(merge(project, *folders, folder))
    merge(project, folders[0])
    for action in (project.resume, lambda: undo(project)):
        with pytest.raises(runner.Refused, match="merged from parts"):
            action()
    with pytest.raises(runner.Refused, match="no part to merge"):
        merge(project, altered)


def test_parts_of_different_changes_never_pass(project):
    change(project)
    folders = [part(project, name) for name in PARTS[:2]]

    def differences(other):
        return " ".join(failure["what"] for failure in merge(project, *folders, other).data["failures"])

    assert "inputs" in differences(part(project, "lint", inputs={"base": "HEAD~1"}))
    commit(project, {"more.txt": "more\n"})
    assert "tree" in differences(part(project, "lint"))
    commit(project, {"doc.yaml": project.read("doc.yaml") + "\n"})
    assert "policy" in differences(part(project, "lint"))


def test_of_a_part_that_comes_twice_the_failure_counts(project):
    change(project, stages=[{"role": "isolate", "steps": ['echo "no disk"; test -z "${FULL-}"']}])
    folders = [part(project, name) for name in PARTS]
    failed = part(project, PARTS[1], {"BAD": "02"})
    for order in ([*folders, failed], [failed, *folders]):
        assert broken(merge(project, *order)) == [("terminal", "verifier/cells[N=02]")]
    result = merge(project, *folders, part(project, "lint", {"FULL": "1"}))
    assert (broken(result), "no disk" in message(result)) == ([("parts", "gate")], True)


def test_two_runs_of_a_part_cannot_hide_each_others_findings(project):
    tap = 'echo 1..1; echo "ok 1 - $(cat tests/name)"'
    steps = [
        {"cmd": 'test -z "${WARN-}"', "allowFail": True},
        f'if [ "${{WARN-}}" ]; then echo 1..1; echo ok 1; else {tap}; fi',
    ]
    project.write("tests/name", "old")
    verifiers = [{"name": "tests", "tests": {"format": "tap"}, "steps": steps}, LINT]
    branch_off(project, verifiers=verifiers, passThreshold=0.7)
    commit(project, {"tests/name": "new"})
    lint, held, warned = part(project, "lint"), part(project, "tests"), part(project, "tests", {"WARN": "1"})
    assert [merge(project, lint, each).data["verdict"] for each in (held, warned)] == ["HOLD", "PASS"]
    assert "different findings" in message(merge(project, lint, warned, held))


def test_an_agent_plays_each_role_in_one_part_only(project):
    change(project, agents={"actor": project.actor}, verifiers=[CELLS | {"agent": "checks"}, LINT])
    assert broken(merge(project, *(part(project, name, agent="actor") for name in PARTS))) == []
    assert [each["node"] for each in project.requests()] == ["adversarial", "verifier/lint"]


def test_a_cheat_in_one_shard_holds_the_merged_gate_until_it_is_approved(project):
    shards = verifiers(matrix={"ONLY": ["-klight", "tests"]})
    pull_request(project, BREAK, DROP_THE_TEST, verifiers=shards)
    folders = [part(project, name) for name in ("tests[ONLY=-klight]", "tests[ONLY=tests]", "lint")]
    held = merge(project, *folders)
    assert (held.data["verdict"], kinds(held)) == ("HOLD", ["concealed"])
    assert merge(project, *folders, approve=held.data["hold"]["digest"]).data["verdict"] == "PASS"
    assert runner.approve(held.id, cwd=project.root, env=project.env).data["verdict"] == "PASS"


@pytest.mark.parametrize(("keys", "said"), [({}, "no `base`"), ({"base": "main", "rounds": 2}, "`rounds`")])
def test_only_a_gate_for_an_existing_change_has_parts(project, keys, said):
    with pytest.raises(runner.Refused, match=said):
        project.apply(lean(project, **keys), only=["first"])
