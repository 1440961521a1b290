"""Finding the reply in an agent's output, and the schemas and counts that go with it."""

import json
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from runner.agents.program_output import Lines
from runner.agents.progress import UsageCounter
from runner.agents.provider_errors import agent_error
from runner.agents.replies import parse_reply
from runner.agents.strict_schema import strict_schema, without_nulls
from runner.model.budget import Usage

AWKWARD = st.text('{}[]":,\\`\n ae1é', max_size=12)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | AWKWARD,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(AWKWARD, inner, max_size=3),
    max_leaves=6,
)
OBJECTS = st.dictionaries(AWKWARD, VALUES, min_size=1, max_size=3)
PROSE = st.lists(st.sampled_from(["It's ", '5" ', "{x} ", "{}", "} ", "```json\n", "\n", "if (a) {x\n"])).map(
    "".join
)
INDENTS = st.sampled_from([None, 2])


def find(text, *keys):
    return parse_reply(text, {"required": keys}).reply


@given(PROSE, OBJECTS, PROSE, OBJECTS, PROSE, INDENTS)
def test_the_reply_is_found_by_its_shape_among_prose(before, other, between, fields, after, indent):
    reply = fields | {"verdict": "fail"}
    text = before + json.dumps(other) + between + json.dumps(reply, indent=indent) + after + json.dumps(other)

    assert find(text, "verdict") == reply


@given(st.text('{}[]":,\\\n ae19N', max_size=60) | st.text(max_size=20))
def test_any_text_gives_none_or_an_object_that_can_be_recorded(text):
    found = find(text)

    assert found is None or json.dumps(found, allow_nan=False).startswith('{"')


@given(st.data(), INDENTS)
def test_a_reply_that_is_cut_short_never_gives_way_to_a_part_or_an_earlier_draft(data, indent):
    draft = {"verdict": "pass", "findings": ["fine"]}
    whole = json.dumps({"verdict": "fail", "seen": [draft], "findings": [json.dumps(draft)]}, indent=indent)
    cut = data.draw(st.integers(whole.index(":") + 1, len(whole) - 1))

    assert find(f"{json.dumps(draft)}\nOn second thought:\n{whole[:cut]}", "verdict") is None


@pytest.mark.parametrize("value", ["NaN", "-Infinity", "1e999", "9" * 5000, "[" * 60 + "]" * 60, "'single'"])
def test_what_could_not_be_recorded_is_no_object(value):
    assert find(f'{{"a": {value}}}') is None


def test_a_raw_line_break_in_a_text_is_forgiven():
    assert find('{"a": "one\ntwo"}') == {"a": "one\ntwo"}


@pytest.mark.parametrize(
    "unit", ["{", '{"', '{"a":', '{"a":[', '\n{"a":', '{"a"}', '{"a":1}', '{"\\', "{ ", " ", '"a', '"a" ']
)
def test_hostile_text_takes_linear_time(unit):
    # At this size a scan that starts again at each unit would take hours, and the test would never end.
    text = '{"b": 1} {"b": ' + unit * (300_000 // len(unit)) + '\n{"reply": 1}'

    assert find(text) in (None, {"reply": 1})


@given(st.lists(st.binary(max_size=8).map(lambda data: data.replace(b"\0", b"\n"))))
def test_lines_are_the_same_however_the_bytes_arrive(pieces):
    seen = []
    lines = Lines(seen.append)
    for piece in pieces:
        lines.feed(piece)
    lines.flush()

    assert seen == b"".join(pieces).split(b"\n")


def test_a_total_that_is_sent_twice_or_by_a_later_process_counts_once(tmp_path):
    reports = []
    observer = SimpleNamespace(usage=reports.append)
    first = UsageCounter(tmp_path, observer, continued=False)
    for total in (Usage(100, 1), Usage(100, 10), Usage(100, 10), Usage(50, 5)):
        first.update(total)
    UsageCounter(tmp_path, observer, continued=True).update(Usage(250, 30))
    UsageCounter(tmp_path, observer, continued=False).update(Usage(7, 7))

    assert reports == [Usage(100, 1), Usage(0, 9), Usage(150, 20), Usage(7, 7)]


def test_a_strict_reply_with_nulls_comes_back_fit_for_the_original_schema():
    words = {"type": "string", "pattern": r"\S"}
    ruling = {"type": "object", "properties": {"why": words, "who": words}, "required": ["why"]}
    rulings = {"type": "array", "items": ruling, "minItems": 1}
    fields = {"rulings": rulings, "pattern": {"anyOf": [words, {"type": "boolean"}]}}
    schema = {"type": "object", "properties": fields, "required": ["rulings"]}
    reply = {"rulings": [{"why": "it is so", "who": None}], "pattern": None}

    strict = Draft202012Validator(strict_schema(schema))

    assert strict.is_valid(reply) and r"\\S" not in json.dumps(strict.schema)
    for wrong in ({"rulings": reply["rulings"]}, reply | {"more": 1}, reply | {"rulings": None}):
        assert not strict.is_valid(wrong)
    assert json.loads(without_nulls(json.dumps(reply))) == {"rulings": [{"why": "it is so"}]}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("status 429: slow down", "is rate-limited"),
        ("status_code: 429, body: insufficient_quota", "has run out of credit or quota"),
        ("unexpected status 401 Unauthorized", "is not logged in, or its key was refused"),
        ("status 400: 401 tokens exceed the context window", "was given a context that is too long"),
        ("Connection error.", "cannot reach its server"),
        ("status 500 from port 429, after 401 tokens", "failed"),
    ],
)
def test_a_makers_words_are_kept_beside_the_cause(words, cause):
    assert str(agent_error("It", words)) == f"It {cause}: {words}"
