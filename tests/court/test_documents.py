"""Court documents: what is refused, courts without a model, dsh-court's spellings, and the templates."""

import pytest

import runner
from runner.service.setup import catalogue

from support.court import asked, brief, order, report
from support.documents import data_of, loaded, refusal

READ_ONLY = {"health-check", "code-review", "research"}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"edict": " "}, "edict"),
        ({"ministries": ["wars"]}, "Did you mean 'war'?"),
        ({"ministries": ["war", "兵部"]}, "ministries"),
        ({"offices": {"censorate": {"writes": ["src/"]}}}, "only a ministry can have `writes`"),
        ({"offices": {"war/maps": {"writes": ["src/"]}}}, "only a ministry can have `writes`"),
        ({"orders": [order("rites")]}, "rites is not among `ministries`"),
        ({"agent": "checks"}, "--agent"),
        (
            {"agent": "checks", "orders": [order("war", "true"), order("works")]},
            "needs an agent for chancellery, works",
        ),
        ({"offices": {"chancellery": {"agent": "checks"}}}, "needs an agent for chancellery:"),
        ({"bureaus": True, "offices": {"war/maps": {"agent": "checks"}}}, "needs an agent for war/maps:"),
    ],
)
def test_a_faulty_document_is_refused(project, keys, message):
    assert message in refusal(project, project.court(**keys))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"offices": {"rites": {"steps": ["true"]}}}, "never calls on rites"),
        ({"offices": {"war/maps": {"steps": ["true"]}}}, "never calls on war/maps"),
        ({"censor": False, "offices": {"censorate": {"steps": ["true"]}}}, "never calls on censorate"),
        ({"censor": False, "failOnImpeachment": True}, "can never fail"),
    ],
)
def test_a_check_that_could_never_run_is_a_warning(project, keys, message):
    (warning,) = loaded(project, project.court(**keys)).warnings
    assert message in warning.message


def test_written_orders_with_steps_need_no_model(project):
    result = project.apply({"edict": "Build it", "orders": [order("works", "touch built")]})
    assert (result.status, result.data["changed"]) == ("done", ["built"])
    assert result.data["ministries"]["works"]["bureaus"] == {}
    assert result.data["integrity"]["schema"]["checked"] == 0 and "Tokens used: none." in report(result)


def test_without_a_model_a_failed_step_fails_its_ministry_until_a_resume_passes_it(project):
    result = project.apply(
        {"edict": "Check", "orders": [order("war", "test -e ready"), order("works", "true")]}
    )
    assert (result.status, result.data["censorate"]["cleared"]) == ("partial", ["works"])
    (charge,) = result.data["censorate"]["impeachments"]
    assert charge["ministry"] == "war" and "test -e ready" in charge["charge"]
    project.write("ready", "")
    assert project.resume().status == "done"


def test_without_a_model_a_failed_step_of_the_chancellery_is_a_veto(project):
    document = {"edict": "Build", "orders": [order("works", "touch built")]}
    result = project.apply(document | {"offices": {"chancellery": {"steps": ["false"]}}})
    assert (result.status, project.exists("built")) == ("rejected", False)


def test_dsh_courts_spellings_mean_the_same(project):
    theirs = {
        "taizi": False,
        "si": False,
        "siMaxPerDept": 2,
        "siMaxParallel": 3,
        "siTimeoutMs": 1500,
        "stallThresholdSec": 90,
        "stageTimeoutMs": 60_000,
        "reconcileTimeoutMs": 2000,
        "totalTimeoutMs": 0,
        "schemaRepairTimeoutMs": 500,
        "ministries": ["兵部", "工部"],
        "offices": {"兵部": {"brief": "Use make"}},
        "orders": [order("工部") | {"task": "Build"}],
        "quotas": {"兵部": 100},
        "redlines": {"工部": 10},
    }
    ours = {
        "triage": False,
        "bureaus": False,
        "bureausPerMinistry": 2,
        "bureauMaxParallel": 3,
        "bureauTimeout": "1500ms",
        "stallThreshold": "90s",
        "stageTimeout": "1m",
        "reconcileTimeout": "2s",
        "schemaRepairTimeout": "500ms",
        "ministries": ["war", "works"],
        "offices": {"war": {"brief": "Use make"}},
        "orders": [order("works") | {"task": "Build"}],
        "quotas": {"war": 100},
        "redlines": {"works": 10},
    }
    assert data_of(project, {"edict": "Build"} | theirs) == data_of(project, {"edict": "Build"} | ours)


@pytest.mark.parametrize("name", catalogue.TEMPLATE_NAMES)
def test_a_template_runs_to_done(project, understudy, name):
    template = catalogue.template(name)
    inputs = {key: f"my {key}" for key, about in template["inputs"].items() if "default" not in about}
    procedure = loaded(project, {"extends": f"builtin:{name}", "agent": project.actor}, inputs=inputs)
    data = procedure.document.data
    assert procedure.warnings == [] and template["tokenBudget"] > 0
    assert template["readOnly"] is (data["maxParallel"] > 1) is (name in READ_ONLY)
    for key, about in template["inputs"].items():
        assert about["description"] and about.get("default", f"my {key}") in data["edict"]

    result = project.apply(inputs=inputs)
    assert (result.status, list(result.data["ministries"])) == ("done", template["ministries"])
    for office, keys in data["offices"].items():
        assert keys["brief"] in brief(project, asked(project, office=office)[0])


@pytest.mark.parametrize(
    ("name", "office", "allowed", "forbidden"),
    [
        (
            "docs",
            "rites",
            ["README", "pkg/a/README.md", "docs/img/a.png", "site/docs/a.rst"],
            ["a.py", "go.mod"],
        ),
        ("feature", "rites", ["CHANGELOG.md", "examples/a.go"], ["src/main.rs", "requirements.txt"]),
        ("release", "rites", ["NEWS", "debian/changelog"], ["package.json"]),
        ("release", "works", ["package.json", "lib/a/version.rb"], [".git/refs/tags/v1", ".git/HEAD"]),
    ],
)
def test_a_templates_scopes_suit_any_layout(project, name, office, allowed, forbidden):
    procedure = loaded(project, {"extends": f"builtin:{name}"}, need_inputs=False)
    scope = procedure.watch.scope(procedure.configs[office].writes)
    assert list(filter(scope.allows, allowed + forbidden)) == allowed


def test_the_example_court_runs_in_any_directory(project):
    project.write("src/greet.py.orig", "")
    result = runner.apply("builtin:court", cwd=project.workspace, env=project.env)
    assert result.status == "done"
    assert [step["office"] for step in result.data["failedSteps"]] == ["rites", "justice"]
