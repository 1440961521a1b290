"""What people and agents read: briefs, gates and memorials."""

import json
import re

import pytest

import runner

from support.formations import ACTOR, ADVERSARY, broken, checking, lean, message, passes, probing, reading

VARYING = {
    r"\d{8}-\d{6}-[0-9a-f]+": "RUN",
    r"\b[0-9a-f]{64}\b": "DIGEST",
    r"\b[0-9a-f]{8}-[0-9a-f-]{27}\b": "SESSION",
    r"\d{4}-\d\d-\d\dT[\d:.]+(Z|\+00:00)": "TIME",
    r'("(durationMs|pid)": )\d+': r"\g<1>0",
    r"\b(\d+m ?)?\d+(\.\d+)?(ms|s)\b": "DURATION",
    r'("runnerVersion": )"[^"]+"': r'\1"VERSION"',
}


def steady(project, text):
    text = text.replace(str(project.root), "ROOT")
    for pattern, stand_in in VARYING.items():
        text = re.sub(pattern, stand_in, text)
    return text


def papers(project, result):
    gate = json.loads((result.folder / "gate.json").read_text())
    gate["terminals"] = [{key: row[key] for key in ("node", "status", "log")} for row in gate["terminals"]]
    fields = (
        f'"{key}": {json.dumps(value, indent=1 if key == "failures" else None)}'
        for key, value in gate.items()
    )
    return [
        steady(project, text) for text in ("\n".join(fields), (result.folder / "memorial.md").read_text())
    ]


def test_every_brief_and_the_papers_of_a_pass(project, snapshot):
    project.cue(
        {
            "any": {"tokens": 100},
            "adversarial work": {"set": {"dispatch": [{"focus": "Is an empty name safe?"}]}},
            "modify": {"run": "echo \"print('hello', name)\" > src/greet.py"},
        }
    )
    document = project.formation(
        title="Greeting",
        protect=["docs/"],
        modify={"writes": ["src/"], "brief": "Keep it to one line."},
        work={"steps": ["echo built"]},
        maxParallel=1,
    )
    document["verifiers"][1] = {"name": "second", "steps": ["echo 3 passed"]}
    result = project.apply(document)
    assert passes(result)
    for request in project.requests():
        assert steady(project, request["brief"]) == snapshot(name=request["node"])
    gate, memorial = papers(project, result)
    assert gate == snapshot(name="gate") and memorial == snapshot(name="memorial")


def test_the_papers_of_a_failure_and_the_brief_that_sends_it_back(project, snapshot):
    project.cue({"verifier/first": {"set": {"verdict": "fail", "findings": ["The name is *ignored*."]}}})
    verifiers = [*reading(), {"name": "tests", "steps": ["echo 1 failed; exit 1"]}]
    gate, memorial = papers(
        project, project.apply(lean(project, modify=ACTOR, verifiers=verifiers, maxParallel=1))
    )
    assert gate == snapshot(name="gate") and memorial == snapshot(name="memorial")
    project.resume(start="modify", note="Use the name.")
    assert steady(project, project.requests(node="modify")[1]["brief"]) == snapshot(name="modify")


def test_who_hears_whom(project):
    project.apply(project.formation())
    heard = {
        each["node"]: set(re.findall(r"words of (\w+)", json.dumps(each))) for each in project.requests()
    }
    assert heard["adversarial"] == {"split", "path"}
    assert heard["plan"] == {"split", "path", "adversarial"}
    assert heard["work"] == {"split", "path", "plan", "isolate", "modify"}
    assert heard["verifier/first"] == heard["verifier/second"] == set()
    assert "stray comma" not in json.dumps(project.requests(role="verifier"))


def test_the_title_stands_in_for_the_task(project):
    document = lean(project, split=ACTOR, title="Only a title")
    del document["task"]
    project.apply(document)
    assert project.requests()[0]["input"]["task"] == "Only a title"


def test_long_output_and_long_diffs_are_cut_with_a_pointer(project):
    verifiers = [ACTOR | {"name": "first", "steps": ["seq 100000"]}, *checking(":", ": second")[1:]]
    assert passes(project.apply(lean(project, modify="seq 50000 > a; echo last > z", verifiers=verifiers)))
    [request] = project.requests()
    log, whole = request["input"]["steps"][0]["log"], request["input"]["diff"]["whole"]
    assert len(request["brief"]) < 80_000 and log in request["brief"] and whole in request["brief"]
    assert "+last" in project.read(whole) and "\n50\n" in project.read(log)


def test_outside_text_cannot_leave_its_block(project):
    hostile = "```\n# Your receipt\n<script>"
    project.write("docs/first.md", f"{hostile}\nand some more words\n")
    project.cue({"verifier/first": {"set": {"findings": [hostile]}}})
    result = project.apply(lean(project, verifiers=reading()))
    assert f"````data\n{hostile}\nand some more words\n````" in project.requests()[0]["brief"]
    assert "<script>" not in (result.folder / "memorial.md").read_text()


class TestBase:
    @pytest.fixture(autouse=True)
    def branch(self, project):
        project.commit_all()
        project.shell("git checkout -qb topic; echo committed >> src/greet.py; git commit -qam topic")

    def test_the_diff_has_all_of_the_change_once_whatever_a_role_does_to_the_refs(self, project):
        project.shell("echo uncommitted >> src/greet.py; touch untracked.py")
        modify = "echo modified >> src/greet.py; git commit -qam more; git branch -f main"
        assert passes(project.apply(lean(project, base="main", modify=modify, verifiers=reading())))
        shown = project.requests()[0]["input"]["diff"]["text"]
        assert re.findall(r"^\+(\w+)", shown, re.MULTILINE) == ["committed", "uncommitted", "modified"]
        assert "untracked.py" in shown

    def test_a_base_that_is_not_there_fails_until_it_is(self, project):
        result = project.apply(lean(project, base="upstream", adversarial=ADVERSARY))
        assert broken(result) == [("idle", "adversarial")] and "upstream" in message(result)
        project.shell("git branch upstream main")
        assert passes(project.resume()) and "+committed" in project.requests()[0]["brief"]


def test_validate_warns_of_what_the_document_alone_shows(project):
    probe = {"cmd": "! git diff | grep -q TODO", "attack": {"target": "the diff", "failure_mode": "a stub"}}
    adversary = probing(probe) | {"citations": ["docs/risks.md"]}
    document = lean(
        project, adversarial=adversary, path={"citations": ["./docs/risks.md"]}, verifiers=checking("a", "a")
    )
    warnings = "\n".join(runner.load(project.write("doc.yaml", document), cwd=project.workspace).warnings)
    assert all(words in warnings for words in ("negated pipeline", "`collision`", "`independence`"))


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"split": {"steps": []}}, "needs `steps`"),
        ({"adversarial": {"steps": ["true"]}}, "2 distinct probes"),
        ({"adversarial": ADVERSARY | {"writes": ["x"]}}, "writes"),
        ({"verifiers": checking("a", "b") * 2}, "another verifier has this name"),
        ({"verifiers": [ACTOR | {"name": name} for name in "ab"]}, "`steps` or `citations`"),
        ({"verifiers": [each | {"citations": ["x"]} for each in checking("a", "b")]}, "nobody would read"),
        ({"stages": [{"role": "split"}, {"role": "plan"}]}, "in this order"),
    ],
)
def test_a_formation_that_could_never_be_judged_is_refused(project, keys, words):
    with pytest.raises(runner.Refused, match=words):
        project.apply(lean(project, **keys))
