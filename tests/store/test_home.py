import json
import os
import stat

import pytest

import runner
from runner.store.evidence import CHUNK, Evidence
from runner.store.home import Home


def test_runs_are_found_by_id_prefix_or_last(project):
    with pytest.raises(runner.Refused, match="there is no run 'last'"):
        project.status()
    first, second = (project.apply({"steps": ["true"]}).id for _ in range(2))
    assert [project.status(name).id for name in (first, first[:-1], "last")] == [first, first, second]
    with pytest.raises(runner.Refused, match="fits several runs"):
        project.status(first[:2])
    for name in ("", "..", f"../runs/{first}"):
        with pytest.raises(runner.Refused, match="there is no run"):
            project.status(name)


def test_a_relative_home_is_relative_to_the_caller(tmp_path):
    assert Home.find({"FORMATION_HOME": "a/../b"}, tmp_path).path == tmp_path.resolve() / "b"


def test_a_run_is_private_whatever_the_umask_and_steps_keep_the_umask(project):
    earlier = os.umask(0)
    try:
        result = project.apply({"steps": ["umask"]})
    finally:
        os.umask(earlier)
    for folder in (project.home, result.folder, project.home / "private" / result.id):
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert result.data["steps"][0]["output"] == "0000\n"
    assert os.listdir(project.home / "private" / result.id) == ["environment.json"]


def test_the_state_file_follows_a_run_while_it_goes(project):
    wait = 'until grep -A1 finished "$FORMATION_HOME"/runs/*/state.json | grep -q step/0; do sleep 0.02; done'
    result = project.apply({"timeout": "60s", "steps": ["true", wait]})
    state = json.loads((result.folder / "state.json").read_text())
    assert (state["id"], state["status"], state["finished"]) == (result.id, "done", ["step/0", "step/1"])


def test_a_quote_is_found_across_pieces_and_only_in_intact_evidence(tmp_path):
    evidence = Evidence(tmp_path / "evidence")
    blob = evidence.put(["." * (CHUNK - 6), "some \n\t  quoted words"])
    assert evidence.contains(blob, "some quoted\nwords")
    assert not evidence.contains(blob, "some other words")
    evidence.path(blob).write_text("some quoted words")
    assert not evidence.contains(blob, "some quoted words")
