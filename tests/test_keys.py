"""The keys that several kinds share do their work in each of them."""

import json

import pytest

import runner
from runner.terminal import landlock

from support.court import order
from support.formations import ADVERSARY, lean, passes, reading
from support.servers import ended
from support.tools import unavailable


def pipeline(project, cmd, **keys):
    return {"steps": [{"name": "ours", "cmd": cmd}]} | keys


def formation(project, cmd, **keys):
    return lean(project, modify={"steps": [{"name": "ours", "cmd": cmd}]}) | {"terminal": "auto"} | keys


def court(project, cmd, **keys):
    return {"edict": "Build it", "orders": [order("works", {"name": "ours", "cmd": cmd})]} | keys


every_kind = pytest.mark.parametrize("kind", [pipeline, formation, court])
audited_kinds = pytest.mark.parametrize("kind", [formation, court])


def our_step(result):
    steps = json.loads((result.folder / "receipt.json").read_bytes())["steps"]
    return next(step for step in steps if step["name"] == "ours")


@every_kind
@pytest.mark.parametrize(
    ("keys", "cmd", "output"),
    [
        ({"cwd": "src"}, "ls", "greet.py\n"),
        ({"env": {"WORD": "given"}}, "echo $WORD", "given\n"),
        ({"shell": {"exe": "bash", "args": ["-f"]}}, "echo *", "*\n"),
        ({"terminal": "process"}, "test -t 1 || echo a pipe", "a pipe\n"),
        ({"maxOutputBytes": 4}, "echo the end", "end\n"),
        ({"secrets": ["LANG"]}, "echo $LANG", "***\n"),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else "",
)
def test_how_steps_run(project, kind, keys, cmd, output):
    assert our_step(project.apply(kind(project, cmd, **keys)))["output"] == output


@pytest.mark.parametrize("kind", [pipeline, court])
def test_timeout(project, kind):
    assert our_step(project.apply(kind(project, "sleep 600", timeout="20ms")))["timedOut"]


def test_timeout_in_a_formation(project):
    document = lean(project, split={"steps": [{"name": "ours", "cmd": "sleep 600"}]}, timeout="20ms")
    assert our_step(project.apply(document))["timedOut"]


@every_kind
def test_background(project, kind):
    result = project.apply(
        kind(project, 'until test -e "$TEST_ROOT/go"; do sleep 0.01; done', background=True)
    )
    assert result.status == "running"
    project.write("../go", "")
    assert ended(project).ok


@every_kind
def test_memorial_template(project, kind):
    project.write("report.j2", "A {{ kind }} that is {{ status }}")
    result = project.apply(kind(project, "true", memorialTemplate="report.j2"))
    assert (result.folder / "memorial.md").read_text() == f"A {kind.__name__} that is done"


@every_kind
def test_descriptions(project, kind):
    inputs = {"target": {"description": "What to build"}}
    project.write("doc.yaml", kind(project, "true", description="The nightly build", inputs=inputs))
    assert "\nThe nightly build\n" in project.command("plan", "doc.yaml").stdout
    with pytest.raises(runner.Refused, match="What to build"):
        project.apply()


@every_kind
def test_kind_decides_which_keys_are_wanted(project, kind):
    other = "court" if kind is pipeline else "pipeline"
    with pytest.raises(runner.Refused, match="unknown key"):
        project.apply(kind(project, "true") | {"kind": other})


@audited_kinds
@pytest.mark.parametrize(("keys", "seen"), [({}, True), ({"watch": ["src"]}, False)])
def test_watch(project, kind, keys, seen):
    assert project.apply(kind(project, "touch docs/new", protect=["docs/"], **keys)).ok is not seen


@audited_kinds
def test_restore_max_bytes(project, kind):
    result = project.apply(kind(project, "true", restoreMaxBytes=1))
    assert "did not fit in `restoreMaxBytes`" in result.data["warnings"][0]


@audited_kinds
@pytest.mark.parametrize(("keys", "by_times"), [({}, False), ({"snapshotHashMaxBytes": 1}, True)])
def test_snapshot_hash_max_bytes(project, kind, keys, by_times):
    document = kind(project, "touch -t 200001010000 docs/first.md", protect=["docs/"], **keys)
    assert project.apply(document).ok is not by_times


@audited_kinds
def test_sandbox(project, kind):
    if why := landlock.unavailable():
        unavailable(why)
    project.write("../allowed/old", "")
    sandbox = {"writable": ["../allowed"]}
    assert not project.apply(kind(project, "touch ../allowed/new; touch ../new", sandbox=sandbox)).ok
    assert (project.exists("../allowed/new"), project.exists("../new")) == (True, False)


def test_skills_in_a_court(project):
    project.write("ours/quick/SKILL.md", "---\nname: quick-wins\ndescription: Saves tokens\n---\n")
    project.apply(project.court(ministries=["war"], skills={"roots": ["ours"]}))
    assert "quick-wins" in project.requests(role="ministry")[0]["brief"]


def test_the_brief_of_an_adversary_and_of_a_verifier(project):
    first, second = reading()
    verifiers = [first | {"brief": "Mind the commas"}, second]
    project.apply(lean(project, adversarial=ADVERSARY | {"brief": "Try an empty name"}, verifiers=verifiers))
    adversary, verifier = (request["brief"] for request in project.requests())
    assert "Try an empty name" in adversary and "Mind the commas" in verifier


def test_a_verifier_with_a_declared_session(project):
    quote = {"doc": "docs/first.md", "quote": "All that there is to say"}
    receipt = {"role": "verifier", "verdict": "pass", "findings": ["fine"], "evidence": [quote["doc"]]}
    project.write("receipt.json", receipt | {"quotes": [quote]})
    declared = {"name": "first", "citations": [quote["doc"]], "session": "theirs", "receipt": "receipt.json"}
    keys = {"sessionPolicy": "declared", "allowDeclaredSessions": True}
    result = project.apply(lean(project, verifiers=[declared, reading()[1]], **keys))
    assert passes(result) and result.data["stages"][-2]["session"] == "theirs"
