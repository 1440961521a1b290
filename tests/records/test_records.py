"""Runs that released versions recorded open whole, verify and resume. See record.py."""

import json
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest
from filelock import FileLock
from jinja2 import ChoiceLoader, DictLoader
from msgspec.structs import replace
from starlette.datastructures import QueryParams

import runner
from runner.engine import text_templates
from runner.formation import rules
from runner.formation.rules.rule import Failure, Rule
from runner.model.version import VERSION
from runner.panel import pages
from runner.panel.context import PanelContext
from runner.panel.page_templates import render
from runner.service.runs import diff_and_undo
from runner.service.runs.results import json_files, result_of
from runner.service.verification.attestation import signature_problems
from runner.service.verification.differences import differing_facts
from runner.service.verification.verify import verify
from runner.suites import finding_rules

from support.records import cast

RELEASES = sorted(Path(__file__).parent.glob("[0-9]*"))


since_0_2 = pytest.mark.parametrize("unpack", RELEASES[1:], indirect=True, ids=lambda path: path.name)
since_0_3 = pytest.mark.parametrize("unpack", RELEASES[2:], indirect=True, ids=lambda path: path.name)


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def unpack(request, project):
    def into_the_project(scenario):
        shutil.rmtree(project.workspace)
        subprocess.run(["tar", "-xpf", request.param / f"{scenario}.tar.xz"], cwd=project.root, check=True)
        folder = cast(project).caller.run("last")
        # A run goes on only in its own project, so a link leads here from where it was recorded.
        recorded = Path(folder.state().started.origin.directory).parent
        stack.enter_context(FileLock(recorded.with_suffix(".lock")))
        recorded.unlink(missing_ok=True)
        recorded.symlink_to(project.root)
        stack.callback(recorded.unlink)
        return folder

    with ExitStack() as stack:
        yield into_the_project


@pytest.fixture(autouse=True)
def later_release(monkeypatch):
    """Every test here runs with one more rule, which always fails, other findings and other words."""

    def always_broken(facts):
        yield Failure("newer", "gate", "it is broken.", "Nothing helps.")

    stricter = [replace(rule, revision=99, gate_check=always_broken) for rule in rules.RULES[:1]]
    newer = Rule("newer", 5, "A rule of a later release.", gate_check=always_broken)
    monkeypatch.setattr(rules, "RULES", [*rules.RULES, newer, *stricter])
    monkeypatch.setattr(
        "runner.formation.rules.role_rules.step_advice", lambda *arguments: ("Other", "advice")
    )
    blind = [replace(rule, revision=99, find=lambda *arguments: []) for rule in finding_rules.FINDING_RULES]
    monkeypatch.setattr(finding_rules, "FINDING_RULES", [*finding_rules.FINDING_RULES, *blind])
    jinja = text_templates.environment("runner.formation")
    report = DictLoader({"memorial.md.j2": "# In other words: GATE {{ verdict }}\n"})
    monkeypatch.setattr(jinja, "loader", ChoiceLoader([report, jinja.loader]))


def test_the_first_release_and_this_one_are_among_them():
    assert (RELEASES[0].name, RELEASES[-1].name) == ("0.1.0", VERSION)


def test_a_new_run_is_judged_by_the_new_rules(project):
    result = project.apply(project.formation())
    assert [failure["rule"] for failure in result.data["failures"]] == ["newer"]
    assert (result.folder / "memorial.md").read_text() == "# In other words: GATE FAIL\n"


@pytest.mark.parametrize("scenario", ["pipeline", "formation", "passed", "court", "pull_request", "signed"])
def test_the_journal_still_gives_every_fact_of_every_file(unpack, scenario):
    folder = unpack(scenario)
    state = folder.state()
    for name, recomputed in json_files(state, result_of(folder, state)).items():
        stored = json.loads((folder.path / name).read_bytes())
        if name == "memorial.json":
            stored.setdefault("verdict", None)  # 0.1.0's courts had none
        assert differing_facts(stored, recomputed) == []


@pytest.mark.parametrize(
    ("scenario", "verdict"),
    [("passed", "PASS"), ("signed", "PASS"), ("formation", "FAIL"), ("pull_request", "FAIL")],
)
def test_a_verdict_stands_under_its_own_rules(unpack, scenario, verdict):
    found = verify(unpack(scenario))
    assert (found.verdict, found.problems) == (verdict, ())


@pytest.mark.parametrize("scenario", ["pipeline", "formation", "court"])
def test_the_panel_shows_it(project, unpack, scenario):
    folder, panel = unpack(scenario), PanelContext(project.caller)
    for page in (pages.now, pages.runs):
        template, context = page(panel, QueryParams())
        assert folder.id in render(template, context | {"power": False}).body.decode()


def test_a_signature_still_holds(project, unpack):
    assert list(signature_problems(verify(unpack("signed")), project.home / "public.pem")) == []


@pytest.mark.parametrize(
    ("pattern", "old", "new"),
    [
        ("gate.json", '"verdict": "FAIL"', '"verdict": "PASS"'),
        ("gate.json", '"verdict": "FAIL",', ""),
        ("gate.json", '"rule": "terminal"', '"rule": "score"'),
        ("receipt.json", '"exitCode": 1', '"exitCode": 0'),
        ("memorial.md", "GATE FAIL", "GATE PASS"),
        ("*.log", "# ---", "# --- all is well"),
        ("evidence/*", "e", "a"),
    ],
)
def test_an_edit_is_still_caught(unpack, pattern, old, new):
    folder = unpack("pull_request")
    path = min(folder.path.glob(pattern))
    path.write_text(path.read_text().replace(old, new, 1))
    assert path.name in " ".join(verify(folder).problems)


def test_a_pull_request_resumes_under_its_own_built_in_and_is_undone(project, unpack):
    folder = unpack("pull_request")
    project.write("../go", "")
    assert project.resume().data["verdict"] == "PASS"
    assert verify(folder).passed
    assert diff_and_undo.undo(project.caller, "last").undone == ["built"]
    assert verify(folder).passed


def test_a_pass_still_verifies(project, unpack):
    unpack("passed")
    report = project.json("verify", "last", "--workspace", ".")
    assert (report["verdict"], report["consistent"]) == ("PASS", True)


def test_a_pipeline_resumes(project, unpack):
    folder = unpack("pipeline")
    journal = folder.journal.read_bytes()
    project.write("go", "")
    assert project.resume().status == "warn"
    assert project.read("ran") == "first\nlast\n"
    assert folder.journal.read_bytes().startswith(journal)


def test_a_formation_resumes_and_is_undone(project, unpack):
    unpack("formation")
    project.write("../go", "")
    gate = project.resume().data
    assert (gate["verdict"], gate["resume"]["changed"]) == ("PASS", [])
    assert sorted(each["node"] for each in project.requests()) == [
        "verifier/first",
        "verifier/second",
        "work",
    ]
    assert "+print(2)" in project.command("diff", "last").stdout
    project.command("undo", "last")
    assert project.read("src/greet.py") == "print('hello')\n"


def test_a_court_resumes_and_remembers_its_spending(project, unpack):
    unpack("court")
    spent = project.status().data["treasury"]["used"]
    memorial = project.resume(budget=5000).data
    assert (memorial["status"], memorial["treasury"]["used"]) == ("done", spent)
    assert [review["accept"] for review in memorial["reviews"]] == [False, True]
    assert [each["node"] for each in project.requests()] == [
        "works/report",
        "censor",
        "memorial",
        "reconcile",
    ]


@since_0_2
def test_a_hold_keeps_its_digest_and_can_still_be_approved(project, unpack):
    folder = unpack("held")
    stored = json.loads((folder.path / "gate.json").read_bytes())
    assert (verify(folder).verdict, verify(folder).problems) == ("HOLD", ())
    approved = runner.approve("last", digest=stored["hold"]["digest"], cwd=project.workspace, env=project.env)
    assert approved.data["verdict"] == "PASS" and verify(folder).passed


@since_0_2
@pytest.mark.parametrize("start, greeting", [(None, "hi"), ("modify", "hey")])
def test_a_failed_task_resumes_to_a_branch(project, unpack, start, greeting):
    folder = unpack("task")
    project.write("../go", "")
    project.cue({"modify": {"run": "sed -i s/hi/hey/ src/greet.py"}})
    result = runner.resume("last", start=start, cwd=project.workspace, env=project.env)
    assert result.data["verdict"] == "PASS" and verify(folder).passed
    assert project.shell(f"git show {result.data['branch']}:src/greet.py") == f"print('{greeting}')\n"


@since_0_2
def test_a_merged_run_verifies_and_its_parts_merge_again(project, unpack):
    assert verify(unpack("merged")).passed
    again = runner.merge([project.home / "runs"], cwd=project.workspace, env=project.env)
    assert again.data["verdict"] == "HOLD"


@since_0_2
def test_a_run_resumes_in_its_round(project, unpack):
    unpack("rounds")
    project.cue({"modify": {"run": "echo right > src/new.txt"}})
    gate = project.resume(budget=0).data
    assert [each["verdict"] for each in gate["rounds"]] == ["FAIL", "PASS"]


@since_0_3
def test_a_gap_and_old_lint_debt_are_judged_as_they_were(project, unpack):
    folder = unpack("gaps")
    assert (verify(folder).verdict, verify(folder).problems) == ("HOLD", ())
    approved = runner.approve("last", cwd=project.workspace, env=project.env).data
    assert (approved["verdict"], approved["proof"]["gaps"][0]["kind"]) == ("PASS", "vacuous")


@since_0_3
def test_a_task_that_passed_verifies_and_names_its_branch(project, unpack):
    assert verify(unpack("delivered")).passed
    assert project.shell(f"git show {project.status().data['branch']}:src/greet.py") == "print('hi')\n"
