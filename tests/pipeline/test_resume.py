import json
import shutil

import pytest

import runner

from support.running import contents, statuses


def step(name, cmd="true", **keys):
    return {"name": name, "cmd": f"echo {name} >>ran; {cmd}"} | keys


DOCUMENT = {"steps": [step("a"), step("b"), step("c", "test -e fixed"), step("d")], "finally": [step("z")]}


def ran_on_resume(project, **options):
    project.write("ran", "")
    project.resume(**options)
    return "".join(project.read("ran").split())


def test_a_resume_keeps_what_finished_and_every_old_log(project):
    first = project.apply(DOCUMENT)
    logs = {name: data for name, data in contents(first.folder).items() if name.suffix == ".log"}
    project.write("fixed", "")
    assert ran_on_resume(project) == "cdz"
    second = project.status()
    assert (second.id, statuses(second), second.data["resume"]["attempts"]) == (first.id, ["done"] * 5, 1)
    assert [(row["name"], row["status"]) for row in second.data["superseded"]] == [
        ("c", "failed"),
        ("z", "done"),
    ]
    assert second.data["steps"][2]["log"] == "02-c.2.log"
    assert logs.items() <= contents(first.folder).items()


@pytest.mark.parametrize(
    ("start", "ran"),
    [("a", "abcz"), ("b", "bcz"), ("1", "bcz"), ("01", "bcz"), ("step/1", "bcz"), ("d", "cz")],
)
def test_from_runs_a_step_again_and_never_passes_over_a_failure(project, start, ran):
    project.apply(DOCUMENT)
    assert ran_on_resume(project, start=start) == ran
    assert project.status().status == "failed"


def test_a_name_wins_over_an_index(project):
    project.apply({"steps": [step("a"), step("0"), step("c", "false")]})
    assert ran_on_resume(project, start="0") == "0c"


def test_only_the_failures_run_again_when_the_run_went_on(project):
    steps = [step("a", "false"), step("b"), step("c", "false", allowFail=True), step("d", **{"if": "false"})]
    project.apply({"stopOnFail": False, "steps": steps})
    assert ran_on_resume(project) == "a"


def test_a_failed_clean_up_alone_runs_again(project):
    project.apply({"steps": [step("a", keepAlive=True)], "finally": [step("y"), step("z", "false")]})
    assert ran_on_resume(project) == "z"


def test_servers_are_started_again_for_the_steps_that_remain(project):
    project.apply({"steps": [step("a", keepAlive=True), step("b"), step("c", "false")]})
    assert ran_on_resume(project) == "ac"


def test_a_step_has_finished_even_if_the_runner_died_right_after_recording_that(project):
    journal = project.apply(DOCUMENT).folder / "journal.jsonl"
    lines = journal.read_bytes().splitlines(keepends=True)
    first_end = [json.loads(line)["type"] for line in lines].index("StepEnded")
    journal.write_bytes(b"".join(lines[: first_end + 1]) + lines[first_end + 1][:20])
    assert project.status().status == "interrupted"
    assert ran_on_resume(project) == "bcz"


def test_timeouts_may_change_and_that_is_recorded(project):
    project.apply({"steps": [{"cmd": "test -e fixed || sleep 600", "timeout": "10ms"}]})
    project.write("fixed", "")
    project.write(
        "doc.yaml", "# a comment\ntimeout: 1h\nsteps: [{timeout: 5m, cmd: test -e fixed || sleep 600}]"
    )
    result = project.resume()
    assert result.ok
    assert (
        sorted(change.rpartition(": ")[2] for change in result.data["resume"]["changedLimits"])[0]
        == "10ms -> 5m"
    )


def test_a_resume_has_the_inputs_and_the_workspace_of_the_first_run(project):
    document = {"inputs": {"who": {}}, "steps": ['test -e fixed; echo "$INPUT_WHO"']}
    project.apply(document, inputs={"who": "Ada"})
    project.write("fixed", "")
    assert runner.resume("last", cwd=project.root, env=project.env).data["steps"][0]["output"] == "Ada\n"


def test_a_run_can_be_moved_to_another_home(project):
    folder = project.apply(DOCUMENT).folder
    shutil.move(folder, project.root / "other/runs" / folder.name)
    project.env["FORMATION_HOME"] = str(project.root / "other")
    assert ran_on_resume(project) == "cz"


def change(**keys):
    return lambda project: project.write("doc.yaml", DOCUMENT | {"secrets": ["TOKEN"]} | keys)


REFUSALS = {
    "a changed step": (change(steps=["true"]), {}, "has changed in more than timeouts"),
    "a changed env": (change(env={"A": "b"}), {}, "has changed in more than timeouts"),
    "a changed rule": (change(stopOnFail=False), {}, "has changed in more than timeouts"),
    "an invalid document": (change(stepz=[]), {}, "stepz"),
    "a missing document": (lambda project: project.shell("rm doc.yaml"), {}, "doc.yaml"),
    "a secret that is gone": (lambda project: project.env.pop("TOKEN"), {}, "TOKEN"),
    "an unknown step": (change(), {"start": "bb"}, "no step 'bb'. Did you mean 'b'"),
    "a budget": (change(), {"budget": 5}, "a pipeline has no agents"),
    "an unknown run": (change(), {"run": "nope"}, "there is no run 'nope'"),
    "success": (lambda project: (project.write("fixed", ""), project.resume()), {}, "succeeded"),
}


@pytest.mark.parametrize(("prepare", "options", "message"), REFUSALS.values(), ids=REFUSALS)
def test_a_refused_resume_changes_nothing(project, prepare, options, message):
    project.env["TOKEN"] = "s3cr3t-value"
    project.apply(DOCUMENT | {"secrets": ["TOKEN"]})
    prepare(project)
    before = contents(project.root)
    with pytest.raises(runner.Refused, match=message):
        project.resume(**options)
    assert contents(project.root) == before
