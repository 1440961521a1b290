"""A patch as the review page lays it out."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runner.model.patches import split_patch
from runner.model.report import Finding, Level
from runner.panel import diffs
from runner.panel.highlight import highlight

from support.formations import lean

(PATCH,) = split_patch(
    "diff --git a/a.py b/a.py\nold mode 100644\nnew mode 100755\n--- a/a.py\n+++ b/a.py\n"
    '@@ -10,3 +20,3 @@ def f():\n """A\n--- b"""\n+if c"""\n end\n\\ No newline at end of file\n'
)


def finding(**fields):
    return Finding("restated", Level.HOLD, "title", "text", file="a.py", **fields)


def test_lines_are_numbered_on_their_own_side_and_highlighted_across_lines():
    lines = diffs.numbered_lines(PATCH)
    assert [line[:3] for line in lines] == [
        ("hunk", None, None),
        ("same", 10, 20),
        ("removed", 11, None),
        ("added", None, 21),
        ("same", 12, 22),
        ("note", None, None),
    ]
    assert diffs.rows(lines, "a.py")[3].spans == [("string", 'if c"""')]
    assert diffs.header_notes(PATCH) == ["old mode 100644", "new mode 100755"]


@pytest.mark.parametrize(
    ("fields", "position"),
    [
        ({"line": 21}, 3),
        ({"line": 11, "old": "gone"}, 2),
        ({"line": 18, "old": "a", "new": "a\nb\nc"}, 1),
        ({"line": 17, "old": "a", "new": "a\nb\nc"}, None),
        ({"line": 0}, None),
    ],
)
def test_a_finding_stands_at_the_first_line_of_what_it_is_about(fields, position):
    assert diffs.position_of(finding(**fields), diffs.numbered_lines(PATCH)) == position


def test_equal_lines_stand_opposite_each_other():
    old, new = diffs.side_by_side(finding(old="a\nz", new="skip\na\ny"))
    assert [cell.change for cell in old] == ["blank", "same", "removed"]
    assert [cell.change for cell in new] == ["added", "same", "added"]


@given(
    st.lists(st.text("ab '\"`#/*<>{}\\$\t:-", max_size=12), max_size=5),
    st.sampled_from(["a.py", "a.html", "a.md", "a.yaml", "a.sh", "Makefile", "a.robot", "none"]),
)
def test_highlighting_never_changes_the_text(lines, path):
    assert ["".join(span.text for span in line) for line in highlight(lines, path)] == lines


def test_characters_that_would_hide_a_change_are_shown():
    assert highlight(["a\u202eb\r"], "none") == [[("", "a<U+202E>b␍")]]


def test_only_the_diff_that_the_run_stored_is_shown(project, panel):
    run = project.apply(lean(project, modify="echo '<evil>' > new.html; printf '\\0' > new.bin"))
    digest = run.data["change"]["diff"]
    address = f"/run/patch?id={run.id}&diff={digest}"
    assert "Binary files" in panel.get(f"{address}&file=0").text
    assert "<evil" not in panel.get(f"{address}&file=1").text
    for wrong in (f"{address}&file=2", f"{address}&file=-1", f"/run/patch?id={run.id}&diff={'0' * 64}"):
        panel.get(wrong, 400)
    (run.folder / "evidence" / f"{digest}.txt").write_text("diff --git a/new.html b/new.html\n")
    assert "was changed after the run" in panel.get(f"{address}&file=1", 400).text
