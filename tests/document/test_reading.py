"""What a valid document means."""

import codecs
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import runner
from runner.document.parse import parse

from support.documents import data_of, loaded, refusal

DOCUMENT = (
    "title: 长安 Ünïcode\nsteps:\n  - cmd: |\n      echo one\n      echo two\n  - >-\n    echo\n    folded\n"
)


@pytest.mark.parametrize("scalar", ["3.10", "0755", "NO", "true", "2031-04-05", "1e3", "0x1F", "1_000", ".5"])
def test_a_plain_scalar_keeps_its_spelling_where_text_is_wanted(project, scalar):
    data = data_of(project, f"env: {{V: {scalar}, {scalar}: key}}\nsteps: [{scalar}, {{cmd: {scalar}}}]\n")
    assert data["env"] == {"V": scalar, scalar: "key"}
    assert [step["cmd"] for step in data["steps"]] == [scalar, scalar]


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + DOCUMENT.encode(),
        DOCUMENT.replace("\n", "\r\n").encode(),
        DOCUMENT.replace("\n", "\r").encode(),
        DOCUMENT.replace("\n", "\r\n").encode("utf-16"),
        DOCUMENT.rstrip().encode(),
        f"%YAML 1.2\n---\n{DOCUMENT}...\n".encode(),
    ],
    ids=["bom", "crlf", "cr", "utf-16", "no final newline", "markers"],
)
def test_a_file_reads_the_same_however_it_was_saved(project, saved):
    clean = data_of(project, DOCUMENT)
    assert [step["cmd"] for step in clean["steps"]] == ["echo one\necho two\n", "echo folded"]
    assert data_of(project, saved) == clean


def test_json_may_be_indented_with_tabs_and_escape_any_character(project):
    text = json.dumps({"title": "🏯/长", "steps": ["ls"]}, indent="\t").replace("/", "\\/")
    assert data_of(project, text)["title"] == "🏯/长"


def test_merge_keys_and_anchors(project):
    text = (
        "x-slow: &slow {timeout: 1h30m, retries: 1}\nx-lax: &lax {retries: 2, allowFail: true}\n"
        "steps:\n  - {<<: [*slow, *lax], cmd: a}\n  - {retries: 5, <<: *slow, cmd: b}\n"
    )
    first, second = loaded(project, text).steps
    assert (first.timeout, first.retries, first.allow_fail, second.retries) == (5400, 1, True, 5)


def test_defaults_come_from_the_schema(project):
    procedure = loaded(project, "steps:\n  - |\n    make\n    make test\n")
    assert (procedure.document.title, procedure.steps[0].name, procedure.steps[0].timeout) == (
        "doc.yaml",
        "make",
        1800,
    )


class TestInputs:
    DOCUMENT = (
        "inputs: {who: {description: A name}, how: {default: 1.10}}\n"
        "title: ${{ inputs.who }}, ${{inputs.how}} ${{ github.sha }}\n"
        "steps: [{cmd: 'echo \"$INPUT_WHO\"', expect: {match: '^${{ inputs.who }}$'}}]\n"
    )

    @pytest.mark.parametrize("value", ["${{ inputs.how }}", "a.b (c", "$(touch pwned)", "\\1"])
    def test_a_value_is_put_in_once_and_stays_text(self, project, value):
        result = project.apply(self.DOCUMENT, inputs={"who": value})
        assert (result.status, result.data["title"]) == ("done", f"{value}, 1.10 ${{{{ github.sha }}}}")
        assert not project.exists("pwned")

    @pytest.mark.parametrize(
        ("inputs", "message"),
        [
            ({}, "the input 'who' (A name) is required: add --input who=VALUE"),
            ({"who": "a", "hwo": "b"}, "there is no input 'hwo'"),
            ({"who": "a\0"}, "NUL"),
            ({"who": "x" * 128_001}, "limit of 128,000 bytes"),
        ],
    )
    def test_a_wrong_one_is_refused(self, project, inputs, message):
        assert message in refusal(project, self.DOCUMENT, inputs=inputs)

    def test_the_command_line_reads_one_from_a_file(self, project):
        project.write("doc.yaml", self.DOCUMENT)
        project.write("name.txt", codecs.BOM_UTF8 + "李白\r\n".encode())
        receipt = project.json("apply", "doc.yaml", "--input", "who=@name.txt", "--input", "how=@@a=b")
        assert receipt["title"].startswith("李白, @a=b")

    def test_an_input_cannot_make_a_glob_invalid_unnoticed(self, project):
        document = project.formation(inputs={"keep": {}}, protect=["${{ inputs.keep }}"])
        assert "'!' is not a glob" in refusal(project, document, inputs={"keep": "!"})
        assert "the input 'keep' is" in refusal(project, document, inputs={"keep": " "})


class TestExtends:
    def test_mappings_merge_and_lists_are_replaced(self, project):
        project.write("a/root.yaml", "env: {A: 1, B: 1}\nsteps: [root]\nfinally: [tidy]\ntimeoutMs: 5000\n")
        project.write("a/b/middle.yaml", "extends: ../root.yaml\nenv: {B: 2}\n")
        data = data_of(project, "extends: a/b/middle.yaml\nenv: {C: 3}\nsteps: [own]\ntimeout: 9s\n")
        assert (data["env"], data["timeout"]) == ({"A": "1", "B": "2", "C": "3"}, 9)
        assert [step["cmd"] for step in data["steps"] + data["finally"]] == ["own", "tidy"]

    def test_stages_merge_by_role(self, project):
        project.write("base.yaml", project.formation(work={"steps": ["make"], "brief": "Kept"}))
        stages = data_of(project, "extends: base.yaml\nstages: [{role: work, steps: [just]}]\n")["stages"]
        assert (len(stages), stages[5]["brief"], stages[5]["steps"][0]["cmd"]) == (6, "Kept", "just")

    def test_a_role_given_twice_is_an_error(self, project):
        project.write("base.yaml", project.formation())
        message = refusal(project, "extends: base.yaml\nstages:\n  - role: work\n  - role: work\n")
        assert message.startswith("doc.yaml:4:")


class TestOtherSpellings:
    def test_a_dsh_arch_plan(self, project):
        theirs = {
            "workspace": "src",
            "terminalMode": "process",
            "terminal": "plugin",
            "longLine": "file",
            "keepOpenMs": 1500.5,
            "plan": {"steps": [{"cmd": "ls", "timeoutMs": 180000, "longLine": True}]},
        }
        ours = {
            "cwd": "src",
            "terminal": "process",
            "keepOpen": "1500.5ms",
            "steps": [{"cmd": "ls", "timeout": "3m"}],
        }
        assert data_of(project, theirs) == data_of(project, ours)

    def test_a_dsh_court_plan(self, project):
        theirs = {"taizi": False, "si": False, "siMaxPerDept": 2, "siMaxParallel": 3, "siTimeoutMs": 2000}
        theirs |= {
            "stallThresholdSec": 90,
            "stageTimeoutMs": 0,
            "ministries": ["兵部"],
            "quotas": {"兵部": 5},
        }
        ours = {"triage": False, "bureaus": False, "bureausPerMinistry": 2, "bureauMaxParallel": 3}
        ours |= {"bureauTimeout": "2s", "stallThreshold": "90s", "stageTimeout": 0}
        ours |= {"ministries": ["war"], "quotas": {"war": 5}}
        assert data_of(project, {"edict": "兵部"} | theirs) == data_of(project, {"edict": "兵部"} | ours)

    def test_names_of_the_users_own_are_left_alone(self, project):
        env = {"timeoutMs": "1", "workspace": "2", "longLine": "3", "兵部": "4"}
        assert data_of(project, {"env": env, "steps": ["ls"]})["env"] == env


def test_only_timeouts_and_budgets_leave_the_fingerprint_alone(project):
    def fingerprint(text):
        return loaded(project, text).document.fingerprint

    same = fingerprint("steps: [ls]\n")
    assert fingerprint("# a comment\ntimeout: 1s\nx-note: 1\nsteps: [{cmd: ls, timeout: 2s}]\n") == same
    assert fingerprint("steps: [{cmd: ls, allowFail: true}]\n") != same


JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.text(st.characters(codec="utf-8", exclude_characters="\0")),
    lambda inner: st.lists(inner) | st.dictionaries(st.text("ab<: #"), inner),
    max_leaves=10,
)


@given(JSON)
def test_json_is_read_as_json_reads_it(value):
    problems = []
    assert (parse("f", json.dumps(value), problems).plain(), problems) == (value, [])


KEYS = [
    "steps",
    "stages",
    "edict",
    "kind",
    "extends",
    "plan",
    "inputs",
    "env",
    "cmd",
    "role",
    "agent",
    "agents",
]
KEYS += [
    "verifiers",
    "adversarial",
    "timeoutMs",
    "terminal",
    "shell",
    "offices",
    "orders",
    "use",
    "name",
    "default",
]
PIECES = [
    *KEYS,
    *" \n\t:-[]{},&*!|>'\"#%?",
    ": ",
    "\n  ",
    "- ",
    "<<",
    "&a ",
    "*a",
    "1",
    "ls",
    "${{ inputs.x }}",
    "\\",
]
ODD_DATA = st.recursive(
    st.sampled_from([None, True, 0, -1, 1.5, 1e30, "", "ls", "court", "split", "war", "${{ inputs.cmd }}"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=4),
)


def test_no_document_gives_anything_but_a_plan_or_a_located_error(project):
    starts = [{}, {"steps": ["ls"]}, project.formation(), project.court()]
    near_misses = st.builds(
        dict.__or__, st.sampled_from(starts), st.dictionaries(st.sampled_from(KEYS), ODD_DATA, max_size=2)
    )

    @given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join) | near_misses)
    def check(document):
        try:
            assert loaded(project, document, need_inputs=False).plan.nodes
        except runner.InvalidDocument as error:
            assert error.problems and str(error).startswith("doc.yaml:")

    check()
