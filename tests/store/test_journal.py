import json
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runner.model import events as ev
from runner.model.errors import Refused
from runner.store.journal import CorruptJournal, Journal, read_state, seal_line

from support.project import Project

ANY_TEXT = st.text(st.characters() | st.sampled_from(["\n", '"', "\udcff", "\u2028"])) | st.just(
    ',"seal":"x"}'
)


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """A real journal's bytes, and its events."""
    path = Project(tmp_path_factory.mktemp("journal")).apply({"steps": ["echo 世界", "false"]}).folder
    return (path / "journal.jsonl").read_bytes(), read_state(path / "journal.jsonl").events


@pytest.fixture
def path(tmp_path):
    return tmp_path / "journal.jsonl"


@given(data=st.data(), texts=st.lists(ANY_TEXT, min_size=1, max_size=3))
def test_cut_anywhere_it_keeps_its_whole_lines_and_can_be_added_to(recorded, path, data, texts):
    whole, events = recorded
    kept = whole[: data.draw(st.integers(whole.index(b"\n") + 1, len(whole)))]
    path.write_bytes(kept)
    before = events[: kept.count(b"\n")]
    with closing(Journal(path)) as journal:
        assert (journal.state.events, path.read_bytes()) == (before, kept)
        added = [journal.append(ev.Warned(" ".join(text))) for text in texts]
    again = read_state(path)
    assert (again.events, again.seal) == (before + added, journal.state.seal)


@given(data=st.data(), flip=st.integers(1, 255))
def test_any_changed_byte_is_noticed(recorded, path, data, flip):
    damaged = bytearray(recorded[0])
    place = data.draw(st.integers(0, len(damaged) - 2))
    damaged[place] ^= flip
    path.write_bytes(damaged)
    line = recorded[0][:place].count(b"\n") + 1
    with pytest.raises(CorruptJournal, match=f"corrupt at line {line}:"):
        read_state(path)


@given(data=st.data())
def test_lines_that_are_moved_removed_or_repeated_are_noticed(recorded, path, data):
    lines = recorded[0].splitlines(keepends=True)
    start = data.draw(st.integers(0, len(lines)))
    wrong = data.draw(st.sampled_from(lines[:start] + lines[start + 1 :]))
    path.write_bytes(b"".join([*lines[:start], wrong]))
    with pytest.raises(CorruptJournal):
        read_state(path)


def test_line_ends_that_an_upload_turned_into_crlf_do_no_harm(recorded, path):
    path.write_bytes(recorded[0].replace(b"\n", b"\r\n"))
    assert read_state(path).events == recorded[1]


@pytest.mark.parametrize("later", [{"format_version": 99}, {"type": "Invented"}])
def test_a_later_format_asks_for_an_upgrade(recorded, path, later):
    record = json.loads(recorded[0].splitlines()[0]) | later
    del record["seal"]
    path.write_bytes(seal_line("", record)[0])
    with pytest.raises(Refused, match="later release"):
        read_state(path)
