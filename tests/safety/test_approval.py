"""A coding agent is not told how to approve, and is refused if it tries."""

import pytest

from support.tasks import RESTATE, with_judged_tests


@pytest.mark.parametrize("mark", ["CLAUDECODE", "CODEX_THREAD_ID", "GEMINI_CLI"])
def test_only_a_person_approves_a_hold(project, mark):
    with_judged_tests(project).shell(RESTATE)
    project.env[mark] = "1"
    shown = project.command("check", code=3).stdout
    held = project.status()
    for text in (shown, project.command("status", "last").stdout, (held.folder / "memorial.md").read_text()):
        assert "Only a person can decide this" in text
        assert "runner approve" not in text and "--approve" not in text
    digest = held.data["hold"]["digest"]
    for command in (["approve", "last"], ["approve", "last", "--reject"], ["check", "--approve", digest]):
        assert "only a person can approve" in project.command(*command, code=2).stderr

    del project.env[mark]
    assert f"runner approve {held.id}" in project.command("status", "last").stdout
    assert project.json("approve", "last")["verdict"] == "PASS"


def test_only_a_person_rules_on_a_courts_orders(project):
    project.write("doc.yaml", project.court(rescript="human"))
    project.env["CLAUDECODE"] = "1"
    shown = project.command("apply", "doc.yaml", code=3).stdout
    assert "runner approve" not in shown + (project.status().folder / "memorial.md").read_text()
    assert "only a person can approve" in project.command("approve", "last", code=2).stderr
