"""The JSON routes, and the master switch as the panel meets it."""

import shutil

from support.project import wait_until
from support.servers import ended, turn_on


def test_reading_works_with_the_switch_off(project, panel):
    assert panel.get("/court/api/state").json == {"power": False, "runs": []}
    pipeline = project.apply({"steps": ["echo out-$((1+1))"]})
    court = project.apply(project.court(ministries=["war"], bureaus=True))
    assert [run["id"] for run in panel.get("/court/api/state").json["runs"]] == [court.id, pipeline.id]
    assert [run["kind"] for run in panel.get("/court/api/memorials").json["runs"]] == ["court", "pipeline"]
    assert panel.get(f"/court/api/run?id={court.id}").json == court.data
    assert "out-2" in panel.get(f"/court/api/log?id={pipeline.id}&step=0").text

    bureau = panel.get(f"/court/api/branch?id={court.id}&scope=si:war:maps").json
    assert (bureau["scope"], bureau["documents"][-1]["text"]) == ("war/maps", "report: words of war/maps")
    assert "words of war/officers" not in bureau["text"]
    assert "words of war/officers" in panel.get(f"/court/api/branch?id={court.id}&scope=all").json["text"]
    assert "Did you mean 'war'" in panel.get("/court/api/branch?id=last&scope=warr", 400).json["error"]
    panel.get("/court/api/run", 400)


def test_bad_requests_say_what_is_wrong_and_change_nothing(project, panel):
    turn_on(project)
    run = project.apply(project.court(rescript="human"))
    journal = (run.folder / "journal.jsonl").read_bytes()
    for path, body, expected in (
        *((f"dismiss{query}", {}, "all=1") for query in ("", "?id=", "?all=0", "?id=last&all=1")),
        ("control?action=dismiss", {}, "all=1"),
        ("control?action=stop", {}, "`id`"),
        ("control?id=last&action=stpo", {}, "Did you mean 'stop'"),
        ("control?action=power", {}, "on=1"),
        ("control?action=power&on=perhaps", {}, "1 or 0"),
        ("control?id=last&action=resume", {}, "waiting for a ruling"),
        ("control?id=last&action=approve", {"note": ["a"]}, "must be text"),
        ("control?id=last&action=budget", {"tokenBudget": -1}, "whole number"),
        ("control?id=last&action=budget", {"quotas": 5}, "map ministries"),
        ("control?id=last&action=budget", {"quotas": {"navy": 5}}, "no ministry 'navy'"),
        ("ask?id=last&scope=war", {"question": " "}, "empty"),
        ("ask?id=last&scope=war", {"question": "x" * 270_000}, "limit of 256 KB"),
    ):
        assert expected in panel.post(path, 400, **body)["error"], path
    for body in ("{", "[1]", b"\xff"):
        assert "JSON" in panel.request("POST", "/court/api/dismiss?all=1", body).json["error"]
    assert (run.folder / "journal.jsonl").read_bytes() == journal
    assert panel.post("dismiss?all=1") == {"runs": [{"id": run.id, "status": "dismissed"}]}


def test_the_switch_governs_courts_and_turning_it_off_stops_the_panels_own(project, panel):
    project.cue({"war/report": {"hang": True}, "war question": {"hang": True}})
    waiting = project.apply(project.court(rescript="human", writes=[])).id
    for action in ("approve", "resume", "reopen"):
        assert "runner power on" in panel.post(f"control?id={waiting}&action={action}", 403)["error"]
    panel.post(f"ask?id={waiting}&scope=war", 403, question="Why?")

    panel.post("control?action=power&on=1")
    assert panel.post(f"control?id={waiting}&action=approve") == {"id": waiting, "status": "running"}
    wait_until(lambda: project.requests(node="war/report"))
    explicit = panel.post(f"control?id={waiting}&action=budget", quotas={"兵部": 70})["id"]
    assert project.status(explicit).data["treasury"]["quotas"] == {"war": 70}
    project.write("other.yaml", project.court(writes=[]))
    explicit = project.json("apply", "other.yaml", "--detach")["id"]
    panel.post(f"ask?id={explicit}&scope=war", question="Why?")
    wait_until(lambda: project.requests(turn="question"))
    assert "still answering" in panel.post(f"ask?id={explicit}&scope=war", 400, question="Well?")["error"]

    assert project.json("power", "off") == {"on": False, "stopped": [waiting]}
    assert project.status(waiting).data["reason"] == "the master switch was turned off"
    assert project.status(explicit).status == "running"
    (record,) = wait_until(lambda: panel.get(f"/court/api/branch?id={explicit}").json["questions"])
    assert record["error"] == "the master switch was turned off"
    assert panel.post(f"control?id={explicit}&action=stop")["status"] == "stopped"


def test_rejecting_carries_nothing_out_and_needs_no_switch(project, panel):
    project.apply(project.court(rescript="human"))
    panel.post("control?id=last&action=reject", note="Too costly")
    assert ended(project).data["approval"] == {"approved": False, "note": "Too costly"}
    assert not project.requests(role="ministry")
    assert "Rejected" in panel.get("/").text


def test_closing_the_panel_ends_its_questions(project, panel):
    project.apply(project.formation())
    project.cue({"plan question": {"hang": True}})
    panel.post("ask?id=last&scope=plan", question="Why?")  # not a court, and so no switch
    wait_until(lambda: project.requests(turn="question"))
    panel.process.terminate()
    panel.process.wait()
    assert project.processes() == []


def test_the_archive_is_paged_and_outlasts_damaged_runs(project, panel):
    folder = project.apply(project.court(title="The original")).folder
    copies = [shutil.copytree(folder, folder.with_name(f"2001-{number:02}")) for number in range(54)]
    (copies[0] / "state.json").write_text("{")
    (copies[1] / "state.json").write_text('{"status": "done"}')
    (copies[2] / "memorial.json").write_text("[]")
    (copies[2] / "journal.jsonl").write_text("nonsense\n")
    listed = panel.get("/court/api/memorials").json
    assert (len(listed["runs"]), listed["damaged"]) == (53, ["2001-01", "2001-00"])
    assert {run["workspace"] for run in listed["runs"]} == {str(project.workspace)}
    assert len(panel.get("/court/api/state").json["runs"]) == 20
    shown = [
        panel.get(f"/runs?{query}").text.count("The original") for query in ("", "page=2", "show=pipelines")
    ]
    assert shown == [50, 3, 0]
    assert "52 done" in panel.get("/figures").text
    assert "corrupt" in panel.get("/run?id=2001-02", 400).text
