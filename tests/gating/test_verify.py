"""`runner verify`: what it notices, in a run's folder and in a checkout."""

import json
import shutil

import pytest

from runner.model.errors import Refused
from runner.service.verification.verified_tree import tree_problems
from runner.service.verification.verify import find_folder, verify
from runner.store.folder import RunFolder
from runner.store.journal import seal_line

from support.formations import lean


def problems(folder):
    return " | ".join(verify(RunFolder(folder)).problems)


def reseal(folder, edit):
    """Rewrite the journal as a forger would, with valid seals."""
    path, seal, lines = folder / "journal.jsonl", "", []
    for record in filter(None, map(edit, map(json.loads, path.read_bytes().splitlines()))):
        del record["seal"]
        line, seal = seal_line(seal, record)
        lines.append(line)
    path.write_bytes(b"".join(lines))


def test_a_moved_folder_verifies_and_is_left_as_it_was(project, copy):
    before = {path: path.stat().st_mtime_ns for path in copy.rglob("*")}
    found = project.json("verify", copy)
    assert (found["verdict"], found["consistent"], found["signed"]) == ("PASS", True, None)
    assert "not authorship" in found["note"]
    assert before == {path: path.stat().st_mtime_ns for path in copy.rglob("*")}


def test_editing_or_removing_any_file_is_noticed(copy):
    files = [path for path in copy.rglob("*") if path.is_file() and path.name not in ("lock", "heartbeat")]
    assert {path.suffix for path in files} == {".json", ".jsonl", ".md", ".log", ".txt"}
    for path in files:
        original = path.read_bytes()
        path.write_bytes(original + b"x")
        assert path.name in problems(copy)
        path.unlink()
        assert path.name in problems(copy)
        path.write_bytes(original)
    assert problems(copy) == ""


@pytest.mark.parametrize(
    ("name", "old", "new", "said"),
    [
        ("gate.json", '"verdict": "PASS"', '"verdict": "FAIL"', "gives in: verdict"),
        ("gate.json", '"verdict": "PASS"', '"verdict": "FAIL", "verdict": "PASS"', "twice"),
        ("gate.json", '"complete": true', '"complete": 1', "gives in: snapshot"),
        ("gate.json", '"reason": null,', "", "gives in: reason"),
        ("receipt.json", "all is well", "all is best", "gives in: steps"),
        ("memorial.md", "Every rule holds", "Most rules hold", "memorial.md is not"),
        ("gate.json", '"warnings": [', '"warnings":  [', "gate.json is not"),
        ("memorial.md", "GATE PASS", "GATE FAIL", "memorial.md is not"),
        ("journal.jsonl", "words of plan", "words of mine", "does not match its seal"),
    ],
)
def test_a_small_edit_is_named(copy, name, old, new, said):
    (copy / name).write_text((copy / name).read_text().replace(old, new, 1))
    assert said in problems(copy)


def test_a_failure_is_consistent_and_cannot_be_edited_into_a_pass(project):
    project.cue({"verifier/second": {"set": {"verdict": "fail"}}})
    folder = project.apply(project.formation()).folder
    found = project.json("verify", "last", code=1)
    assert (found["verdict"], found["consistent"]) == ("FAIL", True)

    gate = json.loads((folder / "gate.json").read_text())
    (folder / "gate.json").write_text(json.dumps(gate | {"verdict": "PASS", "failures": []}))
    reseal(folder, lambda each: each | {"status": "done"} if each["type"] == "RunEnded" else each)
    printed = project.command("verify", "last", code=1).stdout
    assert printed.endswith("NOT CONSISTENT\n")
    assert "rule verdict broken" in printed


@pytest.mark.parametrize(
    ("kind", "change", "said"),
    [
        ("RunEnded", None, "does not end"),
        ("Published", None, "lacks the digests"),
        ("Policy", {"rules": {}}, "gives in: guards, subject"),
        ("Policy", None, "not that of a formation"),
        ("TurnEnded", {"raw": "../elsewhere"}, "not that of a formation"),
        ("StepEnded", {"log": "../workspace/src/greet.py"}, "greet.py is missing"),
    ],
)
def test_a_resealed_journal_that_makes_no_sense_is_a_problem_and_no_crash(copy, kind, change, said):
    reseal(copy, lambda each: each if each["type"] != kind else change and each | change)
    assert said in problems(copy)


def test_a_resumed_run_with_secrets_and_its_own_template_is_consistent(project):
    project.env["TOKEN"] = "a-secret-value"
    project.write("report.j2", "{{ verdict }} {{ id }}\n")
    work = {"steps": ['printf "$TOKEN \\377"; test -e mended']}
    project.apply(project.formation(secrets=["TOKEN"], memorialTemplate="report.j2", work=work))
    project.write("mended", "")
    found = verify(RunFolder(project.resume().folder))
    assert (found.verdict, found.problems) == ("PASS", ())


def test_what_is_no_formation_is_refused_and_no_folder_stands_in_for_last(project, copy):
    shutil.copytree(copy, project.workspace / "last")
    for name, said in {"last": "no run", "docs": "not a run's folder", "gone": "no run"}.items():
        with pytest.raises(Refused, match=said):
            find_folder(project.caller, name)
    project.apply({"steps": ["true"]})
    with pytest.raises(Refused, match="is a pipeline"):
        verify(find_folder(project.caller, "last"))


@pytest.mark.parametrize(
    ("then", "said"),
    [
        ("mkdir __pycache__; touch __pycache__/a.pyc debug.log; chmod g+w src/greet.py", None),
        ("echo docs >> .git/info/exclude; git config user.name other", None),
        ("echo more >> src/greet.py", "has not committed src/greet.py"),
        ("echo more >> tracked.log", "tracked.log"),
        ("chmod +x src/greet.py", "src/greet.py"),
        ("touch conftest.py", "conftest.py"),
        ("touch run/conftest.py", "not the tree"),
        ("git switch -q --detach HEAD~1", "its HEAD is"),
    ],
)
def test_a_fresh_clone_is_the_verified_tree_until_it_is_changed(passed_once, project, copy, then, said):
    clone = project.root / "clone"
    project.shell(f"git clone -q {passed_once.workspace} {clone}; cd {clone}; mv {copy} run; {then}")
    found = list(tree_problems(project.caller, verify(RunFolder(clone / "run")), clone))
    assert said in found[0] if said else found == []


def test_the_workspace_is_the_tree_even_if_the_run_wrote_ignore_rules(project):
    project.cue({"modify": {"run": "echo built > .gitignore; echo binary > built"}})
    project.apply(project.formation())
    assert project.json("verify", "last", "--workspace", ".")["sameTree"] is True
    project.write("built", "another binary")
    found = project.json("verify", "last", "--workspace", ".", code=1)
    assert (found["consistent"], found["sameTree"]) == (False, False)


@pytest.mark.parametrize(
    "change", ["rm tool; mkdir tool; touch tool/main", "mv docs manual; ln -s manual docs"]
)
def test_the_tree_that_passed_is_known_although_a_path_changed_its_type(project, change):
    project.write("tool", "a script")
    verification = verify(RunFolder(project.apply(lean(project, modify=change)).folder))
    assert list(tree_problems(project.caller, verification, project.workspace)) == []


def test_a_log_that_was_added_is_noticed(copy):
    (log,) = copy.glob("*.log")
    forged = shutil.copy(log, log.with_suffix(".2.log"))
    assert problems(copy) == f"{forged.name} is no log of this run"
