import pytest
from hypothesis import given
from hypothesis import strategies as st

from runner.model.duration import format_duration, parse_duration


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("0", 0), ("500ms", 0.5), ("90s", 90), ("1.5m", 90), ("2h", 7200), ("1h30m5s", 5405)],
)
def test_a_duration(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize(
    "text", ["", "30", "s", "-1s", "1 s", "1d", "1s ", "1S", "1e3s", "٣s", "1s2", "9" * 400 + "h"]
)
def test_what_is_no_duration(text):
    with pytest.raises(ValueError, match="is not a duration"):
        parse_duration(text)


@given(st.floats(0, 1e7))
def test_what_is_shown_reads_back(seconds):
    assert parse_duration(format_duration(seconds)) == pytest.approx(
        seconds, abs=0.5 if seconds >= 1 else 0.001
    )


@given(st.text("0123456789.hms -"))
def test_any_text_is_a_duration_or_refused(text):
    try:
        assert 0 <= parse_duration(text) < 1e20
    except ValueError as error:
        assert "is not a duration" in str(error)
