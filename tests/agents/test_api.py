"""The `api` back end and its tools, against the scripted model."""

import os

import pytest

from support.makers import API, KEY, call, checked_formation, receipt
from support.model_server import asked_schema


@pytest.fixture
def results(model):
    """What the model is told after each of these calls by `modify`, in a formation that passes."""

    def play(*calls, stage=None, **keys):
        agent = model.plays(API, "modify", *calls, receipt("modify"))
        gate = model.apply(checked_formation(modify={"agent": agent} | (stage or {}), **keys))
        assert gate["failures"] == []
        return [m["content"] for m in model.exchanges()[-1]["body"]["messages"] if m["role"] == "tool"]

    return play


def test_reading_listing_and_searching(project, results):
    project.write("src/long.txt", "".join(f"line {n} {'x' * 90}\n" for n in range(1, 1001)))
    project.write("src/image.bin", b"\0hello")
    project.write("node_modules/dependency.js", "hello")

    whole, first, last, listed, found, by_glob, literal = results(
        call("read_file", path="src/greet.py"),
        call("read_file", path="src/long.txt"),
        call("read_file", path="src/long.txt", first_line=1000),
        call("list_folder", path="src"),
        call("search", text="hello"),
        call("search", text="Notes", glob="docs/f*.md"),
        call("search", text="(x+)+$"),
    )

    assert whole == "1\tprint('hello')"
    assert len(first) < 31_000 and "1000 lines in all; continue with first_line=" in first
    assert last.startswith("1000\tline 1000 ")
    assert listed == "greet.py\nimage.bin\nlong.txt"
    assert found == "src/greet.py:1:print('hello')\n"
    assert by_glob == "docs/first.md:1:# Notes\n"
    assert literal == "[no line contains that text]"


def test_nothing_outside_the_workspace_is_read_but_a_citation(project, results):
    for name in ("private", "cited"):
        (project.root / f"{name}.txt").write_text(f"the {name} words")
    (project.workspace / "link").symlink_to(project.root / "private.txt")
    (project.workspace / "folder").symlink_to(project.root)
    paths = ["../private.txt", str(project.root / "private.txt"), "link", "folder/private.txt"]

    cited, searched, *refused = results(
        call("read_file", path="../cited.txt"),
        call("search", text="private words"),
        call("list_folder", path=".."),
        call("search", text="words", path="folder"),
        *(call("read_file", path=path) for path in paths),
        stage={"citations": ["../cited.txt"]},
    )

    assert (cited, searched) == ("1\tthe cited words", "[no line contains that text]")
    assert ["outside the workspace" in each for each in refused] == [True] * 6


def test_nothing_outside_the_roles_writes_is_written(project, results):
    (project.workspace / "src/link").symlink_to("../docs")
    (project.workspace / "src/dangling").symlink_to("../../new.txt")
    paths = ["docs/a", "src/../a", "../a", "src/link/a", "src/dangling", "src/locked.py", "doc.yaml"]

    allowed, *refused = results(
        call("write_file", path="src/deep/new.py", content="new\n"),
        call("edit_file", path="docs/first.md", old="Notes", new="Lies"),
        *(call("write_file", path=path, content="x") for path in paths),
        stage={"writes": ["src/", "doc.yaml"]},
        protect=["src/locked.py"],
    )

    assert (allowed, project.read("src/deep/new.py")) == ("Wrote src/deep/new.py.", "new\n")
    assert ["may not write" in each for each in refused] == [True] * 8
    assert not (project.root / "a").exists() and not (project.root / "new.txt").exists()


def test_an_edit_changes_one_passage_and_no_other_byte(project, results):
    file = project.write("run.bat", b"\xef\xbb\xbfone\r\ntwo\r\ntwo\r\ncaf\xe9")
    file.chmod(0o755)

    twice, never, once = results(
        call("edit_file", path="run.bat", old="two", new="2"),
        call("edit_file", path="run.bat", old="three", new="3"),
        call("edit_file", path="run.bat", old="one\ntwo", new="1\n2"),
    )

    assert "occurs 2 times" in twice and "occurs 0 times" in never and once == "Edited run.bat."
    assert file.read_bytes() == b"\xef\xbb\xbf1\r\n2\r\ntwo\r\ncaf\xe9"
    assert file.stat().st_mode & 0o777 == 0o755


def test_a_wrong_call_is_explained_to_the_model(project, results):
    os.mkfifo(project.workspace / "pipe")
    wrong = {
        "there is no tool spawn_agent": call("spawn_agent"),
        "path: Missing required argument": call("read_file"),
        "first_line: Input should be a valid integer": call("read_file", path="a", first_line="one"),
        "No such file": call("read_file", path="absent"),
        "null": call("read_file", path="a\0b"),
        "not a regular file of": call("read_file", path="pipe"),
        "pipe is not a regular file": call("write_file", path="pipe", content="x"),
        "could not start": call("shell", command="a\0b"),
        "Error: ": {"call": "shell", "with": ["ls"]},
    }

    told = results(*wrong.values())

    assert [words for words, each in zip(wrong, told, strict=True) if words not in each] == []


def test_the_shell_reports_how_a_command_ended_and_leaves_nothing_running(project, results):
    failed, flood, late, background = results(
        call("shell", command="echo out; echo err >&2; read line; exit 3"),
        call("shell", command="seq 100000"),
        call("shell", command="sleep 600", timeout_seconds=0),
        call("shell", command="sleep 600 & echo started"),
    )

    assert failed == "out\nerr\n\n[exit code 3]"
    assert flood.startswith("[the beginning is left out]") and "\n100000\n" in flood and len(flood) < 31_000
    assert (late, background) == ("[ended after 0 seconds]", "started\n\n[exit code 0]")
    assert project.processes() == []


def test_no_agents_key_reaches_the_shell(project, results):
    project.env |= {"ANTHROPIC_API_KEY": "usual-key-value", "OTHERS_KEY": "others-key-value"}
    other = project.actor | {"apiKeyEnv": "OTHERS_KEY"}

    [variables] = results(call("shell", command="env"), plan={"agent": other})

    assert "FORMATION_ROLE=modify" in variables
    assert [key for key in (KEY, "usual-key-value", "others-key-value") if key in variables] == []


def test_a_model_that_answers_in_prose_is_then_asked_for_the_format(model):
    agent = model.plays(API, "plan", {"say": "I think that it is fine."}, receipt("plan", evidence=None))

    gate = model.apply(checked_formation(plan={"agent": agent}))

    working, formal = (exchange["body"] for exchange in model.exchanges())
    assert gate["verdict"] == "PASS"
    assert asked_schema(working) is None and working["tools"]
    assert "verdict" in asked_schema(formal)["properties"] and formal["tool_choice"] == "none"


def test_a_malformed_fail_is_held_to_its_verdict(model):
    agent = model.plays(API, "plan", {"say": '{"verdict": "fail"}'}, receipt("plan"))

    gate = model.apply(checked_formation(plan={"agent": agent}))

    assert [(each["rule"], each["node"]) for each in gate["failures"]] == [("verdict", "plan")]


def test_a_server_that_reports_no_usage_is_unreported(model):
    agent = model.plays(API, "plan", receipt("plan") | {"unmetered": True})

    usage = model.apply(checked_formation(plan={"agent": agent}))["usage"]

    assert (usage["unreported"], usage["byRole"]) == (["plan"], {})


@pytest.mark.parametrize(
    ("name", "variable", "path"),
    [
        ("anthropic:claude-sonnet-4-6", "ANTHROPIC", "/v1/messages"),
        ("openai-responses:scripted", "OPENAI", "/responses"),
    ],
)
def test_other_providers_take_their_usual_variables(project, model, name, variable, path):
    moves = API.write("new.txt", "text"), {"say": "Done."}, receipt("modify")
    address = model.plays(API, "modify", *moves)["baseUrl"].removesuffix("/v1")
    project.env |= {f"{variable}_API_KEY": "usual-key-value", f"{variable}_BASE_URL": address}

    gate = model.apply(checked_formation(modify={"agent": f"api:{name}"}))

    assert (gate["verdict"], project.read("new.txt")) == ("PASS", "text")
    assert gate["usage"]["used"] == sum(model.billed().values())
    assert path in model.exchanges()[0]["path"] and "usual-key-value" in str(model.exchanges()[0]["headers"])


def test_a_model_that_never_stops_calling_tools_is_stopped(model, monkeypatch):
    monkeypatch.setattr("runner.agents.api.api_session.MAX_REQUESTS", 3)

    gate = model.apply(checked_formation(split={"agent": model.plays(API, "split", call("list_folder"))}))

    assert "still calling tools after 3 requests" in gate["failures"][0]["message"]
    assert len(model.exchanges()) == 3
