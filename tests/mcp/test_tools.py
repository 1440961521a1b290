"""The tools' arguments and answers."""

from support.project import wait_until
from support.servers import Assistant, ended, turn_on


def test_a_document_given_as_keys_can_be_resumed(project, call):
    keys = {
        "plan": {"steps": ["echo 😀 >> once", {"cmd": "echo not-$((1)); test -e go", "timeoutMs": 600_000}]}
    }
    failed = call("arch_run", **keys)
    assert (failed["ok"], failed["steps"][1]["output"]) == (False, "not-1\n")
    for other in ({"steps": ["true"]}, {"file": "other.yaml"}, {"inputs": {"a": "b"}}):
        assert "began with" in call.refusal("arch_run", resumeFlowId=failed["id"], **other)
    project.write("go", "")
    resumed = call("arch_run", resumeFlowId=failed["id"], **keys)
    assert (resumed["id"], resumed["ok"], project.read("once")) == (failed["id"], True, "😀\n")


def test_a_failed_formation_is_sent_back(project, call):
    project.cue({"verifier/first": [{"set": {"verdict": "fail", "findings": ["a stray comma"]}}, {}]})
    failed = call("arch_flow", **project.formation(modify={"steps": ["touch made"]}))
    assert (failed["verdict"], failed["ok"], failed["changed"]) == ("FAIL", False, ["made"])
    assert (failed["title"], failed["failures"][0]["rule"]) == ("Greet by name", "verdict")
    again = {"resumeFlowId": failed["id"], "from": "modify", "note": "Drop it", "tokenBudget": 500}
    assert call("arch_flow", **again)["verdict"] == "PASS"
    assert "Drop it" in project.requests(node="modify")[1]["brief"]
    assert project.status().data["usage"]["budget"] == 500


def test_keys_are_laid_over_a_file_and_inputs_are_given(project, call):
    project.write("ci/base.yaml", {"title": "Base", "inputs": {"n": {}}, "steps": ['echo "$INPUT_N $WHO"']})
    result = call("arch_run", file="ci/base.yaml", env={"WHO": "me"}, inputs={"n": 3})
    assert (result["title"], result["steps"][0]["output"]) == ("Base", "3 me\n")


def test_the_default_agent_never_replaces_a_documents_own(project):
    call = Assistant(project, default_agent="absent")
    assert call("arch_flow", **project.formation())["ok"]
    assert "absent" in call.refusal("arch_flow", **project.formation(agent=None))


def test_bad_calls_name_the_cause_and_leave_nothing(project, call):
    turn_on(project)
    for tool, arguments, expected in (
        ("arch_run", {}, "or `file`"),
        ("arch_run", {"steps": ["true"], "stopOnFial": True}, "stopOnFail"),
        ("arch_run", {"file": "absent.yaml"}, "cannot read absent.yaml"),
        ("arch_run", {"steps": ["true"], "waitMs": -1}, "waitMs"),
        ("arch_run", {"steps": ["true"], "note": "x"}, "resumeFlowId"),
        ("arch_flow", {"steps": ["true"]}, "is a pipeline"),
        ("arch_stop", {}, "all: true"),
        ("arch_stop", {"id": "last", "all": True}, "all: true"),
        ("arch_stop", {"all": "yes"}, "boolean"),
        ("arch_status", {"run": "last"}, "'run' was unexpected"),
        ("arch_log", {"id": "../.."}, "no run"),
        ("court_dismiss", {"all": False}, "all: true"),
        ("court_hold", {"template": "feature"}, "feature"),
        ("court_hold", {"template": "code-reveiw"}, "Did you mean 'code-review'"),
        ("court_control", {"action": "resume"}, "`id`"),
        ("court_control", {"action": "resume", "id": "last", "quotas": {}}, "takes no quotas"),
        ("court_hodl", {}, "Did you mean 'court_hold'"),
    ):
        assert expected in call.refusal(tool, **arguments), (tool, arguments)
    assert [*project.home.glob("runs/*"), *project.home.glob("documents/*")] == []


def test_a_log_is_capped_in_bytes(project, call):
    project.apply({"terminal": "process", "steps": ["seq 5", "head -c 400000 /dev/zero | tr '\\0' x"]})
    long = call("arch_log", lines=1_000_000)
    assert (len(long["log"]), long["cut"]) == (256 << 10, True)
    assert call("arch_log", step=0, lines=2) == long | {"log": "4\n5\n", "cut": False}
    assert len(call("arch_status", id="last")["steps"][1]["output"]) == 400
    assert "not a court" in call.refusal("court_status", id="last")


def test_a_brief_status_says_that_it_was_cut_only_if_it_was(project, call):
    project.cue({"reconcile": {"set": {"memorial": "好" * 1200}}})
    project.apply(project.court())
    whole = call("court_status", id="last", detail="brief")
    assert whole["report"] == "好" * 1200 and "cut" not in whole

    charge = {"set": {"impeachments": [{"ministry": "war", "charge": "untrue"}]}}
    project.cue({"reconcile": {"set": {"memorial": "好" * 1200}}, "censor": charge})
    project.apply(project.court())
    brief, full = (call("court_status", id="last", detail=detail) for detail in ("brief", "full"))
    assert len(brief["report"]) == 1200 and "1,200" in brief["cut"]
    assert brief["report"].startswith("Charge against war (open): untrue")
    assert "cut" not in full and full["ministries"]["war"]["report"] == "words of war"
    assert len(call("court_status")["runs"]) == 2


def test_a_court_is_stopped_funded_resumed_and_reopened(project, call):
    turn_on(project)
    project.cue({"war/report": [{"tokens": 40, "hang": True}, {}]})
    run = call("court_hold", **project.court(), waitMs=0)["id"]
    wait_until(lambda: project.status(run).data["treasury"]["used"])
    limits = {"tokenBudget": 900, "quotas": {"工部": 50}, "redlines": {"_run": 10}}
    treasury = call("court_control", action="budget", id=run, **limits)["treasury"]
    assert (treasury["budget"], treasury["quotas"], treasury["redlines"]) == (
        900,
        {"works": 50},
        {"_run": 10},
    )
    assert call("court_control", action="stop", all=True) == {"runs": [{"id": run, "status": "stopped"}]}
    assert call("court_control", action="resume", id=run, waitMs=120_000)["report"] == "words of reconcile"
    again = call("court_control", action="reopen", id=run, tokenBudget=700)["id"]
    treasury = ended(project, again).data["treasury"]
    assert again != run and (treasury["carried"], treasury["budget"]) == (40, 700)


def test_a_template_is_held_by_name(project, call):
    turn_on(project)
    assert "edict:" in call("court_templates", name="代码审查")["source"]
    project.cue({"triage": {"set": {"kind": "chat", "reply": "Hello"}}})
    court = call("court_hold", template="并行调研", inputs={"question": "Why tabs?"}, agent=project.actor)
    assert (court["status"], court["report"]) == ("declined", "Hello")
    assert "Why tabs?" in project.requests(role="triage")[0]["brief"]


def test_a_file_name_that_is_not_utf_8_can_be_reported(project, call):
    project.apply(project.formation(modify={"steps": ["touch $'bad\\xff'"]}))
    assert call("arch_status", id="last")["changed"] == ["bad?"]
