"""Reading logs, which `runner logs`, the panel and `arch_log` share."""

import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runner.model.errors import Refused
from runner.service.runs import logs

from support.project import Project


@pytest.fixture(scope="module")
def three_logs(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("logs"))
    paths = sorted(project.apply({"steps": ["true", "true", "true"]}).folder.glob("*.log"))
    return project.caller, paths


@given(st.lists(st.text("a名\n", max_size=12), min_size=3, max_size=3), st.integers(0, 12), st.integers(1, 5))
def test_a_tail_is_the_last_lines_wherever_the_pieces_break(three_logs, texts, count, chunk):
    caller, paths = three_logs
    for path, text in zip(paths, texts, strict=True):
        path.write_bytes(text.encode())
    lines = [line for text in texts for line in text.splitlines(keepends=True)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(logs, "_CHUNK", chunk)
        assert "".join(logs.read_logs(caller, "last", tail=count)) == "".join(lines[-count:] if count else [])


@given(st.text("a名\n", max_size=30), st.integers(1, 8), st.integers(1, 40))
def test_an_excerpt_keeps_to_both_limits(three_logs, text, count, most):
    caller, paths = three_logs
    paths[1].write_bytes(text.encode())
    folder, wanted = caller.run("last"), "".join(text.splitlines(keepends=True)[-count:])
    found = logs.excerpt(folder, folder.state(), 1, count, most)
    assert wanted.endswith(found.text) and len(found.text.encode()) <= most
    assert found.cut == (found.text != wanted)


def test_a_step_is_chosen_by_name_or_index(project):
    project.apply({"steps": [{"name": "first", "cmd": "seq 11 13"}, {"name": "second", "cmd": "seq 21 23"}]})
    assert project.command("logs", "last", "first", "--tail", 2).stdout == "12\n13\n"
    assert "".join(logs.read_logs(project.caller, "last", "01", 1)) == "23\n"
    with pytest.raises(Refused, match="Did you mean 'second'"):
        next(logs.read_logs(project.caller, "last", "secnd"))


def test_following_shows_later_steps_and_ends_with_the_run(project):
    project.apply(
        {"steps": ["echo a$((1)); until test -e go; do sleep 0.05; done", "echo b$((2))"]}, detach=True
    )
    with project.start("logs", "last", "--follow", stdout=subprocess.PIPE, text=True) as process:
        assert "a1\n" in process.stdout
        project.write("go", "")
        rest = process.stdout.read()
    assert process.returncode == 0 and rest.endswith("b2\n") and "a1" not in rest.splitlines()
