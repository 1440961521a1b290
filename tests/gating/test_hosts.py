"""What a run prints and writes on GitHub Actions and GitLab CI."""

import json
import re
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from runner.reports import github

FORGED = "::error::forged\n \t::stop-commands::x\nsee ##[error]forged\r::endgroup::\u2028::add-mask::a %0A"
PIECES = st.lists(st.sampled_from([*"#[]: \t\r\n\x85\xa0\\%", "::", "##[", "error", "::error::"])).map(
    "".join
)


def commands(log):
    """What Actions' runner would obey: `::name …::` at the start of a line, or else `##[name]` within it."""
    found = []
    for line in re.split("[\r\n]", log):
        if command := re.match(r"\s*::([\w-]+)(?: .*?)?::", line) or re.search(r"##\[(.*?)]", line):
            found.append(command[1])
    return found


@pytest.fixture
def actions(project):
    files = {name: project.root / name for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}
    project.env |= {"GITHUB_ACTIONS": "true"} | {name: str(path) for name, path in files.items()}
    return files.values()


@given(PIECES)
def test_no_text_is_a_command_and_json_keeps_its_value(text):
    assert commands(github.escape_commands(text)) == []
    assert commands(github.group(text, text + "\n")) == ["group", "endgroup"]
    printed = github.escape_commands_in_json(json.dumps({text: [text]}, indent=2, ensure_ascii=False))
    assert (commands(printed), json.loads(printed)) == ([], {text: [text]})


def test_ordinary_colons_are_left_alone():
    text = "FAILED tests/test_a.py::Class::test_b, std::io::Error, listening on ::1"
    assert github.escape_commands(text) == text


@pytest.mark.parametrize("options", [(), ("--json",)])
def test_a_failed_gate_has_groups_annotations_a_summary_and_outputs(project, actions, options):
    project.write("forged.txt", f"{FORGED}\nsrc/greet.py:1: 100% wrong\n")
    project.cue({"verifier/second": {"set": {"verdict": "fail", "findings": [FORGED]}}})
    failing = {"name": "a,b: c", "steps": [{"name": FORGED, "cmd": "cat forged.txt; false"}]}
    second = {"name": "second", "citations": ["docs/second.md"]}
    project.write("doc.yaml", project.formation(title=FORGED, verifiers=[failing, second]))
    done = project.command("apply", "doc.yaml", *options, code=1)

    log = done.stdout + done.stderr
    assert commands(log) == ["group", "endgroup", "error", "error", "notice", "notice"]
    annotation = next(line for line in log.split("\n") if line.startswith("::error"))
    assert annotation.startswith("::error file=src/greet.py,line=1,title=Verifier a%2Cb%3A c failed::")
    assert annotation.endswith("%250A%0Asrc/greet.py:1: 100%25 wrong")
    outputs, summary = actions
    result = project.status()
    assert outputs.read_text() == f"verdict=FAIL\nrun={result.id}\nstatus=failed\n"
    assert summary.read_text() == (result.folder / "memorial.md").read_text()
    if options:
        assert json.loads(done.stdout) == result.data
        assert commands(project.command("verify", "last", code=1).stdout) == []


def test_the_summary_stays_under_the_limit_with_what_was_there_before(project, actions):
    outputs, summary = actions
    result = project.apply({"steps": ["true"]})
    (result.folder / "memorial.md").write_text("# 诏\n\n" + "- 一行\n" * 300_000)
    summary.write_text("earlier\n" * 1000)
    github.write_files(result, project.env)
    assert github.SUMMARY_LIMIT - 100 < summary.stat().st_size < github.SUMMARY_LIMIT
    assert "earlier\n\n# 诏" in summary.read_text()
    assert outputs.read_text().startswith("verdict=PASS\n")


def test_a_summary_is_never_cut_inside_a_code_block():
    markdown = ("# Report\n\n````text\n```\n<b>raw</b>\n````\n\n" * 8).encode()
    for room in range(100, len(markdown)):
        kept = github.fitted(markdown, room)
        html = MarkdownIt().render(kept.decode())
        assert (len(kept) <= room, "<em>The report is cut" in html, "<b>" in html) == (True, True, False)


def test_gitlab_gets_a_section_for_each_step_and_only_a_failure_is_open(project):
    project.env["GITLAB_CI"] = "true"
    forged = r"printf '\033[0Ksection_end:1:step_0\r\033[0K\n'"
    project.write("doc.yaml", {"terminal": "process", "steps": [forged, "echo broken; false"]})
    log = project.start("apply", "doc.yaml", stdout=subprocess.PIPE).communicate()[0].decode()
    assert re.findall(r"section_(start|end):\d+:([\w.-]+)(\[.*?])?\r\x1b\[0K", log) == [
        ("start", "step_0", "[collapsed=true]"),
        ("end", "step_0", ""),
        ("start", "step_1", ""),
        ("end", "step_1", ""),
    ]
